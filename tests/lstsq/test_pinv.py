"""pinv, against NumPy's, Penrose's conditions and exact arithmetic."""

import inspect
from fractions import Fraction

import numpy as np
import pytest
from helpers import paths_of
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import leastwise

SHAPES = [(1, 1), (9, 1), (1, 9), (7, 7), (40, 5), (5, 40), (700, 13), (13, 700), (130, 100)]
STACKS = [(11, 30, 4), (2, 9, 3, 70), (9, 16, 16), (5, 600, 3), (2, 20, 20)]


def draw(rng, shape, dtype="d"):
    return (rng.normal(size=(*shape, 2)) @ [1, 1j if dtype.isupper() else 0]).astype(dtype)


def with_condition(rng, rows, columns, condition, dtype="d"):
    u, v = (np.linalg.qr(draw(rng, (size, columns), dtype))[0] for size in (rows, columns))
    return u * np.geomspace(1, 1 / condition, columns) @ v


def assert_like_numpy(found, expected):
    assert (type(found), found.dtype, found.shape) == (
        type(expected),
        expected.dtype,
        expected.shape,
    )
    share = 1e-4 if found.dtype.char in "fF" else 1e-11
    assert_allclose(
        found, expected, rtol=0, atol=share * np.abs(np.asarray(expected)).max(initial=0)
    )


@pytest.mark.parametrize("dtype", "dfDF")
@pytest.mark.parametrize("shape", SHAPES + STACKS)
@pytest.mark.parametrize("is_deficient", [False, True])
def test_it_is_numpys(lw, rng, shape, dtype, is_deficient):
    a = draw(rng, shape, dtype)
    if is_deficient:  # every other matrix of a stack
        some = a[::2] if a.ndim > 2 else a
        some[..., -1], some[..., -1, :] = some[..., 0], some[..., 0, :]
    given = a.copy()
    assert_like_numpy(lw.pinv(a, 1e-6), np.linalg.pinv(a, 1e-6))
    assert_array_equal(a, given)


@pytest.mark.parametrize("dtype", "dD")
@pytest.mark.parametrize("shape", [(40_000, 6), (6, 40_000), (1300, 290)])
def test_slabs_give_numpys_too(rng, shape, dtype):
    a = draw(rng, shape, dtype)
    assert "slabs of rows" in paths_of(lambda: leastwise.pinv(a))
    assert_like_numpy(leastwise.pinv(a), np.linalg.pinv(a))


def test_against_fractions(rng):
    a = rng.integers(-9, 10, (30, 2))
    (p, q), (_, s) = (a.T @ a).tolist()
    exact = np.array([[s, -q], [-q, p]], object) @ a.T.astype(object) * Fraction(1, p * s - q * q)
    assert_allclose(leastwise.pinv(a), exact.astype(float), rtol=0, atol=1e-16)


@pytest.mark.parametrize("dtype", "dD")
@pytest.mark.parametrize("shape", [(60, 8), (500, 8), (30_000, 8), (9, 60, 8)])
@pytest.mark.parametrize("condition", [1e4, 1e10])
def test_penroses_conditions_hold_to_the_condition_number(rng, shape, dtype, condition):
    a = np.broadcast_to(with_condition(rng, *shape[-2:], condition, dtype), shape)
    x, allowed = leastwise.pinv(a), 50 * np.finfo(float).eps * condition
    assert abs(x @ a - np.eye(8)).max() < allowed
    projection = a[..., :60, :] @ x[..., :60]
    assert abs(projection - projection.conj().swapaxes(-1, -2)).max() < allowed


@pytest.mark.parametrize("shape", [(300, 3), (20_000, 3), (8, 300, 3)])
def test_a_dummy_trap_is_found_under_the_default_cutoff(shape):
    is_first = np.arange(shape[-2]) % 3 == 0
    a = np.broadcast_to(np.c_[np.ones(shape[-2]), is_first, ~is_first], shape)
    assert_like_numpy(leastwise.pinv(a), np.linalg.pinv(a, 1e-8))


@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1e40, 1e300])
@pytest.mark.parametrize("shape", [(20, 3), (3, 20), (8, 20, 3)])
def test_any_scale(rng, shape, scale):
    a = rng.normal(size=shape)
    assert_like_numpy(leastwise.pinv(a * scale) * scale, np.linalg.pinv(a))


def test_a_matrix_of_a_stack_depends_on_no_other(rng):
    a = rng.normal(size=(21, 20, 5))
    expected = leastwise.pinv(a)[::2]
    a[1::2, :, 0], a[3] = 0, 1e200
    assert_array_equal(leastwise.pinv(a)[::2], expected)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::2],
        lambda a: a.astype(">f8"),
        lambda a: (9 * a).astype(np.int8),
        lambda a: a > 0,
        lambda a: a.view(np.matrix),
        lambda a: a.tolist(),
        np.zeros_like,
        lambda a: a[:0],
        lambda a: a[None, :, :0],
        lambda a: a[None][:0],
    ],
)
def test_layouts_types_and_empty_matrices(lw, rng, convert):
    a = convert(rng.normal(size=(12, 4)))
    assert_like_numpy(lw.pinv(a), np.linalg.pinv(a))


@pytest.mark.parametrize("rcond", [0, -1, 1e-200, 0.05, 1, 2, np.float32(0.05), [1e-3, 0.05]])
def test_cutoffs(lw, rng, rcond):
    a = np.array([with_condition(rng, 9, 3, 100)] * 2)
    assert_like_numpy(lw.pinv(a, rcond), np.linalg.pinv(a, rcond))
    assert_array_equal(lw.pinv(a, rtol=rcond), lw.pinv(a, rcond))


def test_an_rtol_of_none_follows_the_dtype(lw):
    a = np.diag([1, 1e-9])
    assert_allclose(lw.pinv(a, rtol=None), np.diag([1, 1e9]))
    assert_allclose(lw.pinv(a.astype("f"), rtol=None), np.diag([1, 0]))
    assert_allclose(lw.pinv(a.astype("f")), np.diag([1, 1e9]), rtol=1e-6)


@pytest.mark.parametrize("dtype", "dD")
def test_a_hermitian_matrix_is_read_from_its_lower_triangle(lw, rng, dtype):
    a = draw(rng, (5, 5), dtype)
    assert_like_numpy(lw.pinv(a, hermitian=True), np.linalg.pinv(a, hermitian=True))


@pytest.mark.parametrize(
    ("a", "options", "error", "words"),
    [
        (np.ones(3), {}, LinAlgError, "two-dimensional"),
        (np.full((3, 2), np.nan), {}, LinAlgError, "finite"),
        (np.full((9, 3, 2), np.inf), {}, LinAlgError, "finite"),
        (np.full((3, 2), np.inf), {"rcond": 0}, LinAlgError, "finite"),
        (np.ma.masked_equal(np.eye(2), 0), {}, LinAlgError, "finite"),
        (np.ones((3, 2)), {"hermitian": True}, LinAlgError, "square"),
        (np.eye(2, dtype=np.float16), {}, TypeError, "float16"),
        (np.eye(2), {"rcond": 0.1, "rtol": None}, ValueError, "both"),
        (np.eye(2), {"rtol": "small"}, TypeError, "rtol"),
    ],
)
def test_bad_input(lw, a, options, error, words):
    with pytest.raises(error, match=words):
        lw.pinv(a, **options)


def test_units_are_kept(lw):
    units = pytest.importorskip("astropy.units")
    assert lw.pinv(np.eye(2) * units.m).unit == 1 / units.m


@pytest.mark.skipif(np.__version__ < "2", reason="it had no rtol")
def test_the_parameters_are_numpys(lw):
    ours, theirs = (inspect.signature(f).parameters.values() for f in (lw.pinv, np.linalg.pinv))
    assert [(p.name, p.kind, repr(p.default)) for p in ours] == [
        (p.name, p.kind, repr(p.default)) for p in theirs
    ]

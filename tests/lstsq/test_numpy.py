"""lstsq of one matrix against NumPy's, and where it goes further."""

import numpy as np
import pytest
from helpers import assert_like_numpy, run_python
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import leastwise
from leastwise._inputs.system import read_system
from leastwise._native import core
from leastwise._solvers.dense import solve_systems


@pytest.mark.parametrize("dtypes", ["dd", "ff", "fd", "Ff", "dD", "FF", "lf", "?b"])
@pytest.mark.parametrize("shape", [(20, 4), (4, 4), (3, 6), (0, 2), (2, 0), (0, 0)])
@pytest.mark.parametrize("sides", [(), (3,), (0,)])
def test_types_and_shapes_are_numpys(lw, rng, dtypes, shape, sides):
    def draw(shape, dtype):
        real, imaginary = rng.normal(0, 5, (2, *shape))
        return (real + 1j * imaginary if dtype in "FD" else real).astype(dtype)

    a, b = draw(shape, dtypes[0]), draw(shape[:1] + sides, dtypes[1])
    for method in "auto", "svd":
        assert_like_numpy(lw.lstsq(a, b, 1e-9, method=method), np.linalg.lstsq(a, b, 1e-9), 1e-5)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((30_000, 9), float), ((3000, 70), complex), ((340, 330), float), ((30, 40), complex)],
)
@pytest.mark.parametrize("method", ["auto", "qr"])
def test_large_problems_with_weights_and_a_spoiled_side(rng, shape, dtype, method):
    a, b = rng.normal(size=shape).astype(dtype), rng.normal(size=(shape[0], 3))
    weights = rng.uniform(0.5, 2, (shape[0], 1))
    expected = np.linalg.lstsq(a * weights**0.5, b * weights**0.5, None)
    b[5, 1] = np.inf
    expected[0][:, 1] = expected[1][1:2] = np.nan
    found = leastwise.lstsq(a, b, weights=weights[:, 0], method=method)
    assert_like_numpy(found, expected)
    alone = leastwise.lstsq(a, b, weights=weights[:, 0], method=method, threads=1)
    assert_array_equal(alone[0], found[0])


@pytest.mark.parametrize("method", ["auto", "svd"])
@pytest.mark.parametrize("levels", [3, 12, 16, 33, 70])
def test_dummies_get_the_minimum_norm_solution(lw, rng, levels, method):
    for _ in range(5):
        dummies = [np.eye(count)[rng.integers(count, size=200)] for count in (levels, 4)]
        a, b = np.column_stack([np.ones(200), *dummies]), rng.normal(size=200)
        assert_like_numpy(lw.lstsq(a, b, method=method), np.linalg.lstsq(a, b, None))
        assert_like_numpy(
            lw.lstsq(a.T, a.T @ b, method=method), np.linalg.lstsq(a.T, a.T @ b, None)
        )
    with pytest.raises(LinAlgError, match="full rank"):
        lw.lstsq(a, b, method="qr")


@pytest.mark.parametrize("size", [3, 10, 60])
def test_matrices_with_structure(lw, rng, size):
    shift, graded = (
        np.eye(size, k=1),
        np.diag(0.5 ** np.arange(size)) @ np.triu(np.ones((size, size))),
    )
    for a in np.zeros((size, size)), np.ones((size, size)), np.eye(size), shift, shift.T, graded:
        b = a @ rng.normal(size=size)
        assert_like_numpy(lw.lstsq(a, b, 1e-5), np.linalg.lstsq(a, b, 1e-5))


@pytest.mark.parametrize("shape", [(7, 3), (3, 7)])
@pytest.mark.parametrize(
    ("a_unit", "b_unit"), [(1e300, 1e300), (1e-300, 1e-300), (1e-160, 1), (1, 1e-200)]
)
def test_extreme_scales(lw, rng, shape, a_unit, b_unit):
    a, b = rng.normal(size=shape), rng.normal(size=shape[0])
    x, _, _, values = lw.lstsq(a * a_unit, b * b_unit)
    expected = np.linalg.lstsq(a, b, None)
    assert_allclose(x * a_unit / b_unit, expected[0])
    assert_allclose(values / a_unit, expected[3])


@pytest.mark.parametrize("shape", [(5, 2), (2, 5), (4000, 30), (400, 400), (6, 5, 2)])
@pytest.mark.parametrize("value", [np.nan, np.inf, np.ma.masked])
def test_a_must_be_finite(lw, rng, shape, value):
    a = rng.normal(size=shape)
    a = np.ma.array(a) if value is np.ma.masked else a
    a[(-1,) * a.ndim] = value
    with pytest.raises(LinAlgError, match="finite"):
        lw.lstsq(a, np.ones(shape[-2]))


def test_a_row_without_weight_is_left_out(lw):
    a, b = [[1, 0], [0, 1], [np.nan, 1], [5, 5]], [1, 2, 3, np.inf]
    assert_allclose(lw.lstsq(a, b, weights=[1, 4, 0, np.nan])[0], [1, 2])


def test_a_wide_matrix_of_several_blocks(rng):
    a, b = rng.normal(size=(9, 12_289)), rng.normal(size=(9, 2))
    for method in "auto", "qr":
        assert_like_numpy(leastwise.lstsq(a, b, method=method), np.linalg.lstsq(a, b, None))


def test_it_can_replace_numpys_even_where_it_calls_numpy():
    code = """
        import numpy as np, leastwise
        np.linalg.lstsq = leastwise.lstsq
        print(np.linalg.lstsq(np.eye(500), np.ones(500))[2])
    """
    assert run_python(code) == "500"


@pytest.mark.parametrize("shape", [(60, 3), (3, 3), (2, 5)])
@pytest.mark.parametrize("rcond", [None, -1, 1e-3])
@pytest.mark.parametrize("kind", ["float32", "int64", "uint8", "bool", "list"])
def test_the_short_path_takes_other_types_and_changes_nothing(rng, shape, rcond, kind):
    a, b = rng.integers(9, size=shape), rng.integers(9, size=shape[0])
    a, b = (part.tolist() if kind == "list" else part.astype(kind) for part in (a, b))
    short = core.small_lstsq(a, b, rcond, None, "auto", None)
    for found, expected in zip(
        short, solve_systems(read_system(a, b, rcond, None, "auto", None)), strict=True
    ):
        np.testing.assert_array_equal(found, expected, strict=True)

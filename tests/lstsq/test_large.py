"""Matrices that go by panels, slabs and bands, or that LAPACK sees first."""

import numpy as np
import pytest
from helpers import assert_like_numpy, paths_of
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw


def draw(rng, *shape, is_complex=False):
    return rng.normal(size=(*shape, 2)) @ [1, 1j if is_complex else 0]


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(
    "shape", [(300, 10), (257, 21), (700, 23), (4100, 26), (26, 4100), (90, 90)]
)
@pytest.mark.parametrize("sides", [1, 6, 100])
@pytest.mark.parametrize("lost_rank", [0, 3])
def test_any_remainder_of_columns_and_sides(rng, is_complex, shape, sides, lost_rank):
    rank = min(shape) - lost_rank
    a = draw(rng, shape[0], rank, is_complex=is_complex) @ np.eye(rank, shape[1])
    a += a[:, rng.permutation(shape[1]) % rank]
    b = draw(rng, shape[0], sides, is_complex=is_complex)
    assert_like_numpy(lw.lstsq(a, b), np.linalg.lstsq(a, b, rcond=None), 1e-8)


def test_a_side_has_the_bits_that_it_has_alone(rng):
    a, b = draw(rng, 400, 27), draw(rng, 400, 7)
    residuals = [lw.lstsq(a, side)[1][0] for side in b.T]
    assert_array_equal(lw.lstsq(a, b)[1], residuals)


@pytest.mark.slow
@pytest.mark.parametrize("is_deficient", [False, True])
def test_a_tall_matrix_of_many_columns_stays_with_us_on_any_threads(rng, is_deficient):
    a, b = draw(rng, 2700, 650), draw(rng, 2700)
    a[:, -1] = a[:, 0] if is_deficient else a[:, -1]
    assert paths_of(lambda: lw.lstsq(a, b, threads=3)) >= {"slabs of rows", "bidiagonal on threads"}
    found = lw.lstsq(a, b, threads=3)
    assert_like_numpy(found, np.linalg.lstsq(a, b, rcond=None))
    for one, other in zip(found, lw.lstsq(a, b, threads=1), strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_wide_solution_keeps_its_digits(rng, is_complex):
    """Q is applied by its reflections, which does not square the condition number."""
    u, v = (np.linalg.qr(draw(rng, n, 12, is_complex=is_complex))[0] for n in (12, 900))
    a, x = u * np.geomspace(1, 1e-9, 12) @ v.conj().T, v.sum(axis=1)
    assert_allclose(lw.lstsq(a, a @ x)[0], x, atol=1e-6 * abs(x).max())


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "levels", "dtype"), [(1900, 520, float), (1500, 260, complex)])
def test_a_dummy_trap_is_found_in_a_matrix_that_goes_to_lapack(rng, rows, levels, dtype):
    a = np.c_[np.ones(rows), np.eye(levels)[np.arange(rows) % levels]].astype(dtype)
    b = rng.normal(size=rows)
    x, _, rank, _ = lw.scipy.lstsq(a, b)
    assert rank == levels
    assert_allclose(x, np.linalg.lstsq(a, b, rcond=1e-8)[0], atol=1e-11)

"""Stacks of matrices."""

import numpy as np
import pytest
from helpers import paths_of
from numpy.testing import assert_allclose, assert_array_equal

import leastwise


@pytest.mark.parametrize(
    ("a", "b", "x"),
    [
        ((5, 8, 3), (8,), (5, 3)),
        ((5, 8, 3), (5, 8), (5, 3)),
        ((8, 8, 3), (8, 8), (8, 3)),
        ((5, 8, 3), (1, 8, 2), (5, 3, 2)),
        ((4, 1, 2, 3), (1, 5, 2), (4, 5, 3)),
        ((0, 8, 3), (0, 8), (0, 3)),
        ((3000, 8, 3), (3000, 8), (3000, 3)),
    ],
)
def test_stacks(lw, rng, a, b, x):
    a, b, weights = rng.normal(size=a), rng.normal(size=b), rng.uniform(1, 2, a[:-1])
    a[:1, ..., 0] = 0
    found, residuals, rank, values = lw.lstsq(a, b, weights=weights)
    is_vectors = b.ndim < a.ndim
    a, b = (part * weights[..., None] ** 0.5 for part in (a, b[..., None] if is_vectors else b))
    expected = np.linalg.pinv(a, 1e-12) @ b
    assert_allclose(found, expected.reshape(x), atol=1e-10)
    left = ((b - a @ expected) ** 2).sum(axis=-2)
    assert_allclose(residuals, left[..., 0] if is_vectors else left, atol=1e-10)
    assert_array_equal(rank, (values > 1e-12).sum(axis=-1))


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (8, 3), (60, 4), (21, 8), (70, 13)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_stack_in_lanes_with_hard_problems_among_easy_ones(rng, shape, dtype):
    a, b = rng.normal(size=(21, *shape)).astype(dtype), rng.normal(size=(21, shape[0], 2))
    a[2], a[5, :, -1], b[7, :, 1], b[9, 0, 0] = 0, a[5, :, 0], 0, np.nan
    a[11] *= np.logspace(0, -6, shape[1])
    b[13], b[14] = b[13] * 1e150, b[14] * 1e-150
    weights = rng.uniform(0.5, 2, (21, shape[0]))
    weights[16, 0], a[16, 0] = 0, np.nan
    stacked = leastwise.lstsq(a, b, weights=weights)
    roots = np.sqrt(weights)[..., None]
    for i in set(range(21)) - {9}:
        system = np.nan_to_num(a[i]) * roots[i], b[i] * roots[i]
        x, _, rank, values = np.linalg.lstsq(*system, rcond=None)
        assert stacked[2][i] == rank
        assert_allclose(stacked[0][i], x, rtol=1e-9, atol=1e-13 * abs(x).max())
        assert_allclose(stacked[3][i], values, rtol=0, atol=1e-14 * values[0])
        squares = ((system[1] - system[0] @ x) ** 2).sum(axis=0)
        assert_allclose(stacked[1][i], squares, rtol=1e-9, atol=1e-12 * (system[1] ** 2).sum())
    assert np.isnan(stacked[0][9, :, 0]).all()
    assert np.isfinite(stacked[0][9, :, 1]).all()
    for found, expected in zip(
        leastwise.lstsq(a[::-1], b[::-1], weights=weights[::-1]), stacked, strict=True
    ):
        assert_array_equal(found[::-1], expected)


@pytest.mark.parametrize("columns", [1, 2, 3, 6, 7, 9, 16, 17, 32])
@pytest.mark.parametrize("extra_rows", [0, 3, 150])
@pytest.mark.parametrize("dtype", "dfDF")
def test_stacks_of_many_columns_and_complex_ones_stay_in_the_lanes(rng, columns, extra_rows, dtype):
    rows, unit = columns + extra_rows, 1j if dtype.isupper() else 0
    a, b = ((rng.normal(size=(11, rows, n, 2)) @ [1, unit]).astype(dtype) for n in (columns, 5))
    weights = rng.uniform(0.5, 2, (11, rows))
    paths = paths_of(lambda: leastwise.lstsq(a, b, weights=weights))
    assert paths == {"stacks in lanes"}
    stacked, share = leastwise.lstsq(a, b, weights=weights), 1e-5 if dtype in "fF" else 1e-11
    for i, roots in enumerate(np.sqrt(weights)[..., None]):
        x, _, rank, values = np.linalg.lstsq(a[i] * roots, b[i] * roots, rcond=None)
        squares = (abs(roots * (b[i] - a[i] @ x)) ** 2).sum(axis=0)
        assert_allclose(stacked[0][i], x, rtol=0, atol=share * abs(x).max())
        assert_allclose(stacked[1][i], squares, rtol=share, atol=1e-15)
        assert stacked[2][i] == rank
        assert_allclose(stacked[3][i], values, rtol=0, atol=share / 100 * values[0])


@pytest.mark.parametrize("size", [7, 12, 16])
@pytest.mark.parametrize("unit", [0, 1j])
def test_singular_values_in_the_lanes_are_the_planted_ones(rng, size, unit):
    """Equal, clustered and graded values, in full matrices and in ones that split."""
    spectra = [np.ones(size), 1 + 1e-9 * rng.random(size), np.geomspace(1, 1e-11, size)]
    spectra += [np.arange(size) % 2 + 1.0, np.geomspace(1e-20, 1e-14, size)]
    matrices, expected = [], []
    for values in spectra:
        u, v = (np.linalg.qr(rng.normal(size=(size, size, 2)) @ [1, unit])[0] for _ in "uv")
        halves = np.eye(size, dtype=u.dtype)
        for part in slice(0, 3), slice(3, size):
            halves[part, part] = np.linalg.qr(u[part, part])[0]
        matrices += [u * values @ v, np.diag(values), values[:, None] * halves]
        expected += [np.sort(values)[::-1]] * 3
    a, expected = np.array(matrices), np.array(expected)
    assert paths_of(lambda: leastwise.lstsq(a, np.ones(size))) == {"stacks in lanes"}
    found = leastwise.lstsq(a, np.ones(size))[3]
    assert_allclose(found / expected[:, :1], expected / expected[:, :1], rtol=0, atol=4e-15)
    assert_array_equal(leastwise.lstsq(a[::-1], np.ones(size))[3][::-1], found)

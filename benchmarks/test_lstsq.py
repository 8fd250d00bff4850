"""lstsq and pinv, on one matrix and on stacks. Times are for the whole Python call."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import OURS, case, libraries, one_case, table


def size(rows, columns):
    return f"{rows:,}×{columns:,}"


def draw(rng, shape, dtype):
    imaginary = 1j * rng.normal(size=shape) if dtype is complex else 0
    return (rng.normal(size=shape) + imaginary).astype(dtype)


def matrices(rng, shape, rank=None, dtype=float):
    if rank is None:
        return draw(rng, shape, dtype)
    return draw(rng, (*shape[:-1], rank), dtype) @ draw(rng, (rank, shape[-1]), dtype)


def problem(rows, columns, sides=None, rank=None, dtype=float):
    """a, b and NumPy's solution."""
    rng = np.random.default_rng(0)
    a = matrices(rng, (rows, columns), rank, dtype)
    b = draw(rng, rows if sides is None else (rows, sides), dtype)
    return a, b, np.linalg.lstsq(a, b)[0]


def checked_lstsq(library, a, b, expected):
    """The library's call, once it has given the expected solution."""
    eps = np.finfo(a.dtype).eps
    if library == OURS:
        call = partial(lw.lstsq, a, b)
    elif library == "NumPy":
        call = partial(np.linalg.lstsq, a, b)
    else:
        linalg = pytest.importorskip("scipy.linalg")
        cutoff = eps * max(a.shape)  # NumPy's
        call = partial(linalg.lstsq, a, b, cutoff, lapack_driver="gelsy", check_finite=False)
    assert_allclose(call()[0], expected, atol=1e5 * eps * abs(expected).max())
    return call


@table("lstsq", against=["NumPy"])
@libraries(OURS, "NumPy", "SciPy gelsy")
@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        case("60×2", 60, 2, at_least=5),
        case("252×6", 252, 6, at_least=4),
        case("5,000×20", 5000, 20, at_least=8),
        case("1,000,000×10", 1_000_000, 10, at_least=10),
        case("5,000×200", 5000, 200, at_least=1.5),
        case("30,000×500", 30_000, 500, at_least=2.3),
        case("10,000×1,000", 10_000, 1000, at_least=1.6),
        case("2,000×1,000", 2000, 1000, at_least=0.9),
    ],
)
def test_tall(measure, shared, library, rows, columns):
    a, b, expected = shared(problem, rows, columns)
    measure(checked_lstsq(library, a, b, expected))


def stack(a_shape, b_shape, dtype=float):
    rng = np.random.default_rng(0)
    return draw(rng, a_shape, dtype), draw(rng, b_shape, dtype)


def numpy_loop(a, b):
    return [np.linalg.lstsq(one, other)[0] for one, other in zip(a, b, strict=True)]


@table("lstsq", against=["NumPy"])
@libraries(OURS, "NumPy")
@one_case("20,000 stacked 60×4, against a loop", at_least=20)
def test_stack_against_a_loop(measure, shared, library):
    a, b = shared(stack, (20_000, 60, 4), (20_000, 60))
    calls = {OURS: lambda: lw.lstsq(a, b)[0], "NumPy": lambda: numpy_loop(a, b)}
    if library == OURS:
        assert_allclose(calls[OURS](), numpy_loop(a, b), atol=1e-12)
    measure(calls[library])


@table("lstsq", against=["normal equations"])
@libraries(OURS, "normal equations")
@pytest.mark.parametrize(
    ("count", "rows", "columns", "dtype"),
    [
        case("500,000 stacked 8×3", 500_000, 8, 3, float, at_least=5),
        case("20,000 stacked 60×4", 20_000, 60, 4, float, at_least=3),
        case("20,000 stacked 30×9", 20_000, 30, 9, float, at_least=1.3),
        case("5,000 stacked 64×16", 5000, 64, 16, float, at_least=0.8),
        case("20,000 stacked 32×8, complex", 20_000, 32, 8, complex, at_least=1.2),
    ],
)
def test_stack_against_normal_equations(measure, shared, library, count, rows, columns, dtype):
    a, b = shared(stack, (count, rows, columns), (count, rows, 1), dtype)
    turned = a.conj().swapaxes(1, 2)
    calls = {
        OURS: lambda: lw.lstsq(a, b)[0],
        "normal equations": lambda: np.linalg.solve(turned @ a, turned @ b),
    }
    expected = np.linalg.pinv(a[:99]) @ b[:99]
    assert_allclose(calls[library]()[:99], expected, atol=1e-11)
    measure(calls[library])


def shapes(sizes, note="", **kind):
    """A case for each size. `kind` goes to `problem`."""
    return [case(size(rows, columns) + note, rows, columns, kind) for rows, columns in sizes]


@table("lstsq on other shapes", against=["NumPy"], at_least=0.9)
@libraries(OURS, "NumPy", "SciPy gelsy")
@pytest.mark.parametrize(
    ("rows", "columns", "kind"),
    [
        *shapes([(3, 3), (30, 30), (100, 100), (300, 300)]),
        *shapes([(3, 7), (20, 200), (100, 1000), (10, 20_000)]),
        *shapes([(252, 6), (1000, 100), (20, 60)], ", 500 sides", sides=500),
        *shapes([(60, 8), (100, 20), (252, 50), (150, 150)], ", rank 5", rank=5),
        *shapes([(5000, 100), (20, 200)], ", rank 5", rank=5),
        *shapes([(60, 2), (30, 30), (252, 50)], ", complex", dtype=complex),
        *shapes([(5000, 20), (2000, 200), (20, 200)], ", complex", dtype=complex),
        *shapes([(60, 2), (5000, 20)], ", float32", dtype=np.float32),
    ],
)
def test_other_shapes(measure, shared, library, rows, columns, kind):
    a, b, expected = shared(problem, rows, columns, **kind)
    measure(checked_lstsq(library, a, b, expected))


def to_invert(shape, rank=None, dtype=float):
    a = matrices(np.random.default_rng(0), shape, rank, dtype)
    return a, np.linalg.pinv(a, 1e-12)


@table("pinv", against=["NumPy"])
@libraries(OURS, "NumPy", "SciPy")
@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        case("252×6", (252, 6), {}, at_least=4),
        case("50,000×11", (50_000, 11), {}, at_least=4),
        case("20,000 stacked 64×7", (20_000, 64, 7), {}, at_least=8),
        case("200×2,000", (200, 2000), {}),
        case("300×300", (300, 300), {}),
        case("252×50, complex", (252, 50), {"dtype": complex}),
        case("252×50, rank 40", (252, 50), {"rank": 40}),
        case("700×700, rank 600", (700, 700), {"rank": 600}),
        case("200×200, complex, rank 150", (200, 200), {"rank": 150, "dtype": complex}),
    ],
)
def test_pinv(measure, shared, library, shape, kind):
    a, expected = shared(to_invert, shape, **kind)
    if library == "SciPy":
        if a.ndim > 2:
            pytest.skip("SciPy loops over a stack in Python")
        call = partial(pytest.importorskip("scipy.linalg").pinv, a, rtol=1e-12, check_finite=False)
    else:
        call = partial(lw.pinv if library == OURS else np.linalg.pinv, a, 1e-12)
    assert_allclose(call(), expected, atol=1e-9 * abs(expected).max())
    measure(call)


def batched_problem(shape):
    a, b = stack(shape, (*shape[:-1], 1))
    return a, b, np.linalg.pinv(a) @ b


@table("SciPy's lstsq", against=["SciPy"])
@libraries(OURS, "SciPy", "SciPy gelsy")
@pytest.mark.parametrize(
    "shape",
    [
        case("3×3", (3, 3)),
        case("60×2", (60, 2)),
        case("252×6", (252, 6)),
        case("100×100", (100, 100)),
        case("5,000×20", (5000, 20)),
        case("1,000,000×10", (1_000_000, 10)),
        case("20×200", (20, 200)),
        case("2,000×1,000", (2000, 1000)),
        case("a batch of 2,000 of 60×4", (2000, 60, 4)),
    ],
)
def test_scipy_interface(measure, shared, library, shape):
    linalg = pytest.importorskip("scipy.linalg")
    a, b, expected = shared(batched_problem, shape)
    calls = {
        OURS: lambda: lw.scipy.lstsq(a, b),
        "SciPy": lambda: linalg.lstsq(a, b, check_finite=False),
        "SciPy gelsy": lambda: linalg.lstsq(a, b, check_finite=False, lapack_driver="gelsy"),
    }
    assert_allclose(calls[library]()[0], expected, atol=1e-9 * abs(expected).max())
    measure(calls[library])


def solved_by_ones(rows, columns):
    a = np.random.default_rng(0).normal(size=(rows, columns))
    return a, a.sum(axis=1)


# The QR takes nearly all of a tall problem's time, and the singular values most of a square one's.
TALL = [(2000, 2), (5000, 20), (1_000_000, 10), (20_000, 200), (20_000, 600)]
SQUARE = [(12, 12), (30, 30), (100, 100), (300, 300), (500, 500)]


@table("Our routines against Eigen's", against=["Eigen"], at_least=1.2)
@libraries(OURS, "Eigen")
@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        *(case(f"QR, {size(*shape)}", *shape) for shape in TALL),
        *(case(f"bidiagonalisation, {size(*shape)}", *shape) for shape in SQUARE),
    ],
)
def test_routines(measure, shared, library, rows, columns):
    """`method="qr"` does the same work as the default, with Eigen's QR and singular values."""
    a, b = shared(solved_by_ones, rows, columns)
    method = "auto" if library == OURS else "qr"
    call = partial(lw.lstsq, a, b, method=method)
    assert_allclose(call()[0], np.ones(columns))
    measure(call)

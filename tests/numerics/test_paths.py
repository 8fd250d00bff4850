"""Each fast path runs on the calls that it is for, and ordinary data stay off the slow ones.

A fast path gives the same results as the one that it stands in for, so no other test would notice
if it were switched off.
"""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import FUSES_PRODUCTS, ROOT, market, paths_of

import leastwise as lw
from leastwise import _rolling
from leastwise._native import core
from leastwise._solvers import dense

UNEVEN = np.arange(600) * 7 // 5


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def roll(rows=600, targets=64, regressors=1, gaps=0.0, window=100, **options):
    Y, X = market(rows, targets, regressors, gaps)
    lw.rolling_ols(Y, X, window, min_obs=window // 2 if isinstance(window, int) else 50, **options)


def roll_short_groups():
    roll(targets=1, window=6, by=np.arange(600) // 15)


def roll_with_one_gap():
    Y, X = market(600, 64, 1)
    Y[300, 5] = np.nan
    lw.rolling_ols(Y, X, 100, min_obs=50)


def roll_with_a_spike():
    Y, X = market(600, 8, 1)
    X[300] = 1e9
    lw.rolling_ols(Y, X, 100)


def roll_near_the_rank_tolerance():
    """The last column nears the first by degrees, so some window lies between the two bounds."""
    X = normal(2000, 2)
    X[:, 1] = X[:, 0] + X[:, 1] * np.logspace(-12, -16, 2000)
    lw.rolling_ols(normal(2000), X, 100)


def tick():
    stream = lw.RollingStream(20)
    for y, x in normal(10, 2).tolist():
        stream.update(y, x)


def solve_deficient():
    a = normal(300, 20)
    a[:, 1] = a[:, 0]
    lw.lstsq(a, normal(300))


def fit_uneven_noise():
    """The intercept is the mean of the quiet rows."""
    is_loud = np.arange(3000) % 2
    lw.ols(normal(3000) * 1e6**is_loud, is_loud, cov="HC0")


def fit_tall_chunks():
    da = pytest.importorskip("dask.array")
    lw.ols(da.from_array(normal(100_000), 30_000), normal(100_000, 3)).beta.compute()


def fit_in_many_passes():
    """On a busy machine a helper may miss many an errand."""
    y, X = normal(100_000), normal(100_000, 3)
    for _ in range(50):
        lw.ols(y, X, stats=[], threads=2)


def absorb_a_chain():
    """Each worker links one firm to the next."""
    rows = np.arange(6000)
    lw.ols(normal(6000), normal(6000, 1), absorb=[rows // 4, (rows + 2) // 4])


CALLS = {
    "unrolled kernels": roll,
    "strips": roll,
    "lean factors": roll,
    "shared rotations": roll,
    "y in place": roll,
    "runs of rows in registers": roll,
    "tails from checkpoints": lambda: roll(targets=2000, window=200),
    "results past the cache": lambda: roll(targets=2048),
    "y checked in strips": lambda: roll(gaps=0.05),
    "repairs": roll_with_one_gap,
    "narrowed repairs": roll_with_one_gap,
    "condition numbers in lanes": lambda: roll(stats=["condition_number"]),
    "quick fits": lambda: roll(at=[300, 400]),
    "decay in strips": lambda: roll(halflife=20),
    "restrictions in strips": lambda: roll(ridge=1),
    "strips without tails": lambda: roll(window=None),
    "windows of time in strips": lambda: roll(window="150i", time=UNEVEN),
    "gathered tails": lambda: roll(targets=1, window="150i", time=UNEVEN),
    "stretches in lanes": lambda: roll(targets=1, window=None, halflife=20),
    "statuses in bulk": lambda: roll(rows=20_000, targets=1),
    "window tree": lambda: roll(regressors=7),
    "pairs of rows": lambda: roll(regressors=7, targets=1),
    "runs of keys": lambda: roll(by=np.arange(600) // 200),
    "hashed keys": lambda: roll(by=np.arange(600) % 3),
    "counting sort": lambda: roll(by=np.arange(600) % 3),
    "sort by time": lambda: roll(time=-np.arange(600)),
    "moved rows": lambda: roll(targets=1, by=np.arange(600) % 3),
    "short groups by shape": roll_short_groups,
    "first rows unsolved": roll_short_groups,
    "quick updates": tick,
    "small lstsq": lambda: lw.lstsq(normal(60, 3), normal(60)),
    "stacks in lanes": lambda: lw.lstsq(normal(20, 30, 3), normal(20, 30)),
    "complex singular values": lambda: lw.lstsq(normal(60, 9, 2) @ [1, 1j], normal(60)),
    "bidiagonal on threads": lambda: lw.lstsq(normal(2600, 640), normal(2600), threads=2),
    "small pinv": lambda: lw.pinv(normal(60, 3)),
    "pseudo-inverse without an SVD": lambda: lw.pinv(normal(600, 30)),
    "slabs of rows": lambda: lw.lstsq(normal(50_000, 10), normal(50_000)),
    "minimum norm without vectors": solve_deficient,
    "rank from a bound": lambda: lw.scipy.lstsq(normal(90, 40), normal(90), lapack_driver="gelsy"),
    "triangular solves by Eigen": lambda: lw.lstsq(normal(90, 40), normal(90)),
    "shared factorisation": lambda: lw.ols(normal(50, 4), normal(50, 20)),
    "fits in lanes": lambda: lw.ols(normal(50), normal(50, 2), by=np.arange(50) % 5),
    "shared factorisation in lanes": lambda: lw.ols(normal(50, 20), normal(50, 2)),
    "targets in lanes on one design": lambda: lw.ols(normal(50, 40), normal(50, 20)),
    "quick steps of refinement": lambda: lw.ols(normal(50), normal(50, 2)),
    "free columns": lambda: lw.ols(normal(20), normal(20, 15), bounds=(0, None)),
    "all columns free at first": lambda: lw.ols(normal(20), normal(20, 5), bounds=(0, None)),
    "constraints on the free columns": lambda: lw.ols(
        normal(20), normal(20, 40), bounds=(0, None), constraints=(np.ones(40), 1)
    ),
    "chunks of rows": fit_tall_chunks,
    "predictions in packs of rows": lambda: lw.fit_polynomial(UNEVEN, normal(600), 3)(UNEVEN),
    "rows read again": lambda: lw.ols(normal(100_000), normal(100_000, 3)),
    "one fit in slabs": lambda: lw.ols(normal(100_000), normal(100_000, 3)),
    "full rank without an SVD": lambda: lw.ols(normal(90), normal(90, 20)),
    "products by Eigen": lambda: lw.ols(normal(90), normal(90, 50), cov="HC0"),
    "targets read in tiles": lambda: lw.ols(normal(50, 40), normal(50, 20), ridge=1),
    "predictions in packs": lambda: lw.ols(normal(50, 8), normal(50, 2)).predict(normal(5, 2)),
    "singular values by bisection": lambda: lw.ols(normal(90), normal(90, 40)),
    "wide ridge": lambda: lw.ols(normal(30), normal(30, 150), ridge=1),
    "links in a table": lambda: lw.ols(normal(600), normal(600, 1), absorb=[*divmod(UNEVEN, 20)]),
    "lingering helpers": fit_in_many_passes,
    "approximate Cholesky": absorb_a_chain,
}
SLOW_CALLS = {
    "fits that leave the lanes": lambda: lw.ols(normal(50), np.zeros(50)),
    "bounds on all columns": lambda: lw.ols(normal(9), np.full((9, 2), 2.0), bounds=(0, None)),
    "effects in double-double": lambda: lw.ols(
        UNEVEN, np.c_[UNEVEN, normal(600)], absorb=UNEVEN % 9
    ),
    "full steps of refinement": lambda: lw.ols(UNEVEN * 0.1, UNEVEN),
    "scores of the coefficients": fit_uneven_noise,
    "rank by SVD": roll_near_the_rank_tolerance,
    "second sweep for spikes": roll_with_a_spike,
}


def test_every_path_has_a_call_here_and_a_line_in_the_manual():
    paths = core.take_paths().keys()
    assert paths == CALLS.keys() | SLOW_CALLS.keys()
    manual = (ROOT / "docs/architecture.md").read_text("utf-8")
    assert [path for path in paths if f"| {path} |" not in manual] == []


@pytest.mark.parametrize("path", CALLS | SLOW_CALLS)
def test_the_path_runs(path):
    is_built = {
        "y checked in strips": lw.instruction_set() == "avx512",
        "quick steps of refinement": FUSES_PRODUCTS,
    }.get(path, True)
    assert (path in paths_of((CALLS | SLOW_CALLS)[path])) == is_built


@pytest.mark.parametrize("targets", [1, 64])
@pytest.mark.parametrize("gaps", [0, 0.05])
def test_strips_run_in_both_sweeps_and_both_kernels(targets, gaps):
    paths = paths_of(lambda: roll(targets=targets, gaps=gaps))
    assert paths >= {"strips", "lean factors"}
    assert ("shared rotations" in paths) == (targets > 1 and gaps == 0)
    assert not paths & {"quick fits", "repairs", *SLOW_CALLS}


@pytest.mark.parametrize("targets", [1, 64])
@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize(
    "options",
    [
        {"halflife": 20},
        {"halflife": 20, "window": None, "stats": ["beta_se"]},
        {"window": "150i", "time": UNEVEN},
        {"ridge": 1, "halflife": 20},
        {"stats": ["resid_oos"]},
    ],
    ids=["halflife", "expanding", "time", "ridge", "resid_oos"],
)
def test_no_window_of_an_everyday_option_leaves_its_strip(targets, gaps, options):
    paths = paths_of(lambda: roll(targets=targets, gaps=gaps, **options))
    assert "strips" in paths
    assert not paths & {"quick fits", *SLOW_CALLS}


@pytest.mark.parametrize("last_column", [lambda X: 3.0, lambda X: X[:, 0] - 2 * X[:, 1]])
def test_an_obvious_dependence_needs_no_svd(last_column):
    Y, X = market(300, 8, 3)
    X[:, 2] = last_column(X)
    assert "rank by SVD" not in paths_of(lambda: lw.rolling_ols(Y, X, 50))


def test_a_stream_takes_rows_in_strips():
    assert "strips" in paths_of(lambda: lw.RollingStream(50).extend(*market(200, 16, 1)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("window", [5, None])
def test_a_beta_of_two_vectors_makes_no_schema(monkeypatch, dtype, window):
    monkeypatch.setattr(_rolling, "read_rolling", None)
    x = np.arange(10, dtype=dtype) ** 2
    assert lw.rolling_beta(2 * x, x, window, min_obs=5)[-1] == pytest.approx(2)


@pytest.mark.parametrize(
    "convert",
    [pd.Series, lambda values: pd.Series(values, pd.date_range("2020", periods=10)), pl.Series],
    ids=["pandas", "dated", "Polars"],
)
def test_nor_does_a_beta_of_two_series(monkeypatch, convert):
    y, x = (convert(values).rename(name) for values, name in zip(normal(2, 10), "yx", strict=True))
    expected = lw.rolling_beta(y, x, 5, weights=1.0)
    monkeypatch.setattr(_rolling, "read_rolling", None)
    assert repr(lw.rolling_beta(y, x, 5)) == repr(expected)


def test_small_calls_of_numpy_and_scipy_skip_the_checks():
    a, b = normal(60, 3), normal(60)
    assert "small lstsq" in paths_of(lambda: lw.scipy.lstsq(a, b))
    with lw.patch():
        assert "small lstsq" in paths_of(lambda: np.linalg.lstsq(a, b, None))


@pytest.mark.parametrize(
    ("shape", "sides", "dtype", "goes_to_lapack"),
    [
        ((512, 512), 1, float, False),
        ((513, 513), 1, float, True),
        ((2052, 513), 1, float, False),
        ((513, 2052), 40, float, False),
        ((256, 256), 1, complex, False),
        ((257, 257), 1, complex, True),
        ((2056, 257), 1, complex, False),
    ],
)
def test_lapack_gets_the_shapes_that_it_solves_faster(
    monkeypatch, shape, sides, dtype, goes_to_lapack
):
    calls, solve = [], dense.numpy_lstsq

    def spy(*arguments):
        calls.append(arguments)
        return solve(*arguments)

    monkeypatch.setattr(dense, "numpy_lstsq", spy)
    lw.lstsq(normal(*shape).astype(dtype), normal(shape[0], sides))
    assert bool(calls) == goes_to_lapack

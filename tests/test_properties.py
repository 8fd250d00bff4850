"""Seeded random calls over every option: the compiled core against the reference."""

import os

import numpy as np
import pytest
from helpers import COVARIANCES, assert_close

import leastwise as lw

SEEDS = range(int(os.environ.get("LEASTWISE_SEEDS", "150")))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_data(rng, rows, targets, regressors):
    """y, X and weights, with gaps and dependences of the kinds that real data has."""
    own_design = rng.random() < 0.25
    X = rng.normal(size=(rows, targets, regressors) if own_design else (rows, regressors))
    y = rng.normal(size=(rows, targets))
    stretch = slice(*np.sort(rng.integers(rows + 1, size=2)))
    dependence = pick(rng, None, None, None, "zero", "stale", "sum", "dummies")
    if dependence in ("zero", "stale") and regressors > 0:
        X[stretch, ..., rng.integers(regressors)] = 0 if dependence == "zero" else 0.3
    elif dependence == "sum" and regressors > 2:
        X[stretch, ..., 0] = X[stretch, ..., 1] - 3 * X[stretch, ..., 2]
    elif dependence == "dummies" and regressors > 1:
        X[..., 0] = (np.arange(rows) % 2).reshape(-1, *[1] * own_design)
        X[..., 1] = 1 - X[..., 0]

    gaps = pick(rng, None, "random", "listing", "regressors")
    if gaps == "random":
        y[rng.random(y.shape) < 0.1] = pick(rng, np.nan, np.inf)
    elif gaps == "listing":
        y[stretch, rng.integers(targets)] = y[: rows // 2, 0] = np.nan
    elif gaps == "regressors":
        X[rng.random(X.shape) < 0.1 / max(1, regressors)] = pick(rng, np.nan, -np.inf)

    weights = pick(rng, None, None, rng.uniform(0.2, 3, rows), rng.uniform(0.2, 3, y.shape))
    if weights is not None:
        weights[rng.random(weights.shape) < 0.05] = pick(rng, 0, np.nan)
    return np.asarray(y, order=pick(rng, "C", "F")), X, weights


def random_timeline(rng, rows, regressors):
    fewest = regressors + 6  # fewer would test the conditioning of random matrices
    length = fewest + int(rng.integers(12))
    options = {"window": pick(rng, length, length, None, 10**12), "min_obs": fewest}
    if options["window"] == length and rng.random() < 0.2:
        options["min_obs"] = None
    if rng.random() < 0.4:
        options["by"] = pick(rng, np.sort, np.array)(
            rng.choice(["b", "a", "c"], rows, p=[0.6, 0.3, 0.1])
        )
    if rng.random() < 0.5:
        days = pick(rng, np.sort, np.array)(rng.integers(-rows, 2 * rows, rows))
        unit = pick(rng, "d", "i")
        options["time"] = days if unit == "i" else days.astype("datetime64[D]")
        if rng.random() < 0.7:
            months = pick(rng, "2mo", "1q") if unit == "d" else None
            options |= {"window": pick(rng, f"{4 * length}{unit}", months), "min_obs": fewest}
        if rng.random() < 0.3:
            options["halflife"] = f"60{unit}"
        if rng.random() < 0.2:
            options["at"] = "1mo" if unit == "d" else "10i"
    if "halflife" not in options and rng.random() < 0.25:
        options["halflife"] = pick(rng, 9, 25.5)
    if options["window"] == length and rng.random() < 0.2:
        options["window_weights"] = np.r_[0, rng.uniform(0.1, 1, length - 1)]
    if "at" not in options and rng.random() < 0.3:
        options["at"] = pick(rng, rng.random(rows) < 0.3, rng.integers(-rows, rows, 7))
    return options


@pytest.mark.parametrize("seed", SEEDS)
def test_rolling_ols_matches_the_reference(seed):
    rng = np.random.default_rng(seed)
    regressors, targets = pick(rng, 0, 1, 1, 2, 3, 4, 5, 6, 7, 11), pick(rng, 1, 1, 3, 9, 17)
    rows = int(rng.integers(20, 50 if targets > 3 else 150))
    y, X, weights = random_data(rng, rows, targets, regressors)
    options = random_timeline(rng, rows, regressors)
    options |= {
        "weights": weights,
        "intercept": regressors == 0 or rng.random() < 0.7,
        "stats": pick(rng, "all", "all", (), ["beta_t", "r2"], ["resid_oos"], ["nobs"]),
        "method": pick(rng, "auto", "auto", "auto", "qr", "svd"),
        "threads": pick(rng, None, 1, 3),
    }
    if (options["window"] is not None or "at" in options) and rng.random() < 0.4:
        options |= pick(rng, *COVARIANCES)
    assert_close(lw.rolling_ols(y, X, **options), lw.reference.rolling_ols(y, X, **options), 1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_ols_matches_the_reference(seed):
    rng = np.random.default_rng(seed)
    regressors, rows = pick(rng, 0, 1, 2, 3, 9, 20), pick(rng, 60, 100, 700)
    y, X, weights = random_data(rng, rows, pick(rng, 1, 4), regressors)
    options = {
        "weights": weights,
        "intercept": regressors == 0 or rng.random() < 0.6,
        "by": pick(rng, None, rng.choice([7, -2, 3], rows, p=[0.5, 0.49, 0.01])),
        "singular": pick(rng, "nan", "min_norm"),
        **pick(rng, *COVARIANCES),
    }
    assert_close(lw.ols(y, X, **options), lw.reference.ols(y, X, **options), 1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_lstsq_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    m, n = (pick(rng, 1, 2, 3, 5, 8, 9, 17, 40, 70, 300) for _ in range(2))
    rank = pick(rng, min(m, n), int(rng.integers(min(m, n) + 1)))
    is_complex = rng.random() < 0.3

    def draw(*shape):
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)

    a = draw(m, n) if rank == min(m, n) else draw(m, rank) @ draw(rank, n)
    a, b = np.asarray(a, order=pick(rng, "C", "F")), draw(m, *pick(rng, (), (1,), (6,)))
    weights = pick(rng, None, rng.uniform(0.5, 2, m))
    roots = np.ones(m) if weights is None else np.sqrt(weights)
    expected = np.linalg.lstsq(a * roots[:, None], (b.T * roots).T, 1e-12)
    for solver in lw.lstsq, lw.reference.lstsq:
        found = solver(a, b, 1e-12, weights=weights, method=pick(rng, "auto", "svd"))
        for ours, theirs, tolerance in zip(found, expected, (1e-10, 1e-10, 0, 1e-14), strict=True):
            assert (np.shape(ours), ours.dtype) == (np.shape(theirs), theirs.dtype)
            assert np.all(abs(ours - theirs) <= tolerance * np.max(abs(theirs), initial=0))

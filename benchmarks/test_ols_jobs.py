"""Whole jobs of ols, each against the fastest way that we know to do it without leastwise.

A job makes its data at a scale, and returns our call and the rival's, whose answers must agree.
tools/memory.py runs our calls again, at a scale of ten.
"""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import OURS, case, libraries, table
from .test_panels import SLOPES, with_effects

RIVAL = "rival"  # each case names its own


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def polars_groups(scale, groups=4000, size=150):
    pl, polars_ds = pytest.importorskip("polars"), pytest.importorskip("polars_ds")
    y, x = noise(2, groups * size * scale)
    stocks = pl.DataFrame({"id": np.arange(len(y)) // size, "y": y, "x": x})

    def slopes(fit, slope):
        return stocks.group_by("id").agg(fit=fit).sort("id").select(slope).to_series()

    theirs = polars_ds.lin_reg("x", target="y", add_bias=True)
    return (
        partial(slopes, lw.ols(pl.col("y"), ["x"], stats=[]), pl.col("fit").struct["beta_x"]),
        partial(slopes, theirs, pl.col("fit").list[0]),
    )


def months(scale, groups=95_000, days=21):
    y, x = noise(2, groups * days * scale)
    month = np.arange(len(y)) // days

    def by_sums():
        centred = x - (np.bincount(month, x) / np.bincount(month))[month]
        return np.bincount(month, centred * y) / np.bincount(month, centred**2)

    return lambda: lw.ols(y, x, by=month, stats=[]).beta, by_sums


def cloudy_pixels(scale, days=200, columns=8):
    Y, X = noise(days, 100_000 * scale), noise(days, columns - 1)
    for day, row in enumerate(Y):
        row[np.random.default_rng(day).random(len(row)) < 0.4] = np.nan
    design = with_ones(X)
    products = np.einsum("ti,tj->tij", design, design).reshape(days, -1)

    def by_normal_equations():
        is_clear = np.isfinite(Y)
        grams = (is_clear.T @ products).reshape(-1, columns, columns)
        sides = np.where(is_clear, Y, 0).T @ design
        return np.linalg.solve(grams, sides[:, :, None])[:, 1:, 0]

    return lambda: lw.ols(Y, X, stats=[]).beta, by_normal_equations


def voxels(scale, scans=300, columns=30):
    Y, X = noise(scans, 50_000 * scale), noise(scans, columns - 1)
    design, contrast = with_ones(X), np.eye(columns)[1] - np.eye(columns)[2]

    def by_products():
        inverse = np.linalg.pinv(design)
        coefficients = inverse @ Y
        residuals = Y - design @ coefficients
        variances = np.einsum("tn,tn->n", residuals, residuals) / (scans - columns)
        return (contrast @ coefficients) ** 2 / (variances * np.sum((contrast @ inverse) ** 2))

    return lambda: lw.ols(Y, X).test(contrast).statistic, by_products


def mixtures(bands, members, targets, scale):
    """Overlapping peaks, of which each target mixes a few."""
    optimize, rng = pytest.importorskip("scipy.optimize"), np.random.default_rng(0)
    distances = np.subtract.outer(np.linspace(0, 1, bands), rng.random(members))
    X = np.exp(-50 * distances**2) + 0.1
    shares = rng.dirichlet([2 / members] * members, targets * scale)
    Y = X @ shares.T + 0.01 * noise(bands, targets * scale)
    options = {"intercept": False, "bounds": (0, None), "singular": "drop", "stats": []}
    return (
        lambda: lw.ols(Y, X, **options).beta,
        lambda: np.array([optimize.nnls(X, y)[0] for y in Y.T]),
    )


def tall(stats, scale):
    y, X = noise(10**6 * scale), noise(10**6 * scale, 10)
    design = with_ones(X)
    return lambda: lw.ols(y, X, stats=stats).beta, lambda: lw.lstsq(design, y)[0][1:]


def sandwich(rows, regressors, dates, scale):
    """HC0; or with `dates`, clusters by firm and by date. The rival has no small-sample factor."""
    y, X = noise(rows * scale), noise(rows * scale, regressors)
    design = with_ones(X)
    keys = list(np.divmod(np.arange(len(y)), dates)) if dates else None

    def by_normal_equations():
        bread = np.linalg.inv(design.T @ design)
        scores = design * (y - design @ (bread @ (y @ design)))[:, None]
        meat = scores.T @ scores * (-1 if keys else 1)
        for key in keys or []:
            totals = np.array([np.bincount(key, column) for column in scores.T])
            meat += totals @ totals.T
        return np.sqrt(np.diag(bread @ meat @ bread))[1:]

    options = {"cov": "cluster" if keys else "HC0", "clusters": keys, "stats": ["beta_se"]}
    return lambda: lw.ols(y, X, **options).beta_se, by_normal_equations


def firm_months(scale):
    """A sixth of them are missing."""
    cells = np.flatnonzero(np.random.default_rng(0).random(1_200_000 * scale) < 5 / 6)
    return np.divmod(cells, 240)


def careers(scale, years=10):
    """Each year one worker in ten moves to a firm nearby. Firms differ much in size."""
    rng, workers = np.random.default_rng(0), 100_000 * scale
    moves = np.where(rng.random((workers, years)) < 0.1, rng.normal(0, 0.003, (workers, years)), 0)
    places = (rng.random((workers, 1)) + moves.cumsum(axis=1)) % 1
    return np.arange(workers).repeat(years), (places.ravel() ** 2 * (workers // 5)).astype(int)


def effects(make_keys, keys, scale):
    fereg, frame = pytest.importorskip("fereg"), with_effects(*make_keys(scale))
    formula = f"y ~ {' + '.join(SLOPES)} | {' + '.join(keys)}"
    options = {"cov": "cluster", "clusters": frame["first"], "stats": ["beta_se"]}
    return (
        lambda: lw.ols(frame["y"], frame[SLOPES], absorb=frame[keys], **options).beta,
        lambda: fereg.feols(formula, frame, {"CRV1": "first"}, fixef_rm="none", lean=True).coef(),
    )


def chunks_of_rows(scale):
    da, rows = pytest.importorskip("dask.array"), 4_000_000 * scale
    y, X = (da.from_array(part, 100_000, name=False) for part in (noise(rows), noise(rows, 10)))
    return (
        lambda: lw.ols(y, X, intercept=False).beta.compute(),
        lambda: da.linalg.lstsq(X, y)[0].compute(),
    )


BOTH = ["first", "second"]
# Each name has the job and then the rival. The goal follows.
JOBS = {
    "4,000 groups in Polars; polars-ds": (polars_groups, 2),
    "95,000 groups of 21 rows; np.bincount": (months, 2),
    "100,000 pixels with 40% missing; masked normal equations": (cloudy_pixels, 2),
    "a contrast of 50,000 voxels; pinv and products": (voxels, 0.35),
    "non-negative 200×8, 10,000 targets; nnls": (partial(mixtures, 200, 8, 10_000), 8),
    "non-negative 32×60, 500 targets; nnls": (partial(mixtures, 32, 60, 500), 2),
    "non-negative 100×600; nnls": (partial(mixtures, 100, 600, 1), 0.3),
    "1,000,000×10, every statistic; our lstsq": (partial(tall, "all"), 0.2),
    "1,000,000×10, errors alone; our lstsq": (partial(tall, ["beta_se"]), 0.333),
    "HC0 on 20,000×300; normal equations": (partial(sandwich, 20_000, 300, None), 0.35),
    "two-way clusters on 1,000,000×10; normal equations": (partial(sandwich, 10**6, 10, 250), 2),
    "effects of firms; fereg": (partial(effects, firm_months, ["first"]), 1),
    "effects of firms and dates; fereg": (partial(effects, firm_months, BOTH), 1),
    "effects of workers and firms; fereg": (partial(effects, careers, BOTH), 0.6),
    "4,000,000×10 in Dask; Dask's lstsq": (chunks_of_rows, 3),
}


@table("Whole jobs of ols", against=[RIVAL])
@libraries(OURS, RIVAL)
@pytest.mark.parametrize(
    "job", [case(name, job, at_least=goal) for name, (job, goal) in JOBS.items()]
)
def test_job(measure, shared, library, job):
    ours, theirs = shared(job, 1)
    if library == RIVAL:
        assert_allclose(ours(), theirs(), atol=1e-5)
    measure(ours if library == OURS else theirs)

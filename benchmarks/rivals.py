"""The one table of rolling regressions that are timed and scored.

Each entry takes (y, X, window, min_obs) with y of shape (T, N), puts the data in the form that its
library likes best, and returns a Run. Only `Run.call` is timed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numbagg
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import polars_ols  # noqa: F401  (registers the least_squares namespace)
from statsmodels.regression.rolling import RollingOLS

import leastwise as lw


class Run(NamedTuple):
    call: Callable[[], Any]
    slopes: Callable[[Any], np.ndarray]  # from the call's result, as (T, N, K)


def leastwise(y, X, window, min_obs, **options):
    return Run(
        lambda: lw.rolling_ols(y, X, window, min_obs=min_obs, **options), lambda fit: fit.beta
    )


def numbagg_moments(y, X, window, min_obs):
    rows, x = np.ascontiguousarray(y.T), np.ascontiguousarray(X[:, 0])
    has_gaps = np.isnan(y).any()
    options = {"window": window, "min_count": min_obs}

    def call():
        paired = np.where(np.isnan(rows), np.nan, x) if has_gaps else x
        beta = numbagg.move_cov(rows, paired, **options)
        beta /= numbagg.move_var(paired, **options)
        alpha = numbagg.move_mean(rows, **options)
        alpha -= beta * numbagg.move_mean(paired, **options)
        return alpha, beta

    return Run(call, lambda result: result[1].T[..., None])


def _polars(y, X, expression, as_array):
    names = [f"x{k}" for k in range(X.shape[1])]
    targets = [f"y{n}" for n in range(y.shape[1])]
    frame = pl.DataFrame(np.hstack([y, X]), targets + names, nan_to_null=True).fill_nan(None)
    query = [expression(target, names).alias(target) for target in targets]

    def slopes(result):
        return np.stack([as_array(column)[:, : len(names)] for column in result], axis=1)

    return Run(lambda: frame.select(query), slopes)


def polars_ols_expression(target, names, window, min_obs, null_policy="drop_window"):
    return pl.col(target).least_squares.rolling_ols(
        *names,
        window_size=window,
        min_periods=min_obs,
        add_intercept=True,
        mode="coefficients",
        null_policy=null_policy,
    )


def polars_ols_rolling(y, X, window, min_obs):
    return _polars(
        y,
        X,
        lambda target, names: polars_ols_expression(target, names, window, min_obs),
        lambda column: column.struct.unnest().to_numpy(),
    )


def polars_ds_rolling(y, X, window, min_obs):
    policy = "skip" if np.isnan(y).any() or np.isnan(X).any() else "raise"
    width = X.shape[1] + 1

    def expression(target, names):
        return polars_ds.rolling_lin_reg(
            *names,
            target=target,
            window_size=window,
            min_valid_rows=min_obs,
            add_bias=True,
            null_policy=policy,
        )

    def as_array(column):
        lists = column.struct.field("coeffs")
        return np.column_stack([lists.list.get(k, null_on_oob=True) for k in range(width)])

    return _polars(y, X, expression, as_array)


def pandas_moments(y, X, window, min_obs):
    targets, x = pd.DataFrame(y), pd.Series(X[:, 0])
    has_gaps = np.isnan(y).any()

    def call():
        paired = (targets * 0).add(x, axis=0) if has_gaps else x
        ys, xs = targets.rolling(window, min_obs), paired.rolling(window, min_obs)
        beta = ys.cov(paired).div(xs.var(), axis=0)
        return ys.mean() - beta.mul(xs.mean(), axis=0), beta

    return Run(call, lambda result: result[1].to_numpy()[..., None])


def statsmodels_rolling(y, X, window, min_obs):
    design = np.column_stack([np.ones(len(X)), X])

    def call():
        models = (RollingOLS(own, design, window, min_nobs=min_obs, expanding=True) for own in y.T)
        return [model.fit(params_only=True).params for model in models]

    return Run(call, lambda result: np.stack(result, axis=1)[..., 1:])


def numpy_lstsq_loop(y, X, window, min_obs):
    design = np.column_stack([np.ones(len(X)), X])
    usable = np.isfinite(y) & np.isfinite(X).all(axis=1)[:, None]
    # Without gaps, one call solves a window for all targets.
    batches = [slice(None)] if usable.all() else [slice(n, n + 1) for n in range(y.shape[1])]

    def call():
        coefficients = np.full((*y.shape, design.shape[1]), np.nan)
        for batch in batches:
            rows = np.flatnonzero(usable[:, batch].all(axis=1))
            a, b = design[rows], np.ascontiguousarray(y[rows, batch])
            ends = np.searchsorted(rows, np.arange(len(y)), "right")
            starts = np.searchsorted(rows, np.arange(len(y)) - window, "right")
            for t in np.flatnonzero(ends - starts >= min_obs):
                own = slice(starts[t], ends[t])
                coefficients[t, batch] = np.linalg.lstsq(a[own], b[own])[0].T
        return coefficients

    return Run(call, lambda result: result[..., 1:])


def numpy_running_sums(y, X, window, min_obs):
    design = np.column_stack([np.ones(len(X)), X])
    usable = np.isfinite(y) & np.isfinite(X).all(axis=1)[:, None]
    has_gaps = not usable.all()

    def windowed(terms):
        sums = np.cumsum(terms, axis=0)
        sums[window:] -= sums[:-window].copy()
        return sums

    def call():
        if has_gaps:
            rows = np.where(usable[..., None], design[:, None], 0)
            gram = windowed(rows[..., None] * rows[..., None, :])
            right = windowed(rows * np.where(usable, y, 0)[..., None])[..., None]
        else:
            gram = windowed(design[..., None] * design[:, None])
            right = windowed(design[..., None] * y[:, None])
        too_few = gram[..., 0, 0] < min_obs
        gram[too_few], right[too_few] = np.eye(design.shape[1]), np.nan
        if has_gaps:
            return np.linalg.solve(gram, right)[..., 0]
        return (np.linalg.inv(gram) @ right).swapaxes(1, 2)

    return Run(call, lambda result: result[..., 1:])


class Rival(NamedTuple):
    prepare: Callable[..., Run]
    most_regressors: int = 100
    # A slow rival is timed on this many targets, without gaps and with them.
    most_targets: tuple[int, int] = (10**9, 10**9)


RIVALS = {
    "numbagg": Rival(numbagg_moments, most_regressors=1),
    "polars-ols": Rival(polars_ols_rolling, most_targets=(48, 48)),
    "polars-ds": Rival(polars_ds_rolling, most_targets=(48, 48)),
    "pandas": Rival(pandas_moments, most_regressors=1, most_targets=(256, 256)),
    "statsmodels": Rival(statsmodels_rolling, most_targets=(1, 1)),
    "NumPy lstsq loop": Rival(numpy_lstsq_loop, most_targets=(64, 1)),
    "NumPy running sums": Rival(numpy_running_sums, most_targets=(256, 32)),
}

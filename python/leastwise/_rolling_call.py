"""A rolling call from end to end: labels off, check, solve, labels on."""

from typing import Any

import numpy as np

from . import _checks
from ._dask import solve_lazily
from ._fit import Fit
from ._layout import Layout
from ._panel import MOST_ROLLING_REGRESSORS, check_model, read_panel, warn_of_ones
from ._problems import RollingProblem, RollingSolver
from ._time import is_span
from ._timeline import check_min_obs, read_timeline
from ._types import Data, Floats


def fit_rolling_ols(solver: RollingSolver, X: Data, stats: object, **options: Any) -> Fit[Any]:
    fields = ("alpha", "beta", *_checks.check_stats(stats))
    return _fit(solver, fields, x=X, paired=False, **options)


def fit_rolling_beta(solver: RollingSolver, **options: Any) -> Any:
    return _fit(solver, ("beta",), paired=True, cov="classical", hac_lags=None, **options).beta


def _fit(
    solver: RollingSolver,
    fields: tuple[str, ...],
    *,
    paired: bool,
    y: Data,
    x: Data,
    window: Any,
    min_obs: object,
    intercept: object,
    weights: Data,
    halflife: object,
    window_weights: Data,
    time: Data,
    by: Data,
    at: Data,
    cov: object,
    hac_lags: object,
    method: object,
    dim: object,
    threads: object,
) -> Fit[Any]:
    intercept = _checks.check_flag("intercept", intercept)
    cov, hac_lags = _checks.check_covariance(cov, hac_lags)
    if cov != "classical" and window is None and at is None:
        raise ValueError(
            f"cov={cov!r} takes a pass over each window, which is quadratic when the window "
            "expands: choose the rows to report with at="
        )
    x_name = "x" if paired else "X"
    panel, labels = read_panel(y, x, weights, x_name=x_name, paired=paired, dim=dim, lazy=True)
    check_model(panel, intercept, MOST_ROLLING_REGRESSORS)
    rows = len(panel.y)
    timeline, wanted, keys = read_timeline(rows, labels.index, window, halflife, time, by, at)
    if paired and is_span(at) and (labels.index is None or labels.library in ("numpy", "polars")):
        raise ValueError(
            f"y has no index to say which rows at={at!r} keeps. Use rolling_ols, "
            "whose result has their positions in .rows"
        )
    window_rows = timeline.window if timeline.clock is None else None
    problem = RollingProblem(
        panel,
        timeline,
        fields,
        intercept,
        check_min_obs(min_obs, window_rows),
        _checks.check_threads(threads),
        _check_window_weights(window_weights, window_rows),
        cov,
        hac_lags,
        _checks.check_choice("method", method, _checks.METHODS),
    )
    if intercept:
        warn_of_ones(panel, labels)

    planes = solve_lazily(problem, solver) if panel.is_lazy else solver(problem)
    if (
        timeline.kept is not None
        and wanted is not None
        and not np.array_equal(wanted, timeline.kept)
    ):
        reordering = np.searchsorted(timeline.kept, wanted)
        planes = {name: values[:, reordering] for name, values in planes.items()}
    layout = Layout(labels, "row", *panel.sizes, intercept, wanted, keys)
    return Fit(planes, layout, cov)


def _check_window_weights(window_weights: Data, window_rows: int | None) -> Floats | None:
    if window_weights is None:
        return None
    if window_rows is None:
        raise ValueError("window_weights needs a window that is a number of rows")
    values = _checks.as_real("window_weights", window_weights).astype(np.float64)
    if values.shape != (window_rows,):
        raise ValueError(
            f"window_weights must have one entry for each of the window's {window_rows} rows, "
            f"not the shape {values.shape}"
        )
    _checks.check_weights("window_weights", values)
    if np.isnan(values).any() or not values.any():
        raise ValueError("window_weights must hold no NaN, and at least one positive entry")
    return np.asarray(values / values.max())

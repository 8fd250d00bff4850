"""The public rolling functions."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from ._adapters import Columns, adapter_of
from ._api import RollingBeta, RollingOls, returns_as
from ._expressions import defer, find_query
from ._fields import Status
from ._inputs.calls import read_rolling, read_two_vectors
from ._inputs.options import Options
from ._inputs.problem import Request
from ._inputs.restrictions import read_restrictions
from ._inputs.timeline import check_min_obs, read_windows
from ._results.fit import Fit
from ._results.raw_fit import RawFit
from ._results.table import numbers_of
from ._solvers import Solver
from ._solvers.choice import take_solver
from ._solvers.chunks import Chunked
from ._types import (
    CovarianceName,
    Data,
    Gap,
    Halflife,
    MethodName,
    Numbers,
    Pair,
    Statistics,
    Window,
)


@returns_as(RollingOls)
def rolling_ols(
    y: Data,
    X: Data,
    window: Window,
    *,
    min_obs: int | None = None,
    intercept: bool = True,
    weights: Data = None,
    halflife: Halflife = None,
    window_weights: Data = None,
    time: Data = None,
    by: Data = None,
    at: Data = None,
    gap: Gap = 0,
    stats: Statistics = (),
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    ridge: Numbers = 0,
    constraints: Pair | None = None,
    bounds: Pair | None = None,
    method: MethodName = "auto",
    dim: Hashable = None,
    threads: int | None = None,
) -> Any:
    """Regress each target on the regressors, in a window that ends at each row.

    NaN, infinity, null and masked entries make a row unusable for the targets that they touch.
    It keeps its place in the window.

    If ``y`` and ``X`` are Polars expressions, so is the result: a struct of the numbers that
    `Fit.to_frame` has. ``by``, ``time`` and ``weights`` are then expressions or column names.

    Parameters
    ----------
    y : array or frame, (T,) or (T, N)
        The targets. NumPy, pandas, Polars, xarray and Dask input comes back in kind.
    X : array or frame, (T,), (T, K) or (T, N, K); mapping; or None
        Up to 100 regressors, which the targets share unless there are three axes. None fits the
        intercept alone. One column of dates counts days since 1970. A mapping has one regressor
        for each name: (T,) if it is shared, and otherwise (T, N).
    window : int, str, timedelta or None
        A number of rows; a duration such as ``"90d"``, which covers ``(t - window, t]``; calendar
        months such as ``"60mo"``; business days such as ``"252bd"``; or None, to expand.
    min_obs : int, optional
        The fewest usable rows for a fit. It defaults to an integer window's length, and other
        windows require it.
    intercept : bool, default True
        Whether to fit ``alpha``.
    weights : float, array or frame, (T,) or (T, N), optional
        These multiply squared residuals. Zero or NaN makes a row unusable.
    halflife : float, str or timedelta, optional
        Halve a row's relevance every so many rows, or every such duration.
    window_weights : array, (window,), optional
        The relevance of each position of an integer window, oldest first. Each window then takes a
        pass over its rows.
    time : array or str, optional
        Each row's date, elapsed time or integer time, or the name of an index level. Rows may then
        come in any order. The default is the dates of the index, which must ascend.
    by : array, frame, str or list, optional
        Each row's group, by one key or several, or names of index levels. Groups are fitted apart.
    at : array or str, optional
        Report only these rows: positions, a boolean mask, dates, or a period such as ``"1mo"`` for
        each group's last row in each period.
    gap : int, str or timedelta, default 0
        Each row reports the fit of the last row of its group that is at least so much older. An
        integer counts distinct times, or rows without a time. ``fitted`` and ``resid`` stay the
        row's own, so ``fitted`` is a forecast. Months need rows that have one time a month.
    stats : iterable of str, or "all"
        The attributes of `Fit` to compute besides ``alpha``, ``beta`` and ``status``. ``"all"``
        leaves out ``resid_skew``, which takes a pass over each window.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC", "known"}
        The covariance behind standard errors. The robust ones take a pass over each window.
    hac_lags : int, optional
        The number of Newey-West lags, required with ``cov="HAC"``. Times may then not repeat.
    ridge : float or array, (K,), default 0
        Adds ``sum(ridge * beta**2)`` to the weighted squares. The intercept is free.
    constraints : (A, b), optional
        Holds ``A @ beta = b``, where ``A`` is (K,) or (C, K).
    bounds : (low, high), optional
        Limits on the slopes: numbers, or one for each regressor. None is no limit.
    method : {"auto", "qr", "svd"}
        ``"auto"`` updates QR factors. The others refit every window, as a cross-check.
    dim : hashable, optional
        For xarray input, the dimension to roll along. The default is the one that holds dates or
        is named "time", and otherwise the first.
    threads : int, optional
        The default is every CPU that the process may use, capped by ``OMP_NUM_THREADS``, or one
        in a Dask task.

    Returns
    -------
    Fit
        One fit for each row and target.

    See Also
    --------
    rolling_beta : Only the slope on one regressor.
    RollingStream : The same fits, on rows that arrive one at a time.
    ols : One fit of all rows, or of each group.

    Examples
    --------
    >>> import leastwise as lw
    >>> fit = lw.rolling_ols([1, 4, 9, 16], [1, 2, 3, 4], 3, stats=["r2"])
    >>> fit.beta
    array([nan, nan,  4.,  6.])
    >>> fit.r2.round(3)
    array([  nan,   nan, 0.98 , 0.991])
    """
    solver = take_solver()
    windows = read_windows(window, halflife)
    options = Options(
        min_obs=check_min_obs(min_obs, windows.rows),
        intercept=intercept,
        window_weights=window_weights,
        gap=gap,
        stats=stats,
        cov=cov,
        hac_lags=hac_lags,
        restrictions=read_restrictions(ridge, constraints, bounds),
        method=method,
        threads=threads,
    )
    request = Request(
        y=y,
        x=X,
        weights=weights,
        options=options.checked(),
        windows=windows,
        time=time,
        by=by,
        dim=dim,
        at=at,
    )
    if query := find_query(request):
        fields = request.options.rolling_fields
        return defer(query, request, partial(_roll_in_query, solver), solver, fields, "rolling")
    return Fit(_roll(request, solver))


@returns_as(RollingBeta)
def rolling_beta(
    y: Data,
    x: Data,
    window: Window,
    *,
    min_obs: int | None = None,
    intercept: bool = True,
    weights: Data = None,
    halflife: Halflife = None,
    window_weights: Data = None,
    time: Data = None,
    by: Data = None,
    at: Data = None,
    gap: Gap = 0,
    ridge: Numbers = 0,
    constraints: Pair | None = None,
    bounds: Pair | None = None,
    method: MethodName = "auto",
    dim: Hashable = None,
    threads: int | None = None,
) -> Any:
    """Find the rolling slope of each target on one regressor.

    Parameters
    ----------
    y : array or frame, (T,) or (T, N)
        The targets.
    x : array or frame, (T,), (T, 1) or (T, N)
        One regressor for all targets, or one for each, paired column by column.
    window, min_obs, intercept, weights, halflife, window_weights, time, by, at, gap
        As in `rolling_ols`. A period in ``at`` needs input with an index, to label its rows.
    ridge, constraints, bounds, method, dim, threads
        As in `rolling_ols`.

    Returns
    -------
    array or frame
        Slopes, shaped and labelled like ``y``. NaN where a window has too few rows or no slope
        is identified. Polars expressions give an expression.

    See Also
    --------
    rolling_ols : Several regressors, the intercept and statistics.

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.rolling_beta([1, 4, 9, 16], [1, 2, 3, 4], 2)
    array([nan,  3.,  5.,  7.])
    """
    solver = take_solver()
    windows = read_windows(window, halflife)
    options = Options(
        min_obs=check_min_obs(min_obs, windows.rows),
        intercept=intercept,
        window_weights=window_weights,
        gap=gap,
        restrictions=read_restrictions(ridge, constraints, bounds),
        method=method,
        threads=threads,
    )
    request = Request(
        y=y,
        x=x,
        weights=weights,
        options=options.checked(),
        windows=windows,
        time=time,
        by=by,
        dim=dim,
        at=at,
        paired=True,
    )
    adapter = adapter_of(y)
    if two_vectors := read_two_vectors(request, adapter):
        problem, pair = two_vectors
        betas = solver.rolling(problem, ("beta",))["beta"].ravel()
        return adapter.write(betas, (pair.rows,), pair.name)
    if query := find_query(request):
        return defer(query, request, partial(_roll_in_query, solver), solver, None, "rolling")
    return _roll(request, solver).shape("beta")


def _roll(request: Request, solver: Solver) -> RawFit:
    problem, schema = read_rolling(request, solver.grouper(request.options.threads))
    fields = ("beta",) if request.paired else problem.options.rolling_fields
    arrays = (Chunked(solver) if schema.is_lazy else solver).rolling(problem, fields)
    picks = schema.rows.picks
    if picks is not None and (picks[1:] <= picks[:-1]).any():
        rows, slots = np.unique(picks, return_inverse=True)
        if request.in_query:  # whose rows keep their places
            schema = schema._replace(rows=schema.rows._replace(picks=rows))
        else:
            arrays = {name: values[:, slots] for name, values in arrays.items()}
    return RawFit(arrays, schema, problem.options)


def _roll_in_query(solver: Solver, request: Request) -> Columns:
    raw = _roll(request, solver)
    picks = raw.schema.rows.picks
    if not request.paired:
        return Columns(numbers_of(raw), rows=picks)
    # The statuses have an eighth of the bytes, and OK and TOO_FEW read as False and True.
    status = raw.arrays["status"].ravel()
    is_nan = status.view(bool) if status.max(initial=0) <= Status.TOO_FEW else None
    return Columns({"beta": raw.arrays["beta"].ravel()}, rows=picks, is_nan=is_nan)

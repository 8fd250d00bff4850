"""The public rolling functions."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict, overload

import numpy as np

from ._expressions import defer_rolling, find_query
from ._inputs.calls import read_plain_series, read_rolling
from ._results.fit import Fit
from ._results.outcome import Outcome
from ._solvers import compiled as solver
from ._solvers.chunks import Solver, roll_by_chunks
from ._types import (
    Array,
    CovarianceName,
    Data,
    Expression,
    Floats,
    Halflife,
    MethodName,
    Pair,
    Window,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _BetaOptions(TypedDict, total=False):
    min_obs: int | None
    intercept: bool
    weights: Data
    halflife: Halflife
    window_weights: Data
    time: Data
    by: Data
    at: Data
    ridge: Data
    constraints: Pair | None
    bounds: Pair | None
    method: MethodName
    dim: Hashable
    threads: int | None


class _OlsOptions(_BetaOptions, total=False):
    stats: Iterable[str]
    cov: CovarianceName
    hac_lags: int | None


@overload
def rolling_ols(y: Array, X: Array, window: Window, **_: Unpack[_OlsOptions]) -> Fit[Floats]: ...
@overload
def rolling_ols(y: Expression, X: Data, window: Window, **_: Unpack[_OlsOptions]) -> Any: ...
@overload
def rolling_ols(y: Data, X: Data, window: Window, **_: Unpack[_OlsOptions]) -> Fit[Any]: ...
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
    stats: Iterable[str] = (),
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    ridge: Data = 0,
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
    X : array or frame, (T,), (T, K) or (T, N, K), or None
        Up to 100 regressors, which the targets share unless there are three axes. None fits the
        intercept alone. One column of dates counts days since 1970.
    window : int, str, timedelta or None
        A number of rows; a duration such as ``"90d"``, which covers ``(t - window, t]``; calendar
        months such as ``"60mo"``; or None, to expand.
    min_obs : int, optional
        The fewest usable rows for a fit. It defaults to an integer window's length, and other
        windows require it.
    intercept : bool, default True
        Whether to fit ``alpha``.
    weights : array or frame, (T,) or (T, N), optional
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
    stats : iterable of str, or "all"
        The attributes of `Fit` to compute besides ``alpha``, ``beta`` and ``status``. ``"all"``
        leaves out ``resid_skew``, which takes a pass over each window.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC"}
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

    Examples
    --------
    >>> import leastwise as lw
    >>> fit = lw.rolling_ols([1, 4, 9, 16], [1, 2, 3, 4], 3, stats=["r2"])
    >>> fit.beta
    array([nan, nan,  4.,  6.])
    >>> fit.r2.round(3)
    array([  nan,   nan, 0.98 , 0.991])
    """
    arguments = locals()
    roll = functools.partial(_roll, solver.rolling, paired=False)
    query = find_query(y, X)
    return Fit(roll(arguments)) if query is None else defer_rolling(query, roll, arguments)


@overload
def rolling_beta(y: Array, x: Array, window: Window, **_: Unpack[_BetaOptions]) -> Floats: ...
@overload
def rolling_beta(y: Data, x: Data, window: Window, **_: Unpack[_BetaOptions]) -> Any: ...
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
    ridge: Data = 0,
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
    window, min_obs, intercept, weights, halflife, window_weights, time, by, at
        As in `rolling_ols`. A period in ``at`` needs input with an index, to label its rows.
    ridge, constraints, bounds, method, dim, threads
        As in `rolling_ols`.

    Returns
    -------
    array or frame
        Slopes, shaped and labelled like ``y``. NaN where a window has too few rows or no slope
        is identified. Polars expressions give an expression.

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.rolling_beta([1, 4, 9, 16], [1, 2, 3, 4], 2)
    array([nan,  3.,  5.,  7.])
    """
    arguments = locals()
    if problem := read_plain_series(arguments):
        return solver.rolling(problem, ("beta",))["beta"].ravel()
    roll = functools.partial(_roll, solver.rolling, paired=True)
    query = find_query(y, x)
    return roll(arguments).shape("beta") if query is None else defer_rolling(query, roll, arguments)


def _roll(solve: Solver, arguments: Mapping[str, Any], paired: bool) -> Outcome:
    problem, legend = read_rolling(arguments, paired)
    fields = ("beta",) if paired else problem.options.rolling_fields
    planes = roll_by_chunks(solve, problem, fields) if legend.is_lazy else solve(problem, fields)
    picks = legend.rows.picks
    if picks is not None and (picks[1:] <= picks[:-1]).any():
        slots = np.unique(picks, return_inverse=True)[1]
        planes = {name: values[:, slots] for name, values in planes.items()}
    return Outcome(planes, legend, problem.options)

"""Single fits."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from ._expressions import defer_ols, find_query
from ._inputs.calls import read_ols
from ._results.fit import Fit
from ._results.outcome import fit_once
from ._solvers import compiled as solver
from ._types import CovarianceName, Data, Expression, Pair

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Options(TypedDict, total=False):
    intercept: bool
    weights: Data
    time: Data
    by: Data
    cov: CovarianceName
    hac_lags: int | None
    clusters: Data
    ridge: Data
    constraints: Pair | None
    bounds: Pair | None
    singular: Literal["nan", "min_norm"]
    dim: Hashable
    threads: int | None


@overload
def ols(y: Expression, X: Data, **_: Unpack[_Options]) -> Any: ...
@overload
def ols(y: Data, X: Data, **_: Unpack[_Options]) -> Fit[Any]: ...
def ols(
    y: Data,
    X: Data,
    *,
    intercept: bool = True,
    weights: Data = None,
    time: Data = None,
    by: Data = None,
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    clusters: Data = None,
    ridge: Data = 0,
    constraints: Pair | None = None,
    bounds: Pair | None = None,
    singular: Literal["nan", "min_norm"] = "nan",
    dim: Hashable = None,
    threads: int | None = None,
) -> Any:
    """Fit ordinary or weighted least squares, to the digits that float64 input allows.

    Rows with NaN, infinity, null or masked entries are left out for the targets that they touch.

    Polars expressions give an expression, as in `rolling_ols`. It is an aggregation, or with
    ``by``, each row's group's fit.

    Parameters
    ----------
    y : array or frame, (T,) or (T, N)
        The targets. Dask input gives lazy results.
    X : array or frame, (T,), (T, K) or (T, N, K), or None
        The regressors, which the targets share unless there are three axes. None fits the
        intercept alone. One column of dates counts days since 1970.
    intercept : bool, default True
        Whether to fit ``alpha``.
    weights : array or frame, (T,) or (T, N), optional
        These multiply squared residuals. Zero or NaN leaves a row out.
    time : array or str, optional
        Each row's time, as in `rolling_ols`, along which ``cov="HAC"`` takes its lags. Rows that
        share a time are summed first, which gives Driscoll and Kraay's errors. The default is the
        dates of the index, in any order, and else the order of the rows.
    by : array, frame, str or list, optional
        Each row's group, as in `rolling_ols`. There is then one fit for each group, in the sorted
        order of ``Fit.groups``.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"}
        The covariance behind standard errors.
    hac_lags : int, optional
        The number of Newey-West lags, required with ``cov="HAC"``.
    clusters : array, frame, str or list, optional
        One or two keys for each row, required with ``cov="cluster"``.
    ridge : float or array, (K,), default 0
        Adds ``sum(ridge * beta**2)`` to the weighted squares. The intercept is free.
    constraints : (A, b), optional
        Holds ``A @ beta = b``, where ``A`` is (K,) or (C, K), or (groups, C, K) with ``by``. A
        frame whose index holds the keys of ``by`` has one constraint for each group.
    bounds : (low, high), optional
        Limits on the slopes: numbers, or one for each regressor. None is no limit.
    singular : {"nan", "min_norm"}
        For dependent columns: NaN for the coefficients involved, or the minimum-norm solution.
        What the data do not identify has no test or interval under either.
    dim : hashable, optional
        For xarray input, the dimension to fit along. The default is as in `rolling_ols`.
    threads : int, optional
        Groups and targets are shared among threads. The default is as in `rolling_ols`.

    Returns
    -------
    Fit
        With every statistic.

    Examples
    --------
    >>> import leastwise as lw
    >>> fit = lw.ols([-1, 0, 0, 2, 4], [-2, -1, 0, 1, 2])
    >>> print(fit.alpha, fit.beta, fit.predict(3).round(12))
    1.0 1.2 4.6
    """
    arguments = locals()
    if query := find_query(y, X):
        return defer_ols(query, solver.ols, arguments)
    return Fit(fit_once(solver.ols, *read_ols(arguments)))

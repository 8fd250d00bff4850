"""Single fits."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

from ._adapters import Columns
from ._api import Ols, Residuals, returns_as
from ._checks import check_count
from ._expressions import defer, find_query
from ._inputs.calls import read_ols
from ._inputs.keyed_constraints import is_frame_of_constraints
from ._inputs.options import Options, read_ols_stats
from ._inputs.problem import Request
from ._inputs.restrictions import read_restrictions
from ._results.fit import Fit
from ._results.raw_fit import RawFit, fit_once
from ._results.table import numbers_of, table_fields
from ._solvers import Solver
from ._solvers.choice import take_solver
from ._solvers.chunks import Chunked
from ._types import CovarianceName, Data, Numbers, OlsStatistics, Pair, SingularName


@returns_as(Ols)
def ols(
    y: Data,
    X: Data,
    *,
    min_obs: int | None = None,
    intercept: bool = True,
    weights: Data = None,
    time: Data = None,
    by: Data = None,
    absorb: Data = None,
    stats: OlsStatistics = "all",
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    clusters: Data = None,
    ridge: Numbers = 0,
    constraints: Pair | None = None,
    bounds: Pair | None = None,
    singular: SingularName = "nan",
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
    X : array or frame, (T,), (T, K) or (T, N, K); mapping; or None
        The regressors, which the targets share unless there are three axes. None fits the
        intercept alone. One column of dates counts days since 1970. A mapping has one regressor
        for each name: (T,) if it is shared, and otherwise (T, N).
    min_obs : int, optional
        A fit with fewer usable rows is ``Status.TOO_FEW``.
    intercept : bool, default True
        Whether to fit ``alpha``.
    weights : float, array or frame, (T,) or (T, N), optional
        These multiply squared residuals. Zero or NaN leaves a row out.
    time : array or str, optional
        Each row's time, as in `rolling_ols`, along which ``cov="HAC"`` takes its lags. Rows that
        share a time are summed first, which gives Driscoll and Kraay's errors. The default is the
        dates of the index, in any order, and else the order of the rows.
    by : array, frame, str or list, optional
        Each row's group, as in `rolling_ols`. There is then one fit for each group, in the sorted
        order of ``Fit.groups``.
    absorb : array, frame, str or list, optional
        One or two keys for each row. Each of their levels gets an effect, as if it had a dummy.
        Neither the effects nor an intercept are reported. A null key leaves its row out.
    stats : list of str or "all", default "all"
        The attributes of `Fit` to find beside ``alpha``, ``beta`` and ``status``. Fewer take less
        time and memory, and change no result.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "known"}
        The covariance behind standard errors. ``"known"`` takes the weights as inverse variances.
    hac_lags : int, optional
        The number of Newey-West lags, required with ``cov="HAC"``.
    clusters : array, frame, str or list, optional
        One or two keys for each row, required with ``cov="cluster"``.
    ridge : float or array, (K,), default 0
        Adds ``sum(ridge * beta**2)`` to the weighted squares. The intercept is free.
    constraints : (A, b), optional
        Holds ``A @ beta = b``, where ``A`` is (K,) or (C, K), or (groups, C, K) with ``by``. A
        frame that holds the keys of ``by``, in columns or as its index, says which group each
        constraint is for.
    bounds : (low, high), optional
        Limits on the slopes: numbers, or one for each regressor. None is no limit.
    singular : {"nan", "min_norm", "drop"}
        For dependent columns: NaN for the coefficients involved; the minimum-norm solution; or the
        fit of the earliest independent columns, with a slope of 0 and NaN errors for the others.
        With ``bounds``, ``"drop"`` gives one of the best fits.
    dim : hashable, optional
        For xarray input, the dimension to fit along. The default is as in `rolling_ols`.
    threads : int, optional
        Threads share the fits, or the rows of a large one. The default is as in `rolling_ols`.

    Returns
    -------
    Fit
        With the statistics in ``stats``.

    See Also
    --------
    residuals : Only the residuals.
    rolling_ols : A fit on the window that ends at each row.
    lstsq : NumPy's interface, with no intercept and no statistics.

    Examples
    --------
    >>> import leastwise as lw
    >>> fit = lw.ols([-1, 0, 0, 2, 4], [-2, -1, 0, 1, 2])
    >>> print(fit.alpha, fit.beta, fit.predict(3).round(12))
    1.0 1.2 4.6
    """
    solver = take_solver()
    waits_for_keys = by is not None and is_frame_of_constraints(constraints)
    options = Options(
        min_obs=1 if min_obs is None else check_count("min_obs", min_obs),
        intercept=intercept,
        cov=cov,
        hac_lags=hac_lags,
        restrictions=read_restrictions(ridge, None if waits_for_keys else constraints, bounds),
        singular=singular,
        threads=threads,
        ols_stats=read_ols_stats(stats),
    )
    if absorb is None and "r2_within" in (options.ols_stats or ()):
        raise ValueError("stats cannot have r2_within without absorb")
    request = Request(
        y=y,
        x=X,
        weights=weights,
        options=options.checked(),
        time=time,
        by=by,
        dim=dim,
        clusters=clusters,
        absorb=absorb,
        unread_restrictions=(ridge, constraints, bounds) if waits_for_keys else None,
    )
    if query := find_query(request):
        fields = _columns_of_query(request.options._replace(absorbed_keys=int(absorb is not None)))
        return defer(query, request, partial(_fit_in_query, solver), solver, fields, "ols")
    problem, schema = read_ols(request, solver.grouper(request.options.threads))
    return Fit(fit_once(solver, problem, schema))


@returns_as(Residuals)
def residuals(
    y: Data,
    X: Data,
    *,
    intercept: bool = True,
    weights: Data = None,
    by: Data = None,
    absorb: Data = None,
    min_obs: int | None = None,
    dim: Hashable = None,
    threads: int | None = None,
) -> Any:
    """Find only the residuals of `ols`, for example to neutralise a signal on each date.

    Parameters
    ----------
    y, X, intercept, weights, by, absorb, min_obs, dim, threads
        As in `ols`. As an expression, ``y`` may select several columns.

    Returns
    -------
    array or frame
        Shaped and labelled like ``y``. NaN where a row has a missing value or its group no fit.
        Polars expressions give an expression, with a value for each row.

    See Also
    --------
    ols : The coefficients and statistics of the same fit.

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.residuals([1, 3, 10, 20], None, absorb=["a", "a", "b", "b"])
    array([-1.,  1., -5.,  5.])
    """
    solver = take_solver()
    fewest = 1 if min_obs is None else check_count("min_obs", min_obs)
    options = Options(min_obs=fewest, intercept=intercept, threads=threads).checked()
    request = Request(y=y, x=X, weights=weights, options=options, by=by, dim=dim, absorb=absorb)
    if query := find_query(request):
        return defer(
            query, request, partial(_residuals_in_query, solver), solver, None, "residuals"
        )
    return _find_residuals(request, solver).shape("resid")


def _find_residuals(request: Request, solver: Solver) -> RawFit:
    problem, schema = read_ols(request, solver.grouper(request.options.threads))
    arrays = (Chunked(solver) if schema.is_lazy else solver).ols(problem, ("resid",))
    return RawFit(arrays, schema, problem.options)


def _residuals_in_query(solver: Solver, request: Request) -> Columns:
    return Columns({"resid": _find_residuals(request, solver).arrays["resid"].ravel()})


def _columns_of_query(options: Options) -> tuple[str, ...]:
    """The fields of an expression's struct, which has one number or slope in each."""
    names = tuple(field.name for field in table_fields(options.ols_fields("fits"), False))
    if refused := [name for name in options.ols_stats or () if name not in names]:
        advice = ": use residuals()" if refused[0] in ("fitted", "resid") else ""
        raise ValueError(f"in an expression, stats cannot have {refused[0]}{advice}")
    return names


def _fit_in_query(solver: Solver, request: Request) -> Columns:
    problem, schema = read_ols(request, solver.grouper(request.options.threads))
    arrays = solver.ols(problem, _columns_of_query(problem.options))
    numbers = numbers_of(RawFit(arrays, schema, problem.options))
    if request.by is None:
        return Columns(numbers)
    return Columns(numbers, groups=problem.timeline.grouping.group_of_rows(schema.sizes[0]))

"""Single fits."""

from typing import Any, Literal

import numpy as np

from . import _checks
from ._fit import Fit
from ._groups import group_rows, one_group
from ._keys import read_keys, take
from ._labels import Labels
from ._layout import Layout
from ._panel import check_model, read_panel, warn_of_ones
from ._problems import OlsProblem, OlsSolver
from ._solvers import solve_ols
from ._types import CovarianceName, Data


def ols(
    y: Data,
    X: Data,
    *,
    intercept: bool = True,
    weights: Data = None,
    by: Data = None,
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    singular: Literal["nan", "min_norm"] = "nan",
    threads: int | None = None,
) -> Fit[Any]:
    """Fit ordinary or weighted least squares, to the digits that float64 input allows.

    Rows with NaN, infinity, null or masked entries are left out for the targets that they touch.

    Parameters
    ----------
    y : array or frame, (T,) or (T, N)
        The targets.
    X : array or frame, (T,), (T, K) or (T, N, K)
        The regressors, which the targets share unless there are three axes.
    intercept : bool, default True
        Whether to fit ``alpha``.
    weights : array or frame, (T,) or (T, N), optional
        These multiply squared residuals. Zero or NaN leaves a row out.
    by : array or str, optional
        Each row's group, or the name of an index level. There is then one fit for each group,
        in the sorted order of ``Fit.groups``.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC"}
        The covariance behind standard errors.
    hac_lags : int, optional
        The number of Newey-West lags, required with ``cov="HAC"``.
    singular : {"nan", "min_norm"}
        For dependent columns: NaN for the coefficients involved, or the minimum-norm solution.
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
    return fit_ols(solve_ols, **locals())


def fit_ols(
    solver: OlsSolver,
    *,
    y: Data,
    X: Data,
    intercept: object,
    weights: Data,
    by: Data,
    cov: object,
    hac_lags: object,
    singular: object,
    threads: object,
) -> Fit[Any]:
    intercept = _checks.check_flag("intercept", intercept)
    cov, hac_lags = _checks.check_covariance(cov, hac_lags)
    min_norm = _checks.check_choice("singular", singular, ("nan", "min_norm")) == "min_norm"
    panel, labels = read_panel(y, X, weights)
    check_model(panel, intercept)
    grouping, groups = one_group(len(panel.y)), None
    if by is not None:
        keys = read_keys("by", by, labels.index, len(panel.y))
        grouping = group_rows(keys)
        groups = take(keys, grouping.rows_at(grouping.edges[:-1]))
    if intercept:
        warn_of_ones(panel, labels)
    threads = _checks.check_threads(threads)
    problem = OlsProblem(panel, grouping, intercept, cov, hac_lags, min_norm, threads)
    return solve_and_label(solver, problem, labels, groups)


def solve_and_label(
    solver: OlsSolver, problem: OlsProblem, labels: Labels, groups: Data = None
) -> Fit[Any]:
    x = problem.panel.x
    kind = "whole" if groups is None else "group"
    layout = Layout(labels, kind, *problem.panel.sizes, problem.intercept, groups=groups)
    only_x = np.array(x[:, :, 0]) if x.shape[2] == 1 and groups is None else None
    return Fit(solver(problem), layout, problem.cov, only_x)

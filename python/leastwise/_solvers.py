"""Rolling and single fits on the compiled core."""

from collections.abc import Callable, Sequence

import numpy as np

from ._checks import COVARIANCES
from ._native import core, thread_count
from ._problems import OlsProblem, RollingProblem
from ._results import ERROR_STATISTICS, ROW_STATISTICS
from ._types import Planes


def solve_ols(problem: OlsProblem) -> Planes:
    y, x, weights = problem.panel
    is_one_fit = y.shape[1] == 1 and len(problem.grouping.edges) == 2
    planes = core.ols(
        y,
        x,
        problem.x_low,
        weights,
        *problem.grouping,
        problem.intercept,
        COVARIANCES.index(problem.cov),
        problem.hac_lags,
        problem.min_norm,
        1 if is_one_fit else thread_count(problem.threads),
    )
    for name in ROW_STATISTICS:
        planes[name] = planes[name].swapaxes(1, 2)
    return planes


def solve_rolling(problem: RollingProblem) -> Planes:
    (y, x, weights), timeline = problem.panel, problem.timeline
    kept = slots = None
    if timeline.kept is not None:
        positions = timeline.grouping.positions_of(timeline.kept)
        slots = np.argsort(positions)
        kept = positions[slots]

    def run(fields: Sequence[str], intercept: bool, refits: bool = False) -> Planes:
        return core.rolling(
            y=y,
            x=x,
            weights=weights,
            order=timeline.grouping.order,
            edges=timeline.grouping.edges,
            window=timeline.window or 0,
            clock=timeline.clock,
            decay_clock=timeline.decay_clock,
            kept=kept,
            slots=slots,
            intercept=intercept,
            min_rows=max(problem.min_obs, x.shape[2] + problem.intercept),
            halflife=timeline.halflife or 0,
            fields=fields,
            refits=refits,
            by_svd=problem.method == "svd",
            covariance=COVARIANCES.index(problem.cov),
            hac_lags=problem.hac_lags,
            window_weights=problem.window_weights,
            threads=thread_count(problem.threads),
        )

    if problem.method != "auto" or problem.window_weights is not None:
        return run(problem.fields, problem.intercept, refits=True)
    # Robust errors need each window's residuals. The coefficients still come from the updated
    # factors, so that `cov` changes none of their bits.
    robust = [
        name for name in problem.fields if name in ERROR_STATISTICS and problem.cov != "classical"
    ]
    updated = [name for name in problem.fields if name not in robust]
    errors = run(robust, problem.intercept, refits=True) if robust else {}
    return errors | update_factors(run, updated, problem.intercept)


def update_factors(
    run: Callable[[Sequence[str], bool], Planes], fields: Sequence[str], intercept: bool
) -> Planes:
    """Get `fields` from run(fields, intercept), which updates factors.

    Without an intercept the factors give an uncentred r2. Where the regressors span a constant,
    adding one leaves the rank as it is, and that model has the same fit and the centred r2.
    """
    ratios = [name for name in fields if name in ("r2", "r2_adj")]
    if intercept or not ratios:
        return run(fields, intercept)
    planes = run(list(dict.fromkeys([*fields, "rank", "r2"])), False)
    centred = run(list(dict.fromkeys([*ratios, "rank", "r2"])), True)
    is_centred = centred["rank"] == planes["rank"]
    y_is_constant = np.isnan(centred["r2"]) & ~np.isnan(centred["rank"])
    for name in ratios:
        np.copyto(planes[name], centred[name], where=is_centred | y_is_constant)
    return {name: planes[name] for name in (*fields, "status")}

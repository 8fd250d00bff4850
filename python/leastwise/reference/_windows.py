"""Which rows each fit takes, and where its results go."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._panel import Panel
from .._problems import OlsProblem, RollingProblem
from .._results import FIT_STATISTICS, PREDICTION_RESULTS, ROW_STATISTICS, dtype_of, plane_count
from .._types import Array, Indices, Planes
from ._regression import Regression, is_usable


def solve_rolling(problem: RollingProblem) -> Planes:
    panel, timeline = problem.panel, problem.timeline
    reported = np.arange(len(panel.y)) if timeline.kept is None else timeline.kept
    planes = _allocate((*problem.fields, "status"), panel, problem.intercept, len(reported))
    positions = timeline.grouping.positions_of(reported)
    for (slot, row), target in itertools.product(enumerate(reported), range(panel.y.shape[1])):
        position = positions[slot]
        first = timeline.grouping.edges[timeline.grouping.edges <= position][-1]
        y, x, _ = _rows(panel, np.array([row]), target)
        fit = _fit_window(problem, first, position, target)
        results = fit.results | fit.at_rows(y, x)
        if "resid_oos" in planes:
            earlier = _fit_window(problem, first, position - 1, target)
            results["resid_oos"] = earlier.at_rows(y, x)["resid"]
        _store(planes, results, slot, target)
    return planes


def _fit_window(problem: RollingProblem, first: int, last: int, target: int) -> Regression:
    """The window that ends at position `last`, in the group that starts at `first`."""
    timeline, positions = problem.timeline, np.arange(first, last + 1)

    def ages(clock: Indices | None) -> Array:
        ticks = (positions if clock is None else clock[positions]).astype(np.uint64)
        return np.asarray(ticks[-1:] - ticks)

    if timeline.window is not None:
        positions = positions[ages(timeline.clock) < np.uint64(timeline.window)]
    y, x, weights = _rows(problem.panel, timeline.grouping.rows_at(positions), target)
    usable = is_usable(y, x, weights)
    enough = usable.sum() >= problem.min_obs
    relevance = np.ones(len(y))
    if problem.window_weights is not None:
        relevance = relevance * problem.window_weights[::-1][ages(None)]
    if timeline.halflife is not None:
        age = ages(timeline.decay_clock)
        relevance = relevance * 0.5 ** (age / timeline.halflife)
        enough = enough and age[usable].min() <= 10 * timeline.halflife
    options = problem.intercept, problem.cov, problem.hac_lags
    return Regression(
        y[usable], x[usable], weights[usable], relevance[usable], *options, enough=enough
    )


def solve_ols(problem: OlsProblem) -> Planes:
    panel, edges = problem.panel, problem.grouping.edges
    names = ("alpha", "beta", "status", *FIT_STATISTICS, *PREDICTION_RESULTS)
    planes = _allocate(names, panel, problem.intercept, len(edges) - 1)
    by_row = _allocate(ROW_STATISTICS, panel, problem.intercept, len(panel.y))
    options = problem.intercept, problem.cov, problem.hac_lags, problem.min_norm
    for group, target in itertools.product(range(len(edges) - 1), range(panel.y.shape[1])):
        rows = problem.grouping.rows_at(np.arange(edges[group], edges[group + 1]))
        y, x, weights = _rows(panel, rows, target)
        usable = is_usable(y, x, weights)
        fit = Regression(y[usable], x[usable], weights[usable], np.ones(usable.sum()), *options)
        _store(planes, fit.results, group, target)
        leverage = np.full(len(rows), np.nan)
        leverage[usable] = fit.leverage
        _store(by_row, fit.at_rows(y, x) | {"leverage": leverage}, rows, target)
    return planes | by_row


def _rows(panel: Panel, rows: Indices, target: int) -> tuple[Array, Array, Array]:
    weights = np.ones((len(panel.y), 1)) if panel.weights is None else panel.weights
    y, x, weights = (
        part[rows, target % part.shape[1]].astype(float) for part in (panel.y, panel.x, weights)
    )
    return y, x, weights


def _allocate(names: Iterable[str], panel: Panel, intercept: bool, slots: int) -> Planes:
    shape = slots, panel.y.shape[1]
    return {
        name: np.empty((plane_count(name, panel.x.shape[2], intercept), *shape), dtype_of(name))
        for name in names
    }


def _store(planes: Planes, results: dict[str, Any], slots: int | Indices, target: int) -> None:
    for name, values in planes.items():
        values[:, slots, target] = np.ravel(results.get(name, np.nan))

"""Which rows each fit takes, and where its results go."""

import copy
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._clocks.halts import IDLE_HALFLIVES, slots_after_halts
from .._fields import FIELDS, value_count
from .._inputs.options import Options
from .._inputs.problem import Panel, Problem
from .._inputs.restrictions import Restrictions
from .._solvers import SolveAgain, fields_of
from .._solvers.later import parts_for_later
from .._solvers.numpy_grouper import NumpyGrouper
from .._stream.history import History
from .._types import Array, Arrays, Indices
from ._effects import remove_effects
from ._estimate import Powers
from ._inference import ReferenceEstimates, predict_rows
from ._regression import Regression, is_usable
from ._restrictions import check_feasible

_OWN_FIELDS = "estimate", "noise"


class Reference:
    """The `Solver` in NumPy."""

    def grouper(self, threads: int | None) -> NumpyGrouper:
        return NumpyGrouper()

    def check_feasible(self, restrictions: Restrictions) -> None:
        check_feasible(restrictions)

    def rolling(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        check_feasible(problem.options.restrictions)
        return _fit_windows(problem, fields)

    def ols(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        check_feasible(problem.options.restrictions)
        return _fit_groups(problem, fields)

    def ols_in_full(self, problem: Problem) -> tuple[Arrays, SolveAgain | None]:
        later = parts_for_later(problem)
        now = [part for part in ("fits", "rows", "matrices") if part not in later]
        fields = fields_of(self, problem.options, *now)
        solved = self.ols(problem, fields)
        arrays = {name: solved[name] for name in (*fields, "status")}
        if not later:
            return arrays, None
        return arrays, functools.partial(self.ols, copy.deepcopy(problem))

    def own_fields(self, options: Options, *parts: str) -> tuple[str, ...]:
        names = _OWN_FIELDS if options.can_test else ("estimate",)
        return tuple(name for name in names if FIELDS[name].part in parts)

    def predict(
        self, fit: Arrays, x: Array, groups: Indices | None, options: Options, with_errors: bool
    ) -> Array:
        noises = fit["noise"][0] if with_errors else None
        return predict_rows(fit["estimate"][0], noises, x, groups, options)

    def estimates(self, fit: Arrays, options: Options) -> ReferenceEstimates:
        return ReferenceEstimates(
            fits=fit["estimate"][0],
            noises=fit["noise"][0],
            options=options,
            regressors=len(fit["beta"]),
        )


class Refits:
    """A stream that keeps the window's rows."""

    def advance(self, before: History, after: History, template: Problem) -> tuple[Arrays, History]:
        panel, timeline = after.cut()[0], after.timeline(template.timeline, 0, before.rows)
        arrays = _fit_windows(
            Problem(panel, timeline, template.options), template.options.rolling_fields
        )
        return arrays, after.trimmed(timeline) if after.is_full else after

    def lend(self) -> None:
        """Every row takes the long way."""


def _fit_windows(problem: Problem, fields: Sequence[str]) -> Arrays:
    panel, timeline = problem.panel, problem.timeline
    positions = np.arange(len(panel.y)) if timeline.kept is None else timeline.kept
    rows = timeline.grouping.rows_at(positions)
    slots = rows if timeline.slots is None else timeline.slots
    arrays = _allocate((*fields, "status"), problem, len(positions))
    reported = zip(positions, rows, slots, strict=True)
    for (position, row, slot), target in itertools.product(reported, range(panel.y.shape[1])):
        first = timeline.grouping.edges[timeline.grouping.edges <= position][-1]
        y, x, _ = _rows(panel, np.array([row]), target)
        last = position if timeline.sources is None else timeline.sources[position]
        fit = _fit_window(problem, first, last, target)
        results = fit.results | fit.at_rows(y, x)
        if "resid_oos" in arrays:
            start = position  # of its time
            if timeline.times is not None:
                start -= np.count_nonzero(
                    timeline.times[first:position] == timeline.times[position]
                )
            earlier = _fit_window(problem, first, start - 1, target)
            results["resid_oos"] = earlier.at_rows(y, x)["resid"]
        _store(arrays, results, slot, target)
    if "resid_oos" in arrays:
        arrays["resid_oos"][:, slots_after_halts(timeline, NumpyGrouper())] = np.nan
    return arrays


def _fit_window(problem: Problem, first: int, last: int, target: int) -> Regression:
    """The window that ends at position `last`, in the group that starts at `first`."""
    timeline, options, positions = problem.timeline, problem.options, np.arange(first, last + 1)

    def ages(clock: Indices | None) -> Array:
        ticks = (positions if clock is None else clock[positions]).astype(np.uint64)
        return np.asarray(ticks[-1:] - ticks)

    if timeline.window is not None:
        positions = positions[ages(timeline.clock) < np.uint64(timeline.window)]
    y, x, weights = _rows(problem.panel, timeline.grouping.rows_at(positions), target)
    usable = is_usable(y, x, weights)
    enough = usable.sum() >= options.min_obs
    relevance = np.ones(len(y))
    if options.window_weights is not None:
        relevance = relevance * options.window_weights[::-1][ages(None)]
    if timeline.halflife is not None:
        age = ages(timeline.decay_clock)
        relevance = relevance * 0.5 ** (age / timeline.halflife)
        enough = enough and age[usable].min() <= IDLE_HALFLIVES * timeline.halflife
    return Regression(y[usable], x[usable], weights[usable], relevance[usable], options, enough)


def _fit_groups(problem: Problem, names: Sequence[str]) -> Arrays:
    """Those fields, "status" and the reference's own."""
    grouping = problem.timeline.grouping
    rows, targets, _ = problem.panel.sizes
    groups = len(grouping.edges) - 1
    fields = [FIELDS[name] for name in (*names, "status", *_OWN_FIELDS)]
    by_group = _allocate([field.name for field in fields if not field.per_row], problem, groups)
    by_row = _allocate([field.name for field in fields if field.per_row], problem, rows)
    for group, target in itertools.product(range(groups), range(targets)):
        members = grouping.rows_at(np.arange(grouping.edges[group], grouping.edges[group + 1]))
        of_fit, of_rows = _fit_group(problem, group, members, target)
        _store(by_group, of_fit, group, target)
        _store(by_row, of_rows, members, target)
    return by_group | by_row


def _fit_group(
    problem: Problem, group: int, rows: Indices, target: int
) -> tuple[dict[str, Any], Arrays]:
    """The results of the fit, and those of each of its rows."""
    options = problem.options
    y, x, weights = _rows(problem.panel, rows, target)
    usable = is_usable(y, x, weights)
    if problem.absorbed is not None:
        usable &= (problem.absorbed[:, rows] >= 0).all(axis=0)
    clusters = None if problem.clusters is None else problem.clusters[:, rows[usable]]

    powers, reported = None, None
    if options.degree is not None:
        powers = _choose_powers(x[usable], options.degree)
        reported = _to_powers_of_x(powers, options.x_origin)
        with np.errstate(all="ignore"):
            x = powers.at(x)

    effects, absorbed = np.zeros(len(y)), None
    if problem.absorbed is not None:
        keys = problem.absorbed[:, rows]
        with np.errstate(invalid="ignore"):
            table, effects, absorbed = remove_effects(
                np.c_[y, x], weights, usable, keys, options.cov, clusters
            )
        y, x = table[:, 0], table[:, 1:]

    fit = Regression(
        y=y[usable],
        x=x[usable],
        weights=weights[usable],
        relevance=np.ones(usable.sum()),
        options=options,
        enough=bool(usable.sum() >= options.min_obs),
        reported=reported,
        group=group,
        clusters=clusters,
        absorbed=absorbed,
        is_single_fit=True,
    )
    of_rows = fit.at_rows(y, x)
    of_rows["fitted"] += effects
    of_rows["leverage"] = np.full(len(rows), np.nan)
    of_rows["leverage"][usable] = fit.leverage
    return fit.results | {"estimate": fit.estimate(powers), "noise": fit.noise}, of_rows


def _choose_powers(x: Array, degree: int) -> Powers:
    """u is centred, and scaled by a power of 2 to lie within ±1."""
    centre = x.mean() if len(x) else 0
    scale = 2.0 ** -np.frexp(abs(x - centre).max(initial=0))[1]
    return Powers(degree=degree, scale=scale, offset=centre * scale)


def _to_powers_of_x(powers: Powers, origin: float) -> Array:
    """The matrix that turns coefficients on the powers of u into those on the powers of x."""
    scale, exponents = powers.scale, range(powers.degree + 1)
    # The u of an x that was 0 before `origin` was taken off.
    start = -(powers.offset + origin * scale)
    return np.array(
        [
            [math.comb(j, k) * scale**k * start ** max(0, j - k) for j in exponents]
            for k in exponents
        ]
    )


def _rows(panel: Panel, rows: Indices, target: int) -> tuple[Array, Array, Array]:
    weights = np.ones((len(panel.y), 1)) if panel.weights is None else panel.weights
    y, x, weights = (
        part[rows, target % part.shape[1]].astype(float) for part in (panel.y, panel.x, weights)
    )
    return y, x, weights


def _allocate(names: Iterable[str], problem: Problem, slots: int) -> Arrays:
    """With NaN, which stays for a result that a fit lacks and for the rows of no group."""
    (_, targets, regressors), options = problem.panel.sizes, problem.options
    regressors = regressors if options.degree is None else options.degree
    arrays = {}
    for name in names:
        shape = value_count(name, regressors, options.intercept), slots, targets
        dtype = FIELDS[name].dtype
        arrays[name] = np.full(shape, np.nan if dtype == "float64" else 0, dtype)
    return arrays


def _store(arrays: Arrays, results: dict[str, Any], slots: int | Indices, target: int) -> None:
    for name in arrays.keys() & results.keys():
        arrays[name][:, slots, target] = np.ravel(results[name])

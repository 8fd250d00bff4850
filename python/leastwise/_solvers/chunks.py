"""Fits on Dask arrays. Chunks of targets are independent, and chunks of time overlap."""

import copy
import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .._checks import check_weights, require
from .._clocks.windows import Timeline
from .._fields import FIELDS, value_count
from .._groups import Grouper, one_group
from .._inputs.options import Options
from .._inputs.problem import Panel, Problem, RegressorColumns
from .._inputs.restrictions import Restrictions
from .._types import Array, Arrays, Indices
from . import Estimates, Solver, fields_of
from .compiled import Compiled
from .tall import is_tall, solve_tall

_Solve = Callable[[Problem, Sequence[str]], Arrays]
_LEAST_NUMBERS = 2**17


@dataclasses.dataclass(frozen=True)
class Chunked:
    """Runs another solver on each chunk, lazily."""

    solver: Solver

    def grouper(self, threads: int | None) -> Grouper:
        return self.solver.grouper(threads)

    def check_feasible(self, restrictions: Restrictions) -> None:
        self.solver.check_feasible(restrictions)

    def rolling(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        da, rest = require("dask.array", "a lazy fit"), self._without_panel(problem)
        panel, pieces = _align_chunks(da, problem.panel), []
        time_chunks = panel.y.chunks[0]  # type: ignore[attr-defined]
        for rows, timeline in _cut_time(rest.timeline, time_chunks, "resid_oos" in fields):
            cut = _in_one_chunk(panel, rows)
            tasks = _solve_each(
                da, self.solver.rolling, cut, rest._replace(timeline=timeline), fields
            )
            reported = rows.stop - rows.start if timeline.kept is None else len(timeline.kept)
            pieces.append(_pick(da, tasks, problem, (*fields, "status"), reported))
        return {name: da.concatenate([piece[name] for piece in pieces], 1) for name in pieces[0]}

    def ols(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        """The larger results have tasks of their own, which run only when needed."""
        da, rest = require("dask.array", "a lazy fit"), self._without_panel(problem)
        panel, arrays = _align_chunks(da, problem.panel), dict[str, Array]()
        names = {
            part: tuple(name for name in fields if FIELDS[name].part == part)
            for part in ("matrices", "rows", "fits")
        }
        chunks_of_rows = len(panel.y.chunks[0])  # type: ignore[attr-defined]
        if isinstance(self.solver, Compiled) and is_tall(problem, chunks_of_rows):
            tasks, of_rows = solve_tall(panel, rest.options, fields)
            arrays = _pick(da, tasks, problem, (*names["matrices"], *names["fits"], "status"), 1)
            arrays |= {name: _pick_rows(da, of_rows, name) for name in names["rows"]}
        else:
            panel = _align_chunks(da, problem.panel, joins_time=True)
            for part, wanted in names.items():
                tasks = _solve_each(da, self.solver.ols, panel, rest, wanted)
                count = len(panel.y) if part == "rows" else len(rest.timeline.grouping.edges) - 1
                picked = (*wanted, "status") if part == "fits" else wanted
                arrays |= _pick(da, tasks, problem, picked, count)
        if "null_start" in arrays:
            # The core's table that it points into has a length of its own in each chunk.
            pick = operator.itemgetter("null_table")
            arrays["null_table"] = tasks.map_blocks(pick, meta=np.empty(0))
        return arrays

    def ols_in_full(self, problem: Problem) -> tuple[Arrays, None]:
        fields = fields_of(self, problem.options, "fits", "rows", "matrices")
        return self.ols(problem, fields), None

    def own_fields(self, options: Options, *parts: str) -> tuple[str, ...]:
        return self.solver.own_fields(options, *parts)

    def predict(
        self, fit: Arrays, x: Array, groups: Indices | None, options: Options, with_errors: bool
    ) -> Array:
        da, chunks = require("dask.array", "a lazy fit"), fit["status"].chunks[2]  # type: ignore[attr-defined]
        arguments: list[Any] = [np.array(x), None]
        if x.shape[1] != 1:
            arguments = [da.from_array(x, (-1, chunks, -1)), "tnk"]
        parts = ("fits", "matrices") if with_errors else ("fits",)
        names = list(self.own_fields(options, *parts))
        for name in names:
            arguments += [fit[name], (name, "g", "n")]
        if "null_table" in fit:
            names.append("null_table")
            arguments += [fit["null_table"], "n"]
        options = options._replace(threads=options.threads or 1)
        task = functools.partial(self._predict_chunk, names, groups, options, with_errors)
        sizes = {"p": 2 if with_errors else 1, "r": len(x)}
        result: Array = da.blockwise(
            task, "prn", *arguments, new_axes=sizes, concatenate=True, meta=np.empty((0, 0, 0))
        )
        return result

    def estimates(self, fit: Arrays, options: Options) -> Estimates:
        return self.solver.estimates(fit, options)

    def _predict_chunk(
        self,
        names: list[str],
        groups: Indices | None,
        options: Options,
        with_errors: bool,
        x: Array,
        *chunks: Array,
    ) -> Array:
        fit = dict(zip(names, chunks, strict=True))
        return self.solver.predict(fit, x, groups, options, with_errors)

    def _without_panel(self, problem: Problem) -> Problem:
        """A copy, since its clocks may be views of the user's arrays."""
        if problem.options.restrictions is not None:  # now, and not when a task runs
            self.check_feasible(problem.options.restrictions)
        options = problem.options._replace(threads=problem.options.threads or 1)
        empty = Panel(np.empty(0), np.empty(0))
        return copy.deepcopy(problem._replace(panel=empty, options=options))


def load(arrays: Arrays) -> Arrays:
    """In memory. Lazy ones are computed together, since they share their tasks."""
    if all(isinstance(values, np.ndarray) for values in arrays.values()):
        return arrays
    loaded: Arrays = require("dask.array", "a lazy fit").compute(arrays)[0]
    return loaded


def _solve_each(da: Any, solve: _Solve, panel: Panel, rest: Problem, fields: Sequence[str]) -> Any:
    """Each chunk of this array is a dictionary of results."""
    arguments = [panel.y, "tn", panel.x, "tnk"]
    if panel.weights is not None:
        arguments += [panel.weights, "tn"]
    target_chunks = panel.y.chunks[1]  # type: ignore[attr-defined]
    return da.blockwise(
        functools.partial(_solve_chunk, solve, rest, fields), "n", *arguments, concatenate=True,
        align_arrays=False, meta=np.empty(0, object), adjust_chunks={"n": target_chunks},
        token="fit",
    )  # fmt: skip


def _pick(da: Any, solved: Any, problem: Problem, names: Iterable[str], count: int) -> Arrays:
    arrays = {}
    for name in names:
        sizes = {
            "p": value_count(name, problem.panel.sizes[2], problem.options.intercept),
            "r": count,
        }
        pick, meta = operator.itemgetter(name), np.empty((0, 0, 0), FIELDS[name].dtype)
        arrays[name] = da.blockwise(pick, "prn", solved, "n", new_axes=sizes, meta=meta, token=name)
    return arrays


def _pick_rows(da: Any, solved: Any, name: str) -> Any:
    """From tasks for each chunk of rows."""
    pick, meta = operator.itemgetter(name), np.empty((0, 0, 0))
    return da.blockwise(pick, "ptn", solved, "tn", new_axes={"p": 1}, meta=meta, token=name)


def _align_chunks(da: Any, panel: Panel, joins_time: bool = False) -> Panel:
    """Chunk all as the first lazy one is, with each target's regressors together."""
    parts = panel.y, *getattr(panel.x, "columns", [panel.x]), panel.weights
    lazy: Any = next(part for part in parts if hasattr(part, "chunks"))
    time_chunks, target_chunks = lazy.chunks[:2]
    if lazy.shape[1] != panel.y.shape[1]:
        target_chunks = (panel.y.shape[1],)
    if joins_time and len(time_chunks) > 1:
        # A chunk gets narrower as it gets longer, down to a size that repays a task.
        numbers = max(max(time_chunks) * max(target_chunks), _LEAST_NUMBERS)
        width = max(1, numbers // max(1, sum(time_chunks)))
        time_chunks = -1
        target_chunks = tuple(
            len(piece)
            for size in target_chunks
            for piece in np.array_split(np.arange(size), math.ceil(size / width) or 1)
        )

    def align(part: Any) -> Any:
        if isinstance(part, RegressorColumns):
            part = da.stack(da.broadcast_arrays(*map(align, part.columns)), axis=2)
        is_shared = part.shape[1] != panel.y.shape[1]
        chunks = (time_chunks, -1 if is_shared else target_chunks, -1)[: part.ndim]
        return da.from_array(part, chunks) if isinstance(part, np.ndarray) else part.rechunk(chunks)

    return panel.each(align)


def _in_one_chunk(panel: Panel, rows: slice) -> Panel:
    def cut(part: Any) -> Any:
        return part[rows].rechunk({0: -1})

    return panel.each(cut)


def _cut_time(
    timeline: Timeline, chunks: tuple[int, ...], looks_back: bool
) -> list[tuple[slice, Timeline]]:
    """For each chunk of time, the rows that its windows need and their timeline."""
    if len(chunks) == 1 or sum(chunks) == 0:
        return [(slice(0, sum(chunks)), timeline)]
    obstacles = {
        "an expanding window": timeline.window is None,
        "a window of time": timeline.clock is not None,
        "by=": len(timeline.grouping.edges) > 2,
        "an unsorted time": not timeline.grouping.is_in_order,
    }
    for obstacle, applies in obstacles.items():
        if applies:
            raise ValueError(
                f"{obstacle} needs all of time in one chunk, but there are {len(chunks)}: "
                "rechunk first, as in y.rechunk({0: -1}), or y.chunk(time=-1) in xarray"
            )
    assert timeline.window is not None
    times, sources, pieces = timeline.times, timeline.sources, []
    for begin, end in itertools.pairwise(np.unique(np.cumsum((0, *chunks))).tolist()):
        # resid_oos needs the window that ends the time before.
        first_end = (begin if times is None else np.searchsorted(times, times[begin])) - looks_back
        first_end = first_end if sources is None else sources[begin]
        rows = slice(max(0, int(first_end) + 1 - timeline.window), end)
        kept = np.arange(begin, end, dtype=np.intp) if timeline.kept is None else timeline.kept
        kept = kept[(begin <= kept) & (kept < end)] - rows.start
        piece = timeline._replace(
            grouping=one_group(end - rows.start),
            decay_clock=None if timeline.decay_clock is None else timeline.decay_clock[rows],
            times=None if times is None else times[rows],
            sources=None if sources is None else np.maximum(sources[rows] - rows.start, -1),
            kept=kept,
            slots=np.arange(len(kept), dtype=np.intp),
        )
        pieces.append((rows, piece))
    return pieces


def _solve_chunk(
    solve: _Solve,
    rest: Problem,
    fields: Sequence[str],
    y: Array,
    x: Array,
    weights: Array | None = None,
) -> Arrays:
    panel = Panel(y, x, weights)
    if panel.weights is not None:
        check_weights("a chunk of weights", panel.weights)
    # Arrays that were sent to a worker may lie at any address, and the core needs these aligned.
    return solve(copy.deepcopy(rest)._replace(panel=panel), fields)

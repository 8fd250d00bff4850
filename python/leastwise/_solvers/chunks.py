"""Rolling fits on Dask arrays. Chunks of targets are independent, and chunks of time overlap."""

import copy
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._extras import require
from .._fields import FIELDS, plane_count
from .._inputs.checks import check_weights
from .._inputs.groups import one_group
from .._inputs.options import Options
from .._inputs.problem import Panel, Problem, Timeline
from .._types import Array, Planes

Rolling = Callable[[Problem, Sequence[str]], Planes]


def solve_by_chunks(solve_whole: Rolling, problem: Problem, fields: Sequence[str]) -> Planes:
    da = require("dask.array", "a lazy fit")
    y, x, weights = _align_chunks(da, problem.panel)
    options = problem.options._replace(threads=problem.options.threads or 1)
    pieces: dict[str, list[Any]] = {name: [] for name in (*fields, "status")}
    whole = copy.deepcopy(problem.timeline)  # its clocks may be views of the user's arrays

    for rows, timeline in _cut_time(whole, y.chunks[0], "resid_oos" in fields):
        arguments: list[Any] = []
        for part in y, x, weights:
            if part is not None:
                arguments += [part[rows].rechunk({0: -1}), "tnk"[: part.ndim]]
        solve = functools.partial(_solve_chunk, solve_whole, timeline, options, fields)
        # Each chunk of this array is a dictionary, from which the results are picked.
        solved = da.blockwise(
            solve, "n", *arguments, concatenate=True, align_arrays=False, meta=np.empty(0, object),
            adjust_chunks={"n": y.chunks[1]}, token="rolling-fit",
        )  # fmt: skip
        reported = rows.stop - rows.start if timeline.kept is None else len(timeline.kept)
        for name, parts in pieces.items():
            sizes = {"p": plane_count(name, x.shape[2], options.intercept), "r": reported}
            meta = np.empty((0, 0, 0), FIELDS[name].dtype)
            pick = operator.itemgetter(name)
            parts.append(
                da.blockwise(pick, "prn", solved, "n", new_axes=sizes, meta=meta, token=name)
            )
    return {name: da.concatenate(parts, axis=1) for name, parts in pieces.items()}


def _align_chunks(da: Any, panel: Panel) -> list[Any]:
    """Chunk all as the first lazy one is, with each target's regressors together."""
    lazy: Any = next(part for part in panel if hasattr(part, "chunks"))
    time_chunks, target_chunks = lazy.chunks[:2]
    if lazy.shape[1] != panel.y.shape[1]:
        target_chunks = -1

    def align(part: Any) -> Any:
        is_shared = part.shape[1] != panel.y.shape[1]
        chunks = (time_chunks, -1 if is_shared else target_chunks, -1)[: part.ndim]
        return da.from_array(part, chunks) if isinstance(part, np.ndarray) else part.rechunk(chunks)

    return [None if part is None else align(part) for part in panel]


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
        "an unsorted time": timeline.grouping.order is not None,
    }
    for obstacle, applies in obstacles.items():
        if applies:
            raise ValueError(
                f"{obstacle} needs all of time in one chunk, but there are {len(chunks)}: "
                "rechunk first, as in y.rechunk({0: -1}), or y.chunk(time=-1) in xarray"
            )
    assert timeline.window is not None
    overlap = timeline.window - 1 + looks_back
    pieces = []
    for begin, end in itertools.pairwise(np.unique(np.cumsum((0, *chunks))).tolist()):
        rows = slice(max(0, begin - overlap), end)
        kept = np.arange(begin, end) if timeline.kept is None else timeline.kept
        kept = kept[(begin <= kept) & (kept < end)] - rows.start
        piece = timeline._replace(
            grouping=one_group(end - rows.start),
            decay_clock=None if timeline.decay_clock is None else timeline.decay_clock[rows],
            kept=kept,
            slots=np.arange(len(kept)),
        )
        pieces.append((rows, piece))
    return pieces


def _solve_chunk(
    solve: Rolling, timeline: Timeline, options: Options, fields: Sequence[str], *parts: Array
) -> Planes:
    panel = Panel(*parts)
    if panel.weights is not None:
        check_weights("a chunk of weights", panel.weights)
    # Arrays that were sent to a worker may lie at any address, and the core needs these aligned.
    return solve(Problem(panel, *copy.deepcopy((timeline, options))), fields)

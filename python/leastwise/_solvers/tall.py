"""A single fit on Dask's chunks of rows, which holds only a few of them at a time.

One pass factors each chunk, and a tree merges those triangles. A second measures the solution on
each chunk, to refine it and for the statistics. cpp/ols/chunks/ has the sums that they pass on,
as arrays of (chunk, target, number).
"""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._checks import check_weights, require
from .._fields import FIELDS
from .._inputs.options import Options
from .._inputs.problem import Panel, Problem
from .._native import core
from .._types import Array, Arrays
from .rereading import read_again

# The columns of one target with fewer numbers than this are simply joined.
_LEAST_NUMBERS = 2**18
# Joined rows let targets share a factorisation. For more than a few, that is worth a large design.
_MOST_TARGETS_APART, _LEAST_SHARED_NUMBERS = 8, 2**25
_MERGED_AT_ONCE = 8


def is_tall(problem: Problem, chunks_of_rows: int) -> bool:
    """Whether a fit can go by chunks of rows, and has so many rows that it should."""
    rows, targets, regressors = problem.panel.sizes
    edges = problem.timeline.grouping.edges
    is_one_group = len(edges) == 2 and edges[-1] == rows
    is_by_row = problem.absorbed is None and problem.options.cov not in ("cluster", "HAC")
    gains_by_sharing = targets > _MOST_TARGETS_APART and problem.panel.x.shape[1] == 1
    least = _LEAST_SHARED_NUMBERS if gains_by_sharing else _LEAST_NUMBERS
    is_large = rows * (regressors + 1) > least and rows > regressors
    return chunks_of_rows > 1 and is_one_group and is_by_row and is_large


def solve_tall(panel: Panel, options: Options, fields: Sequence[str]) -> tuple[Any, Any]:
    """Two arrays whose chunks are dictionaries of results: the fits', and the rows'.

    The panel's chunks must be aligned.
    """
    da, regressors = require("dask.array", "a lazy fit"), panel.sizes[2]
    of_rows = tuple(name for name in fields if FIELDS[name].per_row)
    of_fits = tuple(name for name in fields if name not in of_rows)

    def one_pass(solve: Callable[..., Array], panel: Panel, *earlier: Any) -> Any:
        task = functools.partial(_on_chunk, solve, options)
        of_chunks = _each_chunk(
            task, "tns", panel, *earlier, adjust_chunks={"t": 1},
            new_axes={"s": core.size_of_sums(options, regressors)}, meta=np.empty((0, 0, 0)),
        )  # fmt: skip
        merge = functools.partial(_merge, options, regressors)
        return da.reduction(
            of_chunks, merge, merge, axis=0, keepdims=True, split_every=_MERGED_AT_ONCE,
            dtype=np.float64, meta=np.empty((0, 0, 0)), name="merge",
        )  # fmt: skip

    factored = one_pass(_factor, panel)
    measured = one_pass(functools.partial(_measure, of_fits), _after(panel, factored), factored)
    fits = da.blockwise(
        functools.partial(_report, options, regressors, of_fits), "n", measured, "cnm",
        concatenate=True, meta=np.empty(0, object), token="fit",
    )  # fmt: skip
    find_rows = functools.partial(_on_chunk, functools.partial(_report_rows, of_rows), options)
    rows = _each_chunk(
        find_rows, "tn", _after(panel, measured), measured, meta=np.empty((0, 0), object)
    )
    return fits, rows


def _after(panel: Panel, earlier: Any) -> Panel:
    if panel.weights is None:
        return Panel(*read_again([panel.y, panel.x], earlier))
    return Panel(*read_again([panel.y, panel.x, panel.weights], earlier))


def _each_chunk(
    task: Callable[..., Any], axes: str, panel: Panel, sums: Any = None, **keywords: Any
) -> Any:
    da = require("dask.array", "a lazy fit")
    arguments = [panel.y, "tn", panel.x, "tnk"]
    arguments += [None, None] if panel.weights is None else [panel.weights, "tn"]
    arguments += [] if sums is None else [sums, "cnm"]
    chunks = {"n": panel.y.chunks[1], **keywords.pop("adjust_chunks", {})}  # type: ignore[attr-defined]
    return da.blockwise(
        functools.partial(_on_blocks, task), axes, *arguments, align_arrays=False,
        adjust_chunks=chunks, token="chunk", **keywords,
    )  # fmt: skip


def _on_blocks(task: Callable[..., Any], *blocks: Any) -> Any:
    """Dask wraps a block in a list for each axis that the result lacks. Its own way to take them
    out, `concatenate=True`, would copy X."""
    return task(*map(_only_block, blocks))


def _only_block(nested: Any) -> Any:
    while isinstance(nested, list):
        (nested,) = nested
    return nested


def _on_chunk(
    solve: Callable[..., Any],
    options: Options,
    y: Array,
    x: Array,
    weights: Array | None,
    *sums: Array,
) -> Any:
    if weights is not None:
        check_weights("a chunk of weights", weights)
    return solve(_aligned(options), Panel(y, x, weights), *map(np.array, sums))


def _aligned(options: Options) -> Options:
    """Arrays that were sent to a worker may lie at any address, and the core needs them aligned."""
    return copy.deepcopy(options) if options.restrictions else options


# Pickle cannot name the core's own functions, whose module differs from one CPU to the next.


def _factor(options: Options, panel: Panel) -> Array:
    return core.factor_chunk(options, panel)


def _measure(fields: Sequence[str], options: Options, panel: Panel, factored: Array) -> Array:
    return core.measure_chunk(options, panel, factored, fields)


def _merge(options: Options, regressors: int, sums: Array, **_: Any) -> Array:
    return core.merge_chunks(_aligned(options), regressors, np.array(sums))


def _report(options: Options, regressors: int, fields: Sequence[str], measured: Array) -> Arrays:
    return core.report_chunks(_aligned(options), regressors, np.array(measured), fields)


def _report_rows(fields: Sequence[str], options: Options, panel: Panel, measured: Array) -> Arrays:
    return core.report_rows_of_chunk(options, panel, measured, fields)

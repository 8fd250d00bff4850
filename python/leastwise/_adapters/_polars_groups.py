"""Fits of the groups that Polars hands over, each as one list in every column."""

import contextlib
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from .._native import core
from .._types import Array, Indices
from ._array import Columns, Deferred

SEVERAL = "X", "by", "clusters", "absorb"  # the arguments that are a struct of their columns


def fit_lists(call: Deferred, lists: Sequence[pl.Series]) -> pl.Series:
    """A list of results for each group, or one result if the call is an aggregation."""
    groups = len(lists[0])
    lengths = _joinable_lengths(call, lists) if call.joins_groups and groups > 1 else None
    if lengths is None:
        return _fit_each(call, lists, range(groups))
    with contextlib.suppress(TypeError, ValueError):
        return _fit_together(call, lists, lengths)
    # Halving finds the group at fault, whose own message counts its own rows.
    half = groups // 2
    parts = [column[:half] for column in lists], [column[half:] for column in lists]
    return pl.concat([fit_lists(call, part) for part in parts], rechunk=True)


def _joinable_lengths(call: Deferred, lists: Sequence[pl.Series]) -> Indices | None:
    """The rows of each group, if one fit by groups gives each what it would get alone."""
    lengths = [column.list.len().to_numpy() for column in lists]
    for name, column, own in zip(call.inputs, lists, lengths, strict=True):
        dtype = cast(pl.List, column.dtype).inner
        if name in ("x", "X") and not _holds_numbers(dtype):
            return None  # dates count from the group's earliest
        is_by_row = np.array_equal(own, lengths[0])
        if name == "at" and not (is_by_row and dtype == pl.Boolean):
            return None
        if not (is_by_row or (own == 1).all()):
            return None
    return lengths[0].astype(np.int64)


def _holds_numbers(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return all(_holds_numbers(field.dtype) for field in dtype.fields)
    return bool(dtype.is_numeric() or dtype == pl.Boolean)


def _fit_each(call: Deferred, lists: Sequence[pl.Series], groups: Sequence[int]) -> pl.Series:
    results = [_fit_alone(call, lists, group) for group in groups]
    if call.is_aggregation:
        return pl.concat(results, rechunk=True)
    if len(results) == 1:
        return results[0].implode()  # which copies nothing
    return pl.Series(results, dtype=pl.List(results[0].dtype))


def _fit_alone(call: Deferred, lists: Sequence[pl.Series], group: int) -> pl.Series:
    columns = [column[group].alias(column.name) for column in lists]
    rows = len(columns[0])
    for place, name in enumerate(call.inputs):
        if len(columns[place]) == 1 != rows and name != "at":  # a literal or an aggregate
            columns[place] = columns[place].new_from_index(0, rows)
    return _fit(call, columns, None)


def _fit_together(call: Deferred, lists: Sequence[pl.Series], lengths: Indices) -> pl.Series:
    has_rows = lengths > 0
    if not has_rows.all():
        # All empty groups get the same result, which goes first.
        results = [_fit_each(call, lists, [int(has_rows.argmin())])]
        if has_rows.any():
            results.append(fit_lists(call, [column.filter(has_rows) for column in lists]))
        return pl.concat(results).gather(np.where(has_rows, np.cumsum(has_rows), 0))

    edges = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    columns = [column.explode() for column in lists]
    for place, column in enumerate(columns):
        if len(column) != edges[-1]:  # a literal or an aggregate
            columns[place] = column.gather(np.arange(len(lengths)).repeat(lengths))
    result = _fit(call, columns, edges)
    if call.is_aggregation:
        return result
    return pl.Series(_Lists(result.rechunk(), edges))


class _Lists:
    """A column cut at some edges, in a form that Polars imports."""

    def __init__(self, values: pl.Series, edges: Indices) -> None:
        self._values, self._edges = values, edges

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return core.export_lists(self._values, self._edges)


def _fit(call: Deferred, columns: Sequence[pl.Series], edges: Indices | None) -> pl.Series:
    named = zip(call.inputs, columns, strict=True)
    given = [column.struct.unnest() if name in SEVERAL else column for name, column in named]
    found = call.evaluate(given, edges)
    rows = len(columns[0])
    results = [
        _as_series(values, found, rows).alias(name) for name, values in found.numbers.items()
    ]
    if call.fields is None:
        return results[0]
    structs = pl.DataFrame(results).to_struct()
    if found.groups is not None:
        has_fit = found.groups >= 0
    elif found.rows is not None:
        has_fit = _marked(found.rows, rows)
    else:
        return structs
    return pl.select(pl.when(pl.Series(has_fit)).then(structs)).to_series()


def _as_series(values: Array, found: Columns, rows: int) -> pl.Series:
    """With null for NaN."""
    if found.groups is not None:
        values = np.append(values, values.dtype.type(0))[found.groups]
    if found.rows is not None:
        # What lies under a null is free, and repeating a neighbour takes one pass and not two.
        counts = np.diff(found.rows, prepend=-1, append=rows - 1)
        repeated = np.append(values, values.dtype.type(0)).repeat(counts)
        is_known = _marked(found.rows[~np.isnan(values)], rows)
        return pl.Series(repeated).set(~pl.Series(is_known), None)
    if found.is_nan is not None:
        return pl.Series(values).set(pl.Series(found.is_nan), None)
    return pl.Series(values, nan_to_null=True)


def _marked(places: Indices, count: int) -> Array:
    marks = np.zeros(count, bool)
    marks[places] = True
    return marks

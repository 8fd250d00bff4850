"""Fits of the groups that Polars hands over, each as one list in every column."""

import contextlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from .._types import Indices
from ._array import Deferred

SEVERAL = "X", "by", "clusters", "absorb"  # the arguments that are a struct of their columns


def fit_lists(call: Deferred, lists: Sequence[pl.Series]) -> pl.Series:
    """A list of results for each group, or one result if the call is an aggregation."""
    if len(lists[0]) == 1 or not (call.joins_groups and _are_joinable(call, lists)):
        groups = range(len(lists[0]))
        return pl.concat([_fit_alone(call, lists, group) for group in groups], rechunk=True)
    with contextlib.suppress(TypeError, ValueError):
        return _fit_together(call, lists)
    # Halving finds the group at fault, whose own message counts its own rows.
    half = len(lists[0]) // 2
    parts = [column[:half] for column in lists], [column[half:] for column in lists]
    return pl.concat([fit_lists(call, part) for part in parts], rechunk=True)


def _are_joinable(call: Deferred, lists: Sequence[pl.Series]) -> bool:
    """Whether one fit by groups gives each what it would get alone."""
    lengths = _lengths(lists[0])
    for name, column in zip(call.inputs, lists, strict=True):
        values = column.clear().explode(empty_as_null=False)
        dtypes = values.struct.unnest().dtypes if name in SEVERAL else [values.dtype]
        are_numbers = all(dtype.is_numeric() or dtype == pl.Boolean for dtype in dtypes)
        if name in ("x", "X") and not are_numbers:
            return False  # dates count from the group's earliest
        own = _lengths(column)
        is_by_row = np.array_equal(own, lengths)
        if name == "at" and not (is_by_row and values.dtype == pl.Boolean):
            return False
        if not (is_by_row or (own == 1).all()):
            return False
    return True


def _fit_alone(call: Deferred, lists: Sequence[pl.Series], group: int) -> pl.Series:
    columns = [column[group].alias(column.name) for column in lists]
    rows = len(columns[0])
    for place, name in enumerate(call.inputs):
        if len(columns[place]) == 1 != rows and name != "at":  # a literal or an aggregate
            columns[place] = columns[place].new_from_index(0, rows)
    result = _fit(call, columns, None)
    return result if call.is_aggregation else result.implode()


def _fit_together(call: Deferred, lists: Sequence[pl.Series]) -> pl.Series:
    lengths = _lengths(lists[0])
    has_rows = lengths > 0
    if not has_rows.all():
        # All empty groups get the same result, which goes first.
        results = [_fit_alone(call, lists, int(has_rows.argmin()))]
        if has_rows.any():
            results.append(fit_lists(call, [column.filter(has_rows) for column in lists]))
        return pl.concat(results).gather(np.where(has_rows, np.cumsum(has_rows), 0))

    groups = np.arange(len(lengths), dtype=np.uint32)
    edges = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    columns = [column.explode() for column in lists]
    for place, column in enumerate(columns):
        if len(column) != edges[-1]:  # a literal or an aggregate
            columns[place] = column.gather(groups.repeat(lengths))
    result = _fit(call, columns, edges)
    if call.is_aggregation:
        return result
    table = pl.DataFrame({"group": pl.Series(groups.repeat(lengths)).set_sorted(), "fit": result})
    return table.group_by("group", maintain_order=True).agg("fit")["fit"]


def _lengths(lists: pl.Series) -> Indices:
    return np.asarray(lists.list.len().to_numpy(), np.int64)


def _fit(call: Deferred, columns: Sequence[pl.Series], edges: Indices | None) -> pl.Series:
    named = zip(call.inputs, columns, strict=True)
    given = [column.struct.unnest() if name in SEVERAL else column for name, column in named]
    found = call.evaluate(given, edges)
    results = [pl.Series(name, values, nan_to_null=True) for name, values in found.numbers.items()]
    if call.fields is None:
        return results[0]
    structs = pl.DataFrame(results).to_struct()
    if found.has_fit is None:
        return structs
    return pl.select(pl.when(pl.Series(found.has_fit)).then(structs)).to_series()

"""A fit as a Polars expression, which calls back with whole groups.

Under `over` and `agg`, Polars would call a function of columns once for each group. A function of
lists that works element by element gets many groups at once, and each of them whole.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from ._array import Deferred
from ._polars_groups import SEVERAL, fit_lists

_TYPES = {"float64": pl.Float64, "int64": pl.Int64, "int8": pl.Int8}


def defer(call: Deferred) -> pl.Expr:
    inputs = {name: _as_input(name, given) for name, given in call.inputs.items()}
    if inputs["y"].meta.has_multiple_outputs() and not call.takes_several_y:
        raise ValueError(f"y must be one column, but {inputs['y']} may select several")
    lists = [column.implode() for column in inputs.values()]
    if call.fields is None:
        fit = pl.map_batches(
            lists, partial(_evaluate, call), pl.List(pl.Float64), is_elementwise=True
        )
    else:
        example = _example(call, inputs["y"], inputs.get("X")).implode()
        fit = pl.map_batches(
            # Beside an input that is not taken from a list, Polars goes group by group again.
            [example.list.first() if call.is_aggregation else example, *lists],
            lambda columns: _evaluate(call, columns[1:], columns[0]),
            pl.self_dtype(),
            is_elementwise=True,
        )
    return fit if call.is_aggregation else fit.explode(empty_as_null=False)


def _as_input(name: str, given: Any) -> pl.Expr:
    if name == "y" and isinstance(given, list) and given and all(type(y) is str for y in given):
        return pl.col(given)
    if name == "X" and isinstance(given, Mapping):
        return pl.struct([_as_input(f"X[{key!r}]", x).alias(str(key)) for key, x in given.items()])
    items = given if name in SEVERAL and isinstance(given, (list, tuple)) else [given]
    for item in items:
        if not isinstance(item, (str, pl.Expr)):
            raise TypeError(
                f"beside an expression, {name} must be an expression or a column's name too, "
                f"not {type(item).__name__}"
            )
    columns = [pl.col(item) if isinstance(item, str) else item for item in items]
    if not columns:
        raise ValueError(f"{name} has no columns: pass None")
    if name not in SEVERAL:
        if name != "y" and columns[0].meta.has_multiple_outputs():
            raise ValueError(f"{name} must be one column, but {given} may select several")
        return columns[0]
    titles = [
        column.meta.output_name(raise_if_undetermined=False)
        for column in columns
        if not column.meta.has_multiple_outputs()
    ]
    for title in titles:
        if title is not None and titles.count(title) > 1:
            raise ValueError(f"two columns of {name} are named {title!r}: rename one with alias()")
    return pl.struct(columns)


def _example(call: Deferred, y: pl.Expr, regressors: pl.Expr | None) -> pl.Expr:
    """One value with the name and type of the result.

    Only the query knows which columns a selection has. `pl.dtype_of` would not do, since it counts
    the keys of a `group_by` among them.
    """
    parts = []
    for field in call.fields or ():
        if field.extent != "regressors":
            parts.append(pl.lit(None, _TYPES[field.dtype]).alias(field.name))
        elif regressors is not None:
            slopes = regressors.first().struct.unnest().is_null().cast(pl.Float64)
            parts.append(slopes.name.prefix(f"{field.name}_"))
    return pl.struct(parts).alias(y.meta.output_name(raise_if_undetermined=False) or "y")


def _evaluate(
    call: Deferred, lists: Sequence[pl.Series], example: pl.Series | None = None
) -> pl.Series:
    if min(map(len, lists)) == 0:
        return pl.Series(dtype=pl.List(pl.Float64) if example is None else example.dtype)
    groups = max(map(len, lists))  # a literal has one list for all
    whole = [each if len(each) == groups else each.new_from_index(0, groups) for each in lists]
    return fit_lists(call, whole)

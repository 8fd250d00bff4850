"""A fit as a Polars expression, which calls back with whole columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ._array import Deferred

_SEVERAL = "X", "by", "clusters", "absorb"  # the arguments that may be several columns
_TYPES = {"float64": pl.Float64, "int64": pl.Int64, "int8": pl.Int8}


def defer(call: Deferred) -> pl.Expr:
    inputs = {name: _as_input(name, given) for name, given in call.inputs.items()}
    if inputs["y"].meta.has_multiple_outputs() and not call.takes_several_y:
        raise ValueError(f"y must be one column, but {inputs['y']} may select several")
    examples = [] if call.fields is None else [_example(call, inputs["y"], inputs.get("X"))]
    # In any other mode the streaming engine would hand over a part of the rows at a time.
    return pl.map_batches(
        [*examples, *inputs.values()],
        lambda columns: _evaluate(call, columns[len(examples) :]),
        pl.self_dtype() if examples else pl.Float64,
        is_elementwise=False,
        returns_scalar=call.is_aggregation,
    )


def _as_input(name: str, given: Any) -> pl.Expr:
    if name == "y" and isinstance(given, list) and given and all(type(y) is str for y in given):
        return pl.col(given)
    if name == "X" and isinstance(given, Mapping):
        return pl.struct([_as_input(f"X[{key!r}]", x).alias(str(key)) for key, x in given.items()])
    items = given if name in _SEVERAL and isinstance(given, (list, tuple)) else [given]
    for item in items:
        if not isinstance(item, (str, pl.Expr)):
            raise TypeError(
                f"beside an expression, {name} must be an expression or a column's name too, "
                f"not {type(item).__name__}"
            )
    columns = [pl.col(item) if isinstance(item, str) else item for item in items]
    if not columns:
        raise ValueError(f"{name} has no columns: pass None")
    if name not in _SEVERAL:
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


def _evaluate(call: Deferred, columns: Sequence[pl.Series]) -> pl.Series:
    rows, given = len(columns[0]), []
    for name, column in zip(call.inputs, columns, strict=True):
        if len(column) == 1 != rows and name != "at":  # a literal or an aggregate
            column = column.new_from_index(0, rows)
        given.append(column.struct.unnest() if name in _SEVERAL else column)
    numbers, places = call.evaluate(*given)
    results = [pl.Series(title, values, nan_to_null=True) for title, values in numbers.items()]
    result = results[0] if call.fields is None else pl.DataFrame(results).to_struct()
    if places is None:
        return result
    return result.gather(pl.Series(places).scatter(np.flatnonzero(places < 0), None))

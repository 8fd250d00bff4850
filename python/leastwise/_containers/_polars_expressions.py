"""A fit as a Polars expression, which calls back with whole columns."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ._record import Deferred

_SINGLE, _SEVERAL = ("y", "x", "weights", "time"), ("X", "by", "clusters")
_TYPES = {"float64": pl.Float64, "int64": pl.Int64, "int8": pl.Int8}


def defer(call: Deferred) -> Any:
    names = [name for name in (*_SINGLE, *_SEVERAL) if call.arguments.get(name) is not None]
    names += ["at"] * isinstance(call.arguments.get("at"), pl.Expr)
    inputs = {name: _as_input(name, call.arguments[name]) for name in names}
    # The query may run long after the user has changed an array among the options.
    options = {name: own for name, own in call.arguments.items() if name not in inputs}
    call = call._replace(arguments=copy.deepcopy(options))
    examples = [] if call.fields is None else [_example(call, inputs["y"], inputs.get("X"))]
    # In any other mode the streaming engine would hand over a part of the rows at a time.
    return pl.map_batches(
        [*examples, *inputs.values()],
        _evaluator(call, names),
        pl.self_dtype() if examples else pl.Float64,
        is_elementwise=False,
        returns_scalar=call.is_aggregation,
    )


def _as_input(name: str, given: Any) -> Any:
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
        if columns[0].meta.has_multiple_outputs():
            raise ValueError(f"{name} must be one column, but {given} may select several")
        return columns[0]
    titles = [
        own.meta.output_name(raise_if_undetermined=False)
        for own in columns
        if not own.meta.has_multiple_outputs()
    ]
    for title in titles:
        if title is not None and titles.count(title) > 1:
            raise ValueError(f"two columns of {name} are named {title!r}: rename one with alias()")
    return pl.struct(columns)


def _example(call: Deferred, y: Any, regressors: Any) -> Any:
    """One value with the name and type of the result.

    Only the query knows which columns a selection has. `pl.dtype_of` would not do, since it counts
    the keys of a `group_by` among them.
    """
    parts = []
    for name, dtype, per_regressor in call.fields or ():
        if not per_regressor:
            parts.append(pl.lit(None, _TYPES[dtype]).alias(name))
        elif regressors is not None:
            slopes = regressors.first().struct.unnest().is_null().cast(pl.Float64)
            parts.append(slopes.name.prefix(f"{name}_"))
    return pl.struct(parts).alias(y.meta.output_name(raise_if_undetermined=False) or "y")


def _evaluator(call: Deferred, names: list[str]) -> Callable[[Any], Any]:
    def evaluate(columns: Any) -> Any:
        columns = columns[-len(names) :]
        rows, given = len(columns[0]), {}
        for name, column in zip(names, columns, strict=True):
            if len(column) == 1 != rows and name != "at":  # a literal or an aggregate
                column = column.new_from_index(0, rows)
            given[name] = column.struct.unnest() if name in _SEVERAL else column.alias(name)
        numbers, places = call.evaluate({**call.arguments, **given})
        results = [pl.Series(title, own, nan_to_null=True) for title, own in numbers.items()]
        result = results[0] if call.fields is None else pl.DataFrame(results).to_struct()
        if places is None:
            return result
        return result.gather(pl.Series(places).scatter(np.flatnonzero(places < 0), None))

    return evaluate

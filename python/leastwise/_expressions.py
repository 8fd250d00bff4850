"""Calls whose data are a query's expressions. Each gives an expression, and fits when that runs."""

import copy
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ._adapters import Adapter, Columns, Deferred, adapter_of
from ._inputs.problem import Request
from ._inputs.rows import is_mask_or_slice
from ._inputs.timeline import read_period
from ._results.table import table_fields
from ._solvers import Solver
from ._solvers.compiled import Compiled
from ._types import Data, Indices


def find_query(request: Request) -> Adapter | None:
    """The library whose expressions the data are, if they are any."""
    y, x = request.y, request.x
    if type(y) is type(x) is np.ndarray:
        return None
    x = list(x.values()) if type(x) is dict else x
    for data in y, x[0] if type(x) in (list, tuple) and x else x:
        if type(data) is not np.ndarray and (adapter := adapter_of(data)).is_expression(data):
            return adapter
    return None


def defer(
    query: Adapter,
    request: Request,
    fit: Callable[[Request], Columns],
    solver: Solver,
    fields: Sequence[str] | None,
    kind: Literal["rolling", "ols", "residuals"],
) -> Any:
    """A struct of those fields and the status, or for None, one number."""
    # Labelled rows may yet turn out to be the constraints of different groups.
    if (restrictions := request.options.restrictions) and restrictions.row_labels is None:
        solver.check_feasible(restrictions)
    names = ["y", "x", "weights", "time", "by", "clusters", "absorb"]
    names += ["at"] * query.is_expression(request.at)
    if isinstance(request.weights, numbers.Real):
        names.remove("weights")
    inputs = {name: data for name in names if (data := getattr(request, name)) is not None}
    # The query may run long after the user has changed an array among the other arguments.
    rest = copy.deepcopy(request._replace(in_query=True, **dict.fromkeys(inputs)))  # type: ignore[arg-type]

    def evaluate(columns: Sequence[Data], edges: Indices | None) -> Columns:
        return fit(rest._replace(query_edges=edges, **dict(zip(inputs, columns, strict=True))))

    shown = None if fields is None else table_fields((*fields, "status"), kind == "rolling")
    given = {request.x_name if name == "x" else name: data for name, data in inputs.items()}
    is_aggregation = kind == "ols" and request.by is None
    return query.defer(
        Deferred(
            inputs=given,
            fields=shown,
            evaluate=evaluate,
            # The reference fits each group alone.
            joins_groups=isinstance(solver, Compiled) and _joins_groups(rest),
            is_aggregation=is_aggregation,
            takes_several_y=kind == "residuals",
        )
    )


def _joins_groups(request: Request) -> bool:
    """Not if an array of the request's has an entry for each row or key of just one group."""
    if request.unread_restrictions is not None:
        return False
    restrictions = request.options.restrictions
    if restrictions and not (restrictions.groups is None and restrictions.row_labels is None):
        return False
    return request.at is None or bool(read_period(request.at)) or not is_mask_or_slice(request.at)

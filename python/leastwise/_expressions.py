"""Calls whose data are a query's expressions. Each gives an expression, and fits when that runs."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._adapters import Adapter, Deferred, adapter_of
from ._inputs.problem import Request
from ._results.raw_fit import RawFit
from ._results.table import numbers_of, table_fields
from ._solvers import Solver
from ._types import Array, Data, Indices


def find_query(request: Request) -> Adapter | None:
    """The library whose expressions the data are, if they are any."""
    y, x = request.y, request.x
    for data in y, x[0] if type(x) in (list, tuple) and x else x:
        if type(data) is not np.ndarray and (adapter := adapter_of(data)).is_expression(data):
            return adapter
    return None


def defer(
    query: Adapter,
    request: Request,
    solver: Solver,
    fit: Callable[[Request, Solver], tuple[RawFit, Indices | None]],
    fields: Sequence[str] | None,
    is_rolling: bool,
) -> Any:
    """A struct of those fields and the status, or for None, the one slope.

    `fit` also returns which fit each row shows, or -1; or None if the fits need no placing.
    """
    # Labelled rows may yet turn out to be the constraints of different groups.
    if (restrictions := request.options.restrictions) and restrictions.row_labels is None:
        solver.check_feasible(restrictions)
    names = ["y", "x", "weights", "time", "by", "clusters"]
    names += ["at"] * query.is_expression(request.at)
    inputs = {name: data for name in names if (data := getattr(request, name)) is not None}
    # The query may run long after the user has changed an array among the other arguments.
    rest = copy.deepcopy(request._replace(in_query=True, **dict.fromkeys(inputs)))  # type: ignore[arg-type]

    def evaluate(*columns: Data) -> tuple[dict[str, Array], Indices | None]:
        raw, places = fit(rest._replace(**dict(zip(inputs, columns, strict=True))), solver)
        return numbers_of(raw), places

    shown = None if fields is None else table_fields((*fields, "status"), is_rolling)
    given = {request.x_name if name == "x" else name: data for name, data in inputs.items()}
    return query.defer(Deferred(given, shown, evaluate, not is_rolling and request.by is None))

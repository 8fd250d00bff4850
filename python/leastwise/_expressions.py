"""Calls whose data are a query's expressions. Each gives an expression, and fits when that runs."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ._containers import Container, Deferred, container_of
from ._fields import FIELDS
from ._inputs.calls import read_ols
from ._inputs.options import read_options
from ._inputs.timeline import read_windows
from ._results.outcome import Outcome
from ._results.table import is_column, numbers_of
from ._solvers.chunks import Solver
from ._types import Array, Data, Indices

_Results = tuple[dict[str, Array], Indices | None]
_Roll = Callable[[Mapping[str, Any]], Outcome]


def find_query(y: Data, x: Data) -> Container | None:
    """The library whose expressions these are, if they are any."""
    for data in y, x[0] if type(x) in (list, tuple) and x else x:
        if type(data) is not np.ndarray and (container := container_of(data)).is_expression(data):
            return container
    return None


def defer_rolling(query: Container, roll: _Roll, arguments: Mapping[str, Any]) -> Any:
    read_windows(arguments["window"], arguments["halflife"])  # a mistake shows now, at its line
    stats = read_options(arguments).stats
    arguments, names = {**arguments, "stats": stats}, ["alpha", "beta", "status", *stats]
    fields = _columns(names, is_rolling=True) if "X" in arguments else None
    return query.defer(Deferred(dict(arguments), fields, functools.partial(_roll, roll), False))


def defer_ols(query: Container, solve: Solver, arguments: Mapping[str, Any]) -> Any:
    fields = _columns(["status", *read_options(arguments).ols_fields("fits")], is_rolling=False)
    evaluate = functools.partial(_fit, solve)
    return query.defer(Deferred(dict(arguments), fields, evaluate, arguments["by"] is None))


def _columns(names: Iterable[str], is_rolling: bool) -> list[tuple[str, str, bool]]:
    shown = (own for own in FIELDS.values() if own.name in names and is_column(own, is_rolling))
    return [(own.name, own.dtype, own.per_regressor) for own in shown]


def _roll(roll: _Roll, arguments: Mapping[str, Any]) -> _Results:
    outcome = roll({**arguments, "in_query": True})
    if outcome.legend.rows.picks is None:
        return numbers_of(outcome), None
    places = np.full(outcome.legend.sizes[0], -1)
    places[outcome.rows] = np.arange(len(outcome.rows))
    return numbers_of(outcome), places


def _fit(solve: Solver, arguments: Mapping[str, Any]) -> _Results:
    problem, legend = read_ols(arguments)
    planes = solve(problem, problem.options.ols_fields("fits"))
    places = None if legend.by is None else problem.timeline.grouping.group_of_rows()
    return numbers_of(Outcome(planes, legend, problem.options)), places

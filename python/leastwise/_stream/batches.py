"""The arguments of a stream's calls: its new rows, and their times as they were given."""

import functools
from collections.abc import KeysView
from typing import NamedTuple

import numpy as np

from .._adapters import UNLABELLED, LabelledArray, adapter_of
from .._clocks.stream_time import Times
from .._clocks.times import read_time, time_rank
from .._groups import Grouper
from .._inputs.agreement import Agreement, comparable, first_difference
from .._inputs.dates import read_regressors
from .._inputs.dims import ONE_ROW, as_one_row, rank_as_time
from .._inputs.order import find_dates, order_rows, time_candidates
from .._inputs.panel import (
    is_mapping,
    join_arguments,
    materialise,
    read_like_y,
    read_mapping,
    read_panel,
)
from .._inputs.problem import Panel, RegressorColumns, Request
from .._inputs.schema import Schema
from .._labels import Labels
from .._types import Data, Indices


class Batch(NamedTuple):
    panel: Panel  # in order of time
    schema: Schema
    times: Times | None
    order: Indices | None = None  # the row at each position, if they were not in that order


def read_rows(request: Request, grouper: Grouper) -> Batch:
    panel, schema, rows = read_panel(request, "row")
    panel = _stacked(panel)
    labels = rows.read_time(request.time)
    schema = schema._replace(time=labels)
    clocks = order_rows(rows, rows.read_by(None, grouper), labels, grouper)
    grouping, ticks = clocks.grouping, clocks.time
    if ticks is None or rows.count == 0:
        return Batch(panel, schema, None)
    if labels is None:
        labels, _ = find_dates(rows, None) or (Labels.of([]), None)
    elif ticks.kind != "integers":
        dated = [level for levels in time_candidates(rows.axis, None) for level in levels]
        differences = [first_difference(labels, level) for level in dated]
        if differences and all(differences):
            raise ValueError(f"time differs from the dates of the index: {differences[0]}")
    if (order := grouping.order) is not None:
        panel = panel.each(lambda part: part[order])
        labels = labels.take(order)
        ticks = read_time("time", labels) or ticks
    return Batch(panel=panel, schema=schema, times=Times(labels, ticks), order=order)


def read_one_time(time: Data) -> Times:
    is_array = isinstance(time, np.ndarray) or hasattr(time, "dims")
    if is_array or (hasattr(time, "__len__") and not isinstance(time, str)):
        time = np.atleast_1d(time) if is_array else time
        labels = adapter_of(time).read_keys("time", time)[0]
    else:
        labels = adapter_of(time).read_scalar(time)
    if len(labels) != 1 or labels.nulls().any():
        raise ValueError(f"time must be one date or integer for one row, not {time!r:.60}")
    if isinstance(labels[0], bool) or (ticks := read_time("time", labels)) is None:
        raise TypeError(f"time must be a date or an integer, or a timedelta, not {time!r:.60}")
    return Times(labels, ticks)


def read_row(request: Request) -> Batch:
    y_row, x_row, weights, time = request.y, request.x, request.weights, request.time
    arguments = {"y_row": read_like_y("y_row", y_row, ONE_ROW)}
    named = None
    if is_mapping(x_row):
        named = read_mapping("x_row", x_row, functools.partial(read_like_y, dim=ONE_ROW))
        arguments |= named.entries
    elif x_row is not None:
        regressors = read_regressors("x_row", x_row, request.date_origin)
        arguments["x_row"] = materialise("x_row", regressors)
    if weights is not None:
        arguments["weights"] = read_like_y("weights", weights, ONE_ROW)
    times = None if time is None else read_one_time(time)
    if (date := _find_date(arguments, times)) is not None and times is None:
        times = read_one_time(date)
    rows = {name: _as_stream_row(name, labelled) for name, labelled in arguments.items()}
    x = (
        named._replace(entries={key: rows[key] for key in named.entries})
        if named
        else rows.get("x_row")
    )
    panel, schema, _ = join_arguments(
        rows["y_row"], x, rows.get("weights"), False, ONE_ROW, "latest"
    )
    return Batch(_stacked(panel), schema, times)


def _stacked(panel: Panel) -> Panel:
    """A stream keeps its regressors in one array."""
    return panel._replace(x=panel.x[:]) if isinstance(panel.x, RegressorColumns) else panel


def read_targets(targets: Data, known: Labels) -> tuple[Indices, Labels]:
    """The place of each name among those known, or -1; and the names."""
    if isinstance(targets, (str, set, frozenset)) or not hasattr(targets, "__len__"):
        raise TypeError(f"targets must be a list of names in their order, not {targets!r:.60}")
    given = list(targets) if isinstance(targets, (KeysView, range)) else targets
    names = adapter_of(given).read_keys("targets", given)[0].copy()
    places = []
    for owner, labels in ("targets", names), ("the stream", known):
        keys = comparable(labels)
        places.append({key: place for place, key in enumerate(keys)})
        if len(places[-1]) < len(keys):
            twice = next(place for place, key in enumerate(keys) if places[-1][key] != place)
            raise ValueError(
                f"reindex needs distinct names, but {owner} has {labels[twice]!r} twice"
            )
    return np.array([places[1].get(key, -1) for key in places[0]], np.int64), names


def _find_date(arguments: dict[str, LabelledArray], times: Times | None) -> Data:
    """The date that labels the arguments of one row, which must agree with any that was given."""
    agreed, seen = Agreement("date"), list[Data]()
    if times is not None and times.time.kind != "integers":
        agreed.add("time", times.labels)
    for name, labelled in arguments.items():
        scalars = (item for item in labelled.scalars if item is not None)
        dates = [item for item in scalars if time_rank(Labels.of([item]))]
        is_seen = (type(item) is type(dates[0]) and item == dates[0] for item in seen)
        if len(dates) == 1 and not any(is_seen):
            agreed.add(name, adapter_of(dates[0]).read_scalar(dates[0]))
            seen += dates
    return seen[0] if seen else None


def _as_stream_row(name: str, labelled: LabelledArray) -> LabelledArray:
    values, axes = labelled.values, labelled.axes
    if values.ndim == 2 and len(values) == 1 and axes[0] is UNLABELLED and axes[1].labels:
        # A frame without an index has no other form for a row with names.
        return as_one_row(labelled._replace(values=values[0], axes=axes[1:]))
    # Named dimensions may all hold targets, as a grid's do.
    is_grid = labelled.adapter.matches_by_name and not any(map(rank_as_time, axes))
    if values.ndim > 1 + (name == "x_row") and not is_grid:
        raise ValueError(f"{name} has too many axes for one row, {values.shape}: use extend()")
    return as_one_row(labelled)

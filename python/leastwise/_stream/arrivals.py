"""The arguments of a stream's calls: its new rows, and their times as they were given."""

from collections.abc import KeysView
from typing import NamedTuple

import numpy as np

from .._clocks import Times, read_time, time_rank
from .._containers import PLAIN, Record, container_of
from .._inputs.agreement import Agreement, comparable, first_difference
from .._inputs.dates import read_regressors
from .._inputs.dims import ONE_ROW, as_one_row, rank_as_time
from .._inputs.legend import Legend
from .._inputs.order import find_dates, order_rows, time_candidates
from .._inputs.panel import join_records, read_like_y, read_panel, settle
from .._inputs.problem import Panel, Request
from .._labels import Labels
from .._types import Data, Indices


class Arrival(NamedTuple):
    panel: Panel  # in order of time
    legend: Legend
    times: Times | None
    order: Indices | None = None  # the row at each position, if they were not in that order


def read_rows(request: Request) -> Arrival:
    panel, legend, rows = read_panel(request, "row")
    labels = rows.read_time(request.time)
    legend = legend._replace(time=labels)
    grouping, ticks = order_rows(rows, None, labels)
    if ticks is None or rows.count == 0:
        return Arrival(panel, legend, None)
    if labels is None:
        labels, _ = find_dates(rows, None) or (Labels.of([]), None)
    elif ticks.kind != "integers":
        dated = [own for levels in time_candidates(rows.axis, None) for own in levels]
        differences = [first_difference(labels, own) for own in dated]
        if differences and all(differences):
            raise ValueError(f"time differs from the dates of the index: {differences[0]}")
    if (order := grouping.order) is not None:
        panel = Panel._make(None if part is None else part[order] for part in panel)
        labels = labels.take(order)
        ticks = read_time("time", labels) or ticks
    return Arrival(panel, legend, Times(labels, ticks), order)


def read_one_time(time: Data) -> Times:
    is_array = isinstance(time, np.ndarray) or hasattr(time, "dims")
    if is_array or (hasattr(time, "__len__") and not isinstance(time, str)):
        time = np.atleast_1d(time) if is_array else time
        labels = container_of(time).read_keys("time", time)[0]
    else:
        labels = container_of(time).read_scalar(time)
    if len(labels) != 1 or labels.nulls().any():
        raise ValueError(f"time must be one date or integer for one row, not {time!r:.60}")
    if isinstance(labels[0], bool) or (ticks := read_time("time", labels)) is None:
        raise TypeError(f"time must be a date or an integer, or a timedelta, not {time!r:.60}")
    return Times(labels, ticks)


def read_row(request: Request) -> Arrival:
    (y_row, x_row, weights), time = request[:3], request.time
    records = {"y_row": read_like_y("y_row", y_row, ONE_ROW)}
    if x_row is not None:
        records["x_row"] = settle("x_row", read_regressors("x_row", x_row, request.x_origin))
    if weights is not None:
        records["weights"] = read_like_y("weights", weights, ONE_ROW)
    times = None if time is None else read_one_time(time)
    if (date := _find_date(records, times)) is not None and times is None:
        times = read_one_time(date)
    rows = {name: _as_stream_row(name, record) for name, record in records.items()}
    y, x, weighing = rows["y_row"], rows.get("x_row"), rows.get("weights")
    panel, legend, _ = join_records(y, x, weighing, False, ONE_ROW, "latest")
    return Arrival(panel, legend, times)


def read_targets(targets: Data, known: Labels) -> tuple[Indices, Labels]:
    """The place of each name among those known, or -1; and the names."""
    if isinstance(targets, (str, set, frozenset)) or not hasattr(targets, "__len__"):
        raise TypeError(f"targets must be a list of names in their order, not {targets!r:.60}")
    given = list(targets) if isinstance(targets, (KeysView, range)) else targets
    names = container_of(given).read_keys("targets", given)[0].copy()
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


def _find_date(records: dict[str, Record], times: Times | None) -> Data:
    """The date that labels the arguments of one row, which must agree with any that was given."""
    agreed, seen = Agreement("date"), list[Data]()
    if times is not None and times.time.kind != "integers":
        agreed.add("time", times.labels)
    for name, record in records.items():
        dates = [own for own in record.stamps if own is not None and time_rank(Labels.of([own]))]
        if len(dates) == 1 and not any(
            type(own) is type(dates[0]) and own == dates[0] for own in seen
        ):
            agreed.add(name, container_of(dates[0]).read_scalar(dates[0]))
            seen += dates
    return seen[0] if seen else None


def _as_stream_row(name: str, record: Record) -> Record:
    values, axes = record.values, record.axes
    if values.ndim == 2 and len(values) == 1 and axes[0] is PLAIN and axes[1].labels:
        # A frame without an index has no other form for a row with names.
        return as_one_row(record._replace(values=values[0], axes=axes[1:]))
    # Named dimensions may all hold targets, as a grid's do.
    is_grid = record.container.matches_by_name and not any(map(rank_as_time, axes))
    if values.ndim > 1 + (name == "x_row") and not is_grid:
        raise ValueError(f"{name} has too many axes for one row, {values.shape}: use extend()")
    return as_one_row(record)

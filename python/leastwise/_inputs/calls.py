"""The arguments of each kind of call, as a problem for a solver and a legend for its results."""

from collections.abc import Mapping
from typing import Any

from .._containers import PLAIN, Labels, Record, time_rank
from .._types import Data
from .agreement import Agreement
from .clocks import read_span
from .dims import ONE_ROW, as_one_row, rank_as_time
from .legend import Legend
from .options import read_options
from .panel import (
    MOST_ROLLING_REGRESSORS,
    check_model,
    join_records,
    read_panel,
    read_record,
    warn_of_ones,
)
from .problem import Panel, Problem, Timeline
from .rows import Rows
from .timeline import check_min_obs, read_timeline


def read_rolling(arguments: Mapping[str, Any], paired: bool) -> tuple[Problem, Legend]:
    x_name, at = "x" if paired else "X", arguments["at"]
    data = arguments["y"], arguments[x_name], arguments["weights"]
    panel, legend, rows = read_panel(*data, x_name, paired, arguments["dim"], lazy=True)
    legend.by, legend.time = _read_keys(arguments, rows)
    timeline, picks = read_timeline(arguments, rows, legend.by, legend.time)
    window_rows = timeline.window if timeline.clock is None else None
    options = read_options(
        arguments, check_min_obs(arguments["min_obs"], window_rows), legend.sizes[2]
    )
    check_model(panel, options.intercept, MOST_ROLLING_REGRESSORS)

    if options.cov != "classical" and timeline.window is None and at is None:
        raise ValueError(
            f"cov={options.cov!r} takes a pass over each window, which is quadratic when the "
            "window expands: choose the rows to report with at="
        )
    if (weights := options.window_weights) is not None and weights.shape != (window_rows,):
        if window_rows is None:
            raise ValueError("window_weights needs a window that is a number of rows")
        raise ValueError(
            f"window_weights must have one entry for each of the window's {window_rows} rows, "
            f"not the shape {weights.shape}"
        )
    if picks is not None:
        is_labelled = legend.rows.labels is not None or legend.rows.others
        if paired and read_span("at", at) and not (is_labelled and legend.container.has_index):
            raise ValueError(
                f"y has no index to say which rows at={at!r} keeps. Use rolling_ols, "
                "whose result has their positions in .rows"
            )
        legend.rows = legend.rows._replace(picks=picks)
    if options.intercept:
        warn_of_ones(panel, legend)
    return Problem(panel, timeline, options), legend


def read_ols(arguments: Mapping[str, Any]) -> tuple[Problem, Legend]:
    options = read_options(arguments)
    data = arguments["y"], arguments["X"], arguments["weights"]
    panel, legend, rows = read_panel(*data, dim=arguments["dim"])
    check_model(panel, options.intercept)
    by, time = _read_keys(arguments, rows)
    # Only lags depend on the order of the rows.
    grouping = (
        rows.in_time(by, time, sorts_index=True)[0] if options.cov == "HAC" else rows.group(by)
    )
    legend.fits = "whole"
    if by is not None:
        legend.fits, legend.by = "group", by.take(grouping.first_rows())
    if options.intercept:
        warn_of_ones(panel, legend)
    return Problem(panel, Timeline(grouping), options), legend


def read_stream_rows(y: Data, x: Data, weights: Data) -> tuple[Panel, Legend]:
    panel, legend, rows = read_panel(y, x, weights)
    rows.in_time(None, None, sorts_index=False)
    return panel, legend


def read_stream_row(y_row: Data, x_row: Data, weights: Data) -> tuple[Panel, Legend]:
    date = Agreement("index")

    def read(name: str, data: Data, most_axes: int) -> Record:
        record = read_record(name, data)
        if (
            len(dates := [own for stamp in record.stamps if time_rank(own := Labels.of([stamp]))])
            == 1
        ):
            date.add(name, dates[0])
        axes = record.axes
        if len(axes) == 2 and len(record.values) == 1 and axes[0] is PLAIN and axes[1].labels:
            # A frame without an index has no other form for a row with names.
            record = record._replace(values=record.values[0], axes=axes[1:])
        # Named dimensions may all hold targets, as a grid's do.
        is_grid = record.container.matches_by_name and not any(map(rank_as_time, axes))
        if record.values.ndim > most_axes and not is_grid:
            raise ValueError(
                f"{name} has too many axes for one row, {record.values.shape}: use extend()"
            )
        return as_one_row(record)

    y, x = read("y_row", y_row, 1), read("x_row", x_row, 2)
    weighing = None if weights is None else read("weights", weights, 1)
    panel, legend, _ = join_records(y, x, weighing, "x_row", False, ONE_ROW)
    legend.fits = "latest"
    return panel, legend


def _read_keys(arguments: Mapping[str, Any], rows: Rows) -> tuple[Labels | None, Labels | None]:
    by, time = arguments["by"], arguments["time"]
    return None if by is None else rows.read_keys(
        "by", by
    ), None if time is None else rows.read_keys("time", time)

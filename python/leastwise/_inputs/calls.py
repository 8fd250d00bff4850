"""The arguments of each kind of call, as a problem for a solver and a legend for its results."""

import functools
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from .._checks import check_count, check_flag
from .._clocks import Time, Timeline
from .._containers import container_of, is_plain_series
from .._fields import FIELDS
from .._groups import group_rows, one_group
from .clusters import cluster_by_time, read_clusters
from .dates import date_origin
from .legend import Legend
from .options import Options, fit_options, read_options
from .order import order_rows
from .panel import MOST_ROLLING_REGRESSORS, check_model, read_panel, warn_of_ones
from .problem import Panel, Problem
from .timeline import check_min_obs, read_period, read_timeline

_SERIES_SETTINGS = ("window", "min_obs", "intercept", "method", "threads", "ridge")
_SETTINGS = itemgetter(
    *_SERIES_SETTINGS,
    "weights",
    "halflife",
    "window_weights",
    "time",
    "by",
    "at",
    "dim",
    "constraints",
    "bounds",
)
_HASHABLE = {int, bool, str, type(None)}


def read_rolling(arguments: Mapping[str, Any], paired: bool) -> tuple[Problem, Legend]:
    x_name, at = "x" if paired else "X", arguments["at"]
    data = arguments["y"], arguments[x_name], arguments["weights"]
    origin = date_origin(check_flag("intercept", arguments["intercept"]))
    panel, legend, rows = read_panel(*data, x_name, paired, arguments["dim"], True, origin)
    legend.by, legend.time = rows.read_by(arguments["by"]), rows.read_time(arguments["time"])
    timeline, times, picks = read_timeline(arguments, rows, legend.by, legend.time)
    window_rows = timeline.window if timeline.clock is None else None
    min_obs = check_min_obs(arguments["min_obs"], window_rows)
    options = fit_options(read_options(arguments, min_obs), legend)
    check_model(panel, options.intercept, MOST_ROLLING_REGRESSORS)

    if options.cov == "cluster":
        raise ValueError(
            "cov='cluster' is for ols, and not for a rolling window: fit each window with ols"
        )
    if times is not None:
        timeline = _with_ties(timeline, times, options)
    if timeline.window is None and at is None and (reader := find_window_reader(options)):
        raise ValueError(
            f"{reader} takes a pass over each window, which is quadratic when the "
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
        says_rows = "in_query" in arguments or (is_labelled and legend.container.has_index)
        if paired and not says_rows and read_period(at):
            raise ValueError(
                f"y has no index to say which rows at={at!r} keeps. Use rolling_ols, "
                "whose result has their positions in .rows"
            )
        legend.rows = legend.rows._replace(picks=picks)
    if options.intercept:
        warn_of_ones(panel, legend)
    return Problem(panel, timeline, options), legend


def _with_ties(timeline: Timeline, times: Time, options: Options) -> Timeline:
    """For the statistics that must tell a later time from a later row."""
    has_lags = options.cov == "HAC" and any(FIELDS[name].by_cov for name in options.stats)
    if not (has_lags or "resid_oos" in options.stats):
        return timeline
    ticks, repeats = timeline.grouping.ties(times.ticks)
    if len(repeats) > 0 and has_lags:
        raise ValueError(
            f"a rolling cov='HAC' needs distinct times, but row "
            f"{timeline.grouping.rows_at(repeats)[0]} repeats one. Name the groups with by=, or "
            "fit each window with ols(cov='HAC', time=), which sums the rows of each time first"
        )
    return timeline._replace(times=ticks) if len(repeats) > 0 else timeline


def find_window_reader(options: Options) -> str | None:
    """The argument that needs the residuals of each window."""
    if options.cov != "classical":
        return f"cov={options.cov!r}"
    return next((f"{name} in stats" for name in options.stats if FIELDS[name].reads_rows), None)


def read_plain_series(arguments: Mapping[str, Any]) -> Problem | None:
    """For `rolling_beta`, where nothing has labels: a legend would cost as much as a short fit."""
    y, x, settings = arguments["y"], arguments["x"], _SETTINGS(arguments)
    if not (is_plain_series(y) and is_plain_series(x) and len(x) == len(y) > 0):
        return None
    may_be_ones = not abs(x.item(-1) - 1) > 0
    if may_be_ones or not _HASHABLE.issuperset(map(type, settings)):
        return None
    if (checked := _read_settings(*settings)) is None:
        return None
    window, options = checked
    return Problem(
        Panel(y[:, None], x[:, None, None]), Timeline(one_group(len(y)), window), options
    )


@functools.lru_cache(maxsize=64, typed=True)
def _read_settings(*settings: Any) -> tuple[int, Options] | None:
    arguments = dict(zip(_SERIES_SETTINGS, settings, strict=False))
    window = arguments["window"]
    if type(window) is not int or any(own is not None for own in settings[len(arguments) :]):
        return None
    window = check_count("window", window)
    options = read_options(arguments, check_min_obs(arguments["min_obs"], window))
    return None if options.restrictions else (window, options)


def read_ols(arguments: Mapping[str, Any]) -> tuple[Problem, Legend]:
    options = read_options(arguments)
    data = arguments["y"], arguments["X"], arguments["weights"]
    lazy = container_of(data[0]).may_be_lazy
    panel, legend, rows = read_panel(
        *data, dim=arguments["dim"], lazy=lazy, origin=date_origin(options.intercept)
    )
    check_model(panel, options.intercept)
    by, time = rows.read_by(arguments["by"]), rows.read_time(arguments["time"])
    clusters = read_clusters(rows, options.cov, arguments["clusters"])
    if options.cov == "HAC" or time is not None:  # only lags depend on the order of the rows
        grouping, times = order_rows(rows, by, time, sorts_index=True)
        if options.cov == "HAC" and times is not None:
            clusters = cluster_by_time(grouping, times.ticks)
    else:
        grouping = one_group(rows.count) if by is None else group_rows(by, keyless=rows.keyless)
    legend.fits = "whole"
    if by is not None:
        grouping = grouping.without(rows.keyless)
        legend.fits, legend.by = "group", by.take(grouping.first_rows())
    if options.intercept:
        warn_of_ones(panel, legend)
    return Problem(panel, Timeline(grouping), fit_options(options, legend), clusters), legend

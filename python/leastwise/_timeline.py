"""Which rows each window holds, and which windows are reported."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from ._checks import LARGEST_COUNT, as_array, check_count
from ._extras import library_of
from ._groups import Grouping, group_rows, one_group, sort_within
from ._keys import read_keys
from ._time import Time, is_dated, is_span, parse_span, read_time
from ._types import Data, Indices


class Timeline(NamedTuple):
    """Clocks are indexed by position, and are None where a tick is a row."""

    grouping: Grouping
    window: int | None  # in ticks of `clock`
    clock: Indices | None = None
    halflife: float | None = None  # in ticks of `decay_clock`
    decay_clock: Indices | None = None
    kept: Indices | None = None  # the rows to report, ascending; None for all


class RowKeys(NamedTuple):
    """`by` and `time`, as read_keys left them."""

    by: Data = None
    time: Data = None


NO_KEYS = RowKeys()


def check_halflife(halflife: object) -> float | None:
    """A half-life in rows."""
    if halflife is None:
        return None
    if isinstance(halflife, (bool, np.timedelta64)) or not isinstance(halflife, numbers.Real):
        raise TypeError(f"halflife must be a number of rows, not {halflife!r}")
    if not 0 < float(halflife) < math.inf:
        raise ValueError(f"halflife must be positive and finite, not {halflife}")
    return float(halflife)


def check_min_obs(min_obs: object, window_rows: int | None) -> int:
    if min_obs is None:
        if window_rows is None:
            raise ValueError("min_obs is required unless window is a number of rows")
        return window_rows
    count = check_count("min_obs", min_obs, 1)
    if window_rows is not None and count > window_rows:
        raise ValueError(f"min_obs={count} is more than the {window_rows} rows of the window")
    return count


def read_timeline(
    rows: int, index: Any, window: Any, halflife: Any, time: Data, by: Data, at: Data
) -> tuple[Timeline, Indices | None, RowKeys]:
    """Also returns the rows that `at` names, in its own order."""
    length = None if window is None or is_span(window) else check_count("window", window, 1)
    by = None if by is None else read_keys("by", by, index, rows)
    time = None if time is None else read_keys("time", time, index, rows)
    grouping, times = _sort_rows(rows, index, time, by)

    def require_time(name: str, value: object) -> Time:
        if times is None:
            raise ValueError(f"{name}={value!r} needs time=, or a pandas index with one date level")
        return times

    clock = decay_clock = None
    if is_span(window):
        span = parse_span("window", window)
        clock, ticks = require_time("window", window).measure("window", span)
        clock, length = grouping.sort(clock), min(math.ceil(ticks), 2**63 - 1)
    if is_span(halflife):
        span = parse_span("halflife", halflife)
        decay_clock, ticks = require_time("halflife", halflife).measure("halflife", span)
        decay_clock, halflife = grouping.sort(decay_clock), float(ticks)

    wanted = None
    if is_span(at):
        span = parse_span("at", at)
        wanted = _period_ends(require_time("at", at).periods("at", span), grouping)
    elif at is not None:
        wanted = _read_rows(at, index, rows)
    kept = None if wanted is None else np.unique(wanted)
    timeline = Timeline(grouping, length, clock, check_halflife(halflife), decay_clock, kept)
    return timeline, wanted, RowKeys(by, time)


def _sort_rows(rows: int, index: Any, time: Data, by: Data) -> tuple[Grouping, Time | None]:
    grouping = one_group(rows) if by is None else group_rows(by)
    if time is not None:
        times = read_time(time)
        # Sorting into groups keeps the order of a table that is sorted by time.
        in_order = grouping.order is not None and not (times.ticks[1:] < times.ticks[:-1]).any()
        if not in_order and grouping.first_descent(grouping.sort(times.ticks)) is not None:
            grouping = sort_within(grouping, times.ticks)
        return grouping, times
    if index is None:
        return grouping, None

    if by is None and index.nlevels > 1:
        raise ValueError(
            "y has a MultiIndex, so one window would mix its groups. Name them with by=, "
            "or for a single series pass time="
        )
    levels = [index] if index.nlevels == 1 else index.levels
    dated = [number for number, level in enumerate(levels) if is_dated(level)]
    if len(dated) != 1:
        return grouping, None
    dates = read_keys("the date index", index.get_level_values(dated[0]), None, rows)
    times = read_time(dates)
    if by is None and dates.has_duplicates:
        raise ValueError(
            f"the index repeats the date {dates[dates.duplicated()][0]}. For a long table, name "
            "the groups with by=; for one series with ties, pass time="
        )
    if (position := grouping.first_descent(grouping.sort(times.ticks))) is not None:
        row = grouping.rows_at(np.array([position]))[0]
        raise ValueError(
            f"the date index goes back in time at row {row} ({dates[row]}): "
            "sort it first, with sort_index()"
        )
    return grouping, times


def _period_ends(periods: Indices, grouping: Grouping) -> Indices:
    periods = grouping.sort(periods)
    is_last = np.ones(len(periods), bool)
    is_last[:-1] = periods[1:] != periods[:-1]
    is_last[grouping.edges[1:-1] - 1] = True
    return np.sort(grouping.rows_at(np.flatnonzero(is_last)))


def _read_rows(at: Data, index: Any, rows: int) -> Indices:
    if isinstance(at, slice):
        return np.arange(*at.indices(rows))
    values = np.atleast_1d(as_array("at", at))
    if values.dtype == bool or (values.dtype == object and library_of(at) != "numpy"):
        values = np.asarray(read_keys("the mask in at", at, index, rows))
        if values.dtype == bool or all(isinstance(item, bool) for item in values):
            return np.flatnonzero(values)
    if values.ndim != 1 or (values.dtype.kind not in "iu" and values.size > 0):
        raise TypeError(
            "at must be row positions, a boolean mask or a period such as '1mo', "
            f"not {values.dtype} of shape {values.shape}"
        )
    positions = np.minimum(values.astype(float), LARGEST_COUNT).astype(np.int64)
    if (outside := (positions < -rows) | (positions >= rows)).any():
        raise ValueError(f"at holds position {values[outside][0]}, but y has {rows} rows")
    positions[positions < 0] += rows
    return np.asarray(positions)

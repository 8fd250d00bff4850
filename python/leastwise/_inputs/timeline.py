"""The arguments that say which rows each window holds, and which windows are reported."""

import math
import numbers
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from .._containers import Labels, Time, is_date_text, read_time
from .._types import Indices
from .checks import check_count
from .clocks import Span, measure, period_ends, read_span
from .groups import Grouping
from .order import order_rows
from .problem import Timeline
from .rows import Rows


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
    count = check_count("min_obs", min_obs)
    if window_rows is not None and count > window_rows:
        raise ValueError(f"min_obs={count} is more than the {window_rows} rows of the window")
    return count


def read_period(at: Any) -> Span | None:
    return None if is_date_text(at) else read_span("at", at)


def _rows_with(dates: Labels, time: Time, may_lack: bool) -> Indices:
    wanted = read_time("at", dates)
    if wanted is None or wanted.family != time.family:
        found = "values of several kinds" if wanted is None else wanted.family
        raise ValueError(f"at holds {found}, but the rows have {time.family}")
    # Python's integers do not overflow in a finer unit.
    ticks = wanted.ticks.astype(object) * wanted.tick
    fits = (ticks % time.tick == 0) & (abs(ticks // time.tick) < 2**63)
    ticks = np.where(fits, ticks // time.tick, 0).astype(np.int64)
    rows = np.flatnonzero(np.isin(time.ticks, ticks[fits]))
    if not may_lack and (absent := ~(fits & np.isin(ticks, time.ticks[rows]))).any():
        raise ValueError(f"at holds {dates[int(absent.argmax())]}, which no row has")
    return rows


def read_timeline(
    arguments: Mapping[str, Any], rows: Rows, by: Labels | None, time: Labels | None
) -> tuple[Timeline, Time | None, Indices | None]:
    """Also returns the rows' time, and the rows that `at` names, in its own order. Results come in
    ascending order."""
    at = arguments["at"]
    period = read_period(at)
    picks = None if at is None or period else rows.read_picks(at)
    grouping, times = order_rows(rows, by, time)

    def time_for(name: str) -> Time:
        if times is None:
            given = (
                "at with dates" if name == "at" and not period else f"{name}={arguments[name]!r}"
            )
            raise ValueError(f"{given} needs time=, or an index that holds dates")
        return times

    window = read_span("window", arguments["window"]) or arguments["window"]
    halflife = read_span("halflife", arguments["halflife"]) or arguments["halflife"]
    timeline = measure_lengths(window, halflife, time_for, grouping)
    if isinstance(picks, Labels):
        picks = _rows_with(picks, time_for("at"), may_lack="in_query" in arguments)
    if period:
        picks = period_ends(period, time_for("at"), grouping)
        picks = picks if rows.keyless is None else np.setdiff1d(picks, rows.keyless)
    if picks is not None:
        positions = grouping.positions_of(picks if period else np.unique(picks))
        slots = np.argsort(positions)
        timeline = timeline._replace(kept=positions[slots], slots=slots)
    return timeline, times, picks


def measure_lengths(
    window: Any, halflife: Any, time_for: Callable[[str], Time], grouping: Grouping
) -> Timeline:
    """Each of the two is a Span, or else counts rows."""

    def on_clock(name: str, span: Span) -> tuple[Indices, Fraction]:
        time = time_for(name)
        if span.unit == "ns" and time.kind != "integers":
            # A whole number of ticks gives the same bits whatever the unit that they came in.
            time = time.in_unit(math.gcd(span.length, time.tick)) or time
        return measure(name, span, time, grouping)

    clock = decay_clock = None
    if isinstance(window, Span):
        clock, ticks = on_clock("window", window)
        window = min(math.ceil(ticks), 2**64 - 1)
    elif window is not None:
        window = check_count("window", window)
    if isinstance(halflife, Span):
        decay_clock, halflife = on_clock(
            "halflife", halflife._replace(on_wall=halflife.unit == "mo")
        )
    return Timeline(grouping, window, clock, check_halflife(halflife), decay_clock)

"""A stream's time, which must go on from one call to the next."""

import datetime
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._groups import Grouper, one_group
from .._labels import Labels
from .._types import Indices
from .clocks import Clocks
from .times import NANOSECONDS, Time
from .windows import Span, Timeline, Windows, check_not_spelled

UNTIMED = -(2**63)  # in place of the ticks of a row that has no time
FARTHEST_TICKS = 2**62  # nanoseconds from 1970 that leave room for more


class LastTime(NamedTuple):
    given: Any
    ticks: int
    family: str  # as in Time
    tick: int  # the stream's one unit, in nanoseconds
    # If it counts days or months: the name of the zone that it began in, or else the latest offset
    # from UTC in seconds.
    zone: str | int | None = None
    has_window_before: bool = True  # whether it keeps all of the window that ends the time before


class Times(NamedTuple):
    labels: Labels
    time: Time


class Timestamps(NamedTuple):
    """For each row, in the stream's unit. The clocks are those of its Timeline."""

    times: Indices
    clock: Indices | None = None
    decay_clock: Indices | None = None

    def each(self, change: Callable[[Indices], Indices]) -> "Timestamps":
        """With that change to each array that it has."""
        return Timestamps(
            times=change(self.times),
            clock=None if self.clock is None else change(self.clock),
            decay_clock=None if self.decay_clock is None else change(self.decay_clock),
        )


def stamp(
    windows: Windows, times: Times | None, rows: int, last: LastTime | None, grouper: Grouper
) -> tuple[Timeline, Timestamps, LastTime | None]:
    """The timeline and timestamps of new rows, and the time of the last one that has any."""
    if times is None:
        timeline = Clocks(None, one_group(rows), grouper).timeline(windows)
        return timeline, Timestamps(np.full(rows, UNTIMED)), last
    # Only at the start, since a count may later pass through numbers that look like dates.
    if last is None and times.time.kind == "integers":
        check_not_spelled(windows._asdict(), times.time.ticks)
    time, zone = _in_unit_of(times, last), None
    window, halflife = windows.window, windows.halflife
    by_calendar = isinstance(halflife, Span) and halflife.is_by_calendar
    if time.wall is not None and (by_calendar or (isinstance(window, Span) and window.on_wall)):
        time, zone = _in_zone(time, last and last.zone)
    timeline = Clocks(time, one_group(rows), grouper).timeline(windows)
    last_time = LastTime(
        given=times.labels[rows - 1],
        ticks=int(time.ticks[-1]),
        family=time.family,
        tick=time.tick,
        zone=zone,
    )
    stamps = Timestamps(times=time.ticks, clock=timeline.clock, decay_clock=timeline.decay_clock)
    return timeline, stamps.each(lambda ticks: ticks.astype(np.int64, copy=False)), last_time


def check_later(times: Labels, ticks: int, last: LastTime | None) -> None:
    if last is not None and ticks <= last.ticks:
        raise ValueError(
            f"the time {times[0]} is not after the stream's last_time, {last.given}. Leave out the "
            "rows that it has had, or correct one with revise()"
        )


def _in_zone(time: Time, zone: str | int | None) -> tuple[Time, str | int]:
    """On the wall clock that the stream began with; and the `LastTime.zone` to go on with."""
    if isinstance(zone, str) or (zone is None and time.zone is not None):
        name = str(zone or time.zone)
        return (time if time.zone == name else time.on_clocks_of(name)), name
    assert time.wall is not None
    first, last = ((time.wall() - time.ticks)[[0, -1]] * time.tick // NANOSECONDS["s"]).tolist()
    # Bare offsets name no zone. Those within an hour of the last are its summer or winter time.
    if zone is None or (time.zone is None and abs(first - zone) <= 3600):
        return time, last
    return time.on_clocks_of(datetime.timezone(datetime.timedelta(seconds=zone))), zone


def _in_unit_of(times: Times, last: LastTime | None) -> Time:
    """The first rows set the unit: nanoseconds, unless those could soon overflow."""
    labels, time = times.labels, times.time
    if last is not None and time.family != last.family:
        raise ValueError(
            f"time holds {time.family}, such as {labels[0]}, but the stream has had {last.family}"
        )
    if time.kind == "integers":
        return time
    reach = max(abs(int(time.ticks[0])), abs(int(time.ticks[-1]))) * time.tick
    is_near = reach < FARTHEST_TICKS and time.months is None
    tick = last.tick if last else 1 if is_near or time.tick == 1 else NANOSECONDS["us"]
    if (converted := time.in_unit(tick)) is None:
        raise ValueError(
            f"the time {labels[len(labels) - 1]} is too far from 1970, or too fine, for this "
            f"stream, which counts in {'nanoseconds' if tick == 1 else 'microseconds'}"
        )
    return converted

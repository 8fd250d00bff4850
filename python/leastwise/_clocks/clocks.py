"""The integer clocks on which windows, half-lives, gaps and periods have a fixed length."""

import functools
import math
from fractions import Fraction

import numpy as np

from .._groups import Calendar, Grouper, Grouping
from .._types import Indices
from .times import NANOSECONDS, Time
from .windows import Span, Timeline, Windows, require_time

_DAY = NANOSECONDS["d"]
_THURSDAY = 3  # 1 January 1970 was so many days after a Monday


class Clocks:
    """Of rows whose groups are each in order of time. A clock is made once, by position."""

    def __init__(self, time: Time | None, grouping: Grouping, grouper: Grouper) -> None:
        self.time, self.grouping, self.grouper = time, grouping, grouper
        self._made: dict[object, Indices] = {}

    def ticks(self) -> Indices:
        """The time itself."""
        assert self.time is not None
        return self._clock(self.time, Span(length=1, unit="i", on_wall=False))

    def ties(self) -> Indices:
        """The positions that have the time of the one before them in their group."""
        return self.grouping.steps_where(np.equal, self.ticks())

    def timeline(self, windows: Windows) -> Timeline:
        window, halflife = windows.window, windows.halflife
        clock = decay_clock = None
        if isinstance(window, Span):
            clock, ticks = self.measure("window", window)
            window = min(math.ceil(ticks), 2**64 - 1)
        if isinstance(halflife, Span):
            decay_clock, ticks = self.measure("halflife", halflife.for_decay(), halflife.text)
            halflife = float(ticks)
        return Timeline(
            grouping=self.grouping,
            window=window,
            clock=clock,
            halflife=halflife,
            decay_clock=decay_clock,
        )

    def measure(self, name: str, span: Span, text: str = "") -> tuple[Indices, Fraction]:
        """A clock on which the span has a fixed length, and that length."""
        time = require_time(f"{name}={text or span.text!r}", self.time)
        _check_unit(name, span, time)
        if span.unit == "ns":
            # A whole number of ticks gives the same bits whatever the unit that they came in.
            time = time.in_unit(math.gcd(span.length, time.tick)) or time
        return self._clock(time, span), _length_in_ticks(span, time)

    def measure_with_time_of_day(self, name: str, span: Span) -> tuple[Indices, Fraction]:
        """As `measure` for business days, but a morning is not a day after the evening before.

        On the days between business days, this clock runs through the last of them again, and
        stands still wherever it would go back.
        """
        days, length = self.measure(name, span)
        assert self.time is not None
        ticks_per_day = _DAY // self.time.tick
        if ticks_per_day == 1:
            return days, length
        wall = self._clock(self.time, Span(length=1, unit="ns", on_wall=True))
        wall = wall.astype(np.int64, copy=False)
        time_of_day = wall - wall // ticks_per_day * ticks_per_day  # far faster than %
        if not time_of_day.any():
            return days, length
        ticks = days.astype(np.int64) * ticks_per_day + time_of_day
        by_position = Grouping(order=None, edges=self.grouping.edges)
        clock = self.grouper.make_clock(by_position, ticks, None, stands_still=True)
        return clock, length * ticks_per_day

    def period_ends(self, span: Span) -> Indices:
        """Each group's last position in each period of the wall clock. Weeks start on Monday."""
        time, grouping, grouper = self.time, self.grouping, self.grouper
        assert time is not None
        _check_unit("at", span, time)
        is_short = span.unit == "ns" and span.length < _DAY
        clock = self._clock(time, span._replace(on_wall=not is_short))
        offset_changes = None
        if is_short and time.wall:  # an hour that repeats is two periods
            wall = grouper.make_clock(grouping, time.wall(), None, stands_still=False)
            offset_changes = grouper.period_ends(grouping, wall - clock, 1, 0)
            clock = wall

        counts_weeks = span.unit == "ns" and span.length % NANOSECONDS["w"] == 0
        origin = 0
        if counts_weeks and time.kind == "datetimes":
            origin = -(_THURSDAY * _DAY // time.tick)
        length = max(_length_in_ticks(span, time), Fraction(1))
        if length.denominator > 1:
            clock = clock.astype(np.int64) * length.denominator
            origin *= length.denominator
        ends = grouper.period_ends(grouping, clock, min(length.numerator, 2**63 - 1), origin)
        return ends if offset_changes is None else np.union1d(ends, offset_changes)

    def _clock(self, time: Time, span: Span) -> Indices:
        """`time` is that of the rows, in any unit."""
        wall = time.wall if span.on_wall else None
        counted = (span.unit, span.weekmask, span.holidays) if span.is_by_calendar else time.tick
        key = counted, wall is None
        if key in self._made:
            return self._made[key]

        ticks, calendar = wall() if wall else time.ticks, None
        if span.unit == "mo" and time.months is not None:
            ticks = time.months
        elif span.is_by_calendar:
            calendar = Calendar(
                of_days=functools.partial(count_days, span), ticks_per_day=_DAY // time.tick
            )
        # Where summer time ends and wall clocks go back, this one waits for them to catch up.
        clock = self.grouper.make_clock(self.grouping, ticks, calendar, wall is not None)
        self._made[key] = clock
        return clock


def _check_unit(name: str, span: Span, time: Time) -> None:
    takes = {"integers": ["i"], "timedeltas": ["ns"], "datetimes": ["ns", "mo", "bd"]}[time.kind]
    if span.unit not in takes:
        wanted = "integers" if span.unit == "i" else "datetimes"
        advice = "For this time, use a unit such as 'd'"
        if time.kind == "integers":
            advice = (
                "Convert the numbers to dates. Or count in their own unit, with 'i': '20i' is 20 "
                "years if they are years, and 20 seconds if they are seconds"
            )
        raise ValueError(f"this {name} needs a time of {wanted}. {advice}")
    if span.unit == "bd" and time.calendar is not None:
        raise ValueError(f"{name} counts business days, which {time.family} do not have")


def _length_in_ticks(span: Span, time: Time) -> Fraction:
    return Fraction(span.length, time.tick if span.unit == "ns" else 1)


def count_days(span: Span, days: Indices) -> Indices:
    """The month or the business day, whichever the span counts, of each day since 1970."""
    if span.unit == "bd":
        return _business_days(span, days)
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _business_days(span: Span, days: Indices) -> Indices:
    """The number of each day, or of the business day before it. Monday 5 January 1970 has 0,
    less any earlier holidays."""
    weeks = 2**47  # NumPy counts otherwise backwards, so it starts before any date
    holidays = np.array(span.holidays, "datetime64[D]")
    start, ends = np.datetime64(4 - 7 * weeks, "D"), (days + 1).astype("datetime64[D]")
    counts = np.busday_count(start, ends, span.weekmask, holidays)
    return np.asarray(counts - (weeks * span.weekmask.count("1") + 1), np.int64)

"""Windows and other lengths of time, and the timeline that they make of the rows."""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np

from .._groups import Grouping
from .._types import Array, Indices
from .times import NANOSECONDS, Time, date_format_of, unit_of

_MONTHS = {"mo": 1, "q": 3, "y": 12}


class Span(NamedTuple):
    length: int
    unit: str  # "ns", "mo", "bd" for business days, or "i" for steps of an integer time
    on_wall: bool  # whether it counts what the clocks read, and not elapsed time
    weekmask: str = "1111100"  # which days from Monday on are business days,
    holidays: tuple[int, ...] = ()  # but for these, which count from 1970

    @property
    def is_by_calendar(self) -> bool:
        """Whether it has no fixed length in elapsed time."""
        return self.unit in ("mo", "bd")

    def for_decay(self) -> "Span":
        """Days decay by elapsed time, also where clocks are put back."""
        return self._replace(on_wall=self.is_by_calendar)

    @property
    def text(self) -> str:
        if self.unit != "ns":
            return f"{self.length}{self.unit}"
        units = ["d"] if self.on_wall else ["h", "min", "s", "ms", "us", "ns"]
        unit = next(unit for unit in units if self.length % NANOSECONDS[unit] == 0)
        return f"{self.length // NANOSECONDS[unit]}{unit}"


class Timeline(NamedTuple):
    """Which rows each fit holds, and which fits are reported.

    Clocks are indexed by position and never go back in a group. Without one, a tick is a row. They
    and `times` may have 16 or 32 bits.
    """

    grouping: Grouping
    window: int | None = None  # in ticks of `clock`
    clock: Indices | None = None
    halflife: float | None = None  # in ticks of `decay_clock`
    decay_clock: Indices | None = None
    times: Indices | None = None  # only for resid_oos, and only where some rows share one
    kept: Indices | None = None  # the positions to report, ascending; None for all,
    slots: Indices | None = None  # and the place of each in the results
    sources: Indices | None = None  # under `gap`: the position whose fit each one shows, or -1


class Windows(NamedTuple):
    """The arguments `window` and `halflife`, checked. Each is a Span, or else counts rows."""

    window: int | Span | None = None
    halflife: float | Span | None = None

    @property
    def rows(self) -> int | None:
        """How many a window holds, if that is fixed."""
        return None if isinstance(self.window, Span) else self.window

    @property
    def needs_clock(self) -> bool:
        return isinstance(self.window, Span) or isinstance(self.halflife, Span)

    def as_arguments(self) -> dict[str, Any]:
        """In Python's built-in types. A Span that has no text is a dictionary of its fields."""

        def saved(span: Span) -> Any:
            usual = Span(length=span.length, unit=span.unit, on_wall=span.on_wall)
            return span.text if span == usual else span._asdict()

        lengths = self._asdict().items()
        return {name: saved(span) if isinstance(span, Span) else span for name, span in lengths}


def require_time(argument: str, time: Time | None) -> Time:
    if time is None:
        raise ValueError(f"{argument} needs time=, or an index that holds dates")
    return time


def check_not_spelled(spans: dict[str, object], numbers: Array) -> None:
    """From 202312 to 202401 is one month but 89 steps, so no length of time is fixed on those."""
    names = [name for name, span in spans.items() if isinstance(span, Span)]
    if names and (spelling := date_format_of(numbers)):
        raise ValueError(
            f"{names[0]} is a length of time, but the times are numbers that spell dates, such as "
            f"{numbers[0]:.0f}. Convert them, with pandas.to_datetime(numbers.astype(int)"
            f".astype(str), format={spelling!r}) or Polars' cast(int).cast(str).str.to_date("
            f"{spelling!r}), and use a unit such as 'mo' or 'd'. If they are no dates, subtract "
            "the least of them"
        )


def parse_span(name: str, value: Any, given: object) -> Span:
    """`value` is from an adapter's `read_span`, and `given` is what the user wrote."""
    if isinstance(value, tuple):
        count, calendar = value
        weekmask = "".join(str(int(is_open)) for is_open in calendar.weekmask)
        holidays = tuple(calendar.holidays.astype(np.int64).tolist())
        if count <= 0:
            raise ValueError(f"{name} must be positive, not {given!r}")
        return Span(length=count, unit="bd", on_wall=True, weekmask=weekmask, holidays=holidays)
    if isinstance(value, str):
        match = re.fullmatch(r"(\d+)([A-Za-z]+)", value.strip())
        count, unit = (int(match[1]), match[2]) if match else (0, "")
        if unit in ("m", "M"):
            raise ValueError(
                f"{name}={given!r} is ambiguous: write '{count}min' for minutes "
                f"or '{count}mo' for months"
            )
        unit = unit.lower() if unit in ("D", "W", "Q", "Y", "H") else "bd" if unit == "B" else unit
    elif isinstance(value, datetime.timedelta):
        count, unit = value // datetime.timedelta(microseconds=1), "us"
    else:
        unit, step = unit_of(value.dtype)
        count = int(value.astype(np.int64)) * step
    if unit not in (*NANOSECONDS, *_MONTHS, "bd", "i"):
        units = ", ".join([*NANOSECONDS, *_MONTHS, "bd", "i"])
        raise ValueError(f"{name}={given!r} is not a whole number followed by one of {units}")
    if count <= 0:
        raise ValueError(f"{name} must be positive, not {given!r}")
    count = min(count, 2**128)  # as long as any longer, and safe in a float
    if unit in _MONTHS:
        return Span(length=count * _MONTHS[unit], unit="mo", on_wall=True)
    if unit in ("bd", "i"):
        return Span(length=count, unit=unit, on_wall=unit == "bd")
    return Span(
        length=count * NANOSECONDS[unit],
        unit="ns",
        on_wall=isinstance(value, str) and unit in ("d", "w"),
    )

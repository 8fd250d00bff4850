"""Times and lengths of time, as integer clocks."""

import datetime
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ._extras import library_of
from ._types import Array, Data, Indices

_PIECE = 2**14
_SECOND = 10**9
_DAY = 86400 * _SECOND
_NANOSECONDS = {
    **{"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND, "min": 60 * _SECOND},
    **{"h": 3600 * _SECOND, "d": _DAY, "w": 7 * _DAY},
}
_MONTHS = {"mo": 1, "q": 3, "y": 12}


class Span(NamedTuple):
    length: int
    unit: str  # "ns", "mo", or "i" for steps of an integer time


def is_span(value: object) -> bool:
    return isinstance(value, (str, datetime.timedelta, np.timedelta64))


def parse_span(name: str, value: Any) -> Span:
    if isinstance(value, str):
        match = re.fullmatch(r"(\d+)([A-Za-z]+)", value.strip())
        count, unit = (int(match[1]), match[2]) if match else (0, "")
        if unit in ("m", "M"):
            raise ValueError(
                f"{name}={value!r} is ambiguous: write '{count}min' for minutes "
                f"or '{count}mo' for months"
            )
        unit = unit.lower() if unit in ("D", "W", "Q", "Y", "H") else unit
    else:
        delta = (
            value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)
        )
        unit, step = _unit_of(delta.dtype)
        count = int(delta.astype(np.int64)) * step
    if unit not in (*_NANOSECONDS, *_MONTHS, "i"):
        units = ", ".join([*_NANOSECONDS, *_MONTHS, "i"])
        raise ValueError(f"{name}={value!r} is not a whole number followed by one of {units}")
    if count <= 0:
        raise ValueError(f"{name} must be positive, not {value!r}")
    if unit in _MONTHS:
        return Span(count * _MONTHS[unit], "mo")
    return Span(count, "i") if unit == "i" else Span(count * _NANOSECONDS[unit], "ns")


def _unit_of(dtype: np.dtype[Any]) -> tuple[str, int]:
    unit, step = np.datetime_data(dtype)
    return {"m": "min", "M": "mo"}.get(unit, unit.lower()), step


class Time(NamedTuple):
    ticks: Indices
    tick: int | None  # in nanoseconds; None for integers
    wall_ticks: Callable[[], Indices]  # as the clocks of its time zone read

    def measure(self, name: str, span: Span) -> tuple[Indices, Fraction]:
        """A clock on which the span has a fixed length, and that length."""
        if (span.unit == "i") != (self.tick is None):
            wanted = "integers" if span.unit == "i" else "datetimes"
            hint = "a unit such as 'd'" if span.unit == "i" else "the unit 'i', as in '20i'"
            raise ValueError(f"this {name} needs a time of {wanted}; for this time, use {hint}")
        if span.unit == "mo":
            return self._months(), Fraction(span.length)
        return self.ticks, Fraction(span.length, self.tick or 1)

    def periods(self, name: str, span: Span) -> Indices:
        """The number of each row's calendar period. Weeks start on Monday."""
        clock, length = self.measure(name, span)
        if span.unit == "ns":
            assert self.tick is not None
            is_weeks = span.length % _NANOSECONDS["w"] == 0
            clock = self.wall_ticks() + is_weeks * (3 * _DAY // self.tick)
        if length.denominator > 1:
            return clock if length < 1 else clock * length.denominator // length.numerator
        return clock // min(length.numerator, np.iinfo(np.int64).max)

    def _months(self) -> Indices:
        def months_of(days: Array) -> Indices:
            return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)

        assert self.tick is not None
        ticks, per_day = self.wall_ticks(), _DAY // self.tick
        first, last = (ticks.min() // per_day, ticks.max() // per_day) if len(ticks) else (0, 0)
        if last - first >= len(ticks):
            return months_of(ticks // per_day)
        # A long table repeats its dates. A look-up, in pieces that stay in cache, is far faster
        # than the calendar.
        calendar, months = months_of(np.arange(first, last + 1)), np.empty_like(ticks)
        for start in range(0, len(ticks), _PIECE):
            piece = slice(start, start + _PIECE)
            days = ticks[piece] if per_day == 1 else ticks[piece] // per_day
            calendar.take(days - first, out=months[piece], mode="clip")
        return months


def is_dated(index: Any) -> bool:
    """Whether one level of a pandas index holds dates."""
    return index.dtype.kind == "M" or index.inferred_type in ("period", "date", "datetime")


def read_time(keys: Data) -> Time:
    """`keys` has passed read_keys."""
    library = library_of(keys)
    wall: Callable[[], Any] | None = None
    if library == "polars":
        if getattr(keys.dtype, "time_zone", None):
            wall = lambda: keys.dt.replace_time_zone(None).to_numpy()  # noqa: E731
        values = keys.to_numpy()
    elif library == "pandas" and is_dated(keys):
        dates = _as_datetime_index(keys)
        if dates.tz is not None:
            wall = lambda: dates.tz_localize(None).to_numpy()  # noqa: E731
        values = (dates if wall is None else dates.tz_convert(None)).to_numpy()
    else:
        values = np.asarray(keys)
        if values.dtype == object and all(isinstance(item, datetime.date) for item in values):
            return _from_python_dates(values)
        if values.dtype == object and all(type(item) is int for item in values):
            values = np.array(values.tolist())

    if values.dtype.kind in "iu" and np.can_cast(values.dtype, np.int64):
        return _integer_time(values)
    if len(values) == 0 or (values.dtype.kind == "u" and values.max() < 2**63):
        return _integer_time(values) if values.dtype.kind != "M" else _date_time(values, None)
    if values.dtype.kind != "M":
        raise TypeError(f"time must hold datetimes or integers, not {keys.dtype}")
    return _date_time(values, wall)


def _integer_time(values: Array) -> Time:
    ticks = np.ascontiguousarray(values, np.int64)
    return Time(ticks, None, lambda: ticks)


def _date_time(values: Array, wall: Callable[[], Array] | None) -> Time:
    unit = np.datetime_data(values.dtype)[0]
    unit = (
        "D" if unit in ("Y", "M", "W", "generic") else "ns" if unit in ("ps", "fs", "as") else unit
    )
    dtype = np.dtype(f"datetime64[{unit}]")

    def as_ticks(dates: Array) -> Indices:
        return np.ascontiguousarray(dates, dtype).view(np.int64)

    ticks = as_ticks(values)
    tick = _NANOSECONDS[_unit_of(dtype)[0]]
    return Time(ticks, tick, lambda: ticks if wall is None else as_ticks(wall()))


def _as_datetime_index(index: Any) -> Any:
    import pandas as pd

    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index.dtype, pd.ArrowDtype):
        return pd.DatetimeIndex(index.array.__arrow_array__().to_pandas(date_as_object=False))
    return pd.DatetimeIndex(index)


def _from_python_dates(items: Array) -> Time:
    zoned = [getattr(item, "tzinfo", None) is not None for item in items]
    if not any(zoned):
        return _date_time(items.astype("datetime64[us]"), None)
    if not all(zoned):
        raise ValueError(
            f"time mixes values with and without a zone, as in row {zoned.index(False)}"
        )
    wall = np.array([item.replace(tzinfo=None) for item in items], "datetime64[us]")
    offsets = np.array([item.utcoffset() for item in items], "timedelta64[us]")
    return _date_time(wall - offsets, lambda: wall)

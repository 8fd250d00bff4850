"""Labels that tell the time, in any of their forms, as integer ticks."""

import datetime
import functools
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from .._labels import Labels, is_null
from .._types import Array, Indices
from .zones import wall_ticks, zone_name

_SECOND = 10**9
NANOSECONDS = {
    **{"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND, "min": 60 * _SECOND},
    **{"h": 3600 * _SECOND, "d": 86400 * _SECOND, "w": 7 * 86400 * _SECOND},
}
_NEAREST_UNIT = {"Y": "D", "M": "D", "W": "D", "generic": "D", "ps": "ns", "fs": "ns", "as": "ns"}
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d)"
    r"(?:[T ](\d\d?)((?::\d\d){0,2}|:\d\d:\d\d\.\d{1,9}) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)
_FIRST_YEAR, _LAST_YEAR = 1600, 2499  # of numbers that are taken to spell dates
_FEW_ROWS = 200
_NANOSECOND_YEARS = 1678, 2261  # the first and last that int64 holds whole
DATE_FAMILIES = "dates without a zone", "dates with a zone"
TIME_RANKS = _DATES, _TEXT, _ELAPSED = 3, 2, 1


class Time(NamedTuple):
    # Dates count from the start of 1970, in UTC if they are zoned. Only `read_time_in_place` gives
    # 32 bits, and each method that returns other ticks gives 64.
    ticks: Array
    kind: Literal["integers", "datetimes", "timedeltas"]
    tick: int = 1  # in nanoseconds
    wall: Callable[[], Indices] | None = None  # if zoned: the ticks as the zone's clocks read
    calendar: str | None = None  # unless it is NumPy's
    months: Indices | None = None  # since 1970, where NumPy's calendar would miscount them
    period: str | None = None  # as in Labels
    zone: str | None = None  # its name, unless the times have only offsets from UTC

    @property
    def family(self) -> str:
        """Only times of one family can be equal."""
        if self.kind != "datetimes":
            return self.kind
        if self.period or self.calendar:
            return f"periods of {self.period}" if self.period else f"{self.calendar} dates"
        return DATE_FAMILIES[self.wall is not None]

    def on_clocks_of(self, zone: Any) -> "Time":
        """The same instants, whose ticks are no longer than a second, in that zone."""
        wall = functools.partial(wall_ticks, self.ticks, _SECOND // self.tick, zone)
        return self._replace(wall=wall, zone=zone_name(zone))

    def take(self, rows: Indices) -> "Time":
        wall = self.wall and self.wall()[rows].copy
        months = None if self.months is None else self.months[rows]
        return self._replace(ticks=self.ticks[rows].astype(np.int64), wall=wall, months=months)

    def in_unit(self, tick: int) -> "Time | None":
        """None if that is too coarse for some of the ticks, or too fine to count them all."""
        if tick == self.tick:
            return self
        times, parts = max(1, self.tick // tick), max(1, tick // self.tick)
        ticks = self.ticks.astype(np.int64, copy=False)
        farthest = int(abs(ticks).max(initial=0)) * times + NANOSECONDS["d"] // tick
        if farthest >= 2**63 or (parts > 1 and (ticks % parts).any()):
            return None
        wall = self.wall
        return self._replace(
            ticks=ticks * times // parts,
            tick=tick,
            wall=wall and (lambda: wall() * times // parts),
        )


def is_date_text(value: object) -> bool:
    return isinstance(value, str) and _ISO.fullmatch(value) is not None


@functools.lru_cache
def nanoseconds_in(dtype: np.dtype[Any]) -> int:
    unit, step = unit_of(dtype)
    return NANOSECONDS.get(unit, 0) * step


def time_rank(labels: Labels) -> int:
    """How strong a claim labels have to be the time: dates, text dates, elapsed time, or 0."""
    if labels.kind not in "OUT" or len(labels) == 0 or len(labels.levels) > 1:
        return {"M": _DATES, "m": _ELAPSED}.get(labels.kind, 0)
    first = labels[0] if not is_null(labels[0]) else labels[int(labels.nulls().argmin())]
    if isinstance(first, str):
        return _TEXT if is_date_text(first) else 0
    if isinstance(first, (datetime.date, np.datetime64)) or hasattr(first, "calendar"):
        return _DATES
    return _ELAPSED if isinstance(first, (datetime.timedelta, np.timedelta64)) else 0


def read_time(name: str, labels: Labels) -> Time | None:
    """None unless all of the labels, which hold no null, are times of one kind."""
    if len(labels.levels) > 1:
        return None
    if time_rank(labels) == _TEXT:
        return _from_text(name, labels)
    values = labels.to_numpy()
    if values.dtype == object and len(values) > 0:
        return _from_objects(name, values)
    if values.dtype.kind in "mM":
        time = _from_numpy(values)
        time = time and time._replace(period=labels.period)
        return time and (time if labels.zone is None else time.on_clocks_of(labels.zone))
    fits = values.dtype.kind == "i" or (values.dtype.kind in "uf" and is_whole(values).all())
    if fits or len(values) == 0:
        return Time(np.ascontiguousarray(values, np.int64), "integers")
    return None


def read_time_in_place(name: str, labels: Labels) -> Time | None:
    """As `read_time`, but dates that are stored as days in 32 bits stay so."""
    if (days := labels.stored_days()) is None:
        return read_time(name, labels)
    return Time(ticks=days, kind="datetimes", tick=NANOSECONDS["d"])


def is_whole(numbers: Array) -> Array:
    """Which are whole numbers that int64 holds."""
    if numbers.dtype.kind != "f":
        return numbers < 2**63
    return np.asarray((np.trunc(numbers) == numbers) & (abs(numbers) < np.float64(2**63)))


def date_format_of(numbers: Array) -> str | None:
    """How numbers spell dates, if all read as yyyymm or all as yyyymmdd, as CRSP's do."""
    first = numbers.item(0) if len(numbers) > 0 else 0
    has_days = first >= 10**7
    if not _FIRST_YEAR <= first // (10_000 if has_days else 100) <= _LAST_YEAR:
        return None
    # Most other numbers show it within a few rows.
    for part in numbers[:_FEW_ROWS], numbers:
        months, days = np.divmod(part, 100) if has_days else (part, np.ones(1))
        years, months = np.divmod(months, 100)
        ranges = (years, _FIRST_YEAR, _LAST_YEAR), (months, 1, 12), (days, 1, 31)
        if not all(low <= values.min() and values.max() <= high for values, low, high in ranges):
            return None
    if not is_whole(numbers).all():
        return None
    return "%Y%m%d" if has_days else "%Y%m"


def as_places(labels: Labels) -> Array:
    """What a plot's axis can take. Dates are as their clocks read."""
    time = read_time("the time", labels) if time_rank(labels) else None
    if time is None:
        return np.arange(len(labels)) if labels.kind in "OUT" else labels.to_numpy()
    if time.calendar is not None:
        return np.array([item.year + (item.dayofyr - 1) / 366 for item in labels.items()])
    micro = (time.ticks if time.wall is None else time.wall()) * (time.tick / 1000)
    return micro / 1e6 if time.kind == "timedeltas" else micro.astype("datetime64[us]")


def unit_of(dtype: np.dtype[Any]) -> tuple[str, int]:
    unit, step = np.datetime_data(dtype)
    return {"m": "min", "M": "mo"}.get(unit, unit.lower()), step


def _from_numpy(values: Array, wall: Callable[[], Array] | None = None) -> Time | None:
    letter, unit = values.dtype.kind, np.datetime_data(values.dtype)[0]
    if letter == "m" and unit in ("Y", "M", "generic"):
        return None  # these have no fixed length
    dtype = np.dtype(f"{letter}8[{_NEAREST_UNIT.get(unit, unit)}]")

    def as_ticks(times: Array) -> Indices:
        return np.ascontiguousarray(times, dtype).view(np.int64)

    kind: Any = "datetimes" if letter == "M" else "timedeltas"
    tick = NANOSECONDS[unit_of(dtype)[0]]
    return Time(
        ticks=as_ticks(values), kind=kind, tick=tick, wall=wall and (lambda: as_ticks(wall()))
    )


def _with_offsets(name: str, wall: Array, offsets: list[Any], rows: Any = ...) -> Time | None:
    """Each reading has its own offset from UTC, or none has. `rows` picks from the readings."""
    naive = offsets.count(None)
    if naive == len(offsets):
        return _from_numpy(wall[rows])
    if naive > 0:
        raise ValueError(
            f"{name} mixes values with and without a zone: {wall[offsets.index(None)]} has none"
        )
    utc = wall - np.array(offsets, "timedelta64[s]")
    return _from_numpy(utc[rows], lambda: wall[rows])


def _from_objects(name: str, items: Array) -> Time | None:
    types = set(map(type, items))
    if all(issubclass(kind, datetime.date) for kind in types):
        offsets = [item.utcoffset() if hasattr(item, "tzinfo") else None for item in items]
        if offsets.count(None) == len(offsets):
            return _from_numpy(items.astype("datetime64[us]"))
        zone, *others = {zone_name(getattr(item, "tzinfo", None)) for item in items}
        walls = [item.replace(tzinfo=None) if hasattr(item, "tzinfo") else item for item in items]
        time = _with_offsets(name, np.array(walls, "datetime64[us]"), offsets)
        return time and time._replace(zone=None if others else zone)
    if all(issubclass(kind, datetime.timedelta) for kind in types):
        return _from_numpy(items.astype("timedelta64[us]"))
    if all(hasattr(kind, "calendar") for kind in types):
        return _from_calendar(name, items)
    numbers = (int, float, np.integer, np.floating)
    if all(issubclass(kind, numbers) for kind in types) or types == {np.datetime64}:
        values = np.array(items.tolist())
        return None if values.dtype == object else read_time(name, Labels(values))
    return None


def _from_calendar(name: str, items: Array) -> Time:
    """cftime's dates, whose calendar may have no leap days, or months of equal length."""
    calendar, *others = {item.calendar for item in items}
    if others:
        raise ValueError(f"{name} mixes the calendars {calendar!r} and {others[0]!r}")
    epoch = items[0].replace(year=1970, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
    ticks = (items - epoch).astype("timedelta64[us]").view(np.int64)
    months = np.array([(item.year - 1970) * 12 + item.month - 1 for item in items], np.int64)
    is_ours = calendar in ("standard", "proleptic_gregorian")
    return Time(
        ticks=ticks,
        kind="datetimes",
        tick=NANOSECONDS["us"],
        calendar=None if is_ours else calendar,
        months=months,
    )


def _from_text(name: str, labels: Labels) -> Time | None:
    try:
        codes = labels.codes()
    except TypeError:  # not all of it is text
        return None
    examples = np.zeros(codes.max() + 1, np.int64)  # a long table repeats its dates
    examples[codes] = np.arange(len(codes))
    readings, offsets = [], []
    for text in labels.take(examples).items():
        if not (isinstance(text, str) and (match := _ISO.fullmatch(text))):
            return None
        day, hour, rest, zone = match.groups()
        if hour and len(rest) > len(":00:00.000000"):
            rest = rest.rstrip("0").rstrip(".")  # such zeros would make NumPy count nanoseconds
        readings.append(f"{day}T{hour:0>2}{rest}" if hour else day)
        offsets.append(zone and _seconds_east(zone))
    try:
        wall = np.array(readings, "datetime64")
    except ValueError as error:
        raise ValueError(f"{name} holds a date that does not exist: {error}") from None
    if wall.dtype == "datetime64[ns]":
        _check_nanoseconds(name, min(readings), max(readings))
    return _with_offsets(name, wall, offsets, codes)


def _check_nanoseconds(name: str, *readings: str) -> None:
    """NumPy would wrap these around without a word."""
    first, last = _NANOSECOND_YEARS
    for reading in readings:
        if not first <= int(reading[:4]) <= last:
            raise ValueError(
                f"{name} has times in nanoseconds, which reach only from {first} to {last}, but "
                f"also {reading}: cut the text to six decimals"
            )


def _seconds_east(zone: str) -> int:
    if zone in ("Z", "UTC"):
        return 0
    minutes = int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0)
    return -60 * minutes if zone[0] == "-" else 60 * minutes

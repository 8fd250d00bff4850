"""Labels in Python's built-in types, since a library's pickles do not outlive its versions."""

import datetime
import re
from typing import Any

import numpy as np

from .._checks import require
from .._clocks.zones import zone_name, zone_rules

_KINDS = {"tuple": tuple, "frozenset": frozenset}
_CLOCK_PARTS = "year", "month", "day", "hour", "minute", "second", "microsecond"


def to_builtin(label: Any) -> Any:
    """A tuple names a kind, and then its parts. Labels of the user's own classes are kept."""
    library, kind = type(label).__module__.partition(".")[0], type(label).__name__
    if isinstance(label, (tuple, frozenset)):
        return "tuple" if isinstance(label, tuple) else kind, *map(to_builtin, label)
    if library == "pandas":
        return _from_pandas(label, kind)
    if isinstance(label, np.generic):
        if label.dtype.kind not in "mM":
            return label.item()
        return "numpy", int(label.astype(np.int64)), label.dtype.str[1:]
    if library == "cftime" and not isinstance(label, datetime.datetime):  # as real_datetime is
        parts = (getattr(label, name) for name in _CLOCK_PARTS)
        return "cftime", label.calendar, *parts, label.has_year_zero
    if isinstance(label, datetime.datetime):
        return "datetime", label.isoformat(), zone_name(label.tzinfo)
    if isinstance(label, datetime.date):
        return "date", label.isoformat()
    if isinstance(label, datetime.timedelta):
        return "timedelta", label.days, label.seconds, label.microseconds
    return label


def _from_pandas(label: Any, kind: str) -> Any:
    if kind == "Timestamp":
        # pandas' own text is malformed where an offset has seconds, as those before 1900 do.
        offset, wall = label.utcoffset(), label.asm8
        if offset is None:
            return kind, str(wall), None
        seconds = int(offset.total_seconds())
        clock = datetime.time(tzinfo=datetime.timezone(offset)).isoformat()[8:]
        return kind, f"{wall + np.timedelta64(seconds, 's')}{clock}", zone_name(label.tzinfo)
    if kind == "Timedelta":
        return kind, to_builtin(label.to_timedelta64())
    if kind == "Period":
        return kind, label.ordinal, label.freqstr
    if kind == "Interval":
        return kind, to_builtin(label.left), to_builtin(label.right), label.closed
    return None if kind in ("NAType", "NaTType") else label


def from_builtin(saved: Any) -> Any:
    if not isinstance(saved, tuple):
        return saved
    kind, *parts = saved
    parts = list(map(from_builtin, parts))
    if kind in _KINDS:
        return _KINDS[kind](parts)
    if kind == "numpy":
        return np.int64(parts[0]).astype(parts[1])
    if kind == "cftime":
        calendar = {"calendar": parts[0], "has_year_zero": parts[8] if parts[8:] else None}
        return require("cftime", "this stream").datetime(*parts[1:8], **calendar)
    if kind == "date":
        return datetime.date.fromisoformat(parts[0])
    if kind == "timedelta":
        return datetime.timedelta(*parts)
    if kind == "Period":
        return require("pandas", "this stream").Period(ordinal=parts[0], freq=parts[1])
    if kind == "datetime":
        return _as_datetime(*parts)
    if kind == "Timestamp":
        return _as_timestamp(*parts)
    return getattr(require("pandas", "this stream"), kind)(*parts)


def _as_datetime(text: str, zone: str | None) -> datetime.datetime:
    time = datetime.datetime.fromisoformat(text)
    readings = (time.replace(tzinfo=zone_rules(zone), fold=fold) for fold in (0, 1) if zone)
    return next((reading for reading in readings if reading.utcoffset() == time.utcoffset()), time)


def _as_timestamp(text: str, zone: str | None) -> Any:
    """pandas parses neither an offset with seconds nor a year beyond 9999."""
    timestamp = require("pandas", "this stream").Timestamp
    if not (match := re.fullmatch(r"(.+T[\d:.]+)([+-][\d:]+)", text)):
        return timestamp(np.datetime64(text))
    offset = zone_rules(match[2])
    shift = np.timedelta64(offset.utcoffset(None)).astype("timedelta64[s]")
    utc = timestamp(np.datetime64(match[1]) - shift).tz_localize("UTC")
    return utc.tz_convert(offset if zone is None else zone_rules(zone))

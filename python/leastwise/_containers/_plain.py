"""Labels as plain Python data, since a library's pickles do not outlive its versions."""

import datetime
import zoneinfo
from typing import Any

import numpy as np

from .._extras import require

_KINDS = {"tuple": tuple, "frozenset": frozenset}


def to_plain(label: Any) -> Any:
    """A tuple names a kind, and then its parts. Labels of the user's own classes are kept."""
    library, kind = type(label).__module__.partition(".")[0], type(label).__name__
    if isinstance(label, (tuple, frozenset)):
        return "tuple" if isinstance(label, tuple) else kind, *map(to_plain, label)
    if library == "pandas":
        return _from_pandas(label, kind)
    if isinstance(label, np.generic):
        is_time = label.dtype.kind in "mM"
        return (
            ("numpy", int(label.astype(np.int64)), label.dtype.str[1:]) if is_time else label.item()
        )
    if library == "cftime":
        return "cftime", label.calendar, *label.timetuple()[:6], label.microsecond
    if isinstance(label, datetime.datetime):
        return "datetime", label.isoformat(), _zone_name(label)
    if isinstance(label, datetime.date):
        return "date", label.isoformat()
    if isinstance(label, datetime.timedelta):
        return "timedelta", label.days, label.seconds, label.microseconds
    return label


def _zone_name(time: Any) -> str | None:
    return getattr(time.tzinfo, "key", None) or getattr(time.tzinfo, "zone", None)


def _from_pandas(label: Any, kind: str) -> Any:
    if kind == "Timestamp":
        return kind, label.isoformat(), _zone_name(label)
    if kind == "Timedelta":
        return kind, to_plain(label.to_timedelta64())
    if kind == "Period":
        return kind, label.ordinal, label.freqstr
    if kind == "Interval":
        return kind, to_plain(label.left), to_plain(label.right), label.closed
    return None if kind in ("NAType", "NaTType") else label


def from_plain(saved: Any) -> Any:
    if not isinstance(saved, tuple):
        return saved
    kind, *parts = saved
    parts = list(map(from_plain, parts))
    if kind in _KINDS:
        return _KINDS[kind](parts)
    if kind == "numpy":
        return np.int64(parts[0]).astype(parts[1])
    if kind == "cftime":
        return require("cftime", "this stream").datetime(*parts[1:], calendar=parts[0])
    if kind == "date":
        return datetime.date.fromisoformat(parts[0])
    if kind == "timedelta":
        return datetime.timedelta(*parts)
    if kind == "Period":
        return require("pandas", "this stream").Period(ordinal=parts[0], freq=parts[1])
    make = (
        datetime.datetime.fromisoformat
        if kind == "datetime"
        else getattr(require("pandas", "this stream"), kind)
    )
    if kind in ("datetime", "Timestamp"):
        time = make(parts[0])
        return time if parts[1] is None else time.astimezone(zoneinfo.ZoneInfo(parts[1]))
    return make(*parts)

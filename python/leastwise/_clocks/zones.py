"""What a zone's clocks read. The rules are `zoneinfo`'s, since those of other libraries end."""

import bisect
import datetime
import functools
import zoneinfo
from typing import Any

import numpy as np

from .._types import Indices

_DAY = 86400
_STRETCH = 512 * _DAY  # the seconds whose changes of offset are found together
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_FIRST, _LAST = -62_135_000_000, 253_402_000_000  # within the years that Python's dates have


def zone_name(zone: Any) -> str | None:
    """Of a name, an offset as text, or a tzinfo. None for an offset, unless it is UTC itself."""
    if isinstance(zone, str):
        return None if zone[0] in "+-" else zone
    if zone is datetime.timezone.utc:
        return "UTC"
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def zone_rules(zone: Any) -> datetime.tzinfo:
    if (name := zone_name(zone)) is not None:
        return datetime.timezone.utc if name == "UTC" else zoneinfo.ZoneInfo(name)
    rules = datetime.datetime.strptime(zone, "%z").tzinfo if isinstance(zone, str) else zone
    assert isinstance(rules, datetime.tzinfo)
    return rules


def wall_ticks(ticks: Indices, per_second: int, zone: Any) -> Indices:
    """From ticks since 1970 in UTC."""
    rules = zone_rules(zone)
    if (fixed := rules.utcoffset(None)) is not None:
        return ticks + int(fixed.total_seconds()) * per_second
    if len(ticks) < 100:
        offsets = [offset_at(rules, tick // per_second) for tick in ticks.tolist()]
        return ticks + np.array(offsets, np.int64) * per_second
    length = _STRETCH * per_second
    first, end = int(ticks.min()) // length, int(ticks.max()) // length + 1
    stretches = range(first, end) if end - first <= 300 else np.unique(ticks // length).tolist()
    find = _named_changes if isinstance(rules, zoneinfo.ZoneInfo) else _changes
    changes = [change for stretch in stretches for change in find(rules, stretch)]
    # Clipped, since a stretch may reach beyond what the ticks can count.
    starts = [min(max(start * per_second, -(2**63)), 2**63 - 1) for start, _ in changes]
    steps = np.array([offset for _, offset in changes], np.int64) * per_second
    return np.asarray(
        ticks + steps[np.searchsorted(np.array(starts[1:], np.int64), ticks, "right")]
    )


def offset_at(rules: datetime.tzinfo, second: int) -> int:
    """From UTC in seconds, at that second since 1970."""
    instant = _EPOCH + datetime.timedelta(seconds=min(max(second, _FIRST), _LAST))
    return int((instant.astimezone(rules).utcoffset() or datetime.timedelta()).total_seconds())


def _changes(rules: datetime.tzinfo, stretch: int) -> list[tuple[int, int]]:
    """The first second of the stretch and of each later offset in it, with those offsets."""
    start = stretch * _STRETCH
    changes = [(start, offset_at(rules, start))]
    for day in range(start, start + _STRETCH, _DAY):  # no zone has changed twice in a day
        if (offset := offset_at(rules, day + _DAY)) != changes[-1][1]:
            seconds = range(day, day + _DAY)
            place = bisect.bisect(seconds, False, key=lambda at: offset_at(rules, at) == offset)
            changes.append((day + place, offset))
    return changes


_named_changes = functools.lru_cache(maxsize=4096)(_changes)

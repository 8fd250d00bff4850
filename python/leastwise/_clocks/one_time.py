"""The clocks of `clocks.py` at one time. Arrays would take longer than a stream's update."""

import functools
from collections.abc import Callable

import numpy as np

from .clocks import count_days
from .times import NANOSECONDS
from .windows import Span
from .zones import offset_at, zone_rules

_DAY, _SECOND = NANOSECONDS["d"], NANOSECONDS["s"]
_DAYS_AT_ONCE = 256  # NumPy's calendars count so many in little more time than one

Clock = Callable[[int], int]


def clock_of(span: Span, zone: str | None) -> Clock:
    """From nanoseconds since 1970, or from integers. `zone` is that of any wall clock."""
    wall = _wall_clock(zone) if span.on_wall and zone is not None else int
    if not span.is_by_calendar:
        return wall

    @functools.lru_cache(maxsize=1)
    def counts_of(page: int) -> list[int]:
        days = np.arange(_DAYS_AT_ONCE, dtype=np.int64) + page * _DAYS_AT_ONCE
        return list(count_days(span, days).tolist())

    def count(ticks: int) -> int:
        page, day = divmod(wall(ticks) // _DAY, _DAYS_AT_ONCE)
        return counts_of(page)[day]

    return count


def _wall_clock(zone: str) -> Clock:
    rules = zone_rules(zone)
    return lambda ticks: ticks + offset_at(rules, ticks // _SECOND) * _SECOND

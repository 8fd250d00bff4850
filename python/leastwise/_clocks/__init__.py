"""Dates, time zones and lengths of time, as the integer ticks that solvers count in."""

from .stream_time import FARTHEST_TICKS, UNTIMED, LastTime, Times, Timestamps, check_later, stamp
from .times import (
    DATE_FAMILIES,
    NANOSECONDS,
    TIME_RANKS,
    Time,
    as_places,
    is_date_text,
    is_whole,
    nanoseconds_in,
    read_time,
    time_rank,
)
from .windows import EXPANDING, Span, Timeline, Windows, parse_span, period_ends, require_time
from .zones import zone_name, zone_rules

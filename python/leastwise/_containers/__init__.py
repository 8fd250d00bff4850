"""Users' objects in, results out. No code outside this package asks which library it has.

A module that is named after a library is its adapter, and has a `CONTAINER`. It is imported when
one of that library's objects first arrives.
"""

from ._labels import Labels, Levels, unused_name
from ._plain import from_plain, to_plain
from ._record import PLAIN, VARIABLES, Axis, Dates, Deferred, Grid, Record, container_of
from ._times import (
    DATE_FAMILIES,
    NANOSECONDS,
    TIME_RANKS,
    Time,
    as_places,
    is_date_text,
    is_whole,
    read_time,
    time_rank,
    unit_of,
)
from ._zones import zone_name
from .numpy import CONTAINER as NUMPY
from .numpy import Container, is_plain_series, plain_shape

__all__ = [
    "DATE_FAMILIES",
    "NANOSECONDS",
    "NUMPY",
    "PLAIN",
    "TIME_RANKS",
    "VARIABLES",
    "Axis",
    "Container",
    "Dates",
    "Deferred",
    "Grid",
    "Labels",
    "Levels",
    "Record",
    "Time",
    "as_places",
    "container_of",
    "from_plain",
    "is_date_text",
    "is_plain_series",
    "is_whole",
    "plain_shape",
    "read_time",
    "time_rank",
    "to_plain",
    "unit_of",
    "unused_name",
    "zone_name",
]

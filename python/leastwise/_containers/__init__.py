"""Users' objects in, results out. No code outside this package asks which library it has.

A module that is named after a library is its adapter, and has a `CONTAINER`. It is imported when
one of that library's objects first arrives.
"""

from ._plain import from_plain, to_plain
from ._record import PLAIN, VARIABLES, Axis, Dates, Deferred, Grid, Record, container_of
from .numpy import NUMPY, Container, is_plain_series

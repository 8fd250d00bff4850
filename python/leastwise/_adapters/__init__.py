"""Users' objects in, results out. No code outside this package asks which library it has.

A module that is named after a library is its adapter, and has an `ADAPTER`. It is imported when
one of that library's objects first arrives.
"""

from ._array import (
    UNLABELLED,
    VARIABLES,
    Axis,
    Columns,
    Dates,
    Deferred,
    Grid,
    LabelledArray,
    OpenedRow,
    RowOpener,
    VectorPair,
    adapter_of,
)
from ._builtins import from_builtin, to_builtin
from .numpy import NUMPY, Adapter, has_own_arithmetic

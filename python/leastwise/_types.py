"""Type aliases."""

import datetime
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
# An array, a sequence, or a pandas, Polars, Arrow, xarray or Dask object.
Data: TypeAlias = Any
# What a solver returns: for each result, an array of (number, row or group, target).
Planes: TypeAlias = dict[str, Array]

Pair: TypeAlias = tuple[Data, Data]
Duration: TypeAlias = "str | datetime.timedelta | np.timedelta64"
Window: TypeAlias = "int | np.integer[Any] | Duration | None"
Halflife: TypeAlias = "float | Duration | None"
CovarianceName: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"]
SingularName: TypeAlias = Literal["nan", "min_norm"]
MethodName: TypeAlias = Literal["auto", "qr", "svd"]


class Expression(Protocol):
    """A Polars expression, as far as a type checker needs to tell it from data."""

    @property
    def meta(self) -> Any: ...
    def over(self, partition_by: Any, /) -> Any: ...

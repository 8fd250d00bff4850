"""Type aliases."""

import datetime
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
# An array, a sequence, or a pandas, Polars, Arrow, xarray or Dask object.
Data: TypeAlias = Any
# What a solver returns: for each result, an array of (number, row or group, target).
Planes: TypeAlias = dict[str, Array]

Duration: TypeAlias = "str | datetime.timedelta | np.timedelta64"
Window: TypeAlias = "int | np.integer[Any] | Duration | None"
Halflife: TypeAlias = "float | Duration | None"
CovarianceName: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC"]
MethodName: TypeAlias = Literal["auto", "qr", "svd"]

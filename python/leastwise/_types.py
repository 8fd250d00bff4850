"""Type aliases."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
# An array, a sequence, or a pandas, Polars, Arrow, xarray or Dask object.
Data: TypeAlias = Any
# What a solver returns: for each result, an array of (number, row or group, target).
Arrays: TypeAlias = dict[str, Array]

Pair: TypeAlias = tuple[Data, Data]
Numbers: TypeAlias = "float | Sequence[float] | _ArrayLike | None"
Duration: TypeAlias = "str | datetime.timedelta | np.timedelta64 | _Offset"
Window: TypeAlias = "int | np.integer[Any] | Duration | None"
Gap: TypeAlias = "int | np.integer[Any] | Duration"
Halflife: TypeAlias = "float | Duration | None"
CovarianceName: TypeAlias = Literal[
    "classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "known"
]
SingularName: TypeAlias = Literal["nan", "min_norm", "drop"]
MethodName: TypeAlias = Literal["auto", "qr", "svd"]
_OfFit = Literal["nobs", "rank", "df_resid", "sse", "sigma", "r2", "r2_adj", "corr"]
_OfDesign = Literal["alpha_se", "beta_se", "alpha_t", "beta_t", "coef_cov", "condition_number"]
_OfResiduals = Literal["resid_skew", "fitted", "resid"]
StatisticName: TypeAlias = Literal[_OfFit, _OfDesign, _OfResiduals, "resid_oos", "all"]
Statistics: TypeAlias = StatisticName | Iterable[StatisticName]
OlsStatisticName: TypeAlias = Literal[
    _OfFit, _OfDesign, _OfResiduals, "r2_within", "leverage", "all"
]
OlsStatistics: TypeAlias = OlsStatisticName | Iterable[OlsStatisticName]


class _ArrayLike(Protocol):
    def __array__(self) -> Any: ...


class _Offset(Protocol):
    """One of pandas', such as BDay(252)."""

    @property
    def freqstr(self) -> str: ...

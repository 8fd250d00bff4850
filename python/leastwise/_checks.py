"""Checks of single arguments. Each error names the argument and what was found."""

import decimal
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, get_args

import numpy as np

from ._results import ROLLING_STATISTICS
from ._types import Array, CovarianceName, MethodName

# In the order of the core's enumerations.
COVARIANCES: tuple[str, ...] = get_args(CovarianceName)
METHODS: tuple[str, ...] = get_args(MethodName)
# Any larger count means the same as this one, which cannot overflow in the core.
LARGEST_COUNT = 2**62
MOST_THREADS = 1024
_READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32))


def check_count(name: str, value: object, least: int) -> int:
    if isinstance(value, (bool, np.timedelta64)) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return min(int(value), LARGEST_COUNT)


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_threads(threads: object) -> int | None:
    return None if threads is None else min(check_count("threads", threads, 1), MOST_THREADS)


def check_covariance(cov: object, hac_lags: object) -> tuple[str, int]:
    name = check_choice("cov", cov, COVARIANCES)
    if name == "HAC" and hac_lags is None:
        raise ValueError("cov='HAC' needs hac_lags, the number of lags")
    if name != "HAC" and hac_lags is not None:
        raise ValueError(f"hac_lags={hac_lags!r} applies only to cov='HAC', not cov={name!r}")
    return name, 0 if hac_lags is None else check_count("hac_lags", hac_lags, 0)


def check_stats(stats: object) -> tuple[str, ...]:
    if not isinstance(stats, Iterable):
        raise TypeError(f"stats must be a list of names or 'all', not {stats!r}")
    names = [stats] if isinstance(stats, str) else list(stats)
    for name in names:
        check_choice("each of stats", name, (*ROLLING_STATISTICS, "all"))
    return tuple(name for name in ROLLING_STATISTICS if name in names or "all" in names)


def as_array(name: str, data: object) -> Array:
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular: {error}") from None


def check_real_dtype(name: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        found = "text" if dtype.kind in "SUT" else "complex" if dtype.kind == "c" else "dtype"
        raise TypeError(f"{name} must hold real numbers, not {found} ({dtype})")


def as_real(name: str, data: object) -> Array:
    """Float32 or float64 values, copied only if need be. Null and masked entries become NaN."""
    if type(data) is np.ndarray and data.dtype in _READ_IN_PLACE:
        return data
    if isinstance(data, (list, tuple)) and any(np.ma.isMaskedArray(item) for item in data):
        data = np.ma.stack(data)  # np.asarray would drop the masks
    if isinstance(data, np.ma.MaskedArray):
        values = as_real(name, data.data)
        return np.where(data.mask, np.nan, values) if data.mask.any() else values
    values = as_array(name, data)
    if values.dtype == object:
        return np.array([_as_float(name, item) for item in values.flat]).reshape(values.shape)
    check_real_dtype(name, values.dtype)
    return values if values.dtype in _READ_IN_PLACE else values.astype(np.float64)


def is_null(item: object) -> bool:
    return item is None or type(item).__name__ == "NAType" or bool(item != item)


def _as_float(name: str, item: Any) -> float:
    if isinstance(item, (numbers.Real, decimal.Decimal, np.bool_)):
        return float(item)
    if np.ndim(item) == 0 and is_null(item):
        return np.nan
    raise TypeError(f"{name} must hold real numbers, not {type(item).__name__} ({item!r:.60})")


def check_weights(name: str, weights: Array) -> None:
    """NaN is allowed: like zero, it makes a row unusable."""
    # Two reductions, since a mask would be as large as the panel.
    least = np.fmin.reduce(weights, axis=None, initial=0)
    if least < 0 or np.fmax.reduce(weights, axis=None, initial=0) == np.inf:
        place = tuple(np.argwhere((weights < 0) | np.isinf(weights))[0].tolist())
        raise ValueError(
            f"{name} must be finite and not negative, but row {place[0]} has {weights[place]}"
        )

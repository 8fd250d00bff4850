"""p-values and intervals. Arrays are (coefficient, row or group, target)."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import require
from .._inputs.options import Options
from .._types import Array, Arrays


def coefficients(arrays: Arrays, intercept: bool, suffix: str = "") -> Array:
    return np.concatenate([arrays[name + suffix] for name in ["alpha"] * intercept + ["beta"]])


def degrees(arrays: Arrays, options: Options) -> Any:
    """Of Student's t. Where the noise is known they are infinite, which makes it the normal."""
    if options.cov == "known":
        return arrays["df_resid"] + np.inf
    if "times" in arrays:
        return np.minimum(arrays["df_resid"], arrays["times"] - 1)
    if "clusters" not in arrays:
        return arrays["df_resid"]
    first, second = arrays["clusters"][:1], arrays["clusters"][1:]  # 0 without a second key
    return np.where(second > 0, np.minimum(first, second), first) - 1


def estimates(arrays: Arrays, options: Options) -> tuple[Array, Array, Array]:
    """The coefficients that the data identify, their errors, and the degrees of freedom."""
    values, errors = (coefficients(arrays, options.intercept, suffix) for suffix in ("", "_se"))
    if options.singular == "min_norm":
        is_convention = np.isnan(coefficients(arrays, options.intercept, "_t")) & (errors > 0)
        values = np.where(is_convention, np.nan, values)
    return values, errors, degrees(arrays, options)


def p_values(values: Array, errors: Array, df: Array) -> Any:
    with np.errstate(all="ignore"):
        return _blockwise(_both_tails, -abs(values / errors), df)


def quantiles(df: Array, level: float) -> Any:
    """How many standard errors an interval reaches to either side."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return _blockwise(functools.partial(_upper_quantiles, tail=(1 - level) / 2), df)


def noise(arrays: Arrays, options: Options) -> Array:
    """What a fit's classical or known errors are in proportion to, as (group, target)."""
    sizes: Array = 1 + 0 * arrays["sse"] if options.cov == "known" else arrays["sigma"]
    return np.asarray(sizes[0])


def bounds(values: Array, errors: Array, reach: Array) -> Array:
    """Each value's lower bound, then its upper. They are `reach` errors away."""
    shape = (2 * len(values), *values.shape[1:])
    if not all(isinstance(part, np.ndarray) for part in (values, errors, reach)):
        half_width = reach * errors
        return np.stack([values - half_width, values + half_width], axis=1).reshape(shape)
    both = np.empty(shape)
    lower, upper = both[0::2], both[1::2]
    half_width = np.multiply(reach, errors, out=upper)
    np.subtract(values, half_width, out=lower)
    np.add(values, half_width, out=upper)
    return both


def intervals(values: Array, errors: Array, df: Array, level: float) -> Array:
    return bounds(values, errors, quantiles(df, level))


def _blockwise(function: Callable[..., Array], first: Any, *others: Any) -> Any:
    """Of arrays that broadcast to the first. Dask's stay lazy."""
    if not hasattr(first, "map_blocks"):
        return function(first, *map(np.asarray, others))
    function(*[np.ones(1)] * (1 + len(others)))  # so that a missing SciPy shows now
    spread: list[Any] = [np.broadcast_to(other, first.shape) for other in others]
    aligned = (other.rechunk(first.chunks) for other in spread)
    return first.map_blocks(function, *aligned, dtype=np.float64)


def _both_tails(t: Array, df: Array) -> Array:
    special = require("scipy.special", "pvalues()")
    # A fit's degrees are infinite either wherever it has any, or nowhere.
    if np.isinf(df).any():
        return np.where(np.isnan(df), np.nan, 2 * special.ndtr(t))
    return np.asarray(2 * special.stdtr(df, t))


def _upper_quantiles(df: Array, tail: float) -> Array:
    """Each takes as long as a hundred windows, so it finds one for each distinct `df`."""
    special = require("scipy.special", "an interval")
    distinct, places = _distinct(df)
    lower = np.where(distinct == np.inf, special.ndtri(tail), special.stdtrit(distinct, tail))
    return np.asarray((-lower).take(places))


def _distinct(df: Array) -> tuple[Array, Array]:
    """Some values, and the place of each `df` among them. Where it has no quantile, any such."""
    counts = np.fmax(df, 0)
    most = counts.max(initial=0)
    if most < df.size and ((places := counts.astype(np.intp)) == counts).all():
        return np.arange(most + 1), places
    distinct, places = np.unique(df, return_inverse=True)
    return distinct, places.reshape(df.shape)

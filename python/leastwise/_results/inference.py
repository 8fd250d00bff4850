"""p-values and intervals. Arrays are (coefficient, row or group, target)."""

import numbers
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
    special = require("scipy.special", "pvalues()")
    with np.errstate(all="ignore"):
        t = -abs(values / errors)
        return 2 * np.where(df == np.inf, special.ndtr(t), special.stdtr(df, t))


def quantiles(df: Array, level: float) -> Any:
    """How many standard errors an interval reaches to either side."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    special, tail = require("scipy.special", "an interval"), (1 - level) / 2
    return -np.where(df == np.inf, special.ndtri(tail), special.stdtrit(df, tail))


def bounds(values: Array, half_width: Array) -> Array:
    """Each value's lower bound, then its upper."""
    both = np.stack([values - half_width, values + half_width], axis=1)
    return both.reshape((2 * len(values), *values.shape[1:]))


def intervals(values: Array, errors: Array, df: Array, level: float) -> Array:
    return bounds(values, quantiles(df, level) * errors)

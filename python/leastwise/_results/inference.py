"""p-values and intervals from Student's t. Arrays are (coefficient, row or group, target)."""

import numbers

import numpy as np

from .._checks import require
from .._inputs.options import Options
from .._types import Array, Planes


def coefficients(planes: Planes, intercept: bool, suffix: str = "") -> Array:
    return np.concatenate([planes[name + suffix] for name in ["alpha"] * intercept + ["beta"]])


def degrees(planes: Planes) -> Array:
    """Of Student's t."""
    if "times" in planes:
        return np.asarray(np.minimum(planes["df_resid"], planes["times"] - 1))
    if "clusters" not in planes:
        return planes["df_resid"]
    first, second = planes["clusters"][:1], planes["clusters"][1:]  # 0 without a second key
    return np.where(second > 0, np.minimum(first, second), first) - 1


def estimates(planes: Planes, options: Options) -> tuple[Array, Array, Array]:
    """The coefficients that the data identify, their errors, and the degrees of freedom."""
    values, errors = (coefficients(planes, options.intercept, suffix) for suffix in ("", "_se"))
    if options.singular == "min_norm":
        is_convention = np.isnan(coefficients(planes, options.intercept, "_t")) & (errors > 0)
        values = np.where(is_convention, np.nan, values)
    return values, errors, degrees(planes)


def p_values(values: Array, errors: Array, df: Array) -> Array:
    special = require("scipy.special", "pvalues()")
    with np.errstate(all="ignore"):
        return np.asarray(2 * special.stdtr(df, -abs(values / errors)))


def quantiles(df: Array, level: float) -> Array:
    """How many standard errors an interval reaches to either side."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return np.asarray(-require("scipy.special", "an interval").stdtrit(df, (1 - level) / 2))


def bounds(values: Array, reach: Array) -> Array:
    """Each value's lower bound, then its upper."""
    both = np.stack([values - reach, values + reach], axis=1)
    return both.reshape((2 * len(values), *values.shape[1:]))


def intervals(values: Array, errors: Array, df: Array, level: float) -> Array:
    return bounds(values, quantiles(df, level) * errors)

"""p-values and intervals from Student's t. Arrays are (coefficient, row or group, target)."""

import numbers

import numpy as np

from .._extras import require
from .._types import Array, Planes


def estimates(planes: Planes, intercept: bool) -> tuple[Array, Array, Array]:
    """The coefficients, their standard errors, and the degrees of freedom."""
    names = ["alpha"] * intercept + ["beta"]
    values = np.concatenate([planes[name] for name in names])
    return values, np.concatenate([planes[f"{name}_se"] for name in names]), planes["df_resid"]


def p_values(values: Array, errors: Array, df: Array) -> Array:
    special = require("scipy.special", "pvalues()")
    with np.errstate(all="ignore"):
        result: Array = 2 * special.stdtr(df, -abs(values / errors))
    return result


def intervals(values: Array, errors: Array, df: Array, level: float) -> Array:
    """Each coefficient's lower bound, then its upper."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    reach = -require("scipy.special", "conf_int()").stdtrit(df, (1 - level) / 2) * errors
    bounds = np.stack([values - reach, values + reach], axis=1)
    return bounds.reshape((2 * len(values), *values.shape[1:]))

"""leastwise in pure NumPy, one window at a time: the specification of the compiled core.

Each function is its namesake in `leastwise` on another solver: a fresh QR of each window without
refinement, and an SVD for `lstsq` and `pinv`. Expect them to be thousands of times slower.
"""

from ._api import (
    RollingStream,
    fit_exponential,
    fit_polynomial,
    fit_power_law,
    lstsq,
    ols,
    pinv,
    residuals,
    rolling_beta,
    rolling_ols,
)

__all__ = [
    "RollingStream",
    "fit_exponential",
    "fit_polynomial",
    "fit_power_law",
    "lstsq",
    "ols",
    "pinv",
    "residuals",
    "rolling_beta",
    "rolling_ols",
]

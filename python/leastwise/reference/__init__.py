"""leastwise in plain NumPy, one window at a time: the specification of the compiled core.

Every function has the signature and the meaning of its namesake in `leastwise`, and shares its
input checks. None uses the core. Expect them to be thousands of times slower.
"""

from ._api import (
    RollingStream,
    fit_exponential,
    fit_polynomial,
    fit_power_law,
    lstsq,
    ols,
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
    "rolling_beta",
    "rolling_ols",
]

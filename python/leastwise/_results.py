"""What a fit can report."""

import enum


class Status(enum.IntEnum):
    """The outcome of one fit. ``Fit.status`` holds these codes as ``int8``.

    Attributes
    ----------
    OK
        Every coefficient is identified.
    TOO_FEW
        Fewer usable rows than ``min_obs`` or than coefficients, or none in the last ten
        half-lives. Everything but ``nobs`` is NaN.
    SINGULAR
        The regressors are linearly dependent. Only the coefficients involved are NaN.
    OUT_OF_RANGE
        The window holds a value too large or too small to square. Everything but ``nobs`` is NaN.
    """

    OK = 0
    TOO_FEW = 1
    SINGULAR = 2
    OUT_OF_RANGE = 3


# These depend on `cov`.
ERROR_STATISTICS = ("alpha_se", "beta_se", "alpha_t", "beta_t", "coef_cov")
# These have a value for each regressor.
SLOPE_RESULTS = ("beta", "beta_se", "beta_t")
FIT_STATISTICS = (
    *("nobs", "rank", "df_resid", "sse", "sigma", "r2", "r2_adj"),
    *ERROR_STATISTICS,
    "condition_number",
)
ROLLING_STATISTICS = (*FIT_STATISTICS, "fitted", "resid", "resid_oos")
# `ols` has these for every row, and the rest for every group.
ROW_STATISTICS = ("fitted", "resid", "leverage")
# What `ols` keeps for `predict`: any one solution, and the directions in which it is free.
PREDICTION_RESULTS = ("solution", "null_vectors", "null_slack")


def plane_count(name: str, regressors: int, intercept: bool) -> int:
    """How many numbers one fit has for a result."""
    if name in SLOPE_RESULTS:
        return regressors
    columns = regressors + 1
    sizes = {"coef_cov": (regressors + intercept) ** 2, "solution": columns}
    return columns**2 if name == "null_vectors" else sizes.get(name, 1)


def dtype_of(name: str) -> str:
    return {"status": "int8", "nobs": "int64"}.get(name, "float64")

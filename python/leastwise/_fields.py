"""What a fit can report."""

import enum
from functools import partial
from typing import Literal, NamedTuple


class Status(enum.IntEnum):
    """The outcome of one fit. ``Fit.status`` holds these codes as ``int8``.

    Attributes
    ----------
    OK
        Every coefficient is identified.
    TOO_FEW
        Fewer usable rows than ``min_obs`` or than free coefficients, or none in the last ten
        half-lives, or under ``gap`` none since a halt. Everything but ``nobs`` is NaN.
    SINGULAR
        The regressors are linearly dependent. Only the coefficients involved are NaN, unless
        ``singular`` chooses values for them.
    OUT_OF_RANGE
        The values, a coefficient or the constraints are beyond what float64 lets the fit handle,
        one huge row drowns the others, or fixed effects did not converge. Everything but ``nobs``
        is NaN.
    """

    OK = 0
    TOO_FEW = 1
    SINGULAR = 2
    OUT_OF_RANGE = 3


class Field(NamedTuple):
    """One result of a solver. cpp/model/outputs.hpp lists those that the core finds."""

    name: str
    extent: str = "one"  # how many numbers a fit has; see value_count
    dtype: str = "float64"
    # `ols` always finds the "fits". It may put off what it has for each of the "rows", and the
    # large "matrices". The core then keeps a "copy" of y to find them from.
    part: Literal["fits", "rows", "matrices", "copy"] = "fits"
    of_rolling: bool = True
    of_ols: bool = True
    needs_df: bool = False  # a fit with a ridge or bounds lacks it
    by_cov: bool = False  # it depends on `cov`
    reads_rows: bool = False  # a rolling fit takes a pass over each window for it

    @property
    def per_row(self) -> bool:
        return self.part == "rows" or self.name == "kept_y"


_error = partial(Field, needs_df=True, by_cov=True)
_square = partial(Field, part="matrices", needs_df=True)
RESULTS = (
    Field("alpha"),
    Field("beta", "regressors"),
    Field("status", dtype="int8"),
    Field("nobs", dtype="int64"),
    Field("rank"),
    Field("df_resid", needs_df=True),
    Field("sse"),
    Field("sigma", needs_df=True),
    Field("r2"),
    Field("r2_adj", needs_df=True),
    Field("corr"),
    _error("alpha_se"),
    _error("beta_se", "regressors"),
    _error("alpha_t"),
    _error("beta_t", "regressors"),
    _error("coef_cov", "coefficient_pairs", part="matrices"),
    Field("condition_number"),
    Field("resid_skew", reads_rows=True),
    Field("fitted", part="rows"),
    Field("resid", part="rows"),
    Field("resid_oos", of_ols=False),
    Field("r2_within", of_rolling=False),
    Field("leverage", part="rows", of_rolling=False),
)
# The core's own, which only `_solvers/` reads. cpp/model/outputs.hpp says what each holds.
OF_CORE = (
    Field("kept_y", part="copy"),
    Field("kept_place", dtype="int64", part="copy"),
    Field("solution", "columns_twice"),
    Field("null_start", dtype="int64"),
    Field("shift", "two"),
    _square("origin", "columns"),
    _square("root", "column_pairs"),
    _square("meat", "column_pairs"),
    _square("variance_floor", "two"),
    _square("unmeasured", "column_pairs"),
    _square("null_vectors", "column_pairs"),
    _square("null_slack"),
)
# What every solver finds for tests and intervals, as cpp/model/outputs.hpp describes it.
_FOR_INFERENCE = (
    Field("constant", "regressors", needs_df=True),
    Field("centred_beta", "regressors", needs_df=True),
    Field("times"),
    Field("centred"),
    Field("clusters", "two"),
)
# The reference's own: an `Estimate` and a `Noise` for each single fit.
_OF_REFERENCE = (Field("estimate", dtype="object"), Field("noise", dtype="object", part="matrices"))

SHARED = RESULTS + _FOR_INFERENCE
FIELDS = {field.name: field for field in RESULTS + OF_CORE + _FOR_INFERENCE + _OF_REFERENCE}
ROLLING_STATISTICS = tuple(field.name for field in RESULTS[3:] if field.of_rolling)
OLS_STATISTICS = tuple(field.name for field in RESULTS[3:] if field.of_ols)


def value_count(name: str, regressors: int, intercept: bool) -> int:
    """How many numbers one fit has for a field. Columns count the intercept even without one."""
    columns = regressors + 1
    counts = {"one": 1, "two": 2, "regressors": regressors, "columns": columns}
    counts |= {"columns_twice": 2 * columns, "column_pairs": columns**2}
    return counts.get(FIELDS[name].extent, (regressors + intercept) ** 2)

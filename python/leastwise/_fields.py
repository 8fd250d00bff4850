"""What a fit can report."""

import enum
from typing import NamedTuple

from ._native import core


class Status(enum.IntEnum):
    """The outcome of one fit. ``Fit.status`` holds these codes as ``int8``.

    Attributes
    ----------
    OK
        Every coefficient is identified.
    TOO_FEW
        Fewer usable rows than ``min_obs`` or than free coefficients, or none in the last ten
        half-lives. Everything but ``nobs`` is NaN.
    SINGULAR
        The regressors are linearly dependent. Only the coefficients involved are NaN.
    OUT_OF_RANGE
        The values, a coefficient or the constraints are beyond what float64 lets the fit handle.
        Everything but ``nobs`` is NaN.
    """

    OK = 0
    TOO_FEW = 1
    SINGULAR = 2
    OUT_OF_RANGE = 3


class Field(NamedTuple):
    """An entry of the core's list of results. cpp/model/outputs.hpp explains the traits."""

    name: str
    dtype: str
    of_rolling: bool = True
    of_ols: bool = True
    per_row: bool = False
    by_cov: bool = False
    is_hidden: bool = False
    needs_df: bool = False
    reads_rows: bool = False
    is_square: bool = False
    per_regressor: bool = False
    per_pair: bool = False

    @property
    def part(self) -> str:
        """`ols` may leave the "rows" and the "squares" for later, and then keeps a "copy" of y."""
        if self.name.startswith("kept_"):
            return "copy"
        return "rows" if self.per_row else "squares" if self.is_square else "fits"


_ALPHA, _BETA, *_OTHERS = (Field(**entry) for entry in core.describe_fields())
FIELDS = {field.name: field for field in (_ALPHA, _BETA, Field("status", "int8"), *_OTHERS)}
ROLLING_STATISTICS = tuple(
    field.name for field in _OTHERS if field.of_rolling and not field.is_hidden
)


def plane_count(name: str, regressors: int, intercept: bool) -> int:
    """How many numbers one fit has for a result."""
    return 1 if name == "status" else core.plane_count(name, regressors, intercept)

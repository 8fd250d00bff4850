"""The numbers that a `Fit` reports."""
# mypy: disable-error-code="empty-body"

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from .._fields import Status
from .outcome import Outcome

Values = TypeVar("Values")


class _Attribute:
    """The solver's field of that name. It is shaped and labelled when it is first read."""

    def __init__(self, declaration: Callable[[Any], Any]) -> None:
        self._name, self.__doc__ = declaration.__name__, declaration.__doc__

    def __get__(self, fit: "Attributes[Any] | None", owner: type) -> Any:
        if fit is None:
            return self
        if self._name not in fit._outcome.planes:
            fit._outcome.require(self._name)
        value = fit._outcome.shape(self._name)
        value = vars(fit)[self._name] = Status(int(value)) if type(value) is np.int8 else value
        return value


if TYPE_CHECKING:
    from functools import cached_property as attribute
else:
    attribute = _Attribute


class Attributes(Generic[Values]):
    """Each is float64, unless it says otherwise."""

    _outcome: Outcome

    @attribute
    def alpha(self) -> Values:
        """The intercept; 0 without one."""

    @attribute
    def beta(self) -> Values:
        """The slopes, along one more axis unless ``X`` was 1-D."""

    @attribute
    def status(self) -> Any:
        """The `Status` of each fit, as int8."""

    @attribute
    def nobs(self) -> Any:
        """The number of usable rows, as int64."""

    @attribute
    def rank(self) -> Values:
        """The design's rank, with the intercept and less any constraints."""

    @attribute
    def df_resid(self) -> Values:
        """The residual degrees of freedom: usable rows less ``rank``."""

    @attribute
    def sse(self) -> Values:
        """The weighted sum of squared residuals."""

    @attribute
    def sigma(self) -> Values:
        """The residual standard deviation, ``sqrt(sse / df_resid)``."""

    @attribute
    def r2(self) -> Values:
        """Centred where the columns span a constant, else uncentred. NaN where y does not vary."""

    @attribute
    def r2_adj(self) -> Values:
        """``r2``, adjusted for the degrees of freedom."""

    @attribute
    def alpha_se(self) -> Values:
        """The intercept's standard error, by ``cov``."""

    @attribute
    def beta_se(self) -> Values:
        """The slopes' standard errors, by ``cov``."""

    @attribute
    def alpha_t(self) -> Values:
        """The intercept's t statistic."""

    @attribute
    def beta_t(self) -> Values:
        """The slopes' t statistics."""

    @attribute
    def coef_cov(self) -> Any:
        """The covariance of the coefficients, intercept first, along two more axes."""

    @attribute
    def condition_number(self) -> Values:
        """Of the weighted design with unit columns. Infinite for a singular fit."""

    @attribute
    def resid_skew(self) -> Values:
        """The skewness of the fit's own residuals, as ``scipy.stats.skew`` gives it."""

    @attribute
    def fitted(self) -> Values:
        """The fitted value of each row. A rolling fit uses the window that ends there."""

    @attribute
    def resid(self) -> Values:
        """``y`` less ``fitted``."""

    @attribute
    def resid_oos(self) -> Values:
        """Rolling only: each row's residual under the fit that ends at the time before."""

    @attribute
    def leverage(self) -> Values:
        """`ols` only: the diagonal of the hat matrix."""

"""The result of a regression."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Generic, TypeVar, overload

import numpy as np

from . import _inference, _plot, _predict, _summary, _table
from ._labels import Axis
from ._layout import Layout
from ._results import ROLLING_STATISTICS, Status
from ._types import Array, Data, Indices, Planes

Values = TypeVar("Values")


class _Result:
    """An attribute of Fit, which is shaped and labelled when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, fit: None, owner: type) -> _Result: ...
    @overload
    def __get__(self, fit: Fit[Values], owner: type) -> Values: ...
    def __get__(self, fit: Fit[Any] | None, owner: type) -> Any:
        if fit is None:
            return self
        if self.name not in fit._planes:
            raise AttributeError(fit._explain_missing([self.name]))
        value = vars(fit)[self.name] = fit._layout.shape(self.name, fit._planes[self.name])
        return value


class Fit(Generic[Values]):
    """The results of `rolling_ols`, `ols` or a `RollingStream`.

    Each attribute is shaped and labelled like ``y``. `ols` and `RollingStream.update` drop the
    time axis, and ``ols(by=)`` puts the groups in its place. A rolling fit has only the statistics
    that were named in ``stats``.

    Attributes
    ----------
    alpha
        The intercept; 0 without one.
    beta
        The slopes, along one more axis unless ``X`` was 1-D.
    status
        Codes of `Status`.
    nobs, rank, df_resid
        Usable rows; the design's rank, intercept included; and their difference.
    sse, sigma
        The weighted sum of squared residuals, and ``sqrt(sse / df_resid)``.
    r2, r2_adj
        Centred where the columns span a constant, else uncentred. NaN where y does not vary.
    alpha_se, beta_se, alpha_t, beta_t, coef_cov
        Standard errors, t statistics and the covariance (intercept first), by ``cov``.
    fitted, resid
        Rolling: each row under the fit that ends there. `ols`: every row.
    resid_oos
        Rolling only: each row's residual under the fit that ends one row earlier.
    condition_number
        Of the weighted design with unit columns. Infinite for a singular fit.
    leverage
        `ols` only: the diagonal of the hat matrix.
    """

    alpha = _Result()
    beta = _Result()
    nobs = _Result()
    rank = _Result()
    df_resid = _Result()
    sse = _Result()
    sigma = _Result()
    r2 = _Result()
    r2_adj = _Result()
    alpha_se = _Result()
    beta_se = _Result()
    alpha_t = _Result()
    beta_t = _Result()
    coef_cov = _Result()
    fitted = _Result()
    resid = _Result()
    resid_oos = _Result()
    condition_number = _Result()
    leverage = _Result()

    def __init__(
        self, planes: Planes, layout: Layout, cov: str = "classical", only_x: Array | None = None
    ) -> None:
        self._planes = planes
        self._layout = layout
        self._cov = cov
        self._only_x = only_x  # for plot: the regressor of a single fit that has just one

    @property
    def status(self) -> Any:
        """The `Status` of each fit."""
        codes = self._layout.shape("status", self._planes["status"])
        return Status(int(codes)) if isinstance(codes, np.integer) else codes

    @property
    def rows(self) -> Indices:
        """The positions of the input rows that the results belong to."""
        return self._layout.positions

    @property
    def groups(self) -> Any:
        """The keys of ``ols(by=)``, in the sorted order of the fits; otherwise None."""
        return self._layout.groups

    def pvalues(self) -> Values:
        """Find two-sided p-values from Student's t. Needs SciPy.

        A rolling fit needs ``stats=["alpha_se", "beta_se", "df_resid"]``.

        Returns
        -------
        array or frame
            One value for each coefficient along the last axis, the intercept first.
        """
        planes = _inference.p_values(*self._estimates())
        return self._by_coefficient(planes)

    def conf_int(self, *, level: float = 0.95) -> Values:
        """Find confidence intervals from Student's t. Needs what `pvalues` needs.

        Parameters
        ----------
        level : float, default 0.95
            The coverage.

        Returns
        -------
        array or frame
            The last two axes are the coefficients, the intercept first, and (lower, upper).
        """
        planes = _inference.intervals(*self._estimates(), level)
        return self._by_coefficient(planes, Axis("bound", ["lower", "upper"]))

    def predict(self, X: Data, *, by: Data = None) -> Any:
        """Evaluate an `ols` fit at new regressors.

        Parameters
        ----------
        X : array or frame
            Rows shaped like those that were fitted, with the same columns.
        by : array, optional
            Each row's group, required for a fit of groups.

        Returns
        -------
        array or frame
            One value for each row and target. A singular fit gives NaN at the rows on which its
            solutions disagree.
        """
        self._require_ols("predict")
        return _predict.predict(self._planes, self._layout, X, by)

    def summary(self) -> _summary.Summary:
        """Tabulate an `ols` fit. With SciPy installed the table has p-values and intervals.

        Returns
        -------
        str
            Text that a notebook shows as an HTML table.
        """
        self._require_ols("summary")
        return _summary.summarise(self._planes, self._layout, self._cov)

    def to_frame(self) -> Any:
        """Put the results in long form.

        Returns
        -------
        DataFrame
            One row for each fit and one column for each number, less ``coef_cov`` and the per-row
            results of `ols`. Polars for Polars input, and otherwise pandas.
        """
        return _table.long_form(self._planes, self._layout)

    def plot(
        self,
        *,
        target: Hashable = None,
        regressor: Hashable = None,
        group: Hashable = None,
        ax: Any = None,
    ) -> Any:
        """Draw the fit. Needs matplotlib.

        A rolling fit, or one of groups, shows a beta with its 95% band (if it has ``beta_se``).
        A single fit shows the data, line and residuals for one regressor, and residuals against
        fitted values for more.

        Parameters
        ----------
        target, regressor : label or position, optional
            Which to show. The default is the first.
        group : key, optional
            Which group of ``rolling_ols(by=)`` to show. The default is the first row's.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return _plot.plot(self._planes, self._layout, self._only_x, target, regressor, group, ax)

    def __repr__(self) -> str:
        layout, status = self._layout, self._planes["status"]
        sizes = {layout.kind: status.shape[1]} if layout.kind in ("row", "group") else {}
        sizes |= {"target": layout.targets, "regressor": layout.regressors}
        shape = ", ".join(f"{size:,} {name}{'s' * (size != 1)}" for name, size in sizes.items())
        if not isinstance(status, np.ndarray):
            return f"<Fit: {shape}; lazy>"
        counts = {code.name: np.count_nonzero(status == code.value) for code in Status}
        found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        return f"<Fit: {shape}; {found or 'no fits'}>"

    def _explain_missing(self, names: list[str]) -> str:
        if not self._layout.is_rolling:
            return f"only a rolling fit has {names[0]}"
        if names[0] not in ROLLING_STATISTICS:
            return f"only a fit from ols has {names[0]}"
        return f"this fit lacks {', '.join(names)}: ask with stats={names}, or stats='all'"

    def _require_ols(self, method: str) -> None:
        if self._layout.is_rolling:
            raise TypeError(f"{method}() is for a fit from ols; a rolling fit has to_frame()")

    def _estimates(self) -> tuple[Array, Array, Array]:
        needed = ["alpha_se"] * self._layout.intercept + ["beta_se", "df_resid"]
        if any(name not in self._planes for name in needed):
            raise AttributeError(self._explain_missing(needed))
        return _inference.estimates(self._planes, self._layout.intercept)

    def _by_coefficient(self, planes: Array, *inner: Axis) -> Values:
        axes = [Axis("coefficient", self._layout.coefficient_names), *inner]
        values: Values = self._layout.arrange(planes, axes, self._layout.kind)
        return values

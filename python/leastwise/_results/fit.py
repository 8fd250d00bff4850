"""The result of a regression."""
# mypy: disable-error-code="empty-body"

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from .._adapters import Axis
from .._fields import Status
from .._inputs.dates import read_new_regressors
from .._inputs.new_rows import read_new_rows
from .._inputs.panel import is_mapping, read_mapping
from .._inputs.schema import Schema
from .._types import Array, Data, Indices
from . import inference, saving
from .hypothesis import Test, run_test
from .plot import plot
from .predict import find_powers, predict, predict_bounds, read_noise_weights
from .raw_fit import BOUNDS, RawFit, arrange
from .summary import Summary, describe, summarise
from .table import long_form

Values = TypeVar("Values")


class _Attribute:
    """The solver's field of that name. It is shaped and labelled when it is first read."""

    def __init__(self, declaration: Callable[[Any], Any]) -> None:
        self._name, self.__doc__ = declaration.__name__, declaration.__doc__

    def __get__(self, fit: "Fit[Any] | None", owner: type) -> Any:
        if fit is None:
            return self
        if self._name not in fit._raw.arrays:
            fit._raw.require(self._name)
        value = fit._raw.shape(self._name)
        value = vars(fit)[self._name] = Status(int(value)) if type(value) is np.int8 else value
        return value


if TYPE_CHECKING:
    from functools import cached_property as attribute
else:
    attribute = _Attribute


class Fit(Generic[Values]):
    """The results of `rolling_ols`, `ols` or a `RollingStream`.

    Each attribute is shaped and labelled like ``y``. `ols` and `RollingStream.update` drop the
    time axis, and ``ols(by=)`` puts the groups in its place. A fit has only the statistics that
    ``stats`` asked for. A fit with ``ridge`` or ``bounds`` has no ``df_resid``, ``sigma``,
    ``r2_adj``, errors, tests or intervals. All but ``status`` and ``nobs`` are float64.
    """

    def __init__(self, raw: RawFit) -> None:
        raw.schema = raw.schema.detached()
        self._raw = raw

    def __reduce__(self) -> tuple[Any, ...]:
        return saving.reduce(self, {"_raw": self._raw})  # without the results shaped from it

    def __setstate__(self, state: dict[str, Any]) -> None:
        saving.restore(self, state)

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
    def corr(self) -> Values:
        """The root of ``r2``, with the slope's sign where there is one regressor.

        Under ``absorb`` it is the correlation within the effects. It is NaN under restrictions.
        """

    @attribute
    def r2_within(self) -> Values:
        """`ols` with ``absorb`` only: the R² of what the effects leave of ``y``."""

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
        """The fitted value of each row. A rolling fit uses the window that the row reports."""

    @attribute
    def resid(self) -> Values:
        """``y`` less ``fitted``."""

    @attribute
    def resid_oos(self) -> Values:
        """Rolling only: each row's residual under the fit that ends at the time before."""

    @attribute
    def leverage(self) -> Values:
        """`ols` only: the diagonal of the hat matrix."""

    @property
    def rows(self) -> Indices:
        """The positions of the input rows that the results belong to."""
        return self._raw.rows.copy()

    @property
    def groups(self) -> Any:
        """The keys of ``ols(by=)``, in the sorted order of the fits; otherwise None."""
        schema = self._raw.schema
        return schema.by.copy().data if schema.fits == "group" and schema.by is not None else None

    def pvalues(self) -> Any:
        """Find two-sided p-values from Student's t, or the normal if ``cov="known"``. Needs SciPy.

        It needs ``stats=["alpha_se", "beta_se", "df_resid"]``.

        Returns
        -------
        array or frame
            One value for each coefficient along the last axis, the intercept first.
        """
        return self._by_coefficient(inference.p_values(*self._estimates()))

    def conf_int(self, *, level: float = 0.95) -> Any:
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
        return self._by_coefficient(inference.intervals(*self._estimates(), level), BOUNDS)

    def test(self, R: Data = None, r: Data = 0) -> Test:
        """Test ``R @ (alpha, *beta) = r`` by a Wald test, under the fit's ``cov``. Needs SciPy.

        It needs ``stats=["coef_cov", "df_resid"]``.

        Parameters
        ----------
        R : array or frame, (P,) or (Q, P), optional
            As wide as ``coef_cov``: the intercept, if there is one, and then the slopes. The
            default picks every slope. Where the regressors span a constant, as a column of ones or
            a full set of dummies does, its ``statistic`` compares the fit with that constant.
        r : float or array, (Q,), default 0
            What each row of ``R`` should give. Any labels must be those of the rows.

        Returns
        -------
        Test
            With ``estimate``, ``se``, ``statistic`` and ``pvalue``.

        Examples
        --------
        >>> import leastwise as lw
        >>> test = lw.ols([-1, 0, 0, 2, 4], [-2, -1, 0, 1, 2]).test([0, 1], 1)
        >>> print(f"{test.estimate:.2f} {test.se:.2f} {test.pvalue:.2f}")
        1.20 0.23 0.45
        """
        self._raw.require("coef_cov", "df_resid")
        return run_test(self._raw, R, r)

    def predict(self, X: Data, *, by: Data = None) -> Any:
        """Evaluate an `ols` fit at new regressors.

        Parameters
        ----------
        X : array, frame or mapping
            Rows shaped like those that were fitted, with the same names. A series that is indexed
            by the regressors' names is one row, as is any 1-D input for several regressors. Dates
            are taken after a fit on dates.
        by : array or frame, optional
            Each row's group, required for a fit of groups. A null key gives NaN.

        Returns
        -------
        array or frame
            One value for each row and target. A singular fit gives NaN at the rows on which its
            solutions disagree.
        """
        self._require_ols("predict")
        x, groups, schema = self._read_new_rows(X, by)
        return arrange(predict(self._raw, x, groups), schema)

    def predict_interval(
        self,
        X: Data,
        *,
        kind: Literal["confidence", "prediction"] = "confidence",
        level: float = 0.95,
        weights: Data = None,
        by: Data = None,
    ) -> Any:
        """Find intervals around `predict`, under the fit's ``cov``. Needs SciPy.

        It needs ``stats=["coef_cov", "df_resid"]``, and ``"sigma"`` for a new reading.

        Parameters
        ----------
        X, by
            As in `predict`.
        kind : {"confidence", "prediction"}
            For the mean of ``y`` at each row, or for a new reading there.
        level : float, default 0.95
            The coverage.
        weights : float, array or frame, optional
            Those of the new readings. A prediction interval needs them after a weighted fit.

        Returns
        -------
        array or frame
            As from `predict`, with a last axis of (lower, upper).
        """
        self._require_ols("predict_interval")
        self._raw.require("df_resid", "coef_cov", *["sigma"] if kind == "prediction" else [])
        raw = self._raw
        x, groups, schema = self._read_new_rows(X, by)
        if raw.options.degree is not None:
            x, are_powers = find_powers(x, raw)
            if not (are_powers | np.isnan(x[..., 0])).all():
                raise ValueError("X must hold the powers of its first column")
        noise_weights = read_noise_weights(raw, schema, len(x), kind, weights)
        return arrange(predict_bounds(raw, x, groups, noise_weights, level), schema, [BOUNDS])

    def summary(self) -> Summary:
        """Tabulate an `ols` fit. With SciPy installed the table has p-values and intervals.

        Returns
        -------
        str
            Text that a notebook shows as an HTML table.
        """
        self._require_ols("summary")
        if self._raw.options.ols_stats is not None:
            raise AttributeError("summary() shows every statistic: ask with stats='all'")
        return summarise(self._raw)

    def to_frame(self) -> Any:
        """Put the results in long form.

        Returns
        -------
        DataFrame
            One row for each fit and one column for each number, less ``coef_cov`` and the per-row
            results of `ols`. Polars for Polars input, and otherwise pandas.
        """
        return long_form(self._raw)

    def plot(
        self,
        *,
        target: Hashable = None,
        regressor: Hashable = None,
        group: Hashable = None,
        ax: Any = None,
    ) -> Any:
        """Draw the fit. Needs matplotlib.

        A rolling fit, or one for each date, shows a coefficient with its 95% band, if it has
        errors. Fits of other groups show it as points with intervals.
        A single fit shows the data, line and residuals for one regressor, and residuals against
        fitted values for more.

        Parameters
        ----------
        target, regressor : label or position, optional
            Which to show. The default is the first. ``regressor="alpha"`` shows the intercept.
        group : key, optional
            Which group of ``rolling_ols(by=)`` to show. The default is the first row's.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot(self._raw, target, regressor, group, ax)

    def __repr__(self) -> str:
        return describe(self._raw)

    def _read_new_rows(self, x: Data, by: Data) -> tuple[Array, Indices | None, Schema]:
        if self._raw.options.absorbed_keys:
            raise TypeError(
                "a fit with absorb keeps no effects, so it cannot predict. Add the new rows to the "
                "fit with a missing y, and read their fitted values"
            )
        schema = self._raw.schema
        read = functools.partial(
            read_new_regressors, fitted=schema.dates, shifts=schema.sizes[2] == 1
        )
        given = read_mapping("X", x, read) if is_mapping(x) else read("X", x)
        return read_new_rows(schema, given, by, self._raw.grouper())

    def _require_ols(self, method: str) -> None:
        if self._raw.is_rolling:
            raise TypeError(f"{method}() is for a fit from ols; a rolling fit has to_frame()")

    def _estimates(self) -> tuple[Array, Array, Array]:
        options = self._raw.options
        names = ["alpha_se", "beta_se"] if options.intercept else ["beta_se"]
        if options.singular == "min_norm":  # they say which values are only a convention
            names += [name.replace("_se", "_t") for name in names]
        self._raw.require(*names, "df_resid")
        return inference.estimates(self._raw.arrays, self._raw.options)

    def _by_coefficient(self, array: Array, *inner: Axis) -> Any:
        axes = [Axis(self._raw.coefficient_names, role="coefficient"), *inner]
        return arrange(array, self._raw.schema, axes)

"""Polynomial, exponential and power-law fits."""

import dataclasses
from typing import Any

import numpy as np

from ._checks import check_count
from ._extras import library_of
from ._fit import Fit
from ._frames import take_apart
from ._groups import one_group
from ._labels import Axis, Labels
from ._ols import solve_and_label
from ._panel import Panel, read_panel
from ._problems import OlsProblem, OlsSolver
from ._solvers import solve_ols
from ._types import Array, Data, Floats

# In float64 no set of points determines more coefficients than this.
HIGHEST_DEGREE = 100


@dataclasses.dataclass(frozen=True, eq=False)
class Curve:
    """A fitted curve. Call it to evaluate it.

    Attributes
    ----------
    kind : {"polynomial", "exponential", "power law"}
    params : ndarray
        ``(c0, c1, ...)`` in ascending powers, ``(c, k)`` for ``c·exp(kx)``, or ``(c, p)`` for
        ``c·x^p``. NaN where the points do not determine one.
    fit : Fit
        The linear fit behind the curve. For the last two kinds it is in log space.
    """

    kind: str
    params: Floats
    fit: Fit[Any] = dataclasses.field(repr=False)

    def __call__(self, x: Data) -> Any:
        """Evaluate the curve at a number or an array, and return the values in kind."""
        table = take_apart("x", x)
        points = table.values.astype(np.float64).ravel()
        with np.errstate(all="ignore"):
            if self.kind == "polynomial":
                values = self.fit.predict(points[:, None] ** np.arange(1, len(self.params)))
            else:
                # Through the logarithm, since c alone may overflow where the curve does not.
                regressor = np.log(points) if self.kind == "power law" else points
                values = np.exp(float(self.fit.alpha) + float(self.fit.beta) * regressor)
        values = values.reshape(table.values.shape)
        if library_of(x) == "xarray":
            return x.copy(data=values)
        labels = Labels(table.library, table.index, False, None, False, None, table.name)
        axes = [Axis("row", table.index), Axis("target", table.columns)]
        return labels.put_on(values, axes[: values.ndim])


def fit_polynomial(x: Data, y: Data, degree: int, *, weights: Data = None) -> Curve:
    """Fit ``c0 + c1·x + ...``. The powers are carried in double-double, so none is rounded.

    Parameters
    ----------
    x, y : array or series, (T,)
        The points. Missing ones are left out.
    degree : int
        The highest power, at most 100.
    weights : array or series, (T,), optional
        These multiply squared residuals. (``numpy.polyfit`` takes their roots.)

    Returns
    -------
    Curve

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.fit_polynomial([0, 1, 2, 3], [1, 6, 17, 34], 2).params
    array([1., 2., 3.])
    """
    return polynomial(solve_ols, x, y, degree, weights)


def fit_exponential(x: Data, y: Data, *, weights: Data = None) -> Curve:
    """Fit ``c·exp(kx)``, by least squares of ``log(y)`` on ``x``.

    Parameters
    ----------
    x, y : array or series, (T,)
        The points. ``y`` must be positive.
    weights : array or series, (T,), optional
        These multiply squared residuals in log space.

    Returns
    -------
    Curve

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.fit_exponential([0, 1, 2], [3, 6, 12]).params.round(4)
    array([3.    , 0.6931])
    """
    return log_linear(solve_ols, "exponential", x, y, weights)


def fit_power_law(x: Data, y: Data, *, weights: Data = None) -> Curve:
    """Fit ``c·x^p``, by least squares of ``log(y)`` on ``log(x)``.

    Parameters
    ----------
    x, y : array or series, (T,)
        The points, which must be positive.
    weights : array or series, (T,), optional
        These multiply squared residuals in log space.

    Returns
    -------
    Curve

    Examples
    --------
    >>> import leastwise as lw
    >>> print(lw.fit_power_law([1, 2, 3], [2, 8, 18])(10).round(9))
    200.0
    """
    return log_linear(solve_ols, "power law", x, y, weights)


def polynomial(solver: OlsSolver, x: Data, y: Data, degree: int, weights: Data) -> Curve:
    if check_count("degree", degree, 0) > HIGHEST_DEGREE:
        raise ValueError(f"degree must be at most {HIGHEST_DEGREE}, not {degree}")
    panel, labels = _read_points(x, y, weights)
    high, low = _powers(panel.x[:, 0, 0].astype(np.float64), degree)
    if degree == 0:  # no power is left to make a row with a missing x unusable
        panel = panel._replace(y=np.where(np.isfinite(panel.x[:, 0]), panel.y, np.nan))
    base = labels.regressors(1)[0]
    names = [f"{base}^{power}" if power > 1 else base for power in range(1, degree + 1)]
    labels = dataclasses.replace(labels, has_regressors=True, regressor_names=names)
    problem = OlsProblem(panel._replace(x=high), one_group(len(high)), x_low=low)
    fit = solve_and_label(solver, problem, labels)
    return Curve("polynomial", np.append(fit.alpha, fit.beta), fit)


def log_linear(solver: OlsSolver, kind: str, x: Data, y: Data, weights: Data) -> Curve:
    panel, labels = _read_points(x, y, weights)
    if kind == "power law":
        panel = panel._replace(x=_logarithm("x", panel.x, labels.index))
        labels = dataclasses.replace(labels, regressor_names=[f"log({labels.regressors(1)[0]})"])
    panel = panel._replace(y=_logarithm("y", panel.y, labels.index))
    labels = dataclasses.replace(labels, y_name=f"log({labels.targets(1)[0]})")
    fit = solve_and_label(solver, OlsProblem(panel, one_group(len(panel.y))), labels)
    with np.errstate(over="ignore"):
        return Curve(kind, np.array([np.exp(float(fit.alpha)), float(fit.beta)]), fit)


def _read_points(x: Data, y: Data, weights: Data) -> tuple[Panel, Labels]:
    panel, labels = read_panel(y, x, weights, x_name="x", paired=True)
    if labels.has_targets:
        raise ValueError(f"y must have the shape (T,), not {panel.y.shape}")
    return panel, labels


def _logarithm(name: str, values: Array, index: Any) -> Array:
    finite = np.where(np.isfinite(values), values.astype(np.float64), np.nan)
    if (refused := np.flatnonzero(finite <= 0)).size:
        row = refused[0]
        label = "" if index is None else f" (label {index[row]})"
        raise ValueError(
            f"{name} must be positive to take its logarithm, but {name}[{row}]{label} "
            f"is {finite.flat[row]}"
        )
    return np.asarray(np.log(finite))


def _powers(x: Floats, degree: int) -> tuple[Floats, Floats]:
    """Powers 1 to `degree` as (row, 1, power): the rounded values, and what rounding took."""

    def split(values: Floats) -> tuple[Floats, Floats]:
        scaled = values * (2.0**27 + 1)
        upper = scaled - (scaled - values)
        return upper, values - upper

    high, low = np.ones((degree + 1, len(x))), np.zeros((degree + 1, len(x)))
    # Mantissas cannot overflow, and Dekker's product of their halves is exact.
    mantissa, exponent = np.frexp(np.where(np.isfinite(x), x, np.nan))
    m1, m2 = split(mantissa)
    for power in range(degree):
        product, (h1, h2) = high[power] * mantissa, split(high[power])
        error = ((h1 * m1 - product) + h1 * m2 + h2 * m1) + h2 * m2 + low[power] * mantissa
        high[power + 1] = product + error
        low[power + 1] = error - (high[power + 1] - product)
    with np.errstate(over="ignore", under="ignore"):
        high, low = np.ldexp(
            [high[1:], low[1:]], np.outer(np.arange(1, degree + 1, dtype=np.intc), exponent)
        )
    largest = np.fmax.reduce(abs(high[-1:]), axis=None, initial=0)
    if largest == np.inf or (degree > 1 and largest < 1e-290 and np.nan_to_num(mantissa).any()):
        raise ValueError(f"x to the power {degree} is beyond the range of float64: rescale x")
    return high.T[:, None], low.T[:, None]

"""Polynomial, exponential and power-law fits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._containers import Axis, Labels
from ._inputs.checks import check_count
from ._inputs.groups import one_group
from ._inputs.legend import Legend
from ._inputs.options import Options
from ._inputs.panel import read_panel
from ._inputs.problem import Panel, Problem, Timeline
from ._results.curve import Curve
from ._results.fit import Fit
from ._results.outcome import single_outcome
from ._solvers import compiled as solver
from ._types import Array, Data, Floats, Planes

# In float64 no set of points determines more coefficients than this.
HIGHEST_DEGREE = 100


def fit_polynomial(x: Data, y: Data, degree: int, *, weights: Data = None) -> Curve:
    """Fit ``c0 + c1·x + ...``. The powers are carried in double-double, so none is rounded.

    Parameters
    ----------
    x, y : array or frame
        The points: ``x`` is (T,), and ``y`` (T,) or (T, N). Missing ones are left out.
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
    if check_count("degree", degree, 0) > HIGHEST_DEGREE:
        raise ValueError(f"degree must be at most {HIGHEST_DEGREE}, not {degree}")
    panel, legend = _read_points(x, y, weights)
    high, low = _powers(panel.x[:, 0, 0].astype(np.float64), degree)
    if degree == 0:  # no power is left to make a row with a missing x unusable
        panel = panel._replace(y=np.where(np.isfinite(panel.x[:, 0]), panel.y, np.nan))
    base = legend.regressor_names[0]
    names = Labels.of(f"{base}^{power}" if power > 1 else base for power in range(1, degree + 1))
    legend.has_regressors, legend.regressors, legend.columns["X"] = True, Axis(names), names
    return _fit_curve(solver.ols, "polynomial", panel._replace(x=high, x_low=low), legend)


def fit_exponential(x: Data, y: Data, *, weights: Data = None) -> Curve:
    """Fit ``c·exp(kx)``, by least squares of ``log(y)`` on ``x``.

    Parameters
    ----------
    x, y : array or frame
        The points: ``x`` is (T,), and ``y`` (T,) or (T, N). ``y`` must be positive.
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
    return _log_linear(solver.ols, "exponential", x, y, weights)


def fit_power_law(x: Data, y: Data, *, weights: Data = None) -> Curve:
    """Fit ``c·x^p``, by least squares of ``log(y)`` on ``log(x)``.

    Parameters
    ----------
    x, y : array or frame
        The points: ``x`` is (T,), and ``y`` (T,) or (T, N). Both must be positive.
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
    return _log_linear(solver.ols, "power law", x, y, weights)


def _log_linear(
    solve: Callable[[Problem], Planes], kind: str, x: Data, y: Data, weights: Data
) -> Curve:
    panel, legend = _read_points(x, y, weights)
    if kind == "power law":
        panel = panel._replace(x=_logarithm("x", panel.x[:, 0, 0], legend)[:, None, None])
        legend.regressors = Axis(Labels.of([f"log({legend.regressor_names[0]})"]))
    if legend.targets is None:
        legend.name = f"log({legend.target_names[0]})"
        logarithms = _logarithm("y", panel.y[:, 0], legend)[:, None]
    else:
        logarithms = _logarithm("y", panel.y, legend)
    return _fit_curve(solve, kind, panel._replace(y=logarithms), legend)


def _read_points(x: Data, y: Data, weights: Data) -> tuple[Panel, Legend]:
    panel, legend, _ = read_panel(y, x, weights, "x", paired=True)
    if panel.x.shape[1] != 1:
        raise ValueError(f"x must have the shape (T,), not {panel.x.shape[:2]}")
    # The linear fit's regressors are made from x, so `predict` cannot hold them to its name.
    legend.fits, legend.columns["X"] = "whole", None
    return panel, legend


def _fit_curve(
    solve: Callable[[Problem], Planes], kind: str, panel: Panel, legend: Legend
) -> Curve:
    problem, legend.sizes = (
        Problem(panel, Timeline(one_group(len(panel.y))), Options()),
        panel.sizes,
    )
    planes = solve(problem)
    with np.errstate(over="ignore"):
        constant = planes["alpha"] if kind == "polynomial" else np.exp(planes["alpha"])
    params = np.concatenate([constant, planes["beta"]])[:, 0]
    fit: Fit[Any] = Fit(single_outcome(planes, problem, legend))
    return Curve(kind, params[:, 0] if legend.targets is None else params, fit)


def _logarithm(name: str, values: Array, legend: Legend) -> Array:
    finite = np.where(np.isfinite(values), values.astype(np.float64), np.nan)
    if (finite <= 0).any():
        place, index = np.argwhere(finite <= 0)[0].tolist(), legend.rows.labels
        label = "" if index is None else f" (label {index[place[0]]})"
        raise ValueError(
            f"{name} must be positive to take its logarithm, but {name}{place}{label} "
            f"is {finite[tuple(place)]}"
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

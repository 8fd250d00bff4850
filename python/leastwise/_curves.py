"""Polynomial, exponential and power-law fits."""

import math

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
from ._results.outcome import SingleSolver, fit_once
from ._solvers import compiled as solver
from ._types import Array, Data

# In float64 no set of points determines more coefficients than this.
HIGHEST_DEGREE = 100


def fit_polynomial(x: Data, y: Data, degree: int, *, weights: Data = None) -> Curve:
    """Fit ``c0 + c1·x + ...``. It works in a shifted ``x``, which may be as far from 0 as dates.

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
    used = np.where(_weighs(panel).any(axis=1), panel.x[:, 0, 0], np.nan)
    size = float(np.fmax.reduce(abs(used), initial=0, where=np.isfinite(used)))
    if size > 0 and degree > 1 and not -290 < degree * math.log10(size) < 308:
        raise ValueError(f"x to the power {degree} is beyond the range of float64: rescale x")
    base = legend.regressor_names[0]
    names = Labels.of(f"{base}^{power}" if power > 1 else base for power in range(1, degree + 1))
    legend.has_regressors, legend.regressors, legend.columns["X"] = True, Axis(names), names
    legend.sizes = (*legend.sizes[:2], degree)
    return _fit_curve(solver.ols, "polynomial", panel, legend, Options(degree=degree))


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


def _log_linear(solve: SingleSolver, kind: str, x: Data, y: Data, weights: Data) -> Curve:
    panel, legend = _read_points(x, y, weights)
    weighs = _weighs(panel)
    if kind == "power law":
        logarithms = _logarithm("x", panel.x[:, 0], np.c_[weighs.any(axis=1)], legend)
        panel = panel._replace(x=logarithms[:, None])
        legend.regressors = Axis(Labels.of([f"log({legend.regressor_names[0]})"]))
    if legend.targets is None:
        legend.name = f"log({legend.target_names[0]})"
    panel = panel._replace(y=_logarithm("y", panel.y, weighs, legend))
    return _fit_curve(solve, kind, panel, legend, Options())


def _read_points(x: Data, y: Data, weights: Data) -> tuple[Panel, Legend]:
    panel, legend, _ = read_panel(y, x, weights, "x", paired=True)
    if panel.x.shape[1] != 1:
        raise ValueError(f"x must have the shape (T,), not {panel.x.shape[:2]}")
    # The linear fit's regressors are made from x, so `predict` cannot hold them to its name.
    legend.fits, legend.columns["X"] = "whole", None
    return panel, legend


def _weighs(panel: Panel) -> Array:
    return np.ones((1, 1), bool) if panel.weights is None else panel.weights > 0


def _fit_curve(
    solve: SingleSolver, kind: str, panel: Panel, legend: Legend, options: Options
) -> Curve:
    outcome = fit_once(solve, Problem(panel, Timeline(one_group(len(panel.y))), options), legend)
    constant = outcome.planes["alpha"]
    if kind != "polynomial":
        constant = np.exp(np.where((constant > -708) & (constant < 709.78), constant, np.nan))
    params = np.concatenate([constant, outcome.planes["beta"]])[:, 0]
    return Curve(kind, params[:, 0] if legend.targets is None else params, Fit(outcome))


def _logarithm(name: str, values: Array, weighs: Array, legend: Legend) -> Array:
    """Of (row, target). A row without weight needs none."""
    is_finite, is_positive = np.isfinite(values), values > 0
    if (refused := is_finite & ~is_positive & weighs).any():
        (row, target), index = np.argwhere(refused)[0].tolist(), legend.rows.labels
        place = [row] if values.shape[1] == 1 else [row, target]
        label = "" if index is None else f" (label {index[row]})"
        raise ValueError(
            f"{name} must be positive to take its logarithm, but {name}{place}{label} "
            f"is {values[row, target]}"
        )
    return np.asarray(np.log(np.where(is_finite & is_positive, values, np.nan), dtype=np.float64))

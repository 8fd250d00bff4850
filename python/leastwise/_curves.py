"""Polynomial, exponential and power-law fits."""

import math
from collections.abc import Hashable
from typing import Any, Literal, get_args

import numpy as np

from ._adapters import NUMPY, Axis
from ._checks import check_choice, check_count
from ._clocks.windows import Timeline
from ._groups import one_group
from ._inputs.options import Options
from ._inputs.panel import read_panel
from ._inputs.problem import Panel, Problem, Request
from ._inputs.schema import Schema
from ._labels import Labels
from ._results.curve import Curve, CurveData, Linearised
from ._results.fit import Fit
from ._results.inference import coefficients
from ._results.predict import evaluate
from ._results.raw_fit import RawFit, fit_once
from ._solvers import Solver
from ._solvers.choice import take_solver
from ._solvers.exponential import fit_values
from ._types import Array, Data
from ._warnings import warn

# In float64 no set of points determines more coefficients than this.
HIGHEST_DEGREE = 100
Space = Literal["log", "linear"]
CurveCovariance = Literal["classical", "known"]


def fit_polynomial(
    x: Data,
    y: Data,
    degree: int,
    *,
    weights: Data = None,
    cov: CurveCovariance = "classical",
    dim: Hashable = None,
) -> Curve:
    """Fit ``c0 + c1·x + ...``. It works in a shifted ``x``, which may be as far from 0 as dates.

    Parameters
    ----------
    x, y : array or frame
        The points: ``x`` is (T,), and ``y`` (T,) or (T, N). Missing ones are left out. Dates
        count days since 1970.
    degree : int
        The highest power, at most 100.
    weights : float, array or frame, (T,) or (T, N), optional
        These multiply squared residuals. (``numpy.polyfit`` takes their roots.)
    cov : {"classical", "known"}
        Whether the noise is estimated from the residuals, or the weights are inverse variances.
    dim : hashable, optional
        For xarray input, the dimension to fit along. The default is as in `rolling_ols`.

    Returns
    -------
    Curve

    See Also
    --------
    ols : Any model that is linear in its parameters, and robust errors.

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.fit_polynomial([0, 1, 2, 3], [1, 6, 17, 34], 2).params
    array([1., 2., 3.])
    """
    solver = take_solver()
    if check_count("degree", degree, 0) > HIGHEST_DEGREE:
        raise ValueError(f"degree must be at most {HIGHEST_DEGREE}, not {degree}")
    return _fit_polynomial(_request(x, y, weights, cov, dim), degree, solver)


def fit_exponential(
    x: Data,
    y: Data,
    *,
    weights: Data = None,
    space: Space | None = None,
    cov: CurveCovariance = "classical",
    dim: Hashable = None,
) -> Curve:
    """Fit ``c·exp(kx)``.

    Parameters
    ----------
    x, y : array or frame
        The points: ``x`` is (T,), and ``y`` (T,) or (T, N). Dates count days since 1970.
    weights : float, array or frame, (T,) or (T, N), optional
        These multiply squared residuals, in the space of the fit.
    space : {"log", "linear"}, optional
        Least squares of ``log(y)``, which suits errors in proportion to a positive ``y``; or of
        ``y`` itself, which takes zero and negative readings. Neither needs a first guess. The
        default is ``"log"``, but ``cov="known"`` requires you to say which the weights are for.
    cov, dim
        As in `fit_polynomial`.

    Returns
    -------
    Curve

    See Also
    --------
    fit_power_law : A line in ``log(x)``, where this is one in ``x``.

    Examples
    --------
    >>> import leastwise as lw
    >>> lw.fit_exponential([0, 1, 2], [3, 6, 12]).params.round(4)
    array([3.    , 0.6931])
    """
    solver = take_solver()
    return _fit_growth(_request(x, y, weights, cov, dim), "exponential", space, solver)


def fit_power_law(
    x: Data,
    y: Data,
    *,
    weights: Data = None,
    space: Space | None = None,
    cov: CurveCovariance = "classical",
    dim: Hashable = None,
) -> Curve:
    """Fit ``c·x^p``.

    Parameters
    ----------
    x, y : array or frame
        The points: ``x`` is (T,), and ``y`` (T,) or (T, N). ``x`` must be positive, or with
        ``space="linear"`` zero too, which allows only a positive ``p``.
    weights, space, cov, dim
        As in `fit_exponential`.

    Returns
    -------
    Curve

    See Also
    --------
    fit_exponential : A line in ``x``, where this is one in ``log(x)``.

    Examples
    --------
    >>> import leastwise as lw
    >>> print(lw.fit_power_law([1, 2, 3], [2, 8, 18])(10).round(9))
    200.0
    """
    solver = take_solver()
    return _fit_growth(_request(x, y, weights, cov, dim), "power law", space, solver)


def _request(x: Data, y: Data, weights: Data, cov: str, dim: Hashable) -> Request:
    options = Options(cov=check_choice("cov", cov, get_args(CurveCovariance)))
    return Request(y=y, x=x, weights=weights, options=options, dim=dim, paired=True)


def _fit_polynomial(request: Request, degree: int, solver: Solver) -> Curve:
    panel, schema, data = _read_points(request)
    used = np.where(_has_weight(panel).any(axis=1), panel.x[:, 0, 0], np.nan)
    size = float(np.fmax.reduce(abs(used + schema.x_origin), initial=0, where=np.isfinite(used)))
    if size > 0 and degree > 1 and not -290 < degree * math.log10(size) < 308:
        raise ValueError(f"x to the power {degree} is beyond the range of float64: rescale x")
    base = schema.regressor_names[0]
    names = Labels.of(f"{base}^{power}" if power > 1 else base for power in range(1, degree + 1))
    schema = _with_regressors(schema, names)._replace(x_names=names)
    raw = fit_once(
        solver, _as_problem(panel, request.options._replace(degree=degree).for_data(schema)), schema
    )
    return _as_curve("polynomial", raw.arrays["alpha"], raw.arrays["beta"], raw, data)


def _fit_growth(request: Request, kind: str, given: str | None, solver: Solver) -> Curve:
    """A power law is an exponential in log(x)."""
    space = _check_space(given, request.options.cov)
    panel, schema, data = _read_points(request)
    has_weight = _has_weight(panel)
    if kind == "power law":
        if schema.dates is not None:
            raise TypeError(
                f"a power law needs x from a true zero, not {schema.dates.family}: pass numbers"
            )
        is_zero = (panel.x[:, 0] == 0) & (space == "linear")
        needed = np.c_[has_weight.any(axis=1)] & ~is_zero
        logarithms = np.where(is_zero, -np.inf, _logarithm("x", panel.x[:, 0], needed, schema))
        panel = panel._replace(x=logarithms[:, None])
        logged = Axis(Labels.of([f"log({data.names[0]})"]))
        schema = schema._replace(regressors=logged, float32_regressors=())
    if space == "linear":
        return _fit_values(solver, kind, panel, schema, data, request.options.cov)
    if schema.targets is None:
        schema = schema._replace(name=f"log({schema.target_names[0]})")
    in_logs = panel._replace(y=_logarithm("y", panel.y, has_weight, schema))
    raw = fit_once(solver, _as_problem(in_logs, request.options.for_data(schema)), schema)
    return _as_curve(kind, _exp_or_nan(raw.arrays["alpha"]), raw.arrays["beta"], raw, data)


def _check_space(space: str | None, cov: str) -> str:
    if space is None and cov == "known":
        raise ValueError(
            "cov='known' needs space, to say what the weights are the inverse variances of. For "
            "error bars on y, pass space='linear' and weights=errors**-2, or space='log' and "
            "weights=(y / errors)**2"
        )
    return check_choice("space", "log" if space is None else space, get_args(Space))


def _fit_values(
    solver: Solver, kind: str, panel: Panel, schema: Schema, data: CurveData, cov: str
) -> Curve:
    x, y = panel.x[:, 0].astype(np.float64), panel.y.astype(np.float64)
    is_zero = np.isneginf(x) & (kind == "power law")
    is_used = (np.isfinite(x) | is_zero) & np.isfinite(y) & _has_weight(panel)
    weights = np.where(is_used, 1 if panel.weights is None else panel.weights, 0).astype(np.float64)
    with np.errstate(all="ignore"):
        signs = np.sign(np.sum(weights * y, axis=0, where=is_used))
        in_logs = _as_problem(panel._replace(y=np.log(y * signs)), Options())
        curve = fit_values(x, y, weights, solver.ols(in_logs, ["beta"])["beta"][0, 0])
        constant = np.sign(curve.peak) * _exp_or_nan(
            np.log(abs(curve.peak)) - curve.rate * (curve.place + schema.x_origin)
        )
    if lost := np.count_nonzero(np.isnan(curve.rate) & (is_used.sum(axis=0) > 1)):
        which = "" if schema.targets is None else f" for {lost} of {y.shape[1]} targets"
        warn(
            f"the fit did not converge{which}, so params are NaN: no {kind} fits the points best",
            RuntimeWarning,
        )

    used = x[(is_used & ~is_zero).any(axis=1)]
    nearest_zero = float(np.clip(-schema.x_origin, used.min(), used.max())) if len(used) else 0
    linearised = Linearised(curve, nearest_zero)
    design, excess = linearised.design(x)
    is_in_range = (np.isfinite(design).all(axis=2) | ~is_used).all(axis=0)
    names = Labels.of(["level", "p" if kind == "power law" else "k"])
    target = np.where(is_in_range & (is_used | ~np.isinf(x)), y + excess, np.nan)
    schema, options = _with_regressors(schema, names), Options(intercept=False, cov=cov)
    raw = fit_once(solver, _as_problem(Panel(target, design, panel.weights), options), schema)
    # These describe y, and not what was added to it to make the rate a coefficient.
    mean_only = Panel(np.where(is_used, y, np.nan), design[:, :1, :0], weights)
    total = solver.ols(_as_problem(mean_only, Options()), ["sse", "sigma"])
    arrays = raw.arrays
    with np.errstate(all="ignore"):
        arrays["r2"] = 1 - arrays["sse"] / np.where(total["sse"] > 0, total["sse"], np.nan)
        arrays["r2_adj"] = 1 - (arrays["sigma"] / total["sigma"]) ** 2 + 0 * arrays["r2"]
    arrays["fitted"], arrays["centred"] = curve(x)[None], np.ones_like(arrays["r2"])
    on_curve = mean_only._replace(x=arrays["fitted"][0, :, :, None])
    arrays["corr"] = solver.ols(_as_problem(on_curve, Options()), ["corr"])["corr"]
    # A level at the rate 0 is a constant, so that is what the default test compares with.
    arrays["constant"] = np.zeros_like(arrays["beta"]) + np.array([1, 0])[:, None, None]
    arrays["centred_beta"] = arrays["beta"]
    data = data._replace(linearised=linearised)
    return _as_curve(kind, constant[None, None], curve.rate[None, None], raw, data)


def _read_points(request: Request) -> tuple[Panel, Schema, CurveData]:
    panel, schema, _ = read_panel(request, "whole")
    if panel.x.shape[1] != 1:
        raise ValueError(f"x must have the shape (T,), not {panel.x.shape[:2]}")
    names = schema.regressor_names[0], "y" if schema.name is None else schema.name
    # The linear fit's regressors are made from x, so `predict` cannot hold them to its name.
    schema = schema._replace(x_names=None)
    return panel, schema, CurveData(panel.x[:, 0, 0].astype(np.float64), names)


def _with_regressors(schema: Schema, names: Labels) -> Schema:
    """For regressors that are made from x, in float64."""
    sizes = (*schema.sizes[:2], len(names))
    return schema._replace(
        has_regressors=True, regressors=Axis(names), sizes=sizes, float32_regressors=()
    )


def _has_weight(panel: Panel) -> Array:
    return np.ones((1, 1), bool) if panel.weights is None else panel.weights > 0


def _as_problem(panel: Panel, options: Options) -> Problem:
    return Problem(panel, Timeline(one_group(len(panel.y))), options)


def _exp_or_nan(logarithms: Array) -> Array:
    return np.exp(np.where((logarithms > -708) & (logarithms < 709.78), logarithms, np.nan))


def _as_curve(kind: str, first: Array, others: Array, raw: RawFit, data: CurveData) -> Curve:
    params = np.concatenate([first, others])[:, 0]
    errors = _errors_of(kind, params, raw, data.linearised)
    names = {"exponential": ["c", "k"], "power law": ["c", "p"]}.get(kind) or [
        f"c{power}" for power in range(len(params))
    ]
    shown, shown_errors = (_label(values, names, raw.schema) for values in (params, errors))
    return Curve(kind=kind, params=shown, params_se=shown_errors, fit=Fit(raw), _data=data)


def _errors_of(kind: str, params: Array, raw: RawFit, linearised: Linearised | None) -> Array:
    """As (parameter, target). That of `c` is by the delta method."""
    errors = coefficients(raw.arrays, True, "_se")[:, 0]
    if linearised is not None:
        # Dividing the curve's derivatives at 0 by c leaves those of log(c), which cannot overflow.
        distance = np.full(params.shape[1], -raw.schema.x_origin - linearised.origin)
        with np.errstate(all="ignore"):
            slopes = np.stack(
                [1 / linearised.curve(np.array([[linearised.origin]]))[0], distance], axis=1
            )
        errors = np.stack([evaluate(raw, slopes[None], with_errors=True)[1, 0], errors[2]])
    with np.errstate(over="ignore"):
        errors[0] *= 1 if kind == "polynomial" else abs(params[0])
    return np.where(np.isnan(params), np.nan, errors)


def _label(values: Array, names: list[str], schema: Schema) -> Any:
    """Of (parameter, target). Only a library whose axes have names can label that order."""
    axes = [Axis(Labels.of(names), role="parameter")]
    if schema.targets is not None:
        axes.append(schema.targets._replace(role="target"))
    adapter = schema.adapter if schema.adapter.matches_by_name else NUMPY
    return adapter.write(values if schema.targets else values[:, 0], axes, schema.name)


def _logarithm(name: str, values: Array, has_weight: Array, schema: Schema) -> Array:
    """Of (row, target). A row without weight needs none."""
    is_finite, is_positive = np.isfinite(values), values > 0
    if (refused := is_finite & ~is_positive & has_weight).any():
        (row, target), index = np.argwhere(refused)[0].tolist(), schema.rows.labels
        place = [row] if values.shape[1] == 1 else [row, target]
        label = "" if index is None else f" (label {index[row]})"
        advice = ". To fit y itself, pass space='linear'" * (name == "y" or not values[row, target])
        raise ValueError(
            f"{name} must be positive to take its logarithm, but {name}{place}{label} "
            f"is {values[row, target]}{advice}"
        )
    return np.asarray(np.log(np.where(is_finite & is_positive, values, np.nan), dtype=np.float64))

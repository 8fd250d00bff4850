"""Wald's test of linear hypotheses. Arrays end in the axes (row or group, target)."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from .._adapters import Axis
from .._checks import require
from .._fields import Status
from .._inputs.agreement import check_same
from .._inputs.panel import read_labelled
from .._labels import Labels
from .._solvers.chunks import load
from .._solvers.covariance import Combinations, Contrasts, Covariance, Scaled, combine
from .._solvers.later import shared_matrices
from .._types import Array, Arrays, Data, Floats
from . import inference
from .predict import evaluate
from .raw_fit import RawFit, arrange

_LEAST_UNEXPLAINED = 1e-6  # 1 - r2 then has ten digits


class Test(NamedTuple):
    """The result of `Fit.test`. Each is shaped and labelled like the fit's ``alpha``.

    Attributes
    ----------
    estimate, se
        ``R @ (alpha, *beta)`` and its standard error, along one more axis unless ``R`` is 1-D.
    statistic, pvalue
        Wald's F for all rows of ``R`` together, and the chance of a larger one. Under
        ``cov="known"`` it is Wald's χ².
    """

    estimate: Any
    se: Any
    statistic: Any
    pvalue: Any


Test.__test__ = False  # type: ignore[attr-defined]  # it is no test for pytest to collect


def run_test(raw: RawFit, left: Data, right: Data) -> Test:
    matrix, inner = _read_left(raw, left)
    values = _read_right(raw, right, len(matrix), inner, left is None)
    if reason := why_untestable(raw, matrix):
        raise ValueError(reason)
    identified = None
    if not raw.is_rolling:
        arrays = _arrays_to_test(raw)
        if (arrays["status"] == Status.SINGULAR).any() and raw.options.degree is None:
            identified = _evaluate_identified(raw, matrix)
        raw = dataclasses.replace(raw, arrays=arrays)
    is_default = left is None and not values.any()
    test, _ = wald(raw, matrix, values, is_default, identified)
    return Test(
        estimate=arrange(test.estimate, raw.schema, inner),
        se=arrange(test.se, raw.schema, inner),
        statistic=arrange(test.statistic[None], raw.schema),
        pvalue=arrange(test.pvalue[None], raw.schema),
    )


def _arrays_to_test(raw: RawFit) -> Arrays:
    """Of a single fit, in memory. Without `coef_cov`, the matrices are shared by all targets."""
    names = "status", *raw.fields("fits")
    # Only `coef_cov` says which slopes were dropped, and a polynomial is tested from it.
    reads_coef_cov = raw.options.singular == "drop" or raw.options.degree is not None
    may_share = "coef_cov" not in raw.arrays and not reads_coef_cov
    if may_share and (shared := shared_matrices(raw.solve_again, raw.arrays)):
        return {name: raw.arrays[name] for name in names} | shared
    return load({name: raw.array(name) for name in (*names, *raw.fields("matrices"))})


def all_slopes(raw: RawFit) -> Floats:
    intercept = raw.options.intercept
    return np.eye(raw.schema.sizes[2] + intercept)[intercept:]


def _read_left(raw: RawFit, left: Data) -> tuple[Floats, list[Axis]]:
    if left is None:
        return all_slopes(raw), raw.inner_axes("beta")
    labelled, names = read_labelled("R", left), raw.coefficient_names
    matrix = np.array(labelled.values, np.float64, ndmin=2)
    if labelled.values.ndim not in (1, 2) or matrix.shape[1] != len(names):
        raise ValueError(
            f"R must have a column for each of the {len(names)} coefficients {names.items()[:5]}, "
            f"not the shape {labelled.values.shape}"
        )
    if not np.isfinite(matrix).all():
        raise ValueError("R must be finite, but holds NaN, null or infinity")
    if (labels := labelled.axes[-1].labels) and not labels.is_numbered():
        check_same("columns", "R", labels, "coef_cov", names)
    rows = labelled.axes[0].labels or Labels(np.arange(len(matrix)))
    return matrix, [Axis(rows, role="hypothesis")] * (labelled.values.ndim - 1)


def _read_right(
    raw: RawFit, right: Data, rows: int, inner: list[Axis], is_of_slopes: bool
) -> Floats:
    labelled = read_labelled("r", right)
    values = np.asarray(labelled.values, np.float64)
    if values.shape not in ((), (1,), (rows,)) or not np.isfinite(values).all():
        raise ValueError(f"r must be a finite number, or one for each of R's {rows} rows")
    labels = labelled.axes[0].labels if labelled.axes else None
    known = raw.schema.x_names if is_of_slopes else inner[0].labels if inner else None
    if labels and known and not (labels.is_numbered() or known.is_numbered()):
        check_same("rows", "r", labels, "the slopes" if is_of_slopes else "R", known)
    return values


def _evaluate_identified(raw: RawFit, matrix: Floats) -> Array:
    """Each row of `matrix` times the coefficients of each fit, or NaN where the solutions of a
    singular fit disagree on it. That is a prediction, at a row with any entry for the intercept."""
    _, groups, targets = raw.arrays["status"].shape
    rows = np.pad(matrix, [(0, 0), (int(not raw.options.intercept), 0)])
    rows[:, 1:] -= rows[:, :1] * raw.options.x_origin
    group_of_rows = np.tile(np.arange(groups, dtype=np.int64), len(rows))
    values = evaluate(raw, np.repeat(rows, groups, axis=0)[:, None], group_of_rows)
    return np.asarray(values).reshape(len(rows), groups, targets)


def why_untestable(raw: RawFit, matrix: Floats) -> str | None:
    if len(matrix) == 0:
        return "there is nothing to test: R has no rows, or by default, the fit has no slopes"
    if _rank(matrix) < len(matrix):
        return "the rows of R are linearly dependent: drop those that follow from the others"
    if (restrictions := raw.options.restrictions) is not None:
        for table in restrictions.constraints:
            fixed = np.pad(table[:, :-1], [(0, 0), (int(raw.options.intercept), 0)])
            if _rank(np.r_[fixed, matrix]) < _rank(fixed) + len(matrix):
                return "constraints already fix this hypothesis, or a part of it: pass another R"
    return None


def _rank(matrix: Floats) -> int:
    """Whatever the units of its rows and columns."""
    for axis in 1, 0, 1:
        sizes = abs(matrix).max(axis, initial=0, keepdims=True)
        matrix = matrix / np.where(sizes > 0, sizes, 1)
    return int(np.linalg.matrix_rank(matrix, 1e-12)) if matrix.size else 0


def wald(
    raw: RawFit, matrix: Floats, values: Floats, is_default: bool, identified: Array | None = None
) -> tuple[Test, Any]:
    """The unlabelled test, and its number of restrictions. By default all slopes are zero.

    `identified` has the estimates that need a coefficient which is NaN on its own.
    """
    arrays, options = raw.arrays, raw.options
    with np.errstate(all="ignore"):
        estimate = combine(matrix, inference.coefficients(arrays, options.intercept))
        if identified is not None:
            estimate = np.where(np.isnan(estimate), identified, estimate)
        if options.singular == "min_norm":
            estimate = np.where(raw.estimates().identifies(matrix), estimate, np.nan)
        covariance: Combinations
        if raw.is_rolling or options.degree is not None:
            covariance = Covariance.of(arrays, matrix)
        else:
            covariance = raw.estimates().combine(matrix)
            if "coef_cov" not in arrays:  # see _arrays_to_test
                noise = inference.noise(arrays, options)
                covariance = Scaled(of_unit_noise=covariance, noise=noise)
        se, deviations = covariance.errors() + 0 * estimate, estimate - values.reshape(-1, 1, 1)
        count: Any = len(matrix)
        if options.singular == "drop":
            is_dropped = np.tensordot(abs(matrix), _dropped(arrays, options.intercept), 1) > 0
            se = np.where(is_dropped, np.nan, se)
            if is_default and "constant" not in arrays:  # it tests the slopes that are left
                left = Contrasts(is_pivot=is_dropped, ratios=np.zeros(is_dropped.shape))
                covariance = covariance.contrasted(left)
                count = count - is_dropped.sum(axis=0)
            else:
                deviations = np.where(is_dropped, np.nan, deviations)
        if options.degree and not (matrix[:, 0].any() or values.any()) and count == options.degree:
            # All slopes are zero in powers of x where they are in powers of u, which do not cancel.
            covariance = raw.estimates().combine(all_slopes(raw))
            deviations = raw.estimates().slopes() + 0 * estimate
        if is_default and "constant" in arrays:
            contrasts = Contrasts.of(arrays["constant"], covariance.scales())
            slopes = deviations if raw.is_rolling else arrays["centred_beta"] + 0 * deviations
            covariance, deviations = covariance.contrasted(contrasts), contrasts(slopes)
            count = count - contrasts.is_pivot.sum(axis=0)
        special, squares = (
            require("scipy.special", "test()"),
            covariance.whitened_squares(deviations),
        )
        if is_default and raw.is_rolling and "constant" in arrays:
            squares = _from_r2(raw, squares)
        if options.cov == "known":
            statistic = np.where(count > 0, squares, np.nan)
            pvalue = special.chdtrc(count, statistic)
            return Test(estimate=estimate, se=se, statistic=statistic, pvalue=pvalue), count
        df, statistic = inference.degrees(arrays, options)[0], squares / count
        # The sums of G clusters add up to zero, so they measure at most G - 1 directions.
        if "clusters" in arrays or "times" in arrays:
            most = arrays["times"][0] - 1 if "times" in arrays else df
            statistic = np.where(count > most, np.nan, statistic)
        pvalue = special.fdtrc(count, df, statistic)
    return Test(estimate=estimate, se=se, statistic=statistic, pvalue=pvalue), count


def _dropped(arrays: Arrays, intercept: bool) -> Array:
    """Which coefficients singular="drop" has set to 0."""
    values = inference.coefficients(arrays, intercept)
    variances = arrays["coef_cov"][:: len(values) + 1]
    return np.asarray((arrays["status"] == Status.SINGULAR) & (values == 0) & np.isnan(variances))


def _from_r2(raw: RawFit, squares: Array) -> Array:
    """Without an intercept, a window's slopes lose digits to a high level of y, and its r2 does
    not. So where it has one that is not too near 1, that gives the classical F."""
    arrays, options = raw.arrays, raw.options
    if "r2" not in arrays or options.cov != "classical" or options.restrictions is not None:
        return squares
    r2, has_constant = arrays["r2"][0], arrays["constant"].any(axis=0)
    is_better = has_constant & np.isfinite(squares) & (1 - r2 > _LEAST_UNEXPLAINED)
    return np.where(is_better, arrays["df_resid"][0] * r2 / (1 - r2), squares)

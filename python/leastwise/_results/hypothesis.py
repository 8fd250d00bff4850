"""Wald's test of linear hypotheses. Arrays end in the axes (row or group, target)."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from .._containers import Axis, Labels
from .._extras import require
from .._inputs.agreement import check_same
from .._inputs.panel import read_record
from .._solvers.chunks import load
from .._types import Array, Data, Floats
from . import inference
from .outcome import Outcome, arrange

# A variance below this share of its terms has too few digits left.
_LEAST_SHARE = 1e-11
_LEAST_LENGTH = 1e-13  # and so has a root


class Test(NamedTuple):
    """The result of `Fit.test`. Each is shaped and labelled like the fit's ``alpha``.

    Attributes
    ----------
    estimate, se
        ``R @ (alpha, *beta)`` and its standard error, along one more axis unless ``R`` is 1-D.
    statistic, pvalue
        Wald's F for all rows of ``R`` together, and the chance of a larger one.
    """

    estimate: Any
    se: Any
    statistic: Any
    pvalue: Any


Test.__test__ = False  # type: ignore[attr-defined]  # it is no test for pytest to collect


def run_test(outcome: Outcome, left: Data, right: Data) -> Test:
    matrix, inner = _read_left(outcome, left)
    values = np.asarray(read_record("r", right).values, np.float64)
    if values.shape not in ((), (1,), (len(matrix),)) or not np.isfinite(values).all():
        raise ValueError(f"r must be a finite number, or one for each of R's {len(matrix)} rows")
    if reason := why_untestable(outcome, matrix):
        raise ValueError(reason)
    if not outcome.is_rolling:
        names = outcome.options.ols_fields("fits", "squares")
        outcome = dataclasses.replace(
            outcome, planes=load({own: outcome.plane(own) for own in names})
        )
    estimate, se, statistic, pvalue = wald(outcome, matrix, values)
    rows = (arrange(planes, outcome.legend, inner) for planes in (estimate, se))
    return Test(*rows, *(arrange(plane[None], outcome.legend) for plane in (statistic, pvalue)))


def all_slopes(outcome: Outcome) -> Floats:
    intercept = outcome.options.intercept
    return np.eye(outcome.legend.sizes[2] + intercept)[intercept:]


def _read_left(outcome: Outcome, left: Data) -> tuple[Floats, list[Axis]]:
    if left is None:
        return all_slopes(outcome), outcome.inner_axes("beta")
    record, names = read_record("R", left), outcome.coefficient_names
    matrix = np.array(record.values, np.float64, ndmin=2)
    if record.values.ndim not in (1, 2) or matrix.shape[1] != len(names):
        raise ValueError(
            f"R must have a column for each of the {len(names)} coefficients {names.items()[:5]}, "
            f"not the shape {record.values.shape}"
        )
    if not np.isfinite(matrix).all():
        raise ValueError("R must be finite, but holds NaN, null or infinity")
    if (labels := record.axes[-1].labels) and not labels.is_numbered():
        check_same("columns", "R", labels, "coef_cov", names)
    rows = record.axes[0].labels or Labels(np.arange(len(matrix)))
    return matrix, [Axis(rows, role="hypothesis")] * (record.values.ndim - 1)


def why_untestable(outcome: Outcome, matrix: Floats) -> str | None:
    if len(matrix) == 0:
        return "there is nothing to test: R has no rows, or by default, the fit has no slopes"
    if _rank(matrix) < len(matrix):
        return "the rows of R are linearly dependent: drop those that follow from the others"
    if (restrictions := outcome.options.restrictions) is not None:
        for table in restrictions.constraints:
            fixed = np.pad(table[:, :-1], [(0, 0), (int(outcome.options.intercept), 0)])
            if _rank(np.r_[fixed, matrix]) < _rank(fixed) + len(matrix):
                return "constraints already fix this hypothesis, or a part of it: pass another R"
    return None


def _rank(matrix: Floats) -> int:
    """Whatever the units of its rows and columns."""
    for axis in 1, 0, 1:
        sizes = abs(matrix).max(axis, initial=0, keepdims=True)
        matrix = matrix / np.where(sizes > 0, sizes, 1)
    return int(np.linalg.matrix_rank(matrix, 1e-12)) if matrix.size else 0


def wald(outcome: Outcome, matrix: Floats, values: Floats) -> tuple[Array, Array, Array, Array]:
    """The estimates, their errors, F and its p-value."""
    planes, options = outcome.planes, outcome.options
    coefficients = inference.coefficients(planes, options.intercept)
    with np.errstate(all="ignore"):
        estimate = _combine(matrix, coefficients)
        misses = estimate - values.reshape(-1, 1, 1)
        if outcome.is_rolling or options.degree is not None:
            se, squares = _from_covariance(matrix, planes["coef_cov"], misses)
        else:
            se, squares = _from_root(outcome, matrix, misses)
        if (
            options.degree
            and not (matrix[:, 0].any() or values.any())
            and len(matrix) == options.degree
        ):
            # All slopes are zero in powers of x where they are in powers of u, which do not cancel.
            in_u = planes["solution"][1 : options.degree + 1] + 0 * estimate
            squares = _from_root(outcome, all_slopes(outcome), in_u)[1]
        statistic = squares / len(matrix)
        tail = require("scipy.special", "test()").fdtrc
        pvalue = tail(len(matrix), inference.degrees(planes)[0], statistic)
    return estimate, se + 0 * estimate, statistic, pvalue


def _combine(matrix: Floats, planes: Array) -> Array:
    """The product along the first axis. A NaN counts only where its factor is not zero."""
    is_known = np.isfinite(planes)
    total = np.tensordot(matrix, np.where(is_known, planes, 0), 1)
    return np.where(np.tensordot(abs(matrix), 1.0 * ~is_known, 1) > 0, np.nan, total)


def _from_covariance(matrix: Floats, planes: Array, misses: Array) -> tuple[Array, Array]:
    size, used = matrix.shape[1], np.flatnonzero(matrix.any(axis=0))
    square = planes.reshape((size, size, *planes.shape[1:]))[used][:, used]
    matrix = matrix[:, used]
    covariance = _combine(matrix, _combine(matrix, square).swapaxes(0, 1))
    floors = _LEAST_SHARE * _combine(abs(matrix), np.sqrt(_diagonal(square))) ** 2
    variances = _diagonal(covariance)
    se = np.sqrt(np.where(variances >= floors, variances, np.nan))
    return se, _whitened_squares(misses, covariance, floors)


def _from_root(outcome: Outcome, matrix: Floats, misses: Array) -> tuple[Array, Array]:
    """See cpp/dense/prediction.hpp. Gram-Schmidt on the roots keeps the digits that they have."""
    planes = outcome.planes
    size, *shape = planes["origin"].shape
    rows = np.pad(matrix, [(0, 0), (size - matrix.shape[1], 0)])[..., None, None]
    rows = rows - rows[:, :1] * planes["origin"]
    roots = np.einsum("ij...,jk...->ik...", rows, planes["root"].reshape(size, size, *shape))
    filling = planes["filling"].reshape(size, size, *shape) if "filling" in planes else None

    def filled(vectors: Array) -> Array:
        return vectors if filling is None else np.einsum("ij...,jk...->ik...", vectors, filling)

    lengths = np.hypot.reduce(roots, axis=1)
    roots, misses = roots / np.where(lengths > 0, lengths, 1)[:, None], np.asarray(misses / lengths)
    se = lengths * np.sqrt((filled(roots) * roots).sum(axis=1))
    for k in range(len(roots)):
        length = np.hypot.reduce(roots[k], axis=0)
        length = np.where(length > _LEAST_LENGTH, length, np.nan)
        roots[k], misses[k] = roots[k] / length, misses[k] / length
        along = (roots[k + 1 :] * roots[k]).sum(axis=1)
        roots[k + 1 :] -= along[:, None] * roots[k]
        misses[k + 1 :] -= along * misses[k]
    if filling is None:
        return se, (misses**2).sum(axis=0)
    covariance = np.einsum("ik...,jk...->ij...", filled(roots), roots)
    return se, _whitened_squares(misses, covariance, _LEAST_SHARE * _diagonal(covariance))


def _diagonal(square: Array) -> Array:
    return np.stack([square[k, k] for k in range(len(square))])


def _whitened_squares(misses: Array, covariance: Array, floors: Array) -> Array:
    """misses' · inverse(covariance) · misses, and NaN unless each pivot is above its floor."""
    total: Array = 0 * misses[0]
    for k in range(len(floors)):
        pivot = np.where(covariance[0, 0] > abs(floors[k]), covariance[0, 0], np.nan)
        total, ratios = total + misses[0] ** 2 / pivot, covariance[1:, 0] / pivot
        misses = misses[1:] - ratios * misses[0]
        covariance = covariance[1:, 1:] - ratios[:, None] * covariance[0, 1:]
    return total

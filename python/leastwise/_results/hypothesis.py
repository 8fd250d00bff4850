"""Wald's test of linear hypotheses. Arrays end in the axes (row or group, target)."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from .._checks import require
from .._containers import Axis
from .._inputs.agreement import check_same
from .._inputs.panel import read_record
from .._labels import Labels
from .._solvers.chunks import load
from .._types import Array, Data, Floats, Planes
from . import inference
from .noise import Contrasts, Covariance, Root, combine
from .outcome import Outcome, arrange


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
    is_default = left is None and not values.any()
    (estimate, se, statistic, pvalue), _ = wald(outcome, matrix, values, is_default)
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


def wald(outcome: Outcome, matrix: Floats, values: Floats, is_default: bool) -> tuple[Test, Any]:
    """The unlabelled test, and its number of restrictions. By default all slopes are zero."""
    planes, options = outcome.planes, outcome.options
    with np.errstate(all="ignore"):
        estimate = combine(matrix, inference.coefficients(planes, options.intercept))
        if "null_vectors" in planes:
            estimate = np.where(_is_identified(planes, matrix), estimate, np.nan)
        has_root = not outcome.is_rolling and options.degree is None
        noise = (Root if has_root else Covariance).of(outcome, matrix)
        se, misses = noise.errors() + 0 * estimate, estimate - values.reshape(-1, 1, 1)
        count: Any = len(matrix)
        if options.degree and not (matrix[:, 0].any() or values.any()) and count == options.degree:
            # All slopes are zero in powers of x where they are in powers of u, which do not cancel.
            noise = Root.of(outcome, all_slopes(outcome))
            misses = planes["solution"][1 : options.degree + 1] + 0 * estimate
        if is_default and "constant" in planes:
            contrasts = Contrasts.of(planes["constant"], noise.scales())
            noise, misses = noise.contrasted(contrasts), contrasts(misses)
            count = count - contrasts.is_pivot.sum(axis=0)
        df = inference.degrees(planes)[0]
        statistic = noise.whitened_squares(misses) / count
        # The sums of G clusters add up to zero, so they measure at most G - 1 directions.
        if "clusters" in planes or "times" in planes:
            most = planes["times"][0] - 1 if "times" in planes else df
            statistic = np.where(count > most, np.nan, statistic)
        pvalue = require("scipy.special", "test()").fdtrc(count, df, statistic)
    return Test(estimate, se, statistic, pvalue), count


def _is_identified(planes: Planes, matrix: Floats) -> Array:
    """Whether all solutions of a singular fit give each row of `matrix` the same value."""
    size = len(planes["origin"])
    vectors = planes["null_vectors"].reshape((size, size, *planes["origin"].shape[1:]))
    vectors = vectors.swapaxes(0, 1)[size - matrix.shape[1] :]
    along, terms = np.tensordot(matrix, vectors, 1), np.tensordot(abs(matrix), abs(vectors), 1)
    return np.asarray((abs(along) <= planes["null_slack"] * terms).all(axis=1))

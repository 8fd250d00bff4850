"""A single fit at new rows."""

import numpy as np

from .._checks import check_choice
from .._inputs.dates import since_origin
from .._inputs.legend import Legend
from .._inputs.new_rows import read_new_weights
from .._inputs.system import EPSILON
from .._types import Array, Data, Indices
from . import inference
from .outcome import Outcome


def predict(outcome: Outcome, x: Array, groups: Indices | None) -> Array:
    """One plane, from regressors as (row, target, regressor) and the group of each row."""
    planes, degree = outcome.planes, outcome.options.degree
    if degree is None or degree == 1:
        return evaluate(outcome, x, groups)
    first, are_powers = find_powers(x, outcome)
    with np.errstate(all="ignore"):
        raw = planes["alpha"] + (np.moveaxis(x, 2, 0) * planes["beta"]).sum(axis=0)
        return np.where(are_powers, evaluate(outcome, first), raw + 0 * raw)


def evaluate(
    outcome: Outcome, x: Array, groups: Indices | None = None, with_errors: bool = False
) -> Array:
    """As `Solver.predict`."""
    planes, options = outcome.planes, outcome.options
    names = "solution", "shift", "null_start", "null_records"
    fit = {name: planes[name] for name in names if name in planes}
    if with_errors:
        fit |= outcome.part("squares")
    elif options.singular == "min_norm":  # one solution has been chosen, so every row has a value
        fit["null_start"] = 0 * fit["null_start"]
    return outcome.single.solver.predict(fit, x, groups, options.threads)


def find_powers(x: Array, outcome: Outcome) -> tuple[Array, Array]:
    """The first column as the core takes it, and which rows hold its powers.

    The raw coefficients of a polynomial may cancel so that the rounding of each power would ruin
    their sum. Such rows are therefore taken as exactly those powers.
    """
    degree = outcome.options.degree or 0
    first = x[..., :1].astype(np.float64) if degree else np.zeros((len(x), 1, 1))
    with np.errstate(all="ignore"):
        powers = first ** np.arange(1, degree + 1)
        are_powers = np.asarray((abs(x - powers) <= degree * EPSILON * abs(powers)).all(axis=2))
    return first if degree == 1 else since_origin(first, outcome.legend.dates), are_powers


def read_noise_weights(
    outcome: Outcome, legend: Legend, rows: int, kind: str, weights: Data
) -> Array | None:
    """The weights of new readings, or None for an interval of the mean."""
    if check_choice("kind", kind, ("confidence", "prediction")) == "confidence":
        return None
    if weights is None and outcome.single.is_weighted:
        raise ValueError(
            "after a weighted fit, kind='prediction' needs the weights of the new rows, "
            "since sigma is the noise at a weight of 1"
        )
    return read_new_weights(legend, rows, 1.0 if weights is None else weights)


def predict_bounds(
    outcome: Outcome, x: Array, groups: Indices | None, weights: Array | None, level: float
) -> Array:
    """The lower plane and the upper. `x` is as the core takes it."""
    values, errors = evaluate(outcome, x, groups, with_errors=True)
    of_rows = slice(None) if groups is None else groups
    if weights is not None:
        roots = np.sqrt(np.where(weights > 0, weights, np.nan), dtype=np.float64)
        errors = np.hypot(errors, outcome.planes["sigma"][0, of_rows] / roots)
    quantiles = inference.quantiles(inference.degrees(outcome.planes), level)
    return inference.bounds(values[None], quantiles[:, of_rows] * errors)

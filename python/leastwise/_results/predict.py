"""A single fit at new rows."""

import numpy as np

from .._checks import check_choice
from .._inputs.dates import since_origin
from .._inputs.new_rows import read_new_weights
from .._inputs.schema import Schema
from .._inputs.system import EPSILON
from .._solvers.later import shared_matrices
from .._types import Array, Data, Indices
from . import inference
from .raw_fit import RawFit


def predict(raw: RawFit, x: Array, groups: Indices | None) -> Array:
    """As (1, row, target), from x as (row, target, regressor) and the group of each row."""
    arrays, degree = raw.arrays, raw.options.degree
    if degree is None or degree == 1:
        return evaluate(raw, x, groups)
    first, are_powers = find_powers(x, raw)
    with np.errstate(all="ignore"):
        direct = arrays["alpha"] + (np.moveaxis(x, 2, 0) * arrays["beta"]).sum(axis=0)
        return np.where(are_powers, evaluate(raw, first), direct + 0 * direct)


def evaluate(
    raw: RawFit, x: Array, groups: Indices | None = None, with_errors: bool = False
) -> Array:
    """As `Solver.predict`."""
    if with_errors:
        raw.find_part("matrices")
    assert raw.solver is not None
    return raw.solver.predict(raw.arrays, x, groups, raw.options, with_errors)


def find_powers(x: Array, raw: RawFit) -> tuple[Array, Array]:
    """The first column as the core takes it, and which rows hold its powers.

    The raw coefficients of a polynomial may cancel so that the rounding of each power would ruin
    their sum. Such rows are therefore taken as exactly those powers.
    """
    degree = raw.options.degree or 0
    first = x[..., :1].astype(np.float64) if degree else np.zeros((len(x), 1, 1))
    with np.errstate(all="ignore"):
        powers = first ** np.arange(1, degree + 1)
        are_powers = np.asarray((abs(x - powers) <= degree * EPSILON * abs(powers)).all(axis=2))
    return first if degree == 1 else since_origin(first, raw.schema.dates), are_powers


def read_noise_weights(
    raw: RawFit, schema: Schema, rows: int, kind: str, weights: Data
) -> Array | None:
    """The weights of new readings, or None for an interval of the mean."""
    if check_choice("kind", kind, ("confidence", "prediction")) == "confidence":
        return None
    if weights is None and raw.is_weighted:
        raise ValueError(
            "after a weighted fit, kind='prediction' needs the weights of the new rows, "
            "since sigma is the noise at a weight of 1"
        )
    return read_new_weights(schema, rows, 1.0 if weights is None else weights)


def _evaluate_with_errors(raw: RawFit, x: Array, groups: Indices | None) -> tuple[Array, Array]:
    """Targets with one design share the errors of their values, but for the size of the noise."""
    # Under "min_norm" only the errors say which values the data determine.
    may_share = "coef_cov" not in raw.arrays and raw.options.singular != "min_norm"
    may_share = may_share and x.shape[1] == 1 and raw.options.degree is None
    shared = shared_matrices(raw.solve_again, raw.arrays) if may_share else None
    if shared is None:
        values, errors = evaluate(raw, x, groups, with_errors=True)
        return values, errors
    of_one = {name: np.zeros_like(raw.arrays[name][..., :1]) for name in ("solution", "null_start")}
    assert raw.solver is not None
    _, of_unit_noise = raw.solver.predict(shared | of_one, x, groups, raw.options, True)
    noise = inference.noise(raw.arrays, raw.options)[slice(None) if groups is None else groups]
    return evaluate(raw, x, groups)[0], of_unit_noise * noise


def predict_bounds(
    raw: RawFit, x: Array, groups: Indices | None, weights: Array | None, level: float
) -> Array:
    """The lower bounds, then the upper. `x` is as `Solver.predict` takes it."""
    values, errors = _evaluate_with_errors(raw, x, groups)
    of_rows = slice(None) if groups is None else groups
    if weights is not None:
        roots = np.sqrt(np.where(weights > 0, weights, np.nan), dtype=np.float64)
        sigma = 1 if raw.options.cov == "known" else raw.arrays["sigma"][0, of_rows]
        errors = np.hypot(errors, sigma / roots)
    quantiles = inference.quantiles(inference.degrees(raw.arrays, raw.options), level)
    return inference.bounds(values[None], errors, quantiles[:, of_rows])

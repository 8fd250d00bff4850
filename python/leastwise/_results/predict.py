"""A single fit at new rows."""

import numpy as np

from .._inputs.system import EPSILON
from .._solvers import compiled
from .._types import Array, Indices
from .outcome import Outcome


def predict(outcome: Outcome, x: Array, groups: Indices | None) -> Array:
    """One plane, from regressors as (row, target, regressor) and the group of each row."""
    planes, degree = outcome.planes, outcome.options.degree
    if degree is None:
        return compiled.predict(planes, x, groups)
    # The raw coefficients of a polynomial may cancel so that the rounding of each power would ruin
    # their sum. Rows that are powers of their first column are therefore taken as exactly that.
    first = x[..., :1].astype(np.float64) if degree else np.zeros((len(x), 1, 1))
    with np.errstate(all="ignore"):
        powers = first ** np.arange(1, degree + 1)
        are_powers = (abs(x - powers) <= degree * EPSILON * abs(powers)).all(axis=2)
        raw = planes["alpha"] + (np.moveaxis(x, 2, 0) * planes["beta"]).sum(axis=0)
    return np.where(are_powers, compiled.predict(planes, first, None), raw + 0 * raw)

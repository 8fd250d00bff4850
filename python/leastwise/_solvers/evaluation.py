"""A solution at new rows, for `predict` and the reference."""

import numpy as np

from .._types import Array


def evaluate(design: Array, solution: Array, null_vectors: Array, slack: Array) -> Array:
    """Rows of [1 X] times a solution, or NaN where another solution would give another value."""
    with np.errstate(all="ignore"):
        values = np.einsum("...j,...j->...", design, solution)
        is_known = np.isfinite(values)
        if null_vectors.any():
            along = np.einsum("...j,...ij->...i", design, null_vectors)
            size = np.einsum("...j,...ij->...i", abs(design), abs(null_vectors))
            is_known &= (abs(along) <= slack[..., None] * size).all(axis=-1)
    return np.where(is_known, values, np.nan)

"""A single fit at new rows."""

import numpy as np

from .._solvers.evaluation import evaluate
from .._types import Array, Indices, Planes


def predict(planes: Planes, x: Array, groups: Indices) -> Array:
    """One plane, from regressors as (row, target, regressor) and the group of each row."""
    design = np.concatenate([np.ones((*x.shape[:2], 1)), x], axis=2)
    solution, null_vectors, slack = (
        planes[name].transpose(1, 2, 0) for name in ("solution", "null_vectors", "null_slack")
    )
    null_vectors = null_vectors.reshape((*solution.shape, solution.shape[2]))
    null_vectors = null_vectors[:, :, null_vectors.any(axis=(0, 1, 3))]
    return evaluate(design, solution[groups], null_vectors[groups], slack[groups, :, 0])[None]

"""Each kind of covariance, from its definition."""

import numpy as np

from .._inputs.options import Options
from .._types import Array

# Where the rank rule is silent: what counts as no part in a dependence, or as a leverage of 1.
ROUNDING = 3e-14


def find_noise(
    q: Array, residuals: Array, rows: float, df: float, options: Options, clusters: Array | None
) -> tuple[Array, list[int]]:
    """The covariance of the noise in q's coordinates, and the numbers of clusters of two keys."""
    if options.cov == "classical":
        return np.divide(residuals @ residuals, df) * np.eye(q.shape[1]), [0, 0]
    room = 1 - (q**2).sum(axis=1)
    room = np.where(room > ROUNDING, room, np.nan)
    inflation = {"HC1": np.sqrt(np.divide(rows, df)), "HC2": room**-0.5, "HC3": 1 / room}
    scores = q.T * residuals * inflation.get(options.cov, 1)
    if options.cov == "HAC":
        scores = _runs(scores, options.hac_lags or 0)
    if clusters is None:
        return scores @ scores.T, [0, 0]
    filling, counts = np.zeros((len(scores), len(scores))), list[int]()
    for sign, keys in zip((1, 1, -1), clusters, strict=False):
        distinct, places = np.unique(keys, return_inverse=True)
        sums = np.zeros((len(distinct), len(scores)))
        np.add.at(sums, places, scores.T)
        factor = np.divide(len(sums) * (rows - 1), (len(sums) - 1) * df or np.nan)
        filling, counts = filling + sign * factor * sums.T @ sums, [*counts, len(sums)]
    return filling, [*counts, 0][:2]


def _runs(scores: Array, lags: int) -> Array:
    """Summing over every run of lags + 1 rows gives rows `lag` apart Bartlett's weight.

    Runs that hold all rows are alike, so one stands for any beyond the first.
    """
    count, rows = scores.shape
    span = min(lags + 1, rows)
    sums = np.array([np.convolve(row, np.ones(span)) for row in scores])
    whole = scores.sum(axis=1, keepdims=True) * np.sqrt(lags + 1.0 - span)
    return np.asarray(np.c_[sums.reshape(count, rows + span - 1), whole] / np.sqrt(lags + 1.0))

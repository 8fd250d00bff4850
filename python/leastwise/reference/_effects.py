"""Fixed effects, by a regression on their dummies."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Indices
from ._restrictions import norms


class Absorbed(NamedTuple):
    """What the effects took out of a fit's usable rows."""

    rank: int
    rank_beside_clusters: int  # a key whose levels each lie within one cluster counts as one
    y: Array  # as it was given
    sizes: Array  # the largest of each regressor, as it was given
    leverage: Array  # on the dummies


def remove_effects(
    table: Array, weights: Array, usable: Array, keys: Indices, clusters: Indices | None
) -> tuple[Array, Array, Absorbed]:
    """The residuals of [y X] in every row; y's effects; and the rest. NaN where the usable rows do
    not determine a row's effects. `clusters` are those of the usable rows."""
    dummies = np.concatenate([key[:, None] == np.unique(key) for key in keys], axis=1) * 1.0
    roots = np.sqrt(weights[usable])[:, None]
    _, values, directions = np.linalg.svd(dummies[usable], full_matrices=False)
    basis = dummies @ directions[values > 1e-9].T
    is_determined = np.isclose(norms(basis.T) ** 2, len(keys), rtol=1e-10, atol=0)
    q, r = np.linalg.qr(basis[usable] * roots)
    effects = np.zeros(table.shape)
    for _ in range(2):
        effects += basis @ np.linalg.solve(r, q.T @ ((table - effects)[usable] * roots))
    effects[~is_determined] = np.nan
    residuals = table - effects
    # Of a column that the effects absorb, only rounding is left.
    sizes = abs(table[usable]).max(axis=0, initial=0)
    is_rounding = abs(residuals) <= 1e-13 * sizes
    residuals[is_rounding & is_rounding[usable].all(axis=0)] = 0

    def is_nested(key: Indices) -> bool:
        ways = () if clusters is None else clusters[:2]
        return any(len(set(zip(key, way, strict=True))) == len(set(key)) for way in ways)

    counted = [len(set(key)) for key in keys[:, usable] if not is_nested(key)]
    beside_clusters = len(r) if len(counted) == 2 else max(counted, default=1)
    return (
        residuals,
        effects[:, 0],
        Absorbed(len(r), beside_clusters, table[usable, 0], sizes[1:], (q**2).sum(axis=1)),
    )

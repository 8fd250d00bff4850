"""A ridge and constraints as rows, and the bounds that hold a fit."""

from typing import NamedTuple

import numpy as np

from .._inputs.restrictions import Restrictions
from .._types import Array


class Model(NamedTuple):
    """The restrictions of one fit. Columns count from the intercept's, which is free."""

    ridge: Array
    rows: Array  # independent
    sides: Array
    bounds: Array | None

    @classmethod
    def of(cls, given: Restrictions | None, group: int, size: int) -> "Model":
        if given is None:
            return cls(np.zeros(size), np.zeros((0, size)), np.zeros(0), None)
        table = np.pad(given.constraints[group % len(given.constraints)], [(0, 0), (1, 0)])
        kept: list[int] = []
        for row in range(len(table)):
            kept += [row] * (_null_space(table[[*kept, row], :-1]).shape[1] < size - len(kept))
        bounds = None if given.bounds is None else np.c_[[-np.inf, np.inf], given.bounds]
        return cls(np.r_[0, given.ridge], table[kept, :-1], table[kept, -1], bounds)

    @property
    def spared_rows(self) -> int:
        return min(len(self.ridge) - 1, int(np.count_nonzero(self.ridge)) + len(self.rows))

    def pinned(self) -> Array:
        """Which coefficients the constraints fix."""
        return np.asarray(abs(_null_space(self.rows)).max(axis=1, initial=0) < 1e-12)

    def stacked(self, sizes: Array) -> tuple[Array, Array]:
        """Rows and their y, for a design whose columns have these norms: the penalty's, and then
        the constraints', which are orthonormal where the columns are unit."""
        penalty, sizes = (
            np.diag(np.sqrt(self.ridge))[self.ridge > 0],
            np.hypot(sizes, self.ridge**0.5),
        )
        triangle = np.linalg.qr((self.rows / np.where(sizes > 0, sizes, 1)).T)[1]
        table = np.linalg.solve(triangle.T, np.c_[self.rows, self.sides])
        return np.r_[penalty, table[:, :-1]], np.r_[np.zeros(len(penalty)), table[:, -1]]

    def holding_bounds(self, design: Array, y: Array) -> "Model":
        """With a constraint for each bound that holds the fit of these weighted rows."""
        assert self.bounds is not None
        start = np.clip(0, *self.bounds)
        start = _walk(self.rows, self.sides, self.rows[:0], self.bounds, start)[0]
        values, held = _walk(design, y, self.rows, self.bounds, start)
        rows = np.r_[np.eye(len(held))[held], self.rows]
        return self._replace(rows=rows, sides=np.r_[values[held], self.sides])


def _null_space(rows: Array) -> Array:
    sizes = abs(rows).max(axis=1, initial=0, keepdims=True)
    _, values, vectors = np.linalg.svd(rows / np.where(sizes > 0, sizes, 1))
    return np.asarray(vectors[np.count_nonzero(values > 1e-12) :].T)


def _walk(design: Array, y: Array, rows: Array, bounds: Array, x: Array) -> tuple[Array, Array]:
    """The best x that keeps `rows @ x`, and which bounds hold it. It frees each in turn."""
    held, identity = np.zeros(len(x), bool), np.eye(len(x))

    def descend(x: Array, held: Array) -> tuple[Array, Array]:
        while True:
            moves = _null_space(np.r_[rows, identity[held]])
            moves[abs(moves).max(axis=1, initial=0) < 1e-13] = 0
            cutoff = 1e-14 * np.linalg.norm(design) / (np.linalg.norm(design @ moves) or 1)
            step = moves @ np.linalg.pinv(design @ moves, cutoff) @ (y - design @ x)
            within = np.clip(x + step, *bounds)
            parts = np.where(within != x + step, (within - x) / step, np.inf)
            if parts.min() == np.inf:
                return within, held
            first = identity[parts.argmin()] > 0
            x, held = (
                np.where(first, within, np.clip(x + parts.min() * step, *bounds)),
                held | first,
            )

    x, held = descend(x, held)
    seen = {(held.tobytes(), x[held].tobytes())}
    while True:
        for freed in np.flatnonzero(held):
            found, holds = descend(x, held & (identity[freed] == 0))
            if (key := (holds.tobytes(), found[holds].tobytes())) not in seen:
                x, held, seen = found, holds, seen | {key}
                break
        else:
            return x, held

"""A ridge and constraints as rows, and the bounds that hold a fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._inputs.restrictions import Restrictions
from .._types import Array

_MOST_MISS = 1e-10  # a fit that misses a constraint by a larger share of its terms is OUT_OF_RANGE
_CANCELLED = 1e-13  # an entry that elimination leaves below this share of its terms is zero
_AT_BOUND = 1e-11  # a slope is at its bound if going there moves the fit by a smaller share
_LEAST_STEP = 1e-7  # of a step of length 1: a slope whose part is smaller does not leave its bound
_ROUNDING_OF_STEP = 1e-13  # the pseudo-inverse leaves this share of a step in the fitted values


class FitRestrictions(NamedTuple):
    """The restrictions of one fit. Columns count from the intercept's, which is free."""

    ridge: Array
    rows: Array  # independent
    sides: Array
    bounds: Array | None

    @classmethod
    def of(cls, given: Restrictions | None, group: int, size: int) -> "FitRestrictions":
        if given is None:
            return cls(
                ridge=np.zeros(size), rows=np.zeros((0, size)), sides=np.zeros(0), bounds=None
            )
        table = np.pad(given.constraints[group % len(given.constraints)], [(0, 0), (1, 0)])
        kept = _eliminate(table, np.ones(size))[1] > 0
        bounds = None if given.bounds is None else np.c_[[-np.inf, np.inf], given.bounds]
        return cls(
            ridge=np.r_[0, given.ridge], rows=table[kept, :-1], sides=table[kept, -1], bounds=bounds
        )

    @property
    def spared_rows(self) -> int:
        return min(len(self.ridge) - 1, int(np.count_nonzero(self.ridge)) + len(self.rows))

    def pinned(self) -> Array:
        """Which coefficients the constraints fix."""
        return np.asarray(~_moves(self.rows, np.ones(len(self.ridge))).any(axis=1))

    def solved(self, sizes: Array) -> tuple["FitRestrictions", Array]:
        """With each constraint solved for one slope, whose column has the least norm that it can.
        Also those slopes. The data hardly show them, so they are found from the others."""
        table, pivots = _eliminate(np.c_[self.rows, self.sides], _weakness(sizes, self.ridge))
        return self._replace(rows=table[:, :-1], sides=table[:, -1]), pivots

    def holds(self, coefficients: Array, share: float = _MOST_MISS) -> bool:
        terms = abs(self.rows) @ abs(coefficients) + abs(self.sides)
        misses = abs(self.rows @ coefficients - self.sides)
        return bool((misses <= share * terms + 1e-14 * terms.sum()).all())

    def holding(self, columns: Array, values: Array) -> "FitRestrictions":
        """With a constraint on each of those slopes."""
        rows = np.r_[np.eye(len(values))[columns], self.rows]
        return self._replace(rows=rows, sides=np.r_[values[columns], self.sides])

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

    def within_bounds(self, design: Array, y: Array) -> tuple[Array, Array]:
        """The best slopes for these weighted rows, and which of them a bound holds."""
        assert self.bounds is not None
        return _walk(design, y, self.rows, self.bounds, self.start())

    def fixed_by_bounds(
        self,
        design: Array,
        slopes: Array,
        rounding: Array,
        find_redundant: Callable[[Array], Array],
    ) -> Array:
        """Which of the best slopes are at a bound in every fit that is as good.

        A slope can leave its bound if some step moves it inward, moves no other outward, and
        changes neither the fitted values nor the constraints by more than rounding does. That is
        `rounding` of each column's norm, times the step in its slope. `find_redundant` takes the
        fixed slopes, and gives those of the rest that add nothing. Rounding would send them far.
        """
        assert self.bounds is not None
        units, size = _weakness(norms(design)), abs(slopes) @ norms(design)
        above, below = abs(slopes - self.bounds)
        is_at_bound = np.minimum(above, below) <= _AT_BOUND * size * units
        inward = np.where(above < below, 1, -1) * is_at_bound
        sizes = norms((self.rows * units).T)[:, None]
        unchanged = np.r_[design, self.rows / sizes] * units
        while inward.any():
            signs = np.where([inward > 0, inward < 0], 0, [[-np.inf], [np.inf]])
            signs[:, find_redundant(inward != 0)] = 0
            length = np.r_[np.zeros(len(unchanged)), 1]
            step = _walk(np.r_[unchanged, [inward]], length, design[:0], signs, 0.0 * inward)[0]
            is_freed = step * inward > _LEAST_STEP
            if not (
                is_freed.any()
                and norms(unchanged @ step) < (rounding + _ROUNDING_OF_STEP) @ abs(step)
            ):
                break
            inward[is_freed] = 0
        return np.asarray(inward != 0)

    def start(self) -> Array:
        """Slopes within the bounds that come as near to the constraints as any can."""
        assert self.bounds is not None
        sizes, nearest_zero = abs(self.rows).max(axis=1, keepdims=True), np.clip(0, *self.bounds)
        rows, sides = self.rows / sizes, self.sides / sizes[:, 0]
        return _walk(rows, sides, rows[:0], self.bounds, nearest_zero)[0]


def check_feasible(given: Restrictions | None) -> None:
    if given is None or given.constraints.size == 0:
        return
    groups, _, size = given.constraints.shape
    for group in range(groups):
        where = f" in the group at position {group}" * (groups > 1)
        table = np.pad(given.constraints[group], [(0, 0), (1, 0)])
        table, pivots = _eliminate(table, np.ones(size))
        if table[pivots == 0, -1].any():
            raise ValueError(f"constraints contradict each other{where}")
        restrictions = FitRestrictions.of(given, group, size)
        with np.errstate(all="ignore"):
            if restrictions.bounds is not None and not restrictions.holds(
                restrictions.start(), 1e-12
            ):
                raise ValueError(f"no slopes within bounds satisfy constraints{where}")


def norms(columns: Array) -> Array:
    """Column norms that do not overflow."""
    return np.asarray(np.hypot.reduce(columns, axis=0, initial=0))


def _weakness(sizes: Array, ridge: Array | float = 0) -> Array:
    sizes = np.hypot(sizes, ridge**0.5)
    return np.asarray(1 / np.where(sizes > 0, sizes, 1))


def _eliminate(table: Array, weakness: Array) -> tuple[Array, Array]:
    """Gauss-Jordan on rows of [A b]. Each is solved for the slope whose entry times `weakness` is
    largest. Returns the rows and those slopes, with 0 for a row that follows from the others."""
    table, pivots = table.copy(), np.zeros(len(table), int)
    terms = abs(table)
    for row in range(len(table)):
        if pivot := (abs(table[row, : len(weakness)]) * weakness).argmax():
            pivots[row], divisor = pivot, table[row, pivot]
            table[row], terms[row] = table[row] / divisor, terms[row] / abs(divisor)
            multiples = np.where(np.arange(len(table)) == row, 0, table[:, pivot])
            table -= np.outer(multiples, table[row])
            terms = np.maximum(terms, np.outer(abs(multiples), terms[row]))
            table[abs(table) <= _CANCELLED * terms] = 0
    return table, pivots


def _moves(rows: Array, weakness: Array) -> Array:
    """Column j is the step that adds 1 to slope j and keeps `rows @ x`, or 0 for a pivot."""
    table, pivots = _eliminate(rows, weakness)
    moves = np.eye(len(weakness))
    moves[pivots[pivots > 0]] -= table[pivots > 0]
    return moves


def _walk(design: Array, y: Array, rows: Array, bounds: Array, x: Array) -> tuple[Array, Array]:
    """The best x that keeps `rows @ x`, and which bounds hold it. It frees each in turn."""
    held, identity, weakness = np.zeros(len(x), bool), np.eye(len(x)), _weakness(norms(design))

    def descend(x: Array, held: Array) -> tuple[Array, Array]:
        while True:
            moves = _moves(np.r_[identity[held], rows], weakness)
            # From where the slopes that can move are 0, since x may be far off in a large column.
            base = x - moves @ x
            moves = moves[:, moves.any(axis=0)]
            moves = moves / abs(moves / weakness[:, None]).max(axis=0, initial=0)
            cutoff = 1e-14 / (np.linalg.norm(design @ moves) or 1)
            best = base + moves @ (np.linalg.pinv(design @ moves, cutoff) @ (y - design @ base))
            step, within = best - x, np.clip(best, *bounds)
            parts = np.where(within != best, (within - x) / step, np.inf)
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

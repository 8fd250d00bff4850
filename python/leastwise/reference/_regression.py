"""One regression and its statistics, from their definitions."""

from typing import Any

import numpy as np

from .._fields import Status
from .._inputs.options import Options
from .._inputs.system import EPSILON
from .._types import Array
from ._noise import ROUNDING, find_noise
from ._restrictions import Model

SLACK = 1e-9  # how far a new row may stray from a dependence


def is_usable(y: Array, x: Array, weights: Array) -> Array:
    return np.asarray(np.isfinite(y) & np.isfinite(x).all(axis=1) & (weights > 0))


def norms(columns: Array) -> Array:
    """Column norms that do not overflow."""
    return np.asarray(np.hypot.reduce(columns, axis=0, initial=0))


def unit_singular_values(columns: Array) -> Array:
    """The singular values of the columns, each scaled to unit norm."""
    sizes = norms(columns)
    return np.linalg.svd(columns / np.where(sizes > 0, sizes, 1), compute_uv=False)


def is_determined(rows: Array, null_vectors: Array) -> Array:
    """Whether all solutions give each row of the design the same value."""
    along, size = rows @ null_vectors.T, abs(rows) @ abs(null_vectors.T)
    return np.asarray((abs(along) <= SLACK * size).all(axis=1))


class Regression:
    """The fit of usable rows. Columns count from the intercept's, 0, even without one."""

    def __init__(
        self,
        y: Array,
        x: Array,
        weights: Array,
        relevance: Array,
        options: Options,
        enough: bool = True,
        reported: Array | None = None,
        group: int = 0,
        clusters: Array | None = None,
    ) -> None:
        """Each row of `reported` mixes the solution into one coefficient, if they differ."""
        self.reported = reported
        size, intercept = x.shape[1] + 1, options.intercept
        self.y, self.design = y, np.column_stack([np.ones(len(y)), x])
        self.intercept, self.columns = intercept, list(range(not intercept, size))
        self.solution, self.null_vectors = np.full(size, np.nan), np.zeros((size, size))
        self.leverage = np.full(len(y), np.nan)
        self.results: dict[str, Any] = {"nobs": len(y), "status": Status.TOO_FEW}
        self.model, self.relevance = Model.of(options.restrictions, group, size), relevance
        if enough and np.count_nonzero(relevance) >= max(
            1, len(self.columns) - self.model.spared_rows
        ):
            self.rows = relevance.sum() ** 2 / (relevance**2).sum()
            scale = self.rows / relevance.sum()
            self.roots = np.sqrt(weights) * np.sqrt(relevance * scale)
            self.model = self.model._replace(ridge=self.model.ridge * scale)
            self.weighted = self.design * self.roots[:, None]
            with np.errstate(all="ignore"):
                self._fit(options)
                self.results |= self._statistics(options, clusters)
        self.results["solution"] = np.r_[self.solution, np.zeros(size)]

    def at_rows(self, y: Array, x: Array) -> dict[str, Array]:
        design = np.column_stack([np.ones(len(y)), x])
        with np.errstate(all="ignore"):
            fitted = design @ self.solution
            fitted[
                ~(
                    np.isfinite(design).all(axis=1)
                    & np.isfinite(fitted)
                    & is_determined(design, self.null_vectors)
                )
            ] = np.nan
        return {"fitted": fitted, "resid": np.where(np.isfinite(y), y, np.nan) - fitted}

    def _fit(self, options: Options) -> None:
        self.stacked = self._stack(self.model)
        self.rank, self.kept, self.free = self._find_rank(self.stacked)
        self._solve(self.model, self.kept)
        self._find_null_vectors()
        if self.model.bounds is not None:
            self._solve_within_bounds()
        if options.singular == "min_norm" and self.free.any():
            self._minimise_norm()

    def _stack(self, model: Model) -> Array:
        return np.vstack([self.weighted, model.stacked(norms(self.weighted))[0]])

    def _rank_of(self, design: Array, columns: list[int]) -> int:
        values = unit_singular_values(design[:, columns])
        return int(np.sum(values > EPSILON * max(self.rows, 16) * values[:1]))

    def _find_rank(self, design: Array) -> tuple[int, list[int], Array]:
        """A coefficient is `free` when the rank can spare its column. `kept` spares all it can."""

        def can_spare(j: int, columns: list[int]) -> bool:
            others = [other for other in columns if other != j]
            return len(columns) > rank and self._rank_of(design, others) >= rank

        rank, kept = self._rank_of(design, self.columns), list(self.columns)
        free = np.zeros(len(self.solution), bool)
        for j in reversed(self.columns):
            free[j] = can_spare(j, self.columns)
            if can_spare(j, kept):
                kept.remove(j)
        return rank, kept, free

    def _regress(self, target: Array, below: Array) -> tuple[Array, Array]:
        """The coordinates in q, and the weighted target that they are of. `below` goes under it."""
        weighted = np.r_[(target - self._level(target)) * self.roots, below]
        return self.q.T @ weighted, weighted

    def _level(self, values: Array) -> Any:
        """With an intercept, measuring from one of the rows changes only the intercept."""
        return values[self.roots.argmax()] * self.intercept

    def _coefficients(self, target: Array, along: Array) -> Array:
        coefficients = self.from_q @ along
        coefficients[0] += self._level(target)
        return np.asarray(coefficients)

    def _solve(self, model: Model, kept: list[int]) -> None:
        rows, sides = model.stacked(norms(self.weighted))
        self.origin = np.r_[0, self._level(self.design[:, 1:])]
        self.q, r = np.linalg.qr(
            np.r_[(self.design - self.origin) * self.roots[:, None], rows][:, kept]
        )
        # These map q's coordinates to coefficients: from the origin, and of the design itself.
        self.root = np.zeros((len(self.origin), len(kept)))
        self.root[kept] = np.linalg.inv(r / norms(r)) / norms(r)[:, None]
        self.from_q = self.root.copy()
        self.from_q[0] -= self.origin @ self.root
        along, weighted = self._regress(self.y, sides)
        # The constraints fix some directions of those coordinates, and the fit has the others.
        count = len(model.rows)
        basis, r = np.linalg.qr((model.rows @ self.root).T, "complete")
        for _ in range(2):
            along = along + basis[:, :count] @ np.linalg.solve(
                r[:count].T, model.sides - model.rows @ self.root @ along
            )
        self.moves = basis[:, count:]
        self.solution = self._coefficients(self.y, along)
        self.residuals = (weighted - self.q @ along)[: len(self.y)]
        self.leverage = ((self.q[: len(self.y)] @ self.moves) ** 2).sum(axis=1)

    def _find_null_vectors(self) -> None:
        sizes = norms(self.stacked)
        for j in set(self.columns) - set(self.kept):
            column = self.design[:, j]
            vector = self._coefficients(
                column, self._regress(column, self.stacked[len(column) :, j])[0]
            )
            vector[j] = -1
            matters = self.free & (abs(vector) * sizes >= ROUNDING * sizes[j])
            self.null_vectors[j] = np.where(matters, vector, 0)

    def _solve_within_bounds(self) -> None:
        penalty = np.diag(self.model.ridge**0.5)
        table = np.c_[self.design, self.y]
        table = table - self._level(table)
        table = table - self.intercept * np.average(table, axis=0, weights=self.roots**2)
        table = table * self.roots[:, None] * (np.arange(table.shape[1]) > 0)
        y = np.r_[table[:, -1], np.zeros(len(penalty))]
        holding = self.model.holding_bounds(np.r_[table[:, :-1], penalty], y)
        self._solve(holding, self._find_rank(self._stack(holding))[1])
        for row, side in zip(holding.rows, holding.sides, strict=True):
            if np.count_nonzero(row) == 1:
                self.solution[row != 0] = side / row.sum()

    def _minimise_norm(self) -> None:
        basis = np.linalg.qr(self.null_vectors[self.null_vectors.any(axis=1)].T)[0]
        self.solution -= basis @ (basis.T @ self.solution)
        self.root = self.from_q = self.from_q - basis @ (basis.T @ self.from_q)
        self.null_vectors[:] = self.free[:] = self.origin[:] = False

    def _skew(self, unexplained: float) -> float:
        counts = self.relevance > 0
        residuals, weights = self.residuals[counts] / self.roots[counts], self.relevance[counts]
        residuals = residuals / abs(residuals).max()
        residuals = residuals - np.average(residuals, weights=weights)
        second, third = (np.average(residuals**power, weights=weights) for power in (2, 3))
        return np.nan if unexplained < 1e-26 else float(third / second**1.5)

    def _statistics(self, options: Options, clusters: Array | None) -> dict[str, Any]:
        rank, is_singular = self.rank - len(self.model.rows), self.rank < len(self.columns)
        df, size = self.rows - rank, len(self.solution)
        per_df, residual_norm = 1 / df if df > 0 else np.nan, norms(self.residuals)
        sigma = residual_norm * np.sqrt(per_df)
        q, unit = self.q[: len(self.y)] @ self.moves, residual_norm or 1
        filling, counts = find_noise(q, self.residuals / unit, self.rows, df, options, clusters)
        moves = np.where(self.model.pinned(), 0, unit)[:, None]
        root, factor = (own @ self.moves * moves for own in (self.root, self.from_q))
        solution, free, design = self.solution, self.free, self.stacked
        if self.model.bounds is not None:
            solution = np.clip(solution, *self.model.bounds)
        if self.reported is not None:
            solution, factor = self.reported @ solution, self.reported @ factor
            free = ~is_determined(self.reported, self.null_vectors)
            design = design @ np.linalg.inv(self.reported)
        blank = np.where(free, np.nan, 0)
        lengths = norms(factor.T)
        factor = factor / np.where(lengths > 0, lengths, 1)[:, None]
        covariance = factor @ filling @ factor.T + np.add.outer(blank, blank) + 0 * per_df
        # Only two ways of clustering can give less than 0 by more than rounding.
        variances = covariance.diagonal() if clusters is not None else abs(covariance.diagonal())
        coefficients, errors = solution + blank, lengths * np.sqrt(variances)
        covariance = lengths[:, None] * covariance * lengths
        np.fill_diagonal(covariance, errors**2)
        root = root * (
            np.sqrt(per_df) * residual_norm / unit if options.cov == "classical" else 1 + 0 * per_df
        )
        errors[0] = errors[0] if self.intercept else np.nan

        ranks = (self._rank_of(self.weighted, own) for own in ([0, *self.columns], self.columns))
        centred = self.intercept or len(set(ranks)) == 1
        shifted = self.y - self.y[self.roots.argmax()]
        mean = np.average(shifted, weights=(self.roots / self.roots.max()) ** 2)
        variation = norms((shifted - mean) * self.roots)
        total = variation if centred else norms(self.y * self.roots)
        unexplained = (residual_norm / total) ** 2 if variation > 0 else np.nan
        values = unit_singular_values(design[:, self.columns])
        return {
            "status": Status.SINGULAR if is_singular else Status.OK,
            "alpha": coefficients[0],
            "beta": coefficients[1:],
            "rank": rank,
            "df_resid": df,
            "sse": residual_norm**2,
            "sigma": sigma,
            "r2": 1 - unexplained,
            "r2_adj": 1 - unexplained * (self.rows - centred) * per_df,
            "alpha_se": errors[0],
            "beta_se": errors[1:],
            "alpha_t": coefficients[0] / errors[0],
            "beta_t": coefficients[1:] / errors[1:],
            "coef_cov": covariance[np.ix_(self.columns, self.columns)],
            "condition_number": np.inf if is_singular else values[0] / values[-1],
            "resid_skew": self._skew(float(unexplained)),
            "centred": centred,
            "clusters": counts,
            "origin": self.origin,
            "root": np.pad(root, [(0, 0), (0, size - root.shape[1])]),
            "filling": np.pad(filling, (0, size - len(filling))),
        }

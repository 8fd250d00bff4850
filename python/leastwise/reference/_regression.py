"""One regression and its statistics, from their definitions."""

from typing import Any

import numpy as np

from .._fields import Status
from .._inputs.options import Options
from .._inputs.system import EPSILON
from .._types import Array
from ._covariance import ROUNDING, find_sandwich
from ._effects import Absorbed
from ._estimate import Estimate, Noise, Powers, is_determined
from ._restrictions import FitRestrictions, norms
from ._spikes import has_spike, is_spoilt

SLACK = 1e-9  # how far a new row may stray from a dependence
_FLOAT32_SLACK = 1e-5
_FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
_EXACT_FIT = 1e-26  # a 1 - r2 below this leaves residuals of 1e-13 of y, which are only rounding
# The way to the minimum norm may move the fitted values by these shares of their terms, which is
# their rounding, and of the residuals, which changes the SSE in its 12th digit.
_MOVE_OF_TERMS = 64 * EPSILON
_MOVE_OF_RESIDUALS = 1e-6


def is_usable(y: Array, x: Array, weights: Array) -> Array:
    return np.asarray(np.isfinite(y) & np.isfinite(x).all(axis=1) & (weights > 0))


def unit_singular_values(columns: Array) -> Array:
    """The singular values of the columns, each scaled to unit norm."""
    sizes = norms(columns)
    return np.linalg.svd(columns / np.where(sizes > 0, sizes, 1), compute_uv=False)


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
        absorbed: Absorbed | None = None,
        is_single_fit: bool = False,
    ) -> None:
        """Each row of `reported` mixes the solution into one coefficient, if they differ."""
        # Beside effects, an intercept stands for one of them, and is not reported.
        size, intercept = x.shape[1] + 1, options.intercept or absorbed is not None
        self.absorbed, self.other_effects = absorbed, 0 if absorbed is None else absorbed.rank - 1
        if reported is None and options.x_origin:
            reported = np.array([[1, -options.x_origin], [0, 1]])
        self.reported, self.is_minimised = reported, False
        self.y, self.design = y, np.column_stack([np.ones(len(y)), x])
        self.intercept, self.columns = intercept, list(range(not intercept, size))
        self.solution, self.null_vectors = np.full(size, np.nan), np.zeros((size, size))
        self.is_float32 = np.isin(np.arange(size) - 1, options.float32_regressors)
        self.leverage = np.full(len(y), np.nan)
        self.noise: Noise | None = None
        self.results: dict[str, Any] = {"nobs": len(y), "status": Status.TOO_FEW}
        self.restrictions, self.relevance = (
            FitRestrictions.of(options.restrictions, group, size),
            relevance,
        )
        self.bounds_identify = is_single_fit and self.restrictions.bounds is not None
        unknowns = 1 if self.bounds_identify else len(self.columns) - self.restrictions.spared_rows
        if enough and np.count_nonzero(relevance) >= max(1, unknowns + self.other_effects):
            self.rows = relevance.sum() ** 2 / (relevance**2).sum()
            scale = self.rows / relevance.sum()
            self.roots = np.sqrt(weights) * np.sqrt(relevance * scale)
            self.restrictions = self.restrictions._replace(ridge=self.restrictions.ridge * scale)
            self.weighted = self.design * self.roots[:, None]
            self.given = (y, x) if absorbed is None else (absorbed.y, absorbed.x)
            with np.errstate(all="ignore"):
                self._fit(options)
                is_sound = self._is_representable() and self.restrictions.holds(self._clipped())
                is_lost = options.degree is None and is_spoilt(*self.given, self.roots, intercept)
                if is_sound and not is_lost:
                    self.results |= self._statistics(options, clusters)
                else:
                    self.solution[:], self.leverage[:] = np.nan, np.nan
                    self.results["status"] = Status.OUT_OF_RANGE

    @property
    def slack(self) -> float:
        return _FLOAT32_SLACK if self.null_vectors[:, self.is_float32].any() else SLACK

    def estimate(self, powers: Powers | None) -> Estimate:
        return Estimate(
            coefficients=self.solution,
            null_vectors=self.null_vectors[self.null_vectors.any(axis=1)],
            slack=self.slack,
            powers=powers,
        )

    def at_rows(self, y: Array, x: Array) -> dict[str, Array]:
        design = np.column_stack([np.ones(len(y)), x])
        levels = 0.0 if self.absorbed is None else np.r_[0, self.absorbed.sizes]
        with np.errstate(all="ignore"):
            fitted = design @ self.solution
            fitted[
                ~(
                    np.isfinite(design).all(axis=1)
                    & np.isfinite(fitted)
                    & (
                        is_determined(design, self.null_vectors, self.slack, levels)
                        | self.is_minimised
                    )
                )
            ] = np.nan
        return {"fitted": fitted, "resid": np.where(np.isfinite(y), y, np.nan) - fitted}

    def _fit(self, options: Options) -> None:
        self.stacked = self._stack(self.restrictions)
        self.rank = self._find_dependences(self.columns)
        if self.restrictions.bounds is not None:
            self._solve_within_bounds()
        if options.singular == "min_norm" and self.free.any():
            self._minimise_norm()
        self.is_dropped: Array = np.zeros(len(self.solution), bool)
        if options.singular == "drop":  # the fit is then that of the columns that were kept
            self.is_dropped = np.asarray(self.null_vectors.any(axis=1))
            self.null_vectors = np.zeros_like(self.null_vectors)

    def _find_dependences(self, columns: list[int]) -> int:
        """Solves with those columns, and returns their rank."""
        rank, kept, self.free = self._find_rank(self.stacked, columns)
        self._solve(self.restrictions, kept, is_constrained=columns == self.columns)
        self._find_null_vectors(set(columns) - set(kept))
        return rank

    def _is_representable(self) -> bool:
        """Whether no coefficient overflows, and none underflows that is more than rounding."""
        sizes = norms((self.design - self.origin) * self.roots[:, None])
        parts_of_y = abs((self.root * sizes[:, None]) @ self.along)
        matters = (sizes > 1) & (parts_of_y > 16 * EPSILON * norms(self.y * self.roots))
        underflows = matters & (parts_of_y / sizes < np.finfo(float).tiny)
        return bool(np.isfinite(self.solution).all() and not underflows.any())

    def _clipped(self) -> Array:
        bounds = self.restrictions.bounds
        return self.solution if bounds is None else np.asarray(np.clip(self.solution, *bounds))

    def _stack(self, restrictions: FitRestrictions) -> Array:
        sizes = norms(self.weighted)
        return np.vstack([self.weighted, restrictions.solved(sizes)[0].stacked(sizes)[0]])

    def _rank_of(self, design: Array, columns: list[int]) -> int:
        sizes = self._units(design)
        scaled = (design / np.where(sizes > 0, sizes, 1))[:, columns]
        values = np.linalg.svd(scaled, compute_uv=False)
        return int(np.sum(values > self._tolerance() * np.maximum(values[:1], 1)))

    def _units(self, design: Array) -> Array:
        """The norm of each column, and for one that came as float32, as much more as its tolerance
        is looser. Its rounding is that of its size before any effects were taken out."""
        sizes = norms(design)
        levels = 0.0 if self.absorbed is None else np.r_[0, self.absorbed.sizes] * norms(self.roots)
        tolerance = 2 * _FLOAT32_EPSILON * np.sqrt(self.is_float32.sum())
        looseness = max(1, tolerance / self._tolerance())
        return np.asarray(np.hypot(sizes, levels) * np.where(self.is_float32, looseness, 1))

    def _tolerance(self) -> float:
        return float(EPSILON * max(self.rows, 16))

    def _find_rank(self, design: Array, among: list[int]) -> tuple[int, list[int], Array]:
        """A coefficient is `free` when the rank can spare its column. `kept` spares all it can."""

        def can_spare(j: int, columns: list[int]) -> bool:
            others = [other for other in columns if other != j]
            return len(columns) > rank and self._rank_of(design, others) >= rank

        rank, kept = self._rank_of(design, among), list(among)
        free = np.zeros(len(self.solution), bool)
        for j in reversed(among):
            free[j] = can_spare(j, among)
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

    def _solve(
        self, restrictions: FitRestrictions, kept: list[int], is_constrained: bool = True
    ) -> None:
        restrictions, pivots = restrictions.solved(norms(self.weighted))
        rows, sides = restrictions.stacked(norms(self.weighted))
        self.origin = np.r_[0, self._level(self.design[:, 1:])]
        self.q, r = np.linalg.qr(
            np.r_[(self.design - self.origin) * self.roots[:, None], rows][:, kept]
        )
        # These map q's coordinates to coefficients: from the origin, and of the design itself.
        self.root = np.zeros((len(self.origin), len(kept)))
        self.root[kept] = np.linalg.inv(r / norms(r)) / norms(r)[:, None]
        self.from_q = self.root.copy()
        self.from_q[0] -= self.origin @ self.root
        if not is_constrained:  # only the factor is needed
            return
        along, weighted = self._regress(self.y, sides)
        # The constraints fix some directions of those coordinates, and the fit has the others.
        count = len(restrictions.rows)
        basis, r = np.linalg.qr((restrictions.rows @ self.root).T, "complete")
        for _ in range(2):
            along = along + basis[:, :count] @ np.linalg.solve(
                r[:count].T, restrictions.sides - restrictions.rows @ self.root @ along
            )
        self.along, self.moves = along, basis[:, count:]
        self.solution = self._coefficients(self.y, along)
        # The weakest slopes, and their noise, follow from the constraints.
        others = np.eye(len(self.origin))[pivots] - restrictions.rows
        self.solution[pivots] = restrictions.sides + others @ self.solution
        self.root_of_moves, self.from_moves = self.root @ self.moves, self.from_q @ self.moves
        for noise in self.root_of_moves, self.from_moves:
            noise[pivots] = others @ noise
        self.residuals = (weighted - self.q @ along)[: len(self.y)]
        self.leverage = ((self.q[: len(self.y)] @ self.moves) ** 2).sum(axis=1)
        if self.absorbed is not None:
            self.leverage += self.absorbed.leverage - (self.roots / norms(self.roots)) ** 2

    def _find_null_vectors(self, dropped: set[int]) -> None:
        sizes = self._units(self.stacked)
        self.null_vectors = np.zeros_like(self.null_vectors)
        for j in dropped:
            column = self.design[:, j]
            vector = self._coefficients(
                column, self._regress(column, self.stacked[len(column) :, j])[0]
            )
            vector[j] = -1
            matters = self.free & (abs(vector) * sizes >= ROUNDING * sizes[j])
            # What is left must still be a dependence, which the small entries may have helped.
            sparse, others = np.where(matters, vector, 0), matters & (np.arange(len(sizes)) != j)
            unit = norms(sparse * sizes)
            if norms(self.stacked @ sparse) > 4 * EPSILON * unit:
                columns = self.stacked[:, others] / sizes[others]
                sparse[others] = np.linalg.lstsq(columns, self.stacked[:, j], 0)[0] / sizes[others]
            is_null = norms(self.stacked @ sparse) <= 16 * self._tolerance() * unit
            self.null_vectors[j] = sparse if is_null else vector
            self.free |= self.null_vectors[j] != 0

    def _solve_within_bounds(self) -> None:
        penalty = np.diag(self.restrictions.ridge**0.5)
        table = np.c_[self.design, self.y]
        table = table - self._level(table)
        table = table - self.intercept * np.average(table, axis=0, weights=self.roots**2)
        table = table * self.roots[:, None] * (np.arange(table.shape[1]) > 0)
        y = np.r_[table[:, -1], np.zeros(len(penalty))]
        design = np.r_[table[:, :-1], penalty]
        slopes, held = self.restrictions.within_bounds(design, y)
        if self.bounds_identify and self.free.any():
            is_fixed = self.restrictions.fixed_by_bounds(
                design, slopes, self._rounding_of(design), self._redundant_beside
            )
            self._find_dependences([j for j in self.columns if not is_fixed[j]])
        holding = self.restrictions.holding(held, slopes)
        # Dropping a dependent column would set its slope to 0, which may be out of bounds.
        dropped = np.setdiff1d(self.columns, self._find_rank(self._stack(holding), self.columns)[1])
        self._solve(holding.holding(dropped, slopes), self.columns)
        # Where the free columns are nearly dependent, that may have gone far beyond the bounds.
        excess = abs(self.solution - self._clipped()) @ norms(self.weighted)
        if not excess <= 16 * EPSILON * norms(self.y * self.roots):
            self.residuals = (y - design @ slopes)[: len(self.y)]
            level = np.average(self.y - self.design[:, 1:] @ slopes[1:], weights=self.roots**2)
            self.solution = np.r_[level * self.intercept, slopes[1:]]

    def _rounding_of(self, centred: Array) -> Array:
        """As a share of each column. The data were rounded about zero, whatever their mean."""
        sizes = norms(centred)
        levels = np.where(sizes > 0, self._units(self.weighted) / sizes, 1)
        return np.asarray(self._tolerance() * levels)

    def _redundant_beside(self, is_fixed: Array) -> Array:
        others = [j for j in self.columns if not is_fixed[j]]
        return np.setdiff1d(others, self._find_rank(self.stacked, others)[1]).astype(int)

    def _minimise_norm(self) -> None:
        """Subtracts the solution's projection on the null vectors.

        Those are null only to rounding, so a long step along them would spoil the fit. Such a step
        is damped, until the fitted values move by no more than an allowance.
        """
        size, sizes = len(self.solution), norms(self.stacked)
        reported = np.eye(size) if self.reported is None else self.reported
        vectors = self.null_vectors[self.null_vectors.any(axis=1)].T
        remainders = norms(self.stacked @ vectors) + EPSILON * norms(vectors * sizes[:, None])
        solution = reported @ self.solution
        allowance = _MOVE_OF_TERMS * norms(self.solution * sizes)
        allowance += _MOVE_OF_RESIDUALS * norms(self.residuals)
        allowance += 8 * self._tolerance() * norms(self.y * self.roots)
        for damping in 0, norms(solution) / allowance:
            q, r = np.linalg.qr(np.r_[reported @ vectors, damping * np.diag(remainders)])
            steps = np.linalg.solve(r, q[:size].T @ reported)
            if abs(steps @ self.solution) @ remainders <= allowance:
                break
        self.solution = self.solution - vectors @ (steps @ self.solution)
        self.from_moves = self.from_moves - vectors @ (steps @ self.from_moves)
        self.residuals = (self.y - self.design @ self.solution) * self.roots
        self.is_minimised = True

    def _find_constant(self) -> Array:
        """Slopes whose fitted values are 1, for regressors that span a constant."""
        sizes = norms(self.weighted[:, 1:])
        return np.asarray(np.linalg.lstsq(self.weighted[:, 1:] / sizes, self.roots, 0)[0] / sizes)

    def _variation(self, y: Array) -> Any:
        """Its weighted norm about its mean."""
        shifted = y - y[self.roots.argmax()]
        mean = np.average(shifted, weights=(self.roots / self.roots.max()) ** 2)
        return norms((shifted - mean) * self.roots)

    def _skew(self, unexplained: float) -> float:
        counts = self.relevance > 0
        residuals, weights = self.residuals[counts] / self.roots[counts], self.relevance[counts]
        residuals = residuals / abs(residuals).max()
        residuals = residuals - np.average(residuals, weights=weights)
        second, third = (np.average(residuals**power, weights=weights) for power in (2, 3))
        terms = np.c_[self.y * self.roots, self.weighted[:, 1:] * self.solution[1:]]
        rounding = EPSILON * np.sqrt(len(self.solution)) * norms(norms(terms))
        is_exact = unexplained < _EXACT_FIT or norms(self.residuals) < rounding
        return np.nan if is_exact else float(third / second**1.5)

    def _statistics(self, options: Options, clusters: Array | None) -> dict[str, Any]:
        rank, is_singular = self.rank - len(self.restrictions.rows), self.rank < len(self.columns)
        rank, absorbed = rank + self.other_effects, self.absorbed
        df, size = self.rows - rank, len(self.solution)
        ranks = (
            self._rank_of(self.weighted, columns) for columns in ([0, *self.columns], self.columns)
        )
        centred = self.intercept or len(set(ranks)) == 1
        centred_solution = self.solution
        if centred and not (self.intercept or self.is_minimised or options.restrictions):
            # A level of y that the regressors span changes no residual, but costs them digits.
            along, weighted = self._regress(self.y - self.y[self.roots.argmax()], np.empty(0))
            self.residuals, centred_solution = weighted - self.q @ along, self.from_q @ along
        per_df, residual_norm = 1 / df if df > 0 else np.nan, norms(self.residuals)
        sigma = residual_norm * np.sqrt(per_df)
        q, unit = self.q[: len(self.y)] @ self.moves, residual_norm or 1
        # The covariance is in units of the noise, which may be known.
        unit, nan_without_df = (1, 0) if options.cov == "known" else (unit, 0 * per_df)
        counts = np.ones(len(self.y), bool) if absorbed is None else ~absorbed.is_singleton
        sandwich = find_sandwich(
            q[counts],
            self.leverage[counts],
            self.residuals[counts] / unit,
            self.rows - np.count_nonzero(~counts),
            df + (0 if absorbed is None else absorbed.nested_rank),
            options,
            None if clusters is None else clusters[:, counts],
        )
        if options.cov in ("HC2", "HC3") and has_spike(self.given[1], self.roots):
            # 1 less the spike's leverage has no digits left.
            sandwich = sandwich._replace(meat=sandwich.meat * np.nan)
        moves = np.where(self.restrictions.pinned(), 0, unit)[:, None]
        bread = self.root_of_moves * moves + nan_without_df
        self.noise = Noise(origin=self.origin, bread=bread, sandwich=sandwich)
        factor = self.from_moves * moves
        solution, free, design = self._clipped(), self.free, self.stacked
        if self.reported is not None:
            solution, factor = self.reported @ solution, self.reported @ factor
            free = ~is_determined(self.reported, self.null_vectors, self.slack)
            design = design @ np.linalg.inv(self.reported)
        if options.singular == "drop":
            free = self.is_dropped
        undetermined = np.where(free, np.nan, 0)
        nan_mask = np.zeros(size) if self.is_minimised else undetermined
        lengths = norms(factor.T)
        factor = factor / np.where(lengths > 0, lengths, 1)[:, None]
        covariance = sandwich.covariance(factor) + np.add.outer(nan_mask, nan_mask) + nan_without_df
        coefficients = solution + np.where(self.is_dropped, 0, nan_mask)
        errors = lengths * np.sqrt(covariance.diagonal())
        covariance = lengths[:, None] * covariance * lengths
        np.fill_diagonal(covariance, errors**2)
        errors[0] = errors[0] if options.intercept else np.nan
        coefficients[0] = coefficients[0] if absorbed is None else 0
        shown = self.columns[absorbed is not None :]

        variation = self._variation(self.given[0])
        total = variation if centred else norms(self.y * self.roots)
        unexplained = (residual_norm / total) ** 2 if variation > 0 else np.nan
        r2_within = 1 - unexplained
        if absorbed is not None:
            r2_within = 1 - (residual_norm / (self._variation(self.y) or np.nan)) ** 2
        squared_corr = r2_within if options.restrictions is None else np.nan
        values = unit_singular_values(design[:, self.columns])
        has_constant = (
            centred
            and not self.intercept
            and self._rank_of(self.weighted, self.columns) == len(self.columns)
        )
        t = (solution + undetermined) / errors
        return {
            "status": Status.SINGULAR if is_singular and self.free.any() else Status.OK,
            "alpha": coefficients[0],
            "beta": coefficients[1:],
            "rank": rank,
            "df_resid": df,
            "sse": residual_norm**2,
            "sigma": sigma,
            "r2": 1 - unexplained,
            "r2_adj": 1 - unexplained * (self.rows - centred) * per_df,
            "corr": _signed_root(float(squared_corr), (solution + undetermined)[1:]),
            "r2_within": r2_within,
            "alpha_se": errors[0],
            "beta_se": errors[1:],
            "alpha_t": t[0],
            "beta_t": t[1:],
            "coef_cov": covariance[np.ix_(shown, shown)],
            "condition_number": np.inf if is_singular else values[0] / values[-1],
            "resid_skew": self._skew(float(unexplained)),
            "centred": centred,
            "constant": self._find_constant() if has_constant else np.zeros(size - 1),
            "centred_beta": centred_solution[1:] + np.where(self.is_dropped, 0, nan_mask)[1:],
            "clusters": sandwich.counts,
            "times": sandwich.counts[0],
        }


def _signed_root(r2: float, slopes: Array) -> float:
    root = np.sqrt(np.maximum(r2, 0))  # without restrictions, only rounding makes r2 negative
    return float(np.copysign(root, slopes[0]) + 0 * slopes[0] if len(slopes) == 1 else root)

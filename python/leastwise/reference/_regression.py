"""One regression and its statistics, from their definitions."""

from typing import Any

import numpy as np

from .._fields import Status
from .._inputs.options import Options
from .._inputs.system import EPSILON
from .._types import Array

# Where the rank rule is silent: what counts as no part in a dependence, or as a leverage of 1;
# and how far a new row may stray from a dependence.
ROUNDING, SLACK = 3e-14, 1e-9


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
    ) -> None:
        """Each row of `reported` mixes the solution into one coefficient, if they differ."""
        self.reported = reported
        size, intercept = x.shape[1] + 1, options.intercept
        self.y, self.design = y, np.column_stack([np.ones(len(y)), x])
        self.intercept, self.columns = intercept, list(range(not intercept, size))
        self.solution, self.null_vectors = np.full(size, np.nan), np.zeros((size, size))
        self.leverage = np.full(len(y), np.nan)
        self.results: dict[str, Any] = {"nobs": len(y), "status": Status.TOO_FEW}
        if enough and np.count_nonzero(relevance) >= len(self.columns):
            self.rows = relevance.sum() ** 2 / (relevance**2).sum()
            self.roots = np.sqrt(weights) * np.sqrt(relevance * self.rows / relevance.sum())
            self.weighted = self.design * self.roots[:, None]
            with np.errstate(all="ignore"):
                self._find_rank()
                self._solve()
                if options.singular == "min_norm" and self.free.any():
                    self._minimise_norm()
                self.results |= self._statistics(options.cov, options.hac_lags or 0)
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

    def _rank_of(self, columns: list[int]) -> int:
        values = unit_singular_values(self.weighted[:, columns])
        return int(np.sum(values > EPSILON * max(self.rows, 16) * values[:1]))

    def _find_rank(self) -> None:
        """A coefficient is `free` when the rank can spare its column. `kept` spares all it can."""

        def can_spare(j: int, columns: list[int]) -> bool:
            others = [other for other in columns if other != j]
            return len(columns) > self.rank and self._rank_of(others) >= self.rank

        self.rank, self.kept = self._rank_of(self.columns), list(self.columns)
        self.free = np.zeros(len(self.solution), bool)
        for j in reversed(self.columns):
            self.free[j] = can_spare(j, self.columns)
            if can_spare(j, self.kept):
                self.kept.remove(j)

    def _solve(self) -> None:
        # With an intercept, measuring from one of the rows changes only the intercept.
        heaviest = self.roots.argmax()
        origin = np.r_[0, self.design[heaviest, 1:]] * self.intercept
        self.q, r = np.linalg.qr((self.design - origin)[:, self.kept] * self.roots[:, None])
        # This maps q's coordinates to coefficients of the design itself.
        self.from_q = np.zeros((len(origin), len(self.kept)))
        self.from_q[self.kept] = np.linalg.inv(r / norms(r)) / norms(r)[:, None]
        self.from_q[0] -= origin @ self.from_q

        def regress(target: Array) -> tuple[Array, Array]:
            level = target[heaviest] * self.intercept
            weighted = (target - level) * self.roots
            along = self.q.T @ weighted
            coefficients = self.from_q @ along
            coefficients[0] += level
            return coefficients, weighted - self.q @ along

        self.solution, self.residuals = regress(self.y)
        self.leverage = (self.q**2).sum(axis=1)
        sizes = norms(self.weighted)
        for j in set(self.columns) - set(self.kept):
            vector = regress(self.design[:, j])[0]
            vector[j] = -1
            matters = self.free & (abs(vector) * sizes >= ROUNDING * sizes[j])
            self.null_vectors[j] = np.where(matters, vector, 0)

    def _minimise_norm(self) -> None:
        basis = np.linalg.qr(self.null_vectors[self.null_vectors.any(axis=1)].T)[0]
        self.solution -= basis @ (basis.T @ self.solution)
        self.from_q -= basis @ (basis.T @ self.from_q)
        self.null_vectors[:] = self.free[:] = False

    def _statistics(self, cov: str, hac_lags: int) -> dict[str, Any]:
        df, is_singular = self.rows - self.rank, self.rank < len(self.columns)
        per_df, residual_norm = 1 / df if df > 0 else np.nan, norms(self.residuals)
        sigma = residual_norm * np.sqrt(per_df)
        noise = _noise_factor(self.q, self.residuals, sigma, self.rows, df, cov, hac_lags)
        solution, free, factor, design = (
            self.solution,
            self.free,
            self.from_q @ noise,
            self.weighted,
        )
        if self.reported is not None:
            solution, factor = self.reported @ solution, self.reported @ factor
            free = ~is_determined(self.reported, self.null_vectors)
            design = design @ np.linalg.inv(self.reported)
        blank = np.where(free, np.nan, 0)
        coefficients, errors = solution + blank, norms(factor.T) + blank + 0 * per_df
        covariance = factor @ factor.T + np.add.outer(blank, blank) + 0 * per_df
        errors[0] = errors[0] if self.intercept else np.nan

        centred = self.intercept or self._rank_of([0, *self.columns]) == self.rank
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
            "rank": self.rank,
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
        }


def _noise_factor(
    q: Array, residuals: Array, sigma: float, rows: float, df: float, cov: str, hac_lags: int
) -> Array:
    """An F such that F F' is the covariance of the noise in q's coordinates."""
    if cov == "classical":
        return np.asarray(sigma * np.eye(q.shape[1]))
    room = 1 - (q**2).sum(axis=1)
    room = np.where(room > ROUNDING, room, np.nan)
    inflation = {"HC1": np.sqrt(np.divide(rows, df)), "HC2": room**-0.5, "HC3": 1 / room}
    scores = q.T * residuals * inflation.get(cov, 1)
    if cov != "HAC":
        return np.asarray(scores)
    # Summing over every run of lags + 1 rows gives rows `lag` apart Bartlett's weight. Runs that
    # hold all rows are alike, so one stands for any beyond the first.
    span = min(hac_lags + 1, len(q))
    sums = np.array([np.convolve(row, np.ones(span)) for row in scores]).reshape(
        len(scores), len(q) + span - 1
    )
    whole = scores.sum(axis=1, keepdims=True) * np.sqrt(hac_lags + 1.0 - span)
    return np.asarray(np.hstack([sums, whole]) / np.sqrt(hac_lags + 1.0))

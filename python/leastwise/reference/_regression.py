"""One regression and its statistics, from their definitions."""

from typing import Any

import numpy as np

from .._predict import evaluate
from .._results import Status
from .._types import Array

EPSILON = np.finfo(float).eps
# Where the rank rule is silent, a relation that holds to this is taken for exact.
SLACK = 1e-9


def is_usable(y: Array, x: Array, weights: Array) -> Array:
    return np.asarray(np.isfinite(y) & np.isfinite(x).all(axis=1) & (weights > 0))


def norms(columns: Array) -> Array:
    """Column norms that do not overflow."""
    return np.asarray(np.hypot.reduce(columns, axis=0, initial=0))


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
        intercept: bool,
        cov: str,
        hac_lags: int,
        min_norm: bool = False,
        enough: bool = True,
    ) -> None:
        size = x.shape[1] + 1
        self.columns = list(range(not intercept, size))
        self.solution, self.null_vectors = np.full(size, np.nan), np.zeros((size, size))
        self.leverage = np.full(len(y), np.nan)
        self.results: dict[str, Any] = {"nobs": len(y), "status": Status.TOO_FEW}
        if enough and np.count_nonzero(relevance) >= len(self.columns):
            self.rows = relevance.sum() ** 2 / (relevance**2).sum()
            self.roots = np.sqrt(weights) * np.sqrt(relevance * self.rows / relevance.sum())
            self.design = np.column_stack([np.ones(len(y)), x])
            with np.errstate(all="ignore"):
                self._fit(y, intercept, cov, hac_lags, min_norm)
        self.results |= {
            "solution": self.solution,
            "null_vectors": self.null_vectors,
            "null_slack": SLACK,
        }

    def at_rows(self, y: Array, x: Array) -> dict[str, Array]:
        design = np.column_stack([np.ones(len(y)), x])
        fitted = evaluate(design, self.solution, self.null_vectors, np.array(SLACK))
        return {"fitted": fitted, "resid": np.where(np.isfinite(y), y, np.nan) - fitted}

    def _rank(self, columns: list[int]) -> int:
        values = unit_singular_values(self.design[:, columns] * self.roots[:, None])
        return int(np.sum(values > EPSILON * max(self.rows, 16) * values[:1]))

    def _basis(self, rank: int) -> list[int]:
        """Drops each column that the rank can spare, from the last on."""
        kept = list(self.columns)
        for j in reversed(self.columns):
            others = [other for other in kept if other != j]
            if len(kept) > rank and self._rank(others) >= rank:
                kept = others
        return kept

    def _fit(self, y: Array, intercept: bool, cov: str, hac_lags: int, min_norm: bool) -> None:
        design, roots, columns = self.design, self.roots, self.columns
        rank = self._rank(columns)
        kept = self._basis(rank)
        # A coefficient is identified exactly when the rank needs its column.
        free = [
            j
            for j in columns
            if rank < len(columns) and self._rank([i for i in columns if i != j]) >= rank
        ]

        # With an intercept, measuring from one of the rows changes only the intercept.
        origin = design[roots.argmax()] * intercept
        origin[0], y_origin = 0, y[roots.argmax()] * intercept
        q, r = np.linalg.qr((design - origin)[:, kept] * roots[:, None])
        # `to_coefficients` maps q's coordinates to coefficients of the design itself.
        to_coefficients = np.zeros((len(origin), len(kept)))
        to_coefficients[kept] = np.linalg.inv(r / norms(r)) / norms(r)[:, None]
        to_coefficients[0] -= origin @ to_coefficients

        def solve(target: Array) -> tuple[Array, Array]:
            along = q.T @ (target * roots)
            return to_coefficients @ along, target * roots - q @ along

        self.solution, residuals = solve(y - y_origin)
        self.solution[0] += y_origin
        self.leverage = (q**2).sum(axis=1)
        sizes = norms(design * roots[:, None])
        for j in set(columns) - set(kept):
            vector = solve(design[:, j] - origin[j])[0]
            vector[0] += origin[j]
            vector[j] = -1
            matters = np.isin(range(len(sizes)), free) & (
                abs(vector) * sizes >= SLACK**1.5 * sizes[j]
            )
            self.null_vectors[j] = np.where(matters, vector, 0)
        if min_norm and free:
            basis = np.linalg.qr(self.null_vectors[self.null_vectors.any(axis=1)].T)[0]
            projection = np.eye(len(sizes)) - basis @ basis.T
            self.solution, to_coefficients = (
                projection @ self.solution,
                projection @ to_coefficients,
            )
            self.null_vectors, free = np.zeros_like(self.null_vectors), []

        df = self.rows - rank
        sigma = norms(residuals) / np.sqrt(df) if df > 0 else np.nan
        factor = to_coefficients @ _noise_factor(q, residuals, sigma, self.rows, df, cov, hac_lags)
        blank = np.where(np.isin(range(len(sizes)), free) | np.isnan(self.solution), np.nan, 0)
        coefficients, errors = self.solution + blank, norms(factor.T) + blank + 0 * sigma
        errors[0] = errors[0] if intercept else np.nan

        centred = intercept or self._rank([0, *columns]) == rank
        from_first = y - y[roots.argmax()]
        deviations = from_first - np.average(from_first, weights=(roots / roots.max()) ** 2)
        total = (
            norms((deviations if centred else y) * roots) if (deviations * roots).any() else np.nan
        )
        unexplained = (norms(residuals) / total) ** 2
        values = unit_singular_values(design[:, columns] * roots[:, None])
        self.results |= {
            "status": Status.OK if rank == len(columns) else Status.SINGULAR,
            "alpha": coefficients[0],
            "beta": coefficients[1:],
            "rank": rank,
            "df_resid": df,
            "sse": norms(residuals) ** 2,
            "sigma": sigma,
            "r2": 1 - unexplained,
            "r2_adj": 1 - unexplained * (self.rows - centred) / df if df > 0 else np.nan,
            "alpha_se": errors[0],
            "beta_se": errors[1:],
            "alpha_t": coefficients[0] / errors[0],
            "beta_t": coefficients[1:] / errors[1:],
            "coef_cov": (factor @ factor.T + np.add.outer(blank, blank) + 0 * sigma)[
                np.ix_(columns, columns)
            ],
            "condition_number": values[0] / values[-1] if rank == len(columns) else np.inf,
        }


def _noise_factor(
    q: Array, residuals: Array, sigma: float, rows: float, df: float, cov: str, hac_lags: int
) -> Array:
    """An F such that F F' is the covariance of the noise in q's coordinates."""
    if cov == "classical":
        return np.asarray(sigma * np.eye(q.shape[1]))
    room = 1 - (q**2).sum(axis=1)
    room = np.where(room > SLACK**1.5, room, np.nan)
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

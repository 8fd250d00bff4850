"""The public signatures, bound to the plain solvers."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np

from .._curves import Curve, log_linear, polynomial
from .._fit import Fit
from .._groups import one_group
from .._history import History
from .._ols import fit_ols
from .._problems import RollingProblem
from .._rolling_call import fit_rolling_beta, fit_rolling_ols
from .._stream_base import StreamBase
from .._system import Solution, read_system
from .._timeline import Timeline
from .._types import CovarianceName, Data, Halflife, MethodName, Planes, Window
from ._lstsq import solve_systems
from ._windows import solve_ols, solve_rolling


def rolling_ols(
    y: Data,
    X: Data,
    window: Window,
    *,
    min_obs: int | None = None,
    intercept: bool = True,
    weights: Data = None,
    halflife: Halflife = None,
    window_weights: Data = None,
    time: Data = None,
    by: Data = None,
    at: Data = None,
    stats: Iterable[str] = (),
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    method: MethodName = "auto",
    dim: Hashable = None,
    threads: int | None = None,
) -> Fit[Any]:
    """`leastwise.rolling_ols`, by a fresh QR of each window."""
    return fit_rolling_ols(solve_rolling, **locals())


def rolling_beta(
    y: Data,
    x: Data,
    window: Window,
    *,
    min_obs: int | None = None,
    intercept: bool = True,
    weights: Data = None,
    halflife: Halflife = None,
    window_weights: Data = None,
    time: Data = None,
    by: Data = None,
    at: Data = None,
    method: MethodName = "auto",
    dim: Hashable = None,
    threads: int | None = None,
) -> Any:
    """`leastwise.rolling_beta`, by a fresh QR of each window."""
    return fit_rolling_beta(solve_rolling, **locals())


def ols(
    y: Data,
    X: Data,
    *,
    intercept: bool = True,
    weights: Data = None,
    by: Data = None,
    cov: CovarianceName = "classical",
    hac_lags: int | None = None,
    singular: Literal["nan", "min_norm"] = "nan",
    threads: int | None = None,
) -> Fit[Any]:
    """`leastwise.ols`, without its refinement."""
    return fit_ols(solve_ols, **locals())


def lstsq(
    a: Data,
    b: Data,
    rcond: float | None = None,
    *,
    weights: Data = None,
    method: MethodName = "auto",
    threads: int | None = None,
) -> Solution:
    """`leastwise.lstsq`, by the SVD of each matrix."""
    system = read_system(a, b, rcond, weights, method, threads)
    return system.shape(*solve_systems(system))


def fit_polynomial(x: Data, y: Data, degree: int, *, weights: Data = None) -> Curve:
    """`leastwise.fit_polynomial`, with powers rounded to float64."""
    return polynomial(solve_ols, x, y, degree, weights)


def fit_exponential(x: Data, y: Data, *, weights: Data = None) -> Curve:
    """`leastwise.fit_exponential`."""
    return log_linear(solve_ols, "exponential", x, y, weights)


def fit_power_law(x: Data, y: Data, *, weights: Data = None) -> Curve:
    """`leastwise.fit_power_law`."""
    return log_linear(solve_ols, "power law", x, y, weights)


class RollingStream(StreamBase):
    """`leastwise.RollingStream`, which keeps the window's rows and refits them."""

    def _advance(self, history: History, first: int) -> tuple[Planes, History]:
        rows = history.rows
        timeline = Timeline(
            one_group(rows), self._window, halflife=self._halflife, kept=np.arange(first, rows)
        )
        fields = ("alpha", "beta", *self._stats)
        problem = RollingProblem(history.panel, timeline, fields, self._intercept, self._min_obs, 1)
        return solve_rolling(problem), history.without_first(rows - (self._window or rows))

"""Checked calls, as both the compiled and the reference solvers take them."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ._groups import Grouping
from ._panel import Panel
from ._timeline import Timeline
from ._types import Array, Floats, Planes


class RollingProblem(NamedTuple):
    panel: Panel
    timeline: Timeline
    fields: tuple[str, ...]  # the results to return, besides the status
    intercept: bool
    min_obs: int
    threads: int | None
    window_weights: Floats | None = None
    cov: str = "classical"
    hac_lags: int = 0
    method: str = "auto"


class OlsProblem(NamedTuple):
    panel: Panel
    grouping: Grouping
    intercept: bool = True
    cov: str = "classical"
    hac_lags: int = 0
    min_norm: bool = False
    threads: int | None = None
    x_low: Array | None = None  # what rounding to float64 took from x


RollingSolver: TypeAlias = Callable[[RollingProblem], Planes]
OlsSolver: TypeAlias = Callable[[OlsProblem], Planes]

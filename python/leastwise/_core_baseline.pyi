# Every instruction set's module has this interface.
from collections.abc import Sequence
from typing import Any

from ._types import Array, Floats, Indices, Planes

def cpu_has_avx2() -> bool: ...
def rolling(
    *,
    y: Array,
    x: Array,
    weights: Array | None,
    order: Indices | None,
    edges: Indices,
    window: int,
    clock: Indices | None,
    decay_clock: Indices | None,
    kept: Indices | None,
    slots: Indices | None,
    intercept: bool,
    min_rows: float,
    halflife: float,
    fields: Sequence[str],
    refits: bool,
    by_svd: bool,
    covariance: int,
    hac_lags: int,
    window_weights: Floats | None,
    threads: int,
) -> Planes: ...
def ols(
    y: Array,
    x: Array,
    x_low: Array | None,
    weights: Array | None,
    order: Indices | None,
    edges: Indices,
    intercept: bool,
    covariance: int,
    hac_lags: int,
    min_norm: bool,
    threads: int,
    /,
) -> Planes: ...
def lstsq(
    a: Array, b: Array, root_weights: Array | None, rcond: float, method: int, threads: int, /
) -> tuple[Array, Array, Array, Array]: ...
def small_lstsq(
    a: object, b: object, rcond: object, ranks: tuple[Any, ...], /
) -> tuple[Array, Array, Any, Array] | None: ...

class Stream:
    def __init__(
        self,
        regressors: int,
        targets: int,
        window: int,
        intercept: bool,
        min_rows: float,
        halflife: float,
        fields: Sequence[str],
        /,
    ) -> None: ...
    def advance(
        self, y: Array, x: Array, weights: Array | None, first: int, threads: int, /
    ) -> Planes: ...
    def replay(self, y: Array, x: Array, weights: Array | None, threads: int, /) -> None: ...
    def save_heads(self) -> Floats: ...
    def load_heads(self, planes: Floats, /) -> None: ...

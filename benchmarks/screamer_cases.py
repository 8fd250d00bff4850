"""Against screamer's `RollingBeta`, which has one thread and gives no alpha.

Times are for one window. There are no cases where screamer cannot be installed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from case import OURS, Contender, case
from numpy.testing import assert_allclose
from rivals import RIVALS, Run, screamer
from rolling_cases import ROWS, TARGETS, contender, market

import leastwise as lw

SCREAMER = "screamer"
TICKS, TICK_WINDOW = 600, 60


def slopes_alone(y: np.ndarray, X: np.ndarray, window: int, min_obs: int) -> Run:
    targets, x = y.squeeze(), X[:, 0]
    return Run(
        lambda: lw.rolling_beta(targets, x, window, min_obs=min_obs, threads=1),
        lambda betas: betas.reshape(*y.shape, 1),
    )


def batch(rows: int, targets: int) -> dict[str, Contender]:
    y, X = market(1, rows=rows, targets=targets)
    return {
        OURS: contender(slopes_alone, y, X),
        SCREAMER: contender(RIVALS[SCREAMER].prepare, y, X),
    }


def ticks() -> dict[str, Contender]:
    y, X = market(1, rows=TICKS, targets=1)
    rows = list(zip(y[:, 0].tolist(), X[:, 0].tolist(), strict=True))
    expected = np.polyfit(X[-TICK_WINDOW:, 0], y[-TICK_WINDOW:, 0], 1)[0]

    def feeding(update: Callable[[float, float], Any], slope: Callable[[Any], float]) -> Contender:
        def call() -> Any:
            for y_row, x_row in rows:
                latest = update(y_row, x_row)
            return latest

        return Contender(call, TICKS, lambda latest: assert_allclose(slope(latest), expected))

    return {
        OURS: feeding(lw.RollingStream(TICK_WINDOW).update, lambda fit: fit.beta),
        SCREAMER: feeding(screamer.RollingBeta(TICK_WINDOW), float),
    }


TABLE = "screamer, on one thread"
CASES = (
    [
        case(TABLE, "a panel", SCREAMER, batch, ROWS, TARGETS),
        case(TABLE, "one series of 5,000,000", SCREAMER, batch, 5_000_000, 1),
        case(TABLE, "one series of 1,000", SCREAMER, batch, 1000, 1),
        case(TABLE, "a tick of one target", SCREAMER, ticks),
    ]
    if screamer
    else []
)

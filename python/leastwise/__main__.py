"""`python -m leastwise`: check the results against NumPy's, and compare the speed."""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from . import __version__, instruction_set, lstsq, rolling_ols
from ._native import default_threads
from ._types import Array

DAYS, ASSETS, WINDOW = 2520, 1000, 252
TOLERANCE = 1e-10


def best_time(call: Callable[[], object], seconds: float = 0.15) -> float:
    best, deadline = np.inf, time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline:
        call()
        best = min(best, time.perf_counter() - start)
    return best


def compare(task: str, found: Array, expected: Array, ours: float, theirs: float) -> bool:
    difference = float(abs(found - expected).max() / abs(expected).max())
    times = f"{ours * 1e3:>10,.3f} ms {theirs * 1e3:>10,.3f} ms"
    print(f"{task:<24}{times}{theirs / ours:>9,.1f}x{difference:>12.0e}")
    return difference < TOLERANCE


def compare_rolling(rng: np.random.Generator) -> bool:
    market = rng.normal(0, 0.01, DAYS)
    returns = np.outer(market, rng.normal(1, 0.3, ASSETS)) + rng.normal(0, 0.02, (DAYS, ASSETS))
    design = np.column_stack([np.ones(DAYS), market])
    ends = np.arange(WINDOW, DAYS + 1)
    sampled = ends[::20]

    def loop() -> Array:
        windows = (slice(end - WINDOW, end) for end in sampled)
        return np.array([np.linalg.lstsq(design[w], returns[w], None)[0][1] for w in windows])

    call = partial(rolling_ols, returns, market, WINDOW)
    ours, theirs = best_time(call), best_time(loop) * len(ends) / len(sampled)
    return compare("rolling betas", call().beta[sampled - 1], loop(), ours, theirs)


def compare_lstsq(rng: np.random.Generator, rows: int, columns: int) -> bool:
    a, b = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    ours, theirs = partial(lstsq, a, b), partial(np.linalg.lstsq, a, b, None)
    task = f"lstsq {rows:,} x {columns}"
    return compare(task, ours()[0], theirs()[0], best_time(ours), best_time(theirs))


def main() -> int:
    build = f"instruction set {instruction_set()}, threads {default_threads()}"
    print(f"leastwise {__version__}, {build}")
    print(f"\n{'':<24}{'leastwise':>13}{'NumPy':>14}{'speed-up':>10}{'difference':>12}")
    rng = np.random.default_rng(0)
    agreed = [compare_rolling(rng)]
    agreed += [compare_lstsq(rng, *shape) for shape in ((60, 2), (5000, 20), (200_000, 10))]
    print(
        f"\nRolling: {ASSETS:,} simulated assets, {DAYS:,} days, window {WINDOW}. NumPy solves"
        "\neach window for all assets at once, and its time is scaled up from every 20th window."
    )
    print("All results agree with NumPy's." if all(agreed) else "RESULTS DIFFER FROM NUMPY'S.")
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())

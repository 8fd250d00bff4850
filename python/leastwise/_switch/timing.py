"""Times two calls fairly on a machine that may be busy, and lays out the results."""

import hashlib
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from .._native import default_threads

TURNS = 5
TURN_SECONDS = 0.03
# After a call, BLAS's threads spin for about this long, and would slow whatever came next.
SPIN_SECONDS = 0.15
# Where threads run for less of the time than this, other work is in their way.
LEAST_SHARE_OF_CPU = 0.75


class Turns(NamedTuple):
    """The fastest call of each turn, in seconds."""

    ours: list[float]
    theirs: list[float]
    is_busy: bool

    def medians(self) -> tuple[float, float]:
        return statistics.median(self.ours), statistics.median(self.theirs)

    def speed_ups(self) -> list[float]:
        return sorted(theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True))


def take_turns(
    task: str, ours: Callable[[], object], theirs: Callable[[], object], their_scale: float
) -> Turns:
    """`their_scale` is the whole task over the part of it that `theirs` does."""
    our_times, their_times, shares = [], [], []
    for turn in range(TURNS):
        show_progress(f"{task}: turn {turn + 1} of {TURNS}")
        time.sleep(SPIN_SECONDS * (default_threads() > 1))
        shares.append(_share_of_cpus())
        our_times.append(_fastest_call(ours))
        their_times.append(_fastest_call(theirs) * their_scale)
    show_progress("")
    is_busy = statistics.median(shares) < LEAST_SHARE_OF_CPU
    return Turns(ours=our_times, theirs=their_times, is_busy=is_busy)


def _fastest_call(call: Callable[[], object]) -> float:
    """A first call finds caches cold and memory untouched, so all but slow ones are repeated."""
    fastest, calls = np.inf, 0
    begin = end = time.perf_counter()
    while (start := end) - begin < (1 if calls < 3 else TURN_SECONDS):
        call()
        end = time.perf_counter()
        fastest, calls = min(fastest, end - start), calls + 1
    return fastest


def _share_of_cpus() -> float:
    """How much of the time our threads get to run when they all want to."""
    block, threads = bytes(1 << 20), default_threads()
    seconds = 0.05  # several ticks of the coarsest clock, and of the scheduler

    def spin(_: int) -> float:
        start, deadline = time.thread_time(), time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            hashlib.sha256(block)  # which releases the GIL
        return (time.thread_time() - start) / seconds

    with ThreadPoolExecutor(threads) as pool:
        return statistics.mean(pool.map(spin, range(threads)))


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text:<78.78}\r", end="", file=sys.stderr, flush=True)


def relative_difference(ours: Any, theirs: Any) -> float:
    """Over the largest entry of either. It is infinite where only one of them has a number."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    is_number = np.isfinite(theirs)
    if (np.isfinite(ours) != is_number).any():
        return np.inf
    ours, theirs = ours[is_number], theirs[is_number]
    with np.errstate(all="ignore"):
        size = max(abs(ours).max(initial=0), abs(theirs).max(initial=0))
        return float(abs(ours / size - theirs / size).max()) if size else 0.0


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"

"""The time of some benchmarks and the memory that they add, also at ten times the rows.

    python -m benchmarks.tools.memory panels
    python -m benchmarks.tools.memory ols

Each call runs in a new process. Only for Linux.
"""

import multiprocessing
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import test_panels as panels
from ..test_ols_jobs import JOBS
from ..timing import best_time
from ..workloads import ROWS, market
from .markdown_table import markdown_table

# Each builds its data at a scale, and returns the call.
PANELS: dict[str, Callable[[int], Callable[[], object]]] = {
    "neutralising": lambda scale: partial(panels.neutralise, panels.dates_and_industries(scale)),
    "firm and date effects": lambda scale: partial(
        panels.two_way_fit, panels.firms_and_dates(scale)
    ),
    "poorly connected effects": lambda scale: partial(
        panels.two_way_fit, panels.workers_and_firms(scale)
    ),
    "gap=21, K = 1, gaps": lambda scale: partial(
        panels.fitted, *market(1, gaps=True, rows=ROWS * scale), gap=panels.GAP
    ),
    "a pooled walk-forward": lambda scale: partial(panels.walk_forward, *panels.pooled(scale)),
}
OLS = {name.split(";")[0]: lambda scale, job=job: job(scale)[0] for name, (job, _) in JOBS.items()}
TABLES = {"panels": PANELS, "ols": OLS}


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1e3


def time_and_memory(name: str, scale: int) -> str:
    """A call's best time, and the megabytes that it adds at its peak."""
    call = (PANELS | OLS)[name](scale)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = megabytes("VmRSS")
    seconds = best_time(call, seconds=0, min_calls=2)
    added = megabytes("VmHWM") - before
    return f"{1e3 * seconds:,.0f} ms, {added:,.0f} MB"


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = [
            [name, *(pool.apply(time_and_memory, (name, scale)) for scale in (1, 10))]
            for name in TABLES[sys.argv[1]]
        ]
    print(markdown_table(["Case", "As above", "Ten times the rows"], rows))

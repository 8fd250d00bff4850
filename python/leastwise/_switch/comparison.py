"""Finds what a script's calls of `lstsq` would gain."""

import dataclasses
import inspect
import sysconfig
import threading
from collections import Counter, defaultdict
from time import perf_counter
from types import FrameType
from typing import Any

import numpy as np

from .patching import Lstsq, Patch
from .reports import record
from .timing import duration, relative_difference

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# Their frames stand between a caller and the function that it named.
_WRAPPERS = (
    "leastwise._switch",
    "numpy.linalg",
    "numpy.core.overrides",
    "scipy.linalg",
    "scipy._lib",
)


@dataclasses.dataclass
class _Site:
    shapes: Counter[tuple[int, ...]] = dataclasses.field(default_factory=Counter)
    ours: float = 0
    theirs: float = 0
    difference: float = 0
    handed_back: int = 0
    other_ranks: list[tuple[int, int]] = dataclasses.field(default_factory=list)


def _name_site(frame: FrameType | None) -> str:
    """The user's own line, and the library's function that made the call for it."""
    via = ""
    while frame is not None:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        is_library = "-packages" in file or file.startswith((_STANDARD_LIBRARY, "<frozen"))
        if module == "__main__" or not (is_library or module.startswith(_WRAPPERS)):
            return f"{file}:{frame.f_lineno}{via and ' via '}{via}"
        if not module.startswith(_WRAPPERS):
            via = via or f"{module}.{frame.f_code.co_name}"
        frame = frame.f_back
    return via


class Comparison:
    """Gives each caller the original's result, and notes how ours differs, until `finish`."""

    def __init__(self) -> None:
        self._sites: dict[str, _Site] = defaultdict(_Site)
        self._lock = threading.Lock()
        self._overhead = 0.0
        self._patch = Patch(self._route)
        self._start = perf_counter()

    def _route(self, original: Lstsq, stand_in: Lstsq) -> Lstsq:
        def solve_twice(a: Any, *others: Any) -> Any:
            start = perf_counter()
            ours = stand_in(a, *others)  # first, since SciPy may overwrite its input
            middle = perf_counter()
            theirs = original(a, *others)
            their_time = perf_counter() - middle
            with self._lock:
                site = self._sites[_name_site(inspect.currentframe())]
                site.shapes[np.shape(a)] += 1
                site.ours += middle - start + (their_time if ours is None else 0)
                site.theirs += their_time
                site.handed_back += ours is None
                if ours is not None:
                    site.difference = max(site.difference, relative_difference(ours[0], theirs[0]))
                    if ours[2] != theirs[2]:
                        site.other_ranks.append((ours[2], theirs[2]))
                self._overhead += perf_counter() - start - their_time
            return theirs

        return solve_twice

    def finish(self) -> tuple[str, list[dict[str, Any]]]:
        """The report as text, and as records."""
        self._patch.undo()
        seconds = perf_counter() - self._start - self._overhead
        with self._lock:  # a daemon thread may still be calling
            sites = sorted(self._sites.items(), key=lambda item: -item[1].theirs)
            records = [
                record(name, site.ours, site.theirs, site.difference)
                | {"calls": site.shapes.total()}
                for name, site in sites
            ]
            return _report(sites, seconds), records


def _report(sites: list[tuple[str, _Site]], seconds: float) -> str:
    if not sites:
        return (
            "\nleastwise: this process made no call of NumPy's or SciPy's lstsq, so `run` saves 0%."
        )
    line = "{:>9}{:>16}{:>12}{:>12}{:>12}".format
    lines = ["", line("calls", "typical shape", "original", "leastwise", "difference")]
    for name, site in sites:
        shape = "x".join(map(str, site.shapes.most_common(1)[0][0]))
        times = duration(site.theirs), duration(site.ours)
        lines += [name, line(f"{site.shapes.total():,}", shape, *times, f"{site.difference:.0e}")]
        if site.other_ranks:
            ours, theirs = site.other_ranks[0]
            lines.append(
                f"    The rank differs in {len(site.other_ranks):,} of them: first {theirs} in the "
                f"original and {ours} in leastwise."
            )
        if site.handed_back:
            lines.append(f"    leastwise hands {site.handed_back:,} of them back to the original.")
    spent = sum(site.theirs for _, site in sites)
    saved = spent - sum(site.ours for _, site in sites)
    # Calls on several threads can add up to more than the script's time.
    seconds = max(seconds, spent)
    return "\n".join(lines) + (
        f"\n\nlstsq took {duration(spent)} of the script's {duration(seconds)}. "
        f"`run` would save about {max(saved, 0) / seconds:.0%} of the script's time."
    )

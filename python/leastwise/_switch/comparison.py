"""Finds what a script's calls of `lstsq` and `pinv` would gain."""

import dataclasses
import inspect
import sysconfig
import threading
from collections import Counter, defaultdict
from time import perf_counter, thread_time
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from .patching import Function, Patch
from .reports import record
from .timing import LEAST_SHARE_OF_CPU, duration, relative_difference

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# Their frames stand between a caller and the function that it named.
_WRAPPERS = (
    "leastwise._switch",
    "numpy.linalg",
    "numpy.core.overrides",
    "scipy.linalg",
    "scipy._lib",
)


# Calls that take less in all may fall between two ticks of the CPU's clock.
_LEAST_SECONDS_TO_JUDGE = 0.05


class _Shape(NamedTuple):
    of_a: tuple[int, ...]
    sides: int | None  # of lstsq


@dataclasses.dataclass
class _Site:
    shapes: Counter[_Shape] = dataclasses.field(default_factory=Counter)
    ours: float = 0
    theirs: float = 0
    difference: float = 0
    handed_back: int = 0
    other_ranks: list[tuple[int, int]] = dataclasses.field(default_factory=list)

    def note_results(self, ours: Any, theirs: Any) -> None:
        """Those of lstsq are tuples of four. One of pinv is its matrix, perhaps with the rank."""
        if not isinstance(ours, tuple):
            ours, theirs = (ours,), (theirs,)
        self.difference = max(self.difference, relative_difference(ours[0], theirs[0]))
        place_of_rank = {4: 2, 2: 1}.get(len(ours))
        if place_of_rank and ours[place_of_rank] != theirs[place_of_rank]:
            self.other_ranks.append((ours[place_of_rank], theirs[place_of_rank]))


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
        self._sites: dict[tuple[str, str], _Site] = defaultdict(_Site)  # by line and function
        self._lock = threading.Lock()
        self._overhead = 0.0
        self._seconds = self._cpu_seconds = 0.0  # of both sides, on the calling thread
        self._patch = Patch(self._route)
        self._start = perf_counter()

    def _route(self, original: Function, stand_in: Function) -> Function:
        function = original.__name__

        def solve_twice(a: Any, *others: Any, **keywords: Any) -> Any:
            entered, cpu_start = perf_counter(), thread_time()
            start = perf_counter()
            ours = stand_in(a, *others, **keywords)  # first, since SciPy may overwrite its input
            middle = perf_counter()
            theirs = original(a, *others, **keywords)
            end, cpu_end = perf_counter(), thread_time()
            our_time, their_time = middle - start, end - middle
            sides = (*np.shape(others[0]), 1)[1] if function == "lstsq" else None
            with self._lock:
                site = self._sites[_name_site(inspect.currentframe()), function]
                site.shapes[_Shape(of_a=np.shape(a), sides=sides)] += 1
                site.ours += our_time + (their_time if ours is None else 0)
                site.theirs += their_time
                site.handed_back += ours is None
                if ours is not None:
                    site.note_results(ours, theirs)
                self._seconds += end - start
                self._cpu_seconds += cpu_end - cpu_start
                self._overhead += perf_counter() - entered - their_time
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
                | {"calls": site.shapes.total(), "function": function}
                for (name, function), site in sites
            ]
            had_cpu = self._cpu_seconds >= LEAST_SHARE_OF_CPU * self._seconds
            is_busy = self._seconds > _LEAST_SECONDS_TO_JUDGE and not had_cpu
            return _report(sites, seconds, is_busy), records


def _report(sites: list[tuple[tuple[str, str], _Site]], seconds: float, is_busy: bool) -> str:
    if not sites:
        return (
            "\nleastwise: this process made no call of NumPy's or SciPy's lstsq or pinv, so `run` "
            "saves 0%."
        )
    line = "{:>9}{:>7}{:>16}{:>7}{:>12}{:>12}{:>12}".format
    lines = [
        "",
        line("calls", "of", "typical shape", "sides", "original", "leastwise", "difference"),
    ]
    for (name, function), site in sites:
        typical = site.shapes.most_common(1)[0][0]
        shape = "x".join(map(str, typical.of_a)), "" if typical.sides is None else typical.sides
        times = duration(site.theirs), duration(site.ours)
        calls = f"{site.shapes.total():,}"
        lines += [name, line(calls, function, *shape, *times, f"{site.difference:.0e}")]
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
    functions = " and ".join(sorted({function for (_, function), _ in sites}))
    verdict = f"`run` would save about {max(saved, 0) / seconds:.0%} of the script's time."
    if is_busy:
        verdict = "The machine was too busy to tell what `run` would save."
    took = f"{functions} took {duration(spent)} of the script's {duration(seconds)}."
    return "\n".join([*lines, "", f"{took} {verdict}"])

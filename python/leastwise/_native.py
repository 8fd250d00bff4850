"""The compiled core that suits this CPU, and how many threads it may use."""

import importlib.util
import math
import os
from typing import TYPE_CHECKING

from . import _core_baseline

_RUNNABLE = _core_baseline.instruction_sets()
_BUILT = [name for name in _RUNNABLE if importlib.util.find_spec(f"._core_{name}", __package__)]
_CHOSEN = os.environ.get("LEASTWISE_SIMD") or _BUILT[-1]
if _CHOSEN not in _RUNNABLE:
    raise ImportError(f"LEASTWISE_SIMD is {_CHOSEN!r}, but this CPU supports only {_RUNNABLE}")
if _CHOSEN not in _BUILT:
    raise ImportError(
        f"LEASTWISE_SIMD is {_CHOSEN!r}, but this installation has only {_BUILT}. To build them "
        "all, install from source with the environment variable LEASTWISE_EVERY_SIMD=ON"
    )

if TYPE_CHECKING:
    from . import _core_baseline as core
else:
    core = importlib.import_module(f"._core_{_CHOSEN}", __package__)

__all__ = ["core", "instruction_set", "thread_count"]


def instruction_set() -> str:
    """Name the build of the core that is in use.

    It is chosen once, at import. Set ``LEASTWISE_SIMD`` beforehand to choose another.

    Returns
    -------
    str
        ``"avx512"``, ``"avx2"`` (with FMA) or ``"baseline"`` (SSE2, or NEON on Arm).
    """
    return _CHOSEN


def thread_count(requested: int | None, numbers: float = math.inf) -> int:
    """By default, the CPUs that this process may use, capped by OMP_NUM_THREADS.

    A job that reads few `numbers` is over before they have been counted.
    """
    if requested is not None or numbers < 2000:
        return requested or 1
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(cap)) if cap.isdecimal() and int(cap) > 0 else cpus

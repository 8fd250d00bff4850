"""The compiled core that suits this CPU, and how many threads it may use."""

import importlib.util
import os
from typing import TYPE_CHECKING, Any, NoReturn


class _MissingCore:
    """Lets `leastwise.reference` be imported where the core cannot be."""

    def __init__(self, error: ImportError) -> None:
        self._error = error

    def __getattr__(self, name: str) -> NoReturn:
        raise ImportError(
            f"leastwise's compiled core did not load ({self._error}). Install it with pip, or use "
            "leastwise.reference, which needs only NumPy"
        ) from self._error


def _load_core() -> Any:
    try:
        runnable = importlib.import_module("._core_baseline", "leastwise").instruction_sets()
    except ImportError as error:
        return _MissingCore(error)
    built = [name for name in runnable if importlib.util.find_spec(f"._core_{name}", "leastwise")]
    chosen = os.environ.get("LEASTWISE_SIMD") or built[-1]
    if chosen not in runnable:
        raise ImportError(f"LEASTWISE_SIMD is {chosen!r}, but this CPU supports only {runnable}")
    if chosen not in built:
        raise ImportError(
            f"LEASTWISE_SIMD is {chosen!r}, but this installation has only {built}. To build them "
            "all, install from source with the environment variable LEASTWISE_EVERY_SIMD=ON"
        )
    return importlib.import_module(f"._core_{chosen}", "leastwise")


if TYPE_CHECKING:
    from . import _core_baseline as core
else:
    core = _load_core()

__all__ = ["core", "default_threads", "instruction_set"]


def instruction_set() -> str:
    """Name the build of the core that is in use.

    It is chosen once, at import. Set ``LEASTWISE_SIMD`` beforehand to choose another.

    Returns
    -------
    str
        ``"avx512"``, ``"avx2"`` (with FMA) or ``"baseline"`` (SSE2, or NEON on Arm).
    """
    return core.__name__.rpartition("_")[2]


def default_threads() -> int:
    """The CPUs that this process may use, capped by OMP_NUM_THREADS."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(cap)) if cap.isdecimal() and int(cap) > 0 else cpus

# Every instruction set's module has this interface.
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ._inputs.problem import Problem
from ._inputs.restrictions import Restrictions
from ._inputs.system import Solution
from ._solvers.forecasts import Forecasts
from ._stream.history import History, SavedFactors
from ._types import Array, Arrays, Floats, Indices

# A number, or a function to ask, which the core does only for a job that is worth sharing.
_Threads: TypeAlias = int | Callable[[], int]

def instruction_sets() -> list[str]: ...
def check_feasible(restrictions: Restrictions, /) -> None: ...
def rolling(
    problem: Problem,
    fields: Sequence[str],
    threads: _Threads,
    shift: int,
    forecasts: Forecasts | None,
    /,
) -> Arrays: ...
def ols(problem: Problem, fields: Sequence[str], threads: _Threads, /) -> Arrays: ...
def predict(fit: Arrays, x: Array, groups: Indices | None, threads: _Threads, /) -> Floats: ...
def lstsq(
    a: Array,
    b: Array,
    roots: Array | None,
    rcond: float,
    method: str,
    threads: _Threads,
    needs_values: bool,
    /,
) -> Solution | None: ...
def small_lstsq(*arguments_of_lstsq: object) -> Solution | None: ...

class Stream:
    def __init__(self, problem: Problem, fields: Sequence[str], /) -> None: ...
    def advance(self, history: History, first: int, threads: _Threads, /) -> Arrays: ...
    def replay(self, history: History, threads: _Threads, /) -> None: ...
    def save(self) -> list[SavedFactors]: ...
    def load(self, saved: list[SavedFactors], /) -> None: ...

class FastUpdater:
    def __init__(
        self, stream: object, history: object, y: Any, x: Any, read: object, /
    ) -> None: ...
    take: Callable[[object, object, object], Arrays | None]  # of y_row, x_row and time
    def progress(self) -> tuple[int, Any, int]: ...
    def stop(self) -> bool: ...

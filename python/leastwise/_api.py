"""What makes a public function.

Each is written once, as a function that checks its arguments and returns a `Call`. The package
runs that on the compiled core, and `leastwise.reference` on NumPy.
"""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeAlias, TypeVar

from ._solvers import Solver
from ._solvers.compiled import COMPILED

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Call: TypeAlias = Callable[[Solver], Result]


def on_solver(
    prepare: Callable[Arguments, Call[Result]], solver: Solver = COMPILED
) -> Callable[Arguments, Result]:
    @functools.wraps(prepare)
    def function(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return prepare(*args, **kwargs)(solver)

    signature = inspect.signature(prepare)
    vars(function)["__signature__"] = signature.replace(return_annotation=signature.empty)
    return function

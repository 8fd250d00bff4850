"""Sends the calls of NumPy's and SciPy's `lstsq` and `pinv` elsewhere, and back.

The functions keep their identity and get other code. That reaches the modules that have imported
them by name, and Numba and Dask still recognise them.
"""

import importlib.util
import inspect
import threading
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .stand_ins import SolveAsScipy, invert_as_numpy, invert_as_scipy, solve_as_numpy

Function: TypeAlias = Callable[..., Any]
# From the original and our stand-in, makes what takes their calls, with every argument given.
Router: TypeAlias = Callable[[Function, Function], Function]

_ROUTE = "route"


# These run among the library's globals, so what they call is planted in their constants.
def _numpy_lstsq(a: Any, b: Any, rcond: Any) -> Any:
    route: Any = "route"
    return route(a, b, rcond)


def _scipy_lstsq(
    a: Any,
    b: Any,
    cond: Any,
    overwrite_a: Any,
    overwrite_b: Any,
    check_finite: Any,
    lapack_driver: Any,
) -> Any:
    route: Any = "route"
    return route(a, b, cond, overwrite_a, overwrite_b, check_finite, lapack_driver)


def _numpy_pinv(a: Any, rcond: Any, hermitian: Any, *, rtol: Any) -> Any:
    route: Any = "route"
    return route(a, rcond, hermitian, rtol=rtol)


def _numpy_1_pinv(a: Any, rcond: Any, hermitian: Any) -> Any:
    route: Any = "route"
    return route(a, rcond, hermitian)


def _scipy_pinv(a: Any, *, atol: Any, rtol: Any, return_rank: Any, check_finite: Any) -> Any:
    route: Any = "route"
    return route(a, atol=atol, rtol=rtol, return_rank=return_rank, check_finite=check_finite)


class _Target(NamedTuple):
    function: Any
    original: FunctionType  # a copy, which keeps the library's code
    forwarder: CodeType
    stand_in: Function

    def code_for(self, router: Router) -> CodeType:
        route = router(self.original, self.stand_in)
        constants = (route if value == _ROUTE else value for value in self.forwarder.co_consts)
        return self.forwarder.replace(co_consts=tuple(constants))


def _parameters(function: Function) -> list[tuple[str, object]]:
    return [(each.name, each.kind) for each in inspect.signature(function).parameters.values()]


def _is_known(public: Function, forwarder: Function) -> bool:
    function = inspect.unwrap(public)
    is_plain = isinstance(function, FunctionType) and function.__closure__ is None
    return is_plain and _parameters(function) == _parameters(forwarder)


def _require_known(name: str, public: Function, forwarder: Function) -> None:
    if not _is_known(public, forwarder):
        raise RuntimeError(
            f"patch() cannot switch {name}: something has replaced it, or this version of it is "
            "unknown to leastwise. Call leastwise.lstsq or leastwise.scipy.lstsq directly"
        )


def _as_target(public: Function, forwarder: Function, stand_in: Function) -> _Target:
    function = inspect.unwrap(public)
    original = FunctionType(function.__code__, function.__globals__)
    return _Target(
        function=function, original=original, forwarder=forwarder.__code__, stand_in=stand_in
    )


def _find_targets() -> list[_Target]:
    """A `pinv` that is not the library's own, or of an unknown version, is left as it is."""
    _require_known("numpy.linalg.lstsq", np.linalg.lstsq, _numpy_lstsq)
    targets = [_as_target(np.linalg.lstsq, _numpy_lstsq, solve_as_numpy)]
    inverters: list[tuple[Function, Function, Function]] = [
        (np.linalg.pinv, _numpy_pinv, invert_as_numpy),
        (np.linalg.pinv, _numpy_1_pinv, invert_as_numpy),
    ]
    if importlib.util.find_spec("scipy"):
        linalg = importlib.import_module("scipy.linalg")
        _require_known("scipy.linalg.lstsq", linalg.lstsq, _scipy_lstsq)
        targets.append(_as_target(linalg.lstsq, _scipy_lstsq, SolveAsScipy(linalg.lstsq)))
        inverters.append((linalg.pinv, _scipy_pinv, invert_as_scipy))
    for public, forwarder, stand_in in inverters:
        is_librarys = str(public.__module__).startswith(("numpy.", "scipy."))
        if is_librarys and _is_known(public, forwarder):
            targets.append(_as_target(public, forwarder, stand_in))
    return targets


def prefer_ours(original: Function, stand_in: Function) -> Function:
    def route(*arguments: Any, **keywords: Any) -> Any:
        result = stand_in(*arguments, **keywords)
        return original(*arguments, **keywords) if result is None else result

    return route


_lock = threading.Lock()
_targets: list[_Target] = []
_in_force: list["Patch"] = []  # the last one decides


class Patch:
    """What `leastwise.patch` returns. It is in force until `undo`, or the end of its block."""

    def __init__(self, router: Router = prefer_ours) -> None:
        self._router = router
        self.__enter__()

    def __enter__(self) -> "Patch":
        with _lock:
            if not _in_force:
                _targets[:] = _find_targets()
            if self not in _in_force:
                _in_force.append(self)
                _install()
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def undo(self) -> None:
        """End this patch. Any others stay in force."""
        with _lock:
            if self in _in_force:
                _in_force.remove(self)
                _install()


def _install() -> None:
    for target in _targets:
        target.function.__code__ = (
            target.code_for(_in_force[-1]._router) if _in_force else target.original.__code__
        )

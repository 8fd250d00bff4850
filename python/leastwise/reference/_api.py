"""The public functions, on the plain solver. Saved reference streams name this module."""

import functools
import types
from typing import Any, TypeVar

from .. import _curves, _lstsq, _ols, _rolling, _stream
from . import _solver

Function = TypeVar("Function")


def _on_reference(function: Function) -> Function:
    """The same code, in which the global `solver` is the reference."""
    own: Any = function
    names = {**own.__globals__, "solver": _solver}
    twin: Any = types.FunctionType(own.__code__, names, own.__name__, own.__defaults__)
    functools.update_wrapper(twin, own)
    twin.__kwdefaults__, twin.__module__ = own.__kwdefaults__, __name__
    return twin  # type: ignore[no-any-return]


rolling_ols = _on_reference(_rolling.rolling_ols)
rolling_beta = _on_reference(_rolling.rolling_beta)
ols = _on_reference(_ols.ols)
lstsq = _on_reference(_lstsq.lstsq)
fit_polynomial = _on_reference(_curves.fit_polynomial)
fit_exponential = _on_reference(_curves.fit_exponential)
fit_power_law = _on_reference(_curves.fit_power_law)


class RollingStream(_stream.RollingStream):
    """`leastwise.RollingStream`, which keeps the window's rows and refits them."""

    _solver = _solver.Refits

"""Optional dependencies."""

import functools
import importlib
from typing import Any


def require(module: str, purpose: str) -> Any:
    """Import an optional module, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from error


def library_of(data: object) -> str:
    """The data library that an object comes from, found without importing any."""
    own: Any = type(data)
    return _library_of_type(own)


@functools.lru_cache(maxsize=64)
def _library_of_type(own: type) -> str:
    for kind in own.__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("pandas", "polars", "xarray", "dask"):
            return package
    return "numpy"

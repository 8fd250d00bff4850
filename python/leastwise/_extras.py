"""Optional dependencies."""

import importlib
from typing import Any


def require(module: str, purpose: str) -> Any:
    """Import an optional module, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from error

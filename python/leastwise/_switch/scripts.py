"""Runs a user's script as `python script arguments` would."""

import builtins
import contextlib
import functools
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import CodeType, TracebackType
from typing import Any


def run_script(script: str, *arguments: str) -> None:
    """The script takes over this process's `__main__`, and keeps it until the process ends.

    `runpy` would drop its module after the last line. But threads, pools and `atexit` still need it
    then, and the script's open files are flushed only as Python itself tears it down.
    """
    sys.argv[:] = [script, *arguments]
    code = None
    try:
        code, names = _load(os.path.join(os.getcwd(), script))
        namespace = vars(sys.modules["__main__"])
        namespace.clear()
        namespace |= {"__name__": "__main__", "__doc__": None, "__builtins__": builtins} | names
        exec(code, namespace)
    except SystemExit:
        raise
    except BaseException:
        sys.excepthook = functools.partial(_show_from, code, sys.excepthook)
        raise
    finally:
        with contextlib.suppress(Exception):  # the script may have closed or replaced it
            sys.stdout.flush()


def _load(path: str) -> tuple[CodeType, dict[str, Any]]:
    """The code, and the names that say where it is from. It also puts its folder on the path."""
    has_safe_path = getattr(sys.flags, "safe_path", sys.flags.isolated)  # by -P or -I
    if not has_safe_path:
        del sys.path[0]  # the working folder, which `python -m` put there
    archive = pkgutil.get_importer(path)
    spec = archive.find_spec("__main__") if archive else None
    if spec is not None:
        sys.path.insert(0, path)
        loader: Any = spec.loader
        code = loader.get_code("__main__")
        names = {"__file__": spec.origin, "__cached__": spec.cached, "__package__": ""}
        return code, names | {"__loader__": loader, "__spec__": spec}

    if not has_safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    if path.endswith(".pyc"):
        loader = SourcelessFileLoader("__main__", path)
        code = loader.get_code("__main__")
    else:
        loader = SourceFileLoader("__main__", path)
        code = compile(loader.get_data(path), path, "exec", dont_inherit=True)
    names = {"__file__": path, "__cached__": None, "__package__": None}
    return code, names | {"__loader__": loader, "__spec__": None}


def _show_from(
    code: CodeType | None,
    hook: Callable[..., Any],
    kind: type[BaseException],
    error: BaseException,
    traceback: TracebackType | None,
) -> None:
    """Gives the script's own hook an error without our frames."""
    sys.excepthook = hook
    while traceback is not None and traceback.tb_frame.f_code is not code:
        traceback = traceback.tb_next
    hook(kind, error.with_traceback(traceback), traceback)

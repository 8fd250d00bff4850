"""Runs a user's script as `python script arguments` would, or `python -m module arguments`."""

import builtins
import contextlib
import functools
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader, SourcelessFileLoader
from types import CodeType, TracebackType
from typing import Any


def run_script(script: str, arguments: list[str], is_module: bool) -> None:
    """The script takes over this process's `__main__`, and keeps it until the process ends.

    `runpy` would drop its module after the last line. But threads, pools and `atexit` still need it
    then, and the script's open files are flushed only as Python itself tears it down.
    """
    sys.argv[:] = ["-m" if is_module else script, *arguments]
    code = None
    try:
        code, names = _load_module(script) if is_module else _load(_absolute(script))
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


def _load_spec(spec: ModuleSpec) -> tuple[CodeType, dict[str, Any]]:
    loader: Any = spec.loader
    names = {"__file__": spec.origin, "__cached__": spec.cached, "__package__": spec.parent}
    return loader.get_code(spec.name), names | {"__loader__": loader, "__spec__": spec}


def _find_module(name: str) -> ModuleSpec | None:
    """This imports the packages that hold it. Their own errors go on."""
    if not all(name.split(".")) or name == "__main__":
        return None
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return None
    is_package = spec is not None and spec.submodule_search_locations is not None
    return _find_module(f"{name}.__main__") if is_package else spec


def _load_module(name: str) -> tuple[CodeType, dict[str, Any]]:
    spec = _find_module(name)
    code, names = _load_spec(spec) if spec else (None, {})
    if code is None:  # also that of a built-in or compiled module
        print(f"python -m leastwise: there is no module {name!r} that can be run", file=sys.stderr)
        sys.exit(2)
    sys.argv[0] = names["__file__"]
    return code, names


def _absolute(script: str) -> str:
    """As Python spells a script's path, which it normalises only on Windows."""
    return os.path.abspath(script) if os.name == "nt" else os.path.join(os.getcwd(), script)


def _load(path: str) -> tuple[CodeType, dict[str, Any]]:
    """The code, and the names that say where it is from. It also puts its folder on the path."""
    has_safe_path = getattr(sys.flags, "safe_path", sys.flags.isolated)  # by -P or -I
    if not has_safe_path:
        del sys.path[0]  # the working folder, which `python -m` put there
    archive = pkgutil.get_importer(path)
    spec = archive.find_spec("__main__") if archive else None
    if spec is not None:
        sys.path.insert(0, path)
        return _load_spec(spec)

    if not has_safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    if path.endswith(".pyc"):
        loader: Any = SourcelessFileLoader("__main__", path)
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

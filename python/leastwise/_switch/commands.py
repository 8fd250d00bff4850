"""The command line of `python -m leastwise`."""

import argparse
import atexit
import os
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import threadpoolctl

from .._inputs.panel import MOST_ROLLING_REGRESSORS
from .._native import default_threads
from .comparison import Comparison
from .patching import Patch
from .reports import may_write, write_report
from .scripts import run_script
from .workloads import STANDARD, Lstsq, Rolling, Workload, fits_in_memory, measure

# For libraries that load later, and for child processes. The first one also limits leastwise.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _count(text: str) -> int:
    if not re.fullmatch("0*[1-9][0-9]{0,17}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a count of at least 1")
    return int(text)


def _shape(text: str) -> Lstsq:
    try:
        rows, columns = map(_count, re.split("[xX×]", text))
    except (ValueError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 5000x20") from None
    return Lstsq(rows, columns)


def _writable(text: str) -> Path:
    path = Path(text).absolute()  # a script may change the working folder
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file in a folder that exists")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"{text!r} cannot be written")
    if not may_write(path):
        raise argparse.ArgumentTypeError(
            f"{text!r} exists and is no earlier report. Name a new file, as in --json report.json"
        )
    return path


def _make_parser() -> _Parser:
    # Without defaults, an option counts whether it comes before or after the command.
    timed = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    timed.add_argument("--threads", type=_count, metavar="N", help="the threads of each side")
    timed.add_argument("--json", type=_writable, metavar="FILE", help="also write the results here")
    parser = _Parser(
        prog="python -m leastwise",
        description="With no command, check leastwise against NumPy and time four standard cases.",
        parents=[timed],
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", title="commands")

    def add(name: str, purpose: str, *parents: _Parser) -> _Parser:
        return commands.add_parser(name, help=purpose, description=purpose, parents=parents)

    lstsq = add("lstsq", "time lstsq against NumPy's on shapes of your choice", timed)
    lstsq.add_argument("shapes", nargs="+", type=_shape, metavar="ROWSxCOLUMNS")
    rolling = add("rolling", "time rolling_ols against a loop of NumPy's lstsq", timed)
    for name, default in Rolling._field_defaults.items():
        rolling.add_argument(
            f"--{name}",
            type=float if name == "gaps" else _count,
            default=default,
            help="the share of values that are missing" if name == "gaps" else f"default {default}",
        )
    for command in (
        add("run", "run a script with NumPy's and SciPy's lstsq and pinv switched to leastwise"),
        add("compare", "run a script unchanged, and report what switching would gain", timed),
    ):
        command.allow_abbrev = False
        command.add_argument(
            "-m",
            dest="is_module",
            action="store_true",
            help="SCRIPT names a module, as in python -m",
        )
        command.add_argument(
            "script", nargs=argparse.PARSER, metavar="SCRIPT", help="a file, then its arguments"
        )
    return parser


def _read_workloads(parser: _Parser, given: argparse.Namespace) -> list[Workload]:
    workloads: list[Workload] = given.shapes if given.command == "lstsq" else STANDARD
    if given.command == "rolling":
        if not 0 <= given.gaps < 1:
            parser.error(f"--gaps must be a share below 1, such as 0.02, not {given.gaps}")
        if given.regressors > MOST_ROLLING_REGRESSORS:
            parser.error(f"--regressors must be at most {MOST_ROLLING_REGRESSORS}")
        if not given.regressors < given.window <= given.rows:
            parser.error(
                f"--window must be more than --regressors ({given.regressors}) and at most "
                f"--rows ({given.rows}), not {given.window}"
            )
        workloads = [Rolling(**{name: getattr(given, name) for name in Rolling._fields})]
    for workload in workloads:
        if not fits_in_memory(workload):
            size = f"{8e-9 * workload.numbers_held():,.1f} GB"
            parser.error(f"{workload.name()} needs about {size}, more memory than there is")
    return workloads


def main(words: list[str]) -> None:
    parser = _make_parser()
    given = parser.parse_args(words)
    if "script" not in given:
        _time_workloads(_read_workloads(parser, given), given)
        return
    script = given.script[0]
    if not given.is_module and not Path(script).is_file():
        parser.error(f"the script {script!r} is not a file")
    if given.command == "run":
        if "threads" in given or "json" in given:
            parser.error("run times nothing, so it takes neither --threads nor --json")
        Patch()
    else:
        if "threads" in given:
            _limit_threads(given.threads)
        # The first to be registered runs last: after the script's threads, and its own handlers.
        atexit.register(_report, Comparison(), getattr(given, "json", None), os.getpid())
    run_script(script, _arguments_of(given.script, words), given.is_module)


def _arguments_of(command: list[str], words: list[str]) -> list[str]:
    """Some versions of argparse drop a "--" from the script's name and arguments, `command`."""
    start = len(words) - len(command)
    if words[start:] != command:
        start -= 1
    return words[start + 1 :]


def _limit_threads(threads: int) -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    threadpoolctl.threadpool_limits(default_threads())


def _time_workloads(workloads: list[Workload], given: argparse.Namespace) -> None:
    _limit_threads(getattr(given, "threads", default_threads()))
    records: list[dict[str, Any]] = []
    try:
        if not measure(workloads, records):
            sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if "json" in given:
            write_report(given.json, records)


def _report(comparison: Comparison, path: Path | None, process: int) -> None:
    if os.getpid() != process:  # a child that the script forked
        return
    text, records = comparison.finish()
    if path is not None:
        write_report(path, records)
    print(text, file=sys.__stderr__)  # the script may have replaced sys.stderr

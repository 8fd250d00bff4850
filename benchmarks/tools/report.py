"""Print pytest-benchmark's results as the Markdown tables of docs/performance.md.

    pytest benchmarks --benchmark-json=times.json
    python -m benchmarks.tools.report times.json

Given the files of several runs, it takes the best time of each library in each case.
"""

import json
import math
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ..cases import ORDINARY, OURS
from .markdown_table import markdown_table

# The order of printing. A table that is not listed comes last.
TABLES = [
    "Standard workload",
    "Compiled running sums, on one thread",
    "Other shapes",
    "Cost of variations",
    "screamer, on one thread",
    "Cost of options",
    "Half-lives on one series",
    "Everyday options",
    "lstsq",
    "lstsq on other shapes",
    "SciPy's lstsq",
    "pinv",
    "Our routines against Eigen's",
    "ols",
    "Whole jobs of ols",
    "Other libraries under patch",
    "Special cases of single fits",
    "Long tables",
    "Long tables with three regressors",
    "Cross-sections and streams",
    "Panels by date",
]
PACKAGES = {
    *("leastwise", "numpy", "scipy", "pandas", "polars", "xarray", "dask", "statsmodels"),
    *("scikit-learn", "dipy", "fereg", "pyfixest", "kunquant", "numba", "numbagg"),
    *("polars-ds", "polars-ols", "screamer", "ta-lib"),
}


@dataclass
class Case:
    """A row of a table. cases.py explains the fields of its comparison."""

    name: str
    against: list[str]
    ratio_to_each: bool = False
    at_least: float | None = None
    at_most: float | None = None
    # For one unit of work, by library. One that was skipped has no entry.
    seconds: dict[str, float] = field(default_factory=dict)

    def is_cost(self) -> bool:
        return self.at_most is not None or self.against == [ORDINARY]

    def speed_up(self, rivals: list[str]) -> float | None:
        """Over the fastest of `rivals`. None unless all ran, since any might be the fastest."""
        if not self.seconds.keys() >= {OURS, *rivals}:
            return None
        return min(self.seconds[name] for name in rivals) / self.seconds[OURS]


def read_tables(paths: list[str]) -> dict[str, list[Case]]:
    tables: dict[str, dict[str, Case]] = {name: {} for name in TABLES}
    for path in paths:
        for entry in json.loads(Path(path).read_bytes())["benchmarks"]:
            info = entry["extra_info"]
            if "table" not in info:  # it used `benchmark` directly, and has no place in a table
                continue
            cases = tables.setdefault(info.pop("table"), {})
            name = info.pop("case")
            library = info.pop("library")
            seconds = entry["stats"]["min"] / info.pop("units")
            case = cases.setdefault(name, Case(name, **info))
            case.seconds[library] = min(seconds, case.seconds.get(library, math.inf))
    return {table: list(cases.values()) for table, cases in tables.items() if cases}


def read_cpu(path: str) -> str:
    return json.loads(Path(path).read_bytes())["machine_info"]["cpu"]["brand_raw"]


def read_versions(path: str) -> str:
    """Of the packages that the benchmarks time, as far as they were installed."""
    versions = json.loads(Path(path).read_bytes())["machine_info"]["versions"]
    timed = (name for name in versions if name.lower().replace("_", "-") in PACKAGES)
    return ", ".join(f"{name} {versions[name]}" for name in sorted(timed, key=str.lower))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def ratio(case: Case, rivals: list[str]) -> str:
    speed_up = case.speed_up(rivals)
    if speed_up is None:
        return ""
    if case.is_cost():
        return f"costs {1 / speed_up:.2f}×"
    return f"**{speed_up:.3g}×**"


def goal(case: Case) -> str:
    speed_up = case.speed_up(case.against)
    if case.at_most is not None:
        text = f"≤ {case.at_most}×"
        least_speed_up = 1 / case.at_most
    elif case.at_least is not None:
        text = f"≥ {case.at_least}×"
        least_speed_up = case.at_least
    else:
        return ""
    if speed_up is not None and speed_up < least_speed_up:
        return f"{text} (missed)"
    return text


def ratios(case: Case) -> dict[str, str]:
    """A row's cells before its times, by heading."""
    if case.ratio_to_each:
        return {f"Over {name}": ratio(case, [name]) for name in case.against}
    return {"Ratio": ratio(case, case.against), "Goal": goal(case)}


def tabulate(cases: list[Case]) -> str:
    libraries = list(dict.fromkeys(name for case in cases for name in case.seconds))
    rows = []
    for case in cases:
        times = [duration(case.seconds.get(name)) for name in libraries]
        rows.append([case.name, *ratios(case).values(), *times])
    return markdown_table(["Case", *ratios(cases[0]), *libraries], rows)


if __name__ == "__main__":
    paths = sys.argv[1:]
    if not paths:
        sys.exit(__doc__)
    print(f"{read_cpu(paths[0])}, two threads on each side unless a table or case says one")
    print(read_versions(paths[0]))
    for table, cases in read_tables(paths).items():
        print(f"\n### {table}\n\n{tabulate(cases)}")

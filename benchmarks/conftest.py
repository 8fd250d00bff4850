"""How every benchmark is timed: `measure`, which calls pytest-benchmark, and `shared` for data."""

import importlib.metadata
import os
import time
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from .timing import SPIN_SECONDS, best_time

# Before any library starts its threads.
THREADS = "2"
for variable in "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON":
    os.environ[f"{variable}_NUM_THREADS"] = THREADS
os.environ["POLARS_MAX_THREADS"] = THREADS

# Long enough to fill the caches, and to touch memory that the host has taken back.
WARM_UP_SECONDS = 0.05
# A call this slow averages out brief noise by itself, so it needs few rounds.
SLOW_SECONDS = 0.5
SLOW_ROUNDS = 3
# pytest-benchmark keeps the time of every round, and more would take longer to sum up than to run.
MOST_ROUNDS = 50_000


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "table(name): the published table that a benchmark is in")
    config.addinivalue_line("markers", "case(name): the row of that table")


def count_rounds(seconds_per_call: float, config: pytest.Config) -> int:
    """Follows pytest-benchmark's options, which `benchmark.pedantic` does not read."""
    min_rounds = config.getoption("benchmark_min_rounds")
    if seconds_per_call >= SLOW_SECONDS:
        return min(min_rounds, SLOW_ROUNDS)
    rounds_that_fit = int(float(config.getoption("benchmark_max_time")) / seconds_per_call)
    return max(min_rounds, min(rounds_that_fit, MOST_ROUNDS))


def place_in_tables(test: pytest.Function) -> dict[str, Any]:
    """The test's table, case, library and comparison, from the marks of cases.py."""
    table = dict(test.get_closest_marker("table").kwargs)
    case = dict(test.get_closest_marker("case").kwargs)
    library = test.callspec.params["library"]
    place = {"table": table.pop("name"), "case": case.pop("name"), "library": library}
    return place | table | case


@pytest.fixture
def measure(benchmark: BenchmarkFixture, request: pytest.FixtureRequest) -> Callable[..., None]:
    """`measure(call)` times a call. Check its answer first, so that a wrong one gets no time.

    Where the libraries of a case do different amounts of work, say how much one call does, as in
    `measure(call, y.size, "window")`. The tables then give the time for one window.
    """

    def measure(call: Callable[[], object], units: int = 1, unit: str = "call") -> None:
        place = place_in_tables(request.node)
        benchmark.group = f"{place['table']}: {place['case']} (time for one {unit})"
        benchmark.extra_info.update(place, units=units)

        rounds = 1
        if benchmark.enabled:
            time.sleep(SPIN_SECONDS)
            seconds_per_call = best_time(call, WARM_UP_SECONDS)
            rounds = count_rounds(seconds_per_call, request.config)
        # `benchmark(call)` would also time the freeing of each result.
        benchmark.pedantic(call, rounds=rounds)

    return measure


@pytest.fixture(scope="module")
def shared() -> Iterator[Callable[..., Any]]:
    """`shared(build, *arguments)` builds a case's data once, for all of its libraries.

    The data are freed when a test asks for others, or the file ends. Do not write to them.
    """
    latest = {}

    def shared(build: Callable[..., Any], *arguments: Hashable, **keywords: Hashable) -> Any:
        key = (build, arguments, tuple(keywords.items()))
        if key not in latest:
            latest.clear()
            latest[key] = build(*arguments, **keywords)
        return latest[key]

    yield shared
    latest.clear()


@pytest.hookimpl(wrapper=True)
def pytest_benchmark_group_stats(benchmarks: list[dict[str, Any]]) -> Any:
    """Makes pytest-benchmark's table show the time for one unit. The JSON keeps whole calls."""
    for row in benchmarks:
        units = row["extra_info"].get("units", 1)
        for statistic in "min", "max", "mean", "median", "stddev", "iqr":
            row[statistic] /= units
        row["ops"] *= units
    return (yield)


def pytest_benchmark_update_machine_info(machine_info: dict[str, Any]) -> None:
    """Records the version of every installed package, so that a figure can name its rival's."""
    packages = importlib.metadata.distributions()
    machine_info["versions"] = {package.name: package.version for package in packages}


def pytest_benchmark_update_json(output_json: dict[str, Any]) -> None:
    """Keeps the statistics, and drops the time of each round, which would take 100 MB."""
    for entry in output_json["benchmarks"]:
        entry["stats"].pop("data", None)

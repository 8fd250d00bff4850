"""Times every case with pytest-benchmark. `report.py` runs this and prints the ratios."""

import time

import by_date_cases
import dense_cases
import option_cases
import panel_cases
import pytest
import rolling_cases
import screamer_cases
import switch_cases
from case import OURS

MODULES = (
    rolling_cases,
    screamer_cases,
    option_cases,
    dense_cases,
    switch_cases,
    panel_cases,
    by_date_cases,
)
CASES = [case for module in MODULES for case in module.CASES]
ROUNDS, SECONDS_PER_TURN = 7, 0.05
SLOW_SECONDS = 0.5  # a contender this slow gets only three turns


def best_time(call, seconds):
    """The fastest of the calls that fit in about `seconds`. Freeing the result is not timed."""
    best, deadline = float("inf"), time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        result = call()
        end = time.perf_counter()
        del result
        best = min(best, end - start)
        if end > deadline:
            return best


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.table}: {case.name}")
def test_speed(benchmark, case):
    contenders = case.build()
    for contender in contenders.values():
        result = contender.call()
        if contender.check:
            contender.check(result)
        del result

    # Contenders take turns, so that a noisy spell on the machine falls on all of them.
    times = {name: [] for name in contenders}
    for _ in range(1 if benchmark.disabled else ROUNDS):
        for name, contender in contenders.items():
            if len(times[name]) < 3 or min(times[name]) < SLOW_SECONDS:
                time.sleep(case.pause)
                if min(times[name], default=0) < SLOW_SECONDS:
                    contender.call()  # some hosts take back freed memory, which is slow to touch
                times[name].append(best_time(contender.call, SECONDS_PER_TURN))

    benchmark.group = case.table
    # These calls feed only pytest-benchmark's own table, so a slow one is not repeated.
    is_slow = min(times[OURS]) >= SLOW_SECONDS
    benchmark.pedantic(contenders[OURS].call, rounds=1 if is_slow else ROUNDS)
    benchmark.extra_info.update(
        case._replace(build=None)._asdict(),
        seconds={name: min(times[name]) / contenders[name].units for name in contenders},
    )

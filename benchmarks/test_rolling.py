"""Rolling fits against other libraries. Times are for one window."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import OURS, case, libraries, table, with_libraries
from .rivals.rolling import LIBRARIES, RIVALS, Run, leastwise
from .workloads import ROWS, TARGETS, WINDOW, checked_call, label, market

MEMORY_LIMIT = "memory limit"
NUMBAGG = ["numbagg"]
POLARS = ["polars-ols", "polars-ds"]
# Where no row is missing, NumPy shares the sums of X among the targets, and beats both plug-ins.
WITHOUT_GAPS = [*POLARS, "NumPy running sums"]
COMPILED = ["Numba running sums", "KunQuant"]


def installed(library):
    """The library's entry in rivals/rolling.py. The test is skipped if it is not installed."""
    entry = LIBRARIES[library]
    for module in entry.needs:
        pytest.importorskip(module)
    return entry


def read_and_write(y, planes):
    """Only reads y and writes fresh results, on two threads."""
    results = np.empty((planes, *y.shape))
    status = np.empty(y.shape, np.int8)
    block = 24  # rows, which stay in the cache while each plane is written

    def fill(half):
        for row in range(half * len(y) // 2, (half + 1) * len(y) // 2, block):
            results[:, row : row + block] = y[row : row + block]
            status[row : row + block] = 0

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, range(2)))
    return results


def standard_case(regressors, gaps):
    rivals = [name for name, rival in RIVALS.items() if rival.takes(regressors, gaps)]
    # Compiled sums come near the memory limit, so the goal is to be level with them.
    goal = 1 if set(COMPILED) & set(rivals) else 25
    entry = case(label(regressors, gaps), regressors, gaps, against=rivals, at_least=goal)
    return with_libraries([OURS, MEMORY_LIMIT, *rivals], entry)


@table("Standard workload")
@pytest.mark.parametrize(
    ("library", "regressors", "gaps"),
    [entry for k in (1, 3, 5) for gaps in (False, True) for entry in standard_case(k, gaps)],
)
def test_standard_workload(measure, shared, library, regressors, gaps):
    y, X = shared(market, regressors, gaps)
    if library == MEMORY_LIMIT:
        call = partial(read_and_write, y, regressors + 1)
    else:
        entry = installed(library)
        y = y[:, : entry.most_targets(gaps)]
        call = checked_call(entry.prepare, y, X)
    measure(call, y.size, "window")


@table("Compiled running sums, on one thread", against=COMPILED, ratio_to_each=True)
@libraries(OURS, *COMPILED)
@pytest.mark.parametrize(
    ("regressors", "gaps"),
    [case(label(k, gaps), k, gaps) for k in (1, 3) for gaps in (False, True)],
)
def test_compiled_sums(measure, shared, library, regressors, gaps):
    entry = installed(library)
    y, X = shared(market, regressors, gaps)
    measure(checked_call(entry.prepare, y, X, threads=1), y.size, "window")


def shape_case(name, rivals, at_least=None, order="C", **shape):
    """`shape` goes to `market`. `order` is that of our y, since a rival chooses its own."""
    entry = case(name, shape, order, against=rivals, at_least=at_least)
    return with_libraries([OURS, *rivals], entry)


@table("Other shapes")
@pytest.mark.parametrize(
    ("library", "shape", "order"),
    [
        *shape_case("Fortran order, K = 1", NUMBAGG, at_least=2.5, regressors=1, order="F"),
        *shape_case(
            "one series of 5,000,000, K = 1",
            NUMBAGG,
            at_least=2,
            regressors=1,
            rows=5_000_000,
            targets=1,
        ),
        *shape_case(
            "one series of 1,000,000, K = 3",
            WITHOUT_GAPS,
            at_least=30,
            regressors=3,
            rows=1_000_000,
            targets=1,
        ),
        *shape_case("one series of 1,000, K = 1", NUMBAGG, regressors=1, rows=1000, targets=1),
        *shape_case("K = 10", WITHOUT_GAPS, at_least=10, regressors=10, targets=768),
        *shape_case("K = 10, gaps", POLARS, at_least=7, regressors=10, gaps=True, targets=768),
        *shape_case("K = 20", WITHOUT_GAPS, at_least=10, regressors=20, targets=768),
        *shape_case("K = 20, gaps", POLARS, at_least=7, regressors=20, gaps=True, targets=768),
    ],
)
def test_other_shapes(measure, shared, library, shape, order):
    entry = installed(library)
    y, X = shared(market, **shape)
    if library == OURS:
        y = np.asarray(y, order=order)
    else:
        y = y[:, : entry.most_targets(shape.get("gaps", False))]
    measure(checked_call(entry.prepare, y, X), y.size, "window")


@table("Other shapes", against=["one thread"], at_least=1.7)
@libraries(OURS, "one thread")
@pytest.mark.parametrize(
    ("regressors", "gaps"),
    [case("two threads, K = 1", 1, False), case("two threads, K = 3, gaps", 3, True)],
)
def test_two_threads(measure, shared, library, regressors, gaps):
    y, X = shared(market, regressors, gaps)
    options = {} if library == OURS else {"threads": 1}
    measure(checked_call(leastwise, y, X, **options), y.size, "window")


def prices(rows):
    """Those of an asset and of an index, which give so many rows of returns."""
    y, X = market(1, rows=rows + 1, targets=1)
    return 100 + y[:, 0], 100 + X[:, 0]


@table("Other shapes", against=["TA-Lib"])
@libraries(OURS, "TA-Lib")
@pytest.mark.parametrize(
    "rows",
    [
        case("one series of 5,000,000, one thread", 5_000_000, at_least=1.3),
        case("one series of 5,040, one thread", 5040, at_least=0.9),
        case("one series of 1,000, one thread", 1000, at_least=0.4),
    ],
)
def test_talib(measure, shared, library, rows):
    """TA-Lib takes prices and forms the returns itself, so we are given those same returns."""
    asset, index = shared(prices, rows)
    y = np.diff(asset) / asset[:-1]
    x = np.diff(index) / index[:-1]
    if library == OURS:
        call = partial(lw.rolling_beta, y, x, WINDOW, threads=1)
    else:
        talib = pytest.importorskip("talib")
        call = partial(talib.BETA, index, asset, WINDOW)
    expected = np.polyfit(x[-WINDOW:], y[-WINDOW:], 1)[0]
    assert_allclose(call()[-1], expected, rtol=1e-6)
    measure(call, rows, "window")


def slopes_alone(y, X, window, min_obs):
    """The work of screamer's `RollingBeta`, which has one thread and gives no alpha."""
    call = partial(lw.rolling_beta, y.squeeze(), X[:, 0], window, min_obs=min_obs, threads=1)
    return Run(call, lambda betas: betas.reshape(*y.shape, 1))


@table("screamer, on one thread", against=["screamer"])
@libraries(OURS, "screamer")
@pytest.mark.parametrize(
    ("rows", "targets"),
    [
        case("a panel", ROWS, TARGETS),
        case("one series of 5,000,000", 5_000_000, 1),
        case("one series of 1,000", 1000, 1),
    ],
)
def test_screamer(measure, shared, library, rows, targets):
    prepare = slopes_alone if library == OURS else installed(library).prepare
    y, X = shared(market, 1, rows=rows, targets=targets)
    measure(checked_call(prepare, y, X), y.size, "window")

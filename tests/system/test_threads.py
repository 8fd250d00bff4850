"""Every parallel loop, on inputs large enough to start its threads. CI runs these under TSan."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_same_bits, market, results
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw

Y, X = market(2500, 300, gaps=0.0005)
SERIES, TALL = market(120_000, 1, 9)
ROW = np.arange(120_000)
LONG = np.random.default_rng(0).normal(size=200_000)
DAYS, KEYS = np.divmod(LONG.argsort(), 700)
DAYS = DAYS.astype("datetime64[D]")
DUMMIES = np.eye(4)[np.arange(2500) % 3]


def solve(*arguments, **options):
    return dict(enumerate(lw.lstsq(*arguments, **options)))


CALLS = {
    "tiles": lambda n: lw.rolling_ols(Y, X, 100, min_obs=80, stats=["r2"], threads=n),
    "strands": lambda n: lw.rolling_ols(SERIES, TALL[:, :2], 100, threads=n),
    "passes": lambda n: lw.rolling_ols(
        Y[:200], X[:200], 30, cov="HC1", stats="all", halflife=9, threads=n
    ),
    "pooled": lambda n: lw.rolling_ols(
        Y[:900], X[:900], "20i", time=np.arange(900) // 5, min_obs=9, stats=["resid_oos"], threads=n
    ),
    "stretches": lambda n: lw.rolling_ols(
        SERIES, TALL[:, 0], None, min_obs=9, halflife=99, threads=n
    ),
    "short groups": lambda n: lw.rolling_ols(SERIES, TALL[:, 0], 9, by=ROW // 50, gap=1, threads=n),
    "long table": lambda n: lw.rolling_ols(
        LONG, None, "2mo", min_obs=9, by=KEYS, time=DAYS, at="1mo", gap="3d", threads=n
    ),
    "moved rows": lambda n: lw.rolling_ols(
        LONG, None, 9, by=[KEYS.astype(str).astype(object), KEYS], time=DAYS, gap=2, threads=n
    ),
    "refits": lambda n: lw.rolling_ols(Y[:400, :9], X[:400], 60, method="qr", threads=n),
    "stream": lambda n: lw.RollingStream(60, threads=n).extend(Y[:900], X[:900]),
    "ols": lambda n: lw.ols(Y[:, :100], X, cov="HC1", threads=n),
    "ols in lanes": lambda n: lw.ols(SERIES, TALL[:, 0], by=ROW // 30, threads=n),
    "ols in slabs": lambda n: lw.ols(SERIES[:40_000], TALL[:40_000, :6], cov="HC3", threads=n),
    "clusters": lambda n: lw.ols(
        SERIES[:, 0],
        TALL[:, 0],
        cov="cluster",
        clusters=[ROW // 9, ROW % 7],
        stats=["beta_se"],
        threads=n,
    ),
    "effects": lambda n: lw.ols(
        SERIES[:, 0], TALL[:, 0], absorb=[ROW // 9, ROW % 7], stats=[], threads=n
    ),
    "singular groups": lambda n: lw.ols(Y[:, :100], DUMMIES, by=ROW[:2500] % 5, threads=n),
    "tall": lambda n: solve(TALL, SERIES, threads=n),
    "tall and dependent": lambda n: solve(TALL[:, [0, 1, 2, 3, 4, 0]], SERIES, 2**-52, threads=n),
    "tall by Eigen": lambda n: solve(TALL, SERIES, method="svd", threads=n),
    "stack in lanes": lambda n: solve(
        TALL[:, :3].reshape(-1, 30, 3), SERIES.reshape(-1, 30), threads=n
    ),
    "stack": lambda n: solve(TALL.reshape(-1, 30, 9), SERIES.reshape(-1, 30), threads=n),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_number_of_threads_changes_no_bit(name):
    assert_same_bits(CALLS[name](5), CALLS[name](1))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's list of threads")
@pytest.mark.parametrize("name", CALLS)
def test_each_call_does_start_a_thread(name):
    def threads():
        return set(os.listdir("/proc/self/task"))

    def watch(before):
        while not stop.is_set():
            seen.update(threads() - before - {str(threading.get_native_id())})

    seen, stop = set(), threading.Event()
    watcher = threading.Thread(target=watch, args=(threads(),))
    watcher.start()
    for _ in range(200):
        if not seen:
            CALLS[name](3)
    stop.set()
    watcher.join()
    assert seen


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's list of threads")
def test_no_thread_outlives_a_call_for_long():
    lw.ols(Y, DUMMIES, threads=3)  # a sanitizer starts a thread of its own beside the first
    before = set(os.listdir("/proc/self/task"))
    for call in CALLS.values():
        call(5)
    deadline = time.monotonic() + 60
    while set(os.listdir("/proc/self/task")) - before:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_predict_on_many_rows():
    fit = lw.ols(Y, DUMMIES)
    assert_allclose(fit.predict(DUMMIES), fit.fitted, rtol=0, atol=2**-52 * np.nanmax(abs(Y)))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there are new threads moved")
def test_the_caller_keeps_its_cores():
    before = os.sched_getaffinity(0)
    for _ in range(200):
        lw.rolling_beta(SERIES[:100_000], TALL[:100_000, 0], 9, threads=4)
    assert os.sched_getaffinity(0) == before


def test_calls_from_several_threads_give_identical_results():
    """Each call runs beside itself and beside others."""

    def work(name):
        found = CALLS[name](2)
        return found if isinstance(found, dict) else results(found)

    with ThreadPoolExecutor(4) as pool:
        pairs = [(pool.submit(work, name), pool.submit(work, name)) for name in CALLS]
        for one, other in pairs:
            assert_same_bits(one.result(), other.result())


def test_stream_updates_from_several_threads_each_count_once():
    Y, X = market(400, 300)
    stream = lw.RollingStream(500, min_obs=5, stats=["nobs"])
    with ThreadPoolExecutor(4) as pool:
        fits = sorted(pool.map(stream.update, Y, X), key=lambda fit: fit.nobs[0])
    assert_array_equal([fit.nobs[0] for fit in fits], range(1, 401))
    assert_allclose(fits[-1].beta, lw.ols(Y, X).beta, atol=1e-12)

"""Forks, signals, exits and memory."""

import os
import sys

import long_calls
import pytest
from helpers import run_python

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")
IS_SANITIZED = "san" in os.environ.get("LD_PRELOAD", "")
# A sanitizer reserves terabytes of address space and holds on to freed memory.
measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or IS_SANITIZED,
    reason="needs Linux's own accounting of memory",
)
PRELUDE = """
        import os, re, resource, signal, threading, time
        import numpy as np, leastwise as lw
        normal = np.random.default_rng(0).standard_normal

        def memory(field):
            with open("/proc/self/status") as status:
                return 1024 * int(re.search(field + r":\\s*(\\d+)", status.read())[1])
"""


def test_a_forked_child_can_use_threads_after_its_parent_did():
    code = """
        Y, x = normal((2000, 500)), normal(2000)
        before = lw.rolling_beta(Y, x, 50, threads=2)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(before.tobytes() != lw.rolling_beta(Y, x, 50, threads=2).tobytes())
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(PRELUDE + code) == "0"


@pytest.mark.skipif(IS_SANITIZED, reason="a fork can copy a held lock of the sanitizer's own")
def test_a_forked_child_can_use_a_stream_that_a_thread_was_updating():
    code = """
        y, X = normal(10**5), normal((10**5, 60))
        stream = lw.RollingStream(100, min_obs=70, stats=["nobs"])
        stream.extend(y[:5], X[:5])
        threading.Thread(target=stream.extend, args=(y, X), daemon=True).start()
        while not stream._locks[os.getpid()].is_held:
            time.sleep(0.001)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int(stream.update(y[0], X[0]).nobs))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        os._exit(0)
    """
    assert run_python(PRELUDE + code) == "6"


@pytest.mark.slow
@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer does not follow a forced unwinding")
@pytest.mark.parametrize("rows", [2000, 200_000], ids=["as it returns", "as it polls"])
def test_python_exits_while_a_daemon_thread_is_in_a_fit(rows):
    code = f"""
        a = np.lib.stride_tricks.as_strided(normal(10**6), ({rows}, 200), (8, 56))

        def work():
            while True:
                lw.lstsq(a, a[:, 0], threads=2)

        class Slow:  # keeps the process alive after it has begun to exit
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        import sys
        sys.modules["slow"] = Slow()
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert run_python(PRELUDE + code) == "done"


@pytest.mark.slow
@pytest.mark.parametrize("name", long_calls.LONG_CALLS)
def test_ctrl_c_stops_a_long_call(name):
    """Signals pile up into one until they are polled for, so a handler that runs three times at one
    instruction is being run by the core. `benchmarks/tools/interrupts.py` times the waits."""
    code = f"""
        import runpy
        call = runpy.run_path({long_calls.__file__!r})["LONG_CALLS"][{name!r}]
        places = []

        def interrupt_inside_the_core(number, frame):
            places.append((frame, frame.f_lasti))
            if places[-3:] == 3 * places[-1:] and "leastwise" in frame.f_globals["__name__"]:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, interrupt_inside_the_core)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        try:
            call()
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_python(PRELUDE + code) == "stopped"


@measures_memory
def test_under_a_memory_cap_the_process_carries_on():
    code = """
        Y, x = np.broadcast_to(1.0, (10**5, 10**5)), normal(10**5)
        tall = np.broadcast_to(normal(400), (10**6, 400))
        resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 2**28,) * 2)
        lean = {"stats": [], "threads": 2}
        # Too large: an output, and the copy of a design for many targets, on the core's threads.
        for call in lambda: lw.rolling_beta(Y, x, 9), lambda: lw.ols(tall[:, :8], tall, **lean):
            try:
                call()
            except MemoryError:
                print("refused")
        print(np.nanmax(lw.rolling_beta(2 * x, x, 9, threads=2)).round(9))
    """
    assert run_python(PRELUDE + code).split() == ["refused", "refused", "2.0"]


@pytest.mark.slow
@measures_memory
def test_ten_thousand_calls_leak_nothing():
    code = """
        import sys
        Y, X = normal((30, 9)), normal((30, 2))

        def calls(count):
            for _ in range(count):
                lw.rolling_ols(Y, X, 9, stats=["r2"]), lw.ols(Y, X)
                lw.lstsq(X, Y), lw.lstsq(Y.T, X[:9])
                lw.RollingStream(5).update(Y[0], X[0])
                try:
                    lw.lstsq(X * np.nan, Y)
                except np.linalg.LinAlgError:
                    pass
            return np.array([memory("VmRSS"), sys.getallocatedblocks(), sys.getrefcount(X)])

        before = calls(2500)
        print(*calls(10_000) - before)
    """
    resident, blocks, references = map(int, run_python(PRELUDE + code).split())
    assert resident < 300_000  # the smallest heap block, once a call, would be 320,000 bytes
    assert blocks < 100
    assert references == 0


@pytest.mark.slow
@measures_memory
@pytest.mark.parametrize(
    ("y", "options", "allowance"),
    [
        ("normal((5040, 2304))", "252", "0.15 * (y.nbytes + results)"),
        ("normal((2304, 5040)).T", "252", "0.15 * (y.nbytes + results)"),
        ("normal((5040, 2304), np.float32)", "252", "0.15 * (y.nbytes + results)"),
        ("normal((5040, 2304))", "252, at=[-1]", "0.15 * y.nbytes"),
        ("normal(2_500_000)", "1_000_000", "64e6"),
        ("normal((2_100_000, 8))", "1_000_000", "64e6"),
    ],
)
def test_peak_memory_is_little_more_than_the_results(y, options, allowance):
    code = f"""
        y = {y}
        X = normal((len(y), 1))
        before = memory("VmRSS")
        fit = lw.rolling_ols(y, X, {options}, threads=2)
        results = fit.alpha.nbytes + fit.beta.nbytes + fit.status.nbytes
        print((memory("VmHWM") - before - results) / ({allowance}))
    """
    assert float(run_python(PRELUDE + code)) < 1


@pytest.mark.slow
@measures_memory
@pytest.mark.parametrize(
    ("setup", "call", "megabytes"),
    [
        ("a = normal((1_000_000, 10))", "lw.lstsq(a, a[:, 0])", 4),
        ("a = normal((1_000_000, 10))", "lw.lstsq(a, a[:, 0], method='qr')", 4),
        ("y, X = normal((400, 500)), normal((400, 200))", "lw.ols(y, X).beta_se", 30),
        (
            "X = np.eye(50)[np.arange(30_000) % 49]; by = np.arange(30_000) // 600; "
            "fit = lw.ols(normal(30_000), X, by=by)",
            "fit.predict(X, by=by)",
            10,
        ),
    ],
)
def test_single_fits_take_little_memory(setup, call, megabytes):
    """The process's own peak, since tracemalloc cannot see what C++ allocates."""
    code = f"""
        {setup}
        before = memory("VmRSS")
        {call}
        print(memory("VmHWM") - before)
    """
    assert float(run_python(PRELUDE + code)) < megabytes * 1e6


def test_a_signal_handler_may_call_anything_during_a_fit():
    code = """
        import pickle
        y, X, a = normal((40_000, 8)), normal((40_000, 12)), normal((200, 40))
        stream, seen = lw.RollingStream(60, stats=["nobs"]), []
        stream.extend(y[:10], X[:10])

        def handle(*_):
            time.sleep(0.06)  # so that the interrupted call is due for its next poll
            ranks = lw.lstsq(a, a[:, 0])[2], lw.ols(a[:, 0], a[:, 1:]).rank
            saved = pickle.loads(pickle.dumps(stream))
            try:
                stream.update(y[0], X[0])
            except RuntimeError as error:
                seen.append((*map(int, ranks), int(saved.update(y[0], X[0]).nobs[0]), str(error)))

        def interrupt():
            while not stream._locks[os.getpid()].is_held:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, handle)
        signal.alarm(200)
        threading.Thread(target=interrupt).start()
        found = stream.extend(y[10:], X[10:]).beta[-1]
        print(seen, np.array_equal(found, lw.rolling_ols(y, X, 60, at=[-1]).beta[0]))
    """
    printed = run_python(PRELUDE + code)
    assert printed.startswith("[(40, 40, 11, 'a signal handler cannot change the stream")
    assert printed.endswith("True")


def test_a_signal_handler_may_solve_while_the_core_polls():
    """A small `lstsq` keeps the GIL, so it must not poll for the call that it interrupted."""
    code = """
        import faulthandler
        faulthandler.dump_traceback_later(200, exit=True)
        y, X, a, ranks = normal(30_000), normal((30_000, 40)), normal((600, 2)), []

        def handle(*_):
            time.sleep(0.06)
            ranks.append(int(lw.lstsq(a, a[:, 0])[2]))
            signal.setitimer(signal.ITIMER_REAL, 0.02 * (len(ranks) < 3))

        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        while len(ranks) < 3:
            lw.rolling_ols(y, X, 100, threads=1)
        print(ranks)
    """
    assert run_python(PRELUDE + code) == "[2, 2, 2]"

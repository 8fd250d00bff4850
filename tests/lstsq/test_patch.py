"""Under `patch`, each library keeps its own conventions, and only the solver changes."""

import inspect
import itertools
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import statsmodels.api as sm
import threadpoolctl
from helpers import paths_of, run_python
from numpy.linalg import lstsq as imported_early
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import leastwise as lw
from leastwise._native import core, default_threads

A, B = np.random.default_rng(0).normal(size=(2, 500, 4))


def is_switched(function=imported_early):
    """Other rounding shows who solved."""
    return np.array_equal(function(A, B, 1e-12)[0], lw.lstsq(A, B, 1e-12)[0])


def test_it_reaches_every_caller():
    calls = [lambda: np.polyfit(A[:, 0], B, 5), lambda: LinearRegression().fit(A, B).coef_]
    before = [call() for call in calls]
    with lw.patch():
        assert is_switched()
        assert is_switched(scipy.linalg.lstsq)
        during = [call() for call in calls]
    for call, theirs, ours in zip(calls, before, during, strict=True):
        assert_allclose(ours, theirs)
        assert (ours != theirs).any()
        assert_array_equal(call(), theirs)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_patches_nest_and_end_in_any_order(order):
    functions = [inspect.unwrap(f) for f in (np.linalg.lstsq, scipy.linalg.lstsq)]
    before = [(f.__code__, inspect.signature(f)) for f in functions]
    patches = [lw.patch() for _ in order]
    for place in order:
        assert is_switched()
        assert [inspect.signature(f) for f in functions] == [pair[1] for pair in before]
        patches[place].undo()
        patches[place].undo()
    assert not is_switched()
    assert [(f.__code__, inspect.signature(f)) for f in functions] == before


def test_an_exception_ends_it_and_it_can_be_entered_again():
    with pytest.raises(ZeroDivisionError), lw.patch() as patch:
        raise ZeroDivisionError
    assert not is_switched()
    with patch:
        assert is_switched()
    assert not is_switched()


def test_a_replaced_function_is_refused_and_nothing_changes(monkeypatch):
    monkeypatch.setattr(scipy.linalg, "lstsq", lambda a, b: None)
    with pytest.raises(RuntimeError, match=r"cannot switch scipy\.linalg\.lstsq"):
        lw.patch()
    assert not is_switched()


def outcome(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = [repr(error)]
    result = [result] if isinstance(result, np.ndarray) else result
    return [*result, *(repr(warning.message) for warning in caught)]


def assert_same_outcome(function, *arguments, **options):
    theirs = outcome(function, *arguments, **options)
    with lw.patch():
        ours = outcome(function, *arguments, **options)
    for found, expected in zip(ours, theirs, strict=True):
        assert type(found) is type(expected)
        if isinstance(expected, np.ndarray | np.generic) and expected.dtype != object:
            tolerance = 1e-3 if expected.dtype.char in "fF" else 1e-9
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            assert_allclose(found, expected, tolerance, tolerance)
        else:
            assert np.all(found == expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "dtypes", ["dd", "ff", "fd", "ll", "lf", "if", "hh", "?d", "DD", "dF", "FF", "ee"]
)
@pytest.mark.parametrize("shape", [(40, 3), (1200, 9), (3000, 30), (6, 6), (4, 9), (0, 3), (3, 0)])
def test_types_shapes_and_values_are_the_librarys(rng, dtypes, shape):
    for sides, is_deficient in itertools.product([(), (1,), (3,), (0,)], [False, True]):
        a, b = (
            (rng.normal(size=(*size, 2)) @ [3, 3j if letter in "DF" else 0]).astype(letter)
            for size, letter in zip([shape, (shape[0], *sides)], dtypes, strict=True)
        )
        a[:, 1:2] = 0 if is_deficient else a[:, 1:2]
        assert_same_outcome(np.linalg.lstsq, a, b)
        assert_same_outcome(np.linalg.lstsq, a=a, b=b, rcond=1e-5)
        # With no right-hand side, SciPy 1.10 corrupts its own memory.
        for driver in [None, "gelsy", "gelss"] * (sides != (0,)):
            assert_same_outcome(scipy.linalg.lstsq, a, b, 1e-5, lapack_driver=driver)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("function", [np.linalg.lstsq, scipy.linalg.lstsq])
def test_odd_and_bad_input_fares_as_before(function):
    masked = np.ma.masked_greater(A, 2)
    for arguments in [
        (A.tolist(), B.tolist()),
        (pd.DataFrame(A), pd.Series(B[:, 0])),
        (np.matrix(A), np.matrix(B)),
        (masked, B),
        (A, masked),
        (A, np.ma.array(B)),
        (A, np.ma.array(B[:, 0], mask=False)),
        (masked.filled(np.nan), B),
        (A, np.r_[np.nan, B[1:, 0]]),
        (A.astype(">f8"), B),
        (A.astype(object), B),
        (A, B[1:]),
        (A[:, 0], B),
        (A[None], B),
        (A, B[None]),
        (A, 1.0),
        (A, np.array(1.0)),
        ([[1], [1, 2]], [1, 2]),
        (A, B, "small"),
        (A, B, np.float32(0.95)),
        (A, B, -1),
    ]:
        assert_same_outcome(function, *arguments)


def test_a_masked_side_is_handed_back_only_if_something_is_masked():
    with lw.patch():
        assert paths_of(lambda: np.linalg.lstsq(A, np.ma.array(B, mask=False), None))
        assert not paths_of(lambda: np.linalg.lstsq(A, np.ma.masked_greater(B, 2), None))


@pytest.mark.parametrize("function", [np.linalg.pinv, scipy.linalg.pinv])
@pytest.mark.parametrize("dtype", "dfDFlih?e")
@pytest.mark.parametrize("shape", [(40, 3), (4, 9), (1200, 20), (30, 30), (9, 5, 2), (0, 3)])
def test_a_pseudo_inverse_is_the_librarys(rng, function, dtype, shape):
    a = (rng.normal(size=(*shape, 2)) @ [3, 3j if dtype in "DF" else 0]).astype(dtype)
    assert_same_outcome(function, a)
    assert_same_outcome(function, a, rtol=None)
    a[..., 1] = a[..., 0]
    for options in {"rcond": 1e-5}, {"rtol": 1e-5}, {"rtol": 1e-5, "return_rank": True}:
        assert_same_outcome(function, a=a, **options)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("function", [np.linalg.pinv, scipy.linalg.pinv])
def test_odd_and_bad_input_to_pinv_fares_as_before(function):
    masked = np.ma.masked_greater(A, 2)
    for a in A.tolist(), pd.DataFrame(A), np.matrix(A), masked, masked.filled(np.nan), A[0], 1.0:
        assert_same_outcome(function, a)
    for options in [
        *({"rtol": rtol} for rtol in (0, -1, 0.95, 2, "small", [0.1, 0.95])),
        *({"atol": atol} for atol in (0, 22, -1)),
        {"rcond": 0.1, "rtol": 0.1},
        {"hermitian": True},
    ]:
        assert_same_outcome(function, A, **options)


def test_it_reaches_every_caller_of_pinv():
    calls = [lambda: np.linalg.pinv(A), lambda: sm.RLM(B[:, 0], A).fit().params]
    if "cond" not in inspect.signature(scipy.linalg.pinv).parameters:  # as before SciPy 1.14
        calls.append(lambda: scipy.linalg.pinv(A))
    for call in calls:
        expected = call()
        with lw.patch():
            assert "pseudo-inverse without an SVD" in paths_of(call)
            assert_allclose(call(), expected, atol=1e-14)
        assert not paths_of(call)


def test_a_replaced_pinv_is_left_as_it_is(monkeypatch):
    monkeypatch.setattr(np.linalg, "pinv", lambda a, rcond=0, hermitian=False: "theirs")
    with lw.patch():
        assert is_switched()
        assert np.linalg.pinv(A) == "theirs"


def test_scipys_default_driver_counts(monkeypatch):
    monkeypatch.setattr(scipy.linalg.lstsq, "default_lapack_driver", "gelsy")
    assert_same_outcome(scipy.linalg.lstsq, A, B)
    assert_same_outcome(scipy.linalg.lstsq, A, B, lapack_driver="other")


def test_what_we_hand_to_lapack_does_not_come_back(rng):
    a = rng.normal(size=(520, 520))
    expected = np.linalg.lstsq(a, a[0], None)[0]
    with lw.patch():
        assert_array_equal(np.linalg.lstsq(a, a[0], None)[0], expected)
        assert_allclose(lw.lstsq(a, a[0])[0], expected)


def test_dask_stays_lazy():
    with lw.patch():
        assert isinstance(np.linalg.lstsq(da.from_array(A), da.from_array(B))[0], da.Array)


@pytest.mark.without_core
def test_it_is_loaded_only_when_used_and_needs_no_scipy():
    code = """
        import sys
        sys.modules["scipy"] = None
        import numpy as np, leastwise as lw
        print("leastwise._switch" in sys.modules)
        with lw.patch():
            print(np.linalg.lstsq([[1], [1]], [2, 4], None)[0])
    """
    assert run_python(code).split() == ["False", "[3.]"]


@pytest.mark.parametrize("driver", ["gelsy", "gelss"])
@pytest.mark.parametrize("cond", [0, 1e-30, 1e-12, 2])
def test_other_drivers_keep_their_own_cutoff(driver, cond):
    a = np.vander(np.linspace(0, 1000, 200), 8, increasing=True)
    b = a @ 1000.0 ** -np.arange(8)
    x, _, rank, _ = scipy.linalg.lstsq(a, b, cond, lapack_driver=driver)
    with lw.patch():
        found = scipy.linalg.lstsq(a, b, cond, lapack_driver=driver)
    assert_array_equal(found[0], x)
    assert found[2] == rank


@pytest.mark.parametrize("function", [np.linalg.lstsq, scipy.linalg.lstsq])
def test_it_uses_no_more_threads_than_blas_may(monkeypatch, rng, function):
    if not threadpoolctl.threadpool_info():
        pytest.skip("threadpoolctl does not know this BLAS")
    allowed, solve = [], core.lstsq

    def spy(*arguments):
        allowed.append(arguments[5]())
        return solve(*arguments)

    monkeypatch.setattr(core, "lstsq", spy)
    a = rng.normal(size=(20_000, 20))
    with lw.patch():
        for limit in 1, 2:
            with threadpoolctl.threadpool_limits(limit):
                function(a, a[:, 0], 1e-12)
    assert allowed == [1, min(2, default_threads())]


@pytest.mark.without_core
def test_only_a_patch_loads_threadpoolctl():
    assert run_python("import sys, leastwise; print('threadpoolctl' in sys.modules)") == "False"

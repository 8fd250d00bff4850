"""Simulated data, ways to fit it, comparisons of whole fits, and where the project's files are."""

import os
import pickle
import platform
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leastwise
from leastwise import _fields
from leastwise._native import core

ROOT = Path(__file__).parents[2]
SAVED = ROOT / "tests/data"
NUMERICAL_FOLDERS = ["rolling", "ols", "lstsq", "curves", "stream", "time", "numerics"]
RESULTS = [field.name for field in _fields.RESULTS]
COVARIANCES = [{"cov": cov} for cov in ("classical", "HC0", "HC1", "HC2", "HC3")]
COVARIANCES.append({"cov": "HAC", "hac_lags": 3})
ROBUST = [*COVARIANCES[1:], {"cov": "HAC", "hac_lags": 70}]
FUSES_PRODUCTS = leastwise.instruction_set() != "baseline" or platform.machine().lower() in (
    "aarch64",
    "arm64",
)
_ABSENT = object()


def market(rows=120, targets=11, regressors=2, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(0, 0.01, (rows, regressors))
    Y = X @ rng.normal(1, 0.5, (regressors, targets)) + rng.normal(0, 0.02, (rows, targets))
    Y[rng.random(Y.shape) < gaps] = np.nan
    return Y, X


def results(fit):
    found = {name: getattr(fit, name, _ABSENT) for name in RESULTS}
    if isinstance(found["status"], leastwise.Status):
        found["status"] = np.int8(found["status"])
    return {name: np.asarray(values) for name, values in found.items() if values is not _ABSENT}


def pick(fit, index):
    return {name: values[index] for name, values in results(fit).items()}


def _is_identical(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    is_alike = (found.dtype, found.shape) == (expected.dtype, expected.shape)
    return is_alike and found.tobytes() == expected.tobytes()


def assert_same_bits(found, expected, names=None):
    """Of two fits, or two dictionaries of results. Only NaN's payload is free."""
    found, expected = (x if isinstance(x, dict) else results(x) for x in (found, expected))
    for name in names or expected:
        if _is_identical(found[name], expected[name]):  # far quicker than NumPy's assertions
            continue
        assert_array_equal(found[name], expected[name], err_msg=name, strict=True)
        if name in ("alpha", "beta"):
            signs = (np.signbit(x[name]) & ~np.isnan(x[name]) for x in (found, expected))
            assert_array_equal(*signs, err_msg=f"signs of {name}")


def assert_close(found, expected, tolerance=1e-10):
    """Each result to `tolerance` of itself or of its typical size, with NaN in the same places."""
    found, expected = results(found), results(expected)
    assert found.keys() == expected.keys()
    if "corr" in expected:  # near zero, a root has half the digits of what it is taken of
        found, expected = (
            fit | {"corr": fit["corr"] * abs(fit["corr"])} for fit in (found, expected)
        )
    for name in sorted(expected, key=lambda name: name != "status"):
        sizes = np.abs(expected["fitted" if name == "resid" and "fitted" in expected else name])
        sizes = sizes[np.isfinite(sizes)]
        floor = tolerance * (
            1 if name.startswith(("r2", "corr", "resid_skew")) or not sizes.size else np.mean(sizes)
        )
        assert found[name].shape == expected[name].shape, name
        assert found[name].dtype == expected[name].dtype, name
        assert_allclose(found[name], expected[name], rtol=tolerance, atol=floor, err_msg=name)


def assert_each_target_fits_as_alone(whole, Y, X, **options):
    """Of a rolling fit. The slow reference then need only be asked about a few of the targets."""
    for target in range(Y.shape[1]):
        alone = leastwise.rolling_ols(Y[:, target], X, **options)
        assert_same_bits(alone, pick(whole, np.s_[:, target]))


def run_python(code, **environment):
    """The output of a script, run in a new process."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def refusal(call, *arguments, **options):
    with pytest.raises((TypeError, ValueError, MemoryError)) as caught:
        call(*arguments, **options)
    return str(caught.value)


def coefficients(fit):
    return np.r_[np.ravel(fit.alpha), np.ravel(fit.beta)]


def last_window(y, X, lead, **options):
    """The fit of these rows, with `lead` of them in the window's head."""
    options = {
        key: np.r_[value[:lead], value] if key == "weights" else value
        for key, value in options.items()
    }
    y, X = np.r_[y[:lead], y], np.r_[X[:lead], X]
    return leastwise.rolling_ols(y, X, len(y) - lead, at=[-1], stats="all", **options)


def reopened(stream):
    return pickle.loads(pickle.dumps(stream))


def assert_like_numpy(found, expected, tolerance=1e-10):
    for ours, theirs in zip(found, expected, strict=True):
        assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def from_each_solver(lw, y, X, **options):
    """The same fit from each solver."""
    for method in "auto", "qr", "svd":
        fit = lw.rolling_ols(
            y, X, len(y), min_obs=1, at=[-1], stats="all", method=method, **options
        )
        yield pick(fit, 0)
    yield results(lw.ols(y, X, **options))


def paths_of(call):
    """The names of the core's paths that it takes."""
    core.take_paths()
    call()
    return {name for name, has_run in core.take_paths().items() if has_run}

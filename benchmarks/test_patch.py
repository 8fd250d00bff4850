"""What other libraries gain under `patch`. Times are for the whole call."""

from functools import partial

import numpy as np
import pytest

import leastwise as lw

from .cases import OURS, case, libraries, table
from .workloads import assert_same_solution, noise

# Each of these takes X and y, and returns the call to time.


def linear_regression(X, y):
    linear_model = pytest.importorskip("sklearn.linear_model")
    return lambda: linear_model.LinearRegression().fit(X, y).coef_


def ridge(X, y):
    linear_model = pytest.importorskip("sklearn.linear_model")
    return lambda: linear_model.Ridge().fit(X, y).coef_


def cubic(X, y):
    return lambda: np.polyfit(X[:, 0], y, 3)


def trends(X, _):
    xr = pytest.importorskip("xarray")

    def call():
        grid = xr.DataArray(X, {"time": np.arange(len(X))}, ["time", "cell"])
        return grid.polyfit("time", 1).polyfit_coefficients.to_numpy()

    return call


def detrend(X, _):
    signal = pytest.importorskip("scipy.signal")
    return lambda: signal.detrend(X)


def logit(X, y):
    sm = pytest.importorskip("statsmodels.api")
    return lambda: sm.GLM(y > 0, X, sm.families.Binomial()).fit().params


def ols(X, y):
    sm = pytest.importorskip("statsmodels.api")
    return lambda: sm.OLS(y, X).fit().params


def robust(X, y):
    sm = pytest.importorskip("statsmodels.api")
    return lambda: sm.RLM(y, X).fit().params


def quantile(X, y):
    sm = pytest.importorskip("statsmodels.api")
    return lambda: sm.QuantReg(y, X).fit().params


def diffusion_tensors(X, _):
    """Each row of X is a voxel's noise, in one image without diffusion and the rest with."""
    dti = pytest.importorskip("dipy.reconst.dti")
    gradients = pytest.importorskip("dipy.core.gradients")
    directions = np.random.default_rng(0).normal(size=(X.shape[1], 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    strengths = np.r_[0, np.full(X.shape[1] - 1, 1000)]
    signal = 1000 * np.exp(-strengths * (directions**2 @ [1.5e-3, 0.7e-3, 0.4e-3])) + 5 * X
    model = dti.TensorModel(gradients.gradient_table(strengths, bvecs=directions))
    return lambda: model.fit(signal).evals


def under_patch(call):
    with lw.patch():
        return call()


@table("Other libraries under patch", against=["unswitched"])
@libraries(OURS, "unswitched")
@pytest.mark.parametrize(
    ("program", "rows", "columns"),
    [
        case("scikit-learn's LinearRegression, 100,000×50", linear_regression, 100_000, 50),
        case("numpy.polyfit, a cubic on 1,000,000 points", cubic, 1_000_000, 1),
        case("xarray's polyfit, 500 times by 20,000 cells", trends, 500, 20_000),
        case("scipy.signal.detrend, 200 series of 10,000", detrend, 200, 10_000),
        case("statsmodels' GLM, a logit on 100,000×20", logit, 100_000, 20),
        case("statsmodels' RLM, 100,000×10", robust, 100_000, 10),
        case("dipy's tensor fit, 20,000 voxels of 64 images", diffusion_tensors, 20_000, 64),
        case("statsmodels' QuantReg, 20,000×10", quantile, 20_000, 10),
        case("scikit-learn's LinearRegression, 2,000×1,000", linear_regression, 2000, 1000),
        case("scikit-learn's Ridge, 100,000×50", ridge, 100_000, 50),
        case("statsmodels' OLS, 100,000×20", ols, 100_000, 20),
    ],
)
def test_program(measure, shared, library, program, rows, columns):
    X, y = shared(noise, rows, columns)
    call = program(X, y)
    if library == OURS:
        assert_same_solution(under_patch(call), call())
        call = partial(under_patch, call)
    measure(call)

"""ols on Dask's chunks of rows, which it never holds all at once."""

import pickle
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from exact import exact_fit, worst_digits
from helpers import RESULTS, assert_close
from numpy.testing import assert_allclose

import leastwise as lw
from leastwise import Status
from leastwise._solvers import tall

ROWS = np.arange(200)
CHUNKS = (30, 0, 1, 49, 20, 20, 20, 20, 20, 20)


@pytest.fixture
def _always_tall(monkeypatch):
    monkeypatch.setattr(tall, "_LEAST_NUMBERS", 0)


class Computed:
    def __init__(self, fit):
        found = {name: getattr(fit, name) for name in RESULTS if hasattr(fit, name)}
        assert any(name.startswith("merge") for name in found["beta"].dask.layers)
        vars(self).update(dask.compute(found, scheduler="sync")[0])


def lazy_fit(y, X, **options):
    return lw.ols(da.from_array(y, (CHUNKS, 2)[: y.ndim]), X, **options)


def patchy(rng):
    X = rng.normal(size=(200, 3)) + np.array([0, 1e3, 0])
    Y = X @ rng.normal(size=(3, 3)) + rng.normal(size=(200, 3))
    Y[:31, 0], Y[:, 1], X[150] = np.nan, np.nan, np.inf
    return Y, X


@pytest.mark.usefixtures("_always_tall")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intercept": False},
        {"cov": "HC1", "weights": ROWS % 5},
        {"cov": "HC3"},
        {"cov": "known", "weights": 1e-200 * (1 + ROWS)},
        {"ridge": 3},
        {"constraints": ([1, 1, 1], 1), "cov": "HC0"},
        {"bounds": (0, 0.5)},
        {"min_obs": 170},
        {"stats": ["r2"]},
    ],
    ids=str,
)
def test_it_is_the_fit_in_memory(rng, options):
    Y, X = patchy(rng)
    assert_close(Computed(lazy_fit(Y, X, **options)), lw.ols(Y, X, **options), 1e-10)


@pytest.mark.usefixtures("_always_tall")
@pytest.mark.parametrize("singular", ["nan", "min_norm", "drop"])
def test_dependent_columns_and_a_row_of_leverage_one(rng, singular):
    Y, X = patchy(rng)
    X = np.c_[X, X[:, 0], ROWS == 77]
    options = {"singular": singular, "cov": "HC2"}
    assert_close(Computed(lazy_fit(Y, X, **options)), lw.ols(Y, X, **options), 1e-9)


@pytest.mark.usefixtures("_always_tall")
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_chunks_of_different_sizes(rng, scale):
    Y, X = patchy(rng)
    X[:, 0] *= scale * 2.0 ** (ROWS // 20) * (ROWS >= 80)
    fit, right = Computed(lazy_fit(Y, X)), lw.ols(Y, X)
    assert_allclose([fit.beta, fit.beta_se], [right.beta, right.beta_se], rtol=1e-12)


@pytest.mark.usefixtures("_always_tall")
def test_it_is_refined(rng):
    X = rng.uniform(-9, -3, (200, 1)) ** np.arange(1, 7)
    y = X @ rng.normal(size=6) + rng.normal(size=200)
    fit = Computed(lazy_fit(y, X))
    assert worst_digits(np.r_[fit.alpha, fit.beta], exact_fit(y, X).coefficients) >= 14.5


@pytest.mark.usefixtures("_always_tall")
@pytest.mark.parametrize("spike", [1e7, 1e12, 1e18, 1e30])
def test_beside_a_spike_it_is_right_or_nan(rng, spike):
    X = rng.normal(size=(200, 2))
    X[90, 0] = spike
    y = X @ [1, 2] + rng.normal(size=200)
    fit, right = Computed(lazy_fit(y, X, cov="HC0")), lw.ols(y, X, cov="HC0")
    assert fit.status == (Status.OK if spike < 1e20 else Status.OUT_OF_RANGE)
    for name in "alpha", "beta", "sigma", "beta_se", "resid_skew":
        found = getattr(fit, name)
        assert np.isnan(found).all() or np.allclose(found, getattr(right, name), 1e-6, 0), name


@pytest.mark.usefixtures("_always_tall")
def test_a_constant_has_no_r2_and_a_saved_fit_predicts_and_tests(rng):
    y, X = rng.normal(size=200), rng.normal(size=(200, 2))
    assert np.isnan(Computed(lazy_fit(np.full(200, 0.1), X)).r2)
    pinned = {"intercept": False, "constraints": ([1], 0.3)}
    assert np.isnan(Computed(lazy_fit(np.zeros(200), np.ones((200, 1)), **pinned)).resid_skew)
    fit = pickle.loads(pickle.dumps(lazy_fit(y, X, cov="HC1")))
    right = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC1", use_t=True)
    assert_allclose(fit.predict_interval(X).compute(), right.get_prediction().conf_int())
    assert_allclose(fit.test().pvalue, right.f_pvalue)


@pytest.mark.usefixtures("_always_tall")
def test_no_pass_copies_the_design(rng, monkeypatch):
    X, y = rng.normal(size=(200, 3)), rng.normal(size=200)
    lazy_X = da.from_array(X, (50, 3)).persist(scheduler="sync")
    chunks, on_chunk, seen = list(dict(lazy_X.dask).values()), tall._on_chunk, []

    def spy(solve, options, y, x, *rest):
        seen.append(any(np.shares_memory(x, chunk) for chunk in chunks))
        return on_chunk(solve, options, y, x, *rest)

    monkeypatch.setattr(tall, "_on_chunk", spy)
    resid = lw.ols(da.from_array(y, 50), lazy_X).resid.compute(scheduler="sync")
    assert_allclose(resid, sm.OLS(y, sm.add_constant(X)).fit().resid)
    assert seen == [True] * 3 * 4


def test_many_targets_still_share_their_design():
    Y, X = da.zeros((10_000, 9), chunks=1000), np.zeros((10_000, 30))
    assert not any(name.startswith("merge") for name in lw.ols(Y, X).beta.dask.layers)
    assert any(name.startswith("merge") for name in lw.ols(Y[:, :8], X).beta.dask.layers)


@pytest.mark.without_core
@pytest.mark.usefixtures("_always_tall")
def test_residuals_of_persisted_chunks_on_a_cluster(rng):
    distributed = pytest.importorskip("distributed")
    table = rng.normal(size=(200, 3))
    settings = {"processes": False, "protocol": "tcp", "n_workers": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster, cluster.get_client():
        lazy = da.from_array(table, (50, 3)).persist()
        found = lw.residuals(lazy[:, 0], lazy[:, 1:]).compute()
    assert_allclose(found, lw.residuals(table[:, 0], table[:, 1:]), atol=1e-14)


@pytest.mark.without_core
@pytest.mark.parametrize("result", ["beta_se", "resid"])
def test_it_holds_few_chunks(result):
    X = da.random.default_rng(0).random((400_000, 10), chunks=(8000, 10))
    y = X.sum(axis=1) + da.random.default_rng(1).random(400_000, chunks=8000)
    total = getattr(lw.ols(y, X, cov="HC1"), result).sum()
    tracemalloc.start()
    try:
        total.compute(scheduler="sync")
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 3
    finally:
        tracemalloc.stop()

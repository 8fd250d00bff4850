"""`stats=`: a fit has what was named, to the bit, and says what to ask for."""

import pickle

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_bits, market, results
from numpy.testing import assert_array_equal

import leastwise
from leastwise._fields import OLS_STATISTICS

ROWS = np.arange(90)
OPTIONS = {
    "plain": {},
    "no intercept": {"intercept": False},
    "weights and groups": {"weights": 1 + ROWS % 3, "by": ROWS % 2},
    "known": {"weights": 1 + ROWS % 3, "cov": "known"},
    "HC3": {"cov": "HC3"},
    "HAC": {"cov": "HAC", "hac_lags": 2},
    "clusters": {"cov": "cluster", "clusters": [ROWS % 7, ROWS // 9]},
    "absorb": {"absorb": ROWS % 5, "cov": "HC2"},
    "two keys": {"absorb": [ROWS % 5, ROWS // 30]},
    "constraints": {"constraints": ([1, 1], 1)},
    "ridge": {"ridge": 1e-3},
    "bounds": {"bounds": (0, 1)},
    "drop": {"singular": "drop"},
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_each_statistic_alone_is_that_of_the_whole_fit(lw, options):
    Y, X = market(90, 3 if lw is leastwise else 1, gaps=0.05)
    whole = results(lw.ols(Y, X, **options))
    for names in [[]] + [[name] for name in OLS_STATISTICS if name in whole]:
        lean = results(lw.ols(Y, X, stats=names, **options))
        assert lean.keys() == {"alpha", "beta", "status", *names}
        assert_same_bits(whole, lean)


@pytest.mark.parametrize("shape", [(90, 20), (100_000, 3)], ids=["wide", "read again"])
def test_the_same_outside_the_lanes(shape):
    Y, X = market(shape[0], 2, shape[1], gaps=0.01)
    whole = results(leastwise.ols(Y, X, cov="HC2"))
    for name in "sigma", "r2", "beta_se", "resid", "leverage", "resid_skew", "condition_number":
        assert_same_bits(whole, results(leastwise.ols(Y, X, cov="HC2", stats=[name])))


@pytest.mark.parametrize(
    "options",
    [OPTIONS[name] for name in ("plain", "no intercept", "HAC", "clusters")]
    + [{"singular": "min_norm"}],
)
@pytest.mark.parametrize(
    "method",
    [
        lambda fit: fit.beta_se,
        lambda fit: fit.pvalues(),
        lambda fit: fit.conf_int(),
        lambda fit: fit.test().pvalue,
        lambda fit: fit.predict_interval([1, 2]),
        lambda fit: fit.predict_interval([1, 2], kind="prediction"),
    ],
)
def test_a_method_says_what_to_ask_for(lw, options, method):
    Y, X = market(90, 1)
    with pytest.raises(AttributeError, match="ask with stats=") as caught:
        method(lw.ols(Y, X, stats=[], **options))
    names = str(caught.value).split("stats=")[1].split("]")[0].split("'")[1::2]
    lean = pickle.loads(pickle.dumps(lw.ols(Y, X, stats=names, **options)))
    assert_array_equal(method(lean), method(lw.ols(Y, X, **options)))


def test_a_lean_fit_predicts_and_tabulates(lw):
    Y, X = market(90, 1)
    fit = lw.ols(Y[:, 0], X, stats=["r2"])
    assert_array_equal(fit.predict(X), lw.ols(Y[:, 0], X).predict(X))
    assert list(fit.to_frame()) == ["alpha", "beta_x0", "beta_x1", "status", "r2"]
    with pytest.raises(AttributeError, match="stats='all'"):
        fit.summary()
    with pytest.raises(AttributeError, match=r"stats=\['fitted', 'resid'\]"):
        fit.plot()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stats": ["resid_oos"]}, "each of stats must be one of"),
        ({"stats": ["r2_within"]}, "r2_within without absorb"),
        ({"stats": ["beta_se"], "ridge": 1}, "a fit with ridge has no beta_se"),
        ({"stats": ["leverage"], "absorb": [ROWS % 5, ROWS % 2]}, "two keys in absorb"),
    ],
)
def test_what_cannot_be_had_is_refused(lw, options, message):
    with pytest.raises(ValueError, match=message):
        lw.ols(*market(90, 1), **options)


def test_an_expression_has_only_those_fields():
    Y, X = market(90, 1)
    table = pl.DataFrame({"y": Y[:, 0], "x": X[:, 0], "id": ROWS % 3, "firm": ROWS % 5})
    fit = leastwise.ols(pl.col("y"), ["x"], absorb="firm", stats=["r2_within"])
    fits = table.group_by("id").agg(fit).unnest("y").sort("id")
    assert fits.columns == ["id", "alpha", "beta_x", "status", "r2_within"]
    whole = leastwise.ols(Y[:, 0], X[:, 0], by=ROWS % 3, absorb=ROWS % 5)
    assert_array_equal(fits["r2_within"], whole.r2_within)
    with pytest.raises(ValueError, match=r"cannot have resid: use residuals\(\)"):
        leastwise.ols(pl.col("y"), ["x"], stats=["resid"])

"""Every example in the docs runs, and each recipe gives what a plain computation gives."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import leastwise

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_blocks(page):
    names = {"__name__": "__main__"}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(compile(block, page.name, "exec"), names)
    return SimpleNamespace(**names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page)
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0
    for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_docstrings():
    modules = pkgutil.walk_packages(leastwise.__path__, "leastwise.")
    names = [module.name for module in modules if "_core" not in module.name]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(outcome.attempted for outcome in outcomes) > 20
    assert not any(outcome.failed for outcome in outcomes)
    assert all(getattr(leastwise, name).__doc__ for name in leastwise.__all__)


def test_factor_exposures_agree_with_statsmodels(tmp_path):
    script, picture = ROOT / "docs/examples/factor_exposures.py", tmp_path / "beta.png"
    subprocess.run([sys.executable, script, picture], check=True)
    assert picture.stat().st_size > 10_000


def regress(y, X, weights=1.0):
    return sm.WLS(np.asarray(y), sm.add_constant(np.asarray(X)), weights).fit()


@pytest.fixture(scope="module")
def made():
    return run_blocks(ROOT / "docs/recipes.md")


class TestRecipes:
    def test_capm(self, made):
        rows = made.long.query("asset == 'Utils' and dates >= '2012-04-01'").sort_values("dates")
        assert rows["dates"].iloc[-1].month == 3
        assert_allclose(rows["beta"].iloc[-1], regress(rows["ret"], rows["MktRF"]).params[1])
        assert_array_equal(made.with_betas["beta"].sort_index(), made.long["beta"].sort_index())

    def test_month_end(self, made):
        expected = regress(made.tech["2018"], made.market["2018"]).params[1]
        assert len(made.month_end) == 240
        assert_allclose(made.month_end["2018-12-31"], expected)

    def test_volatility_and_hedged_returns(self, made):
        y, X = made.excess["Hlth"], made.factors
        earlier = regress(y[-61:-1], X[-61:-1])
        assert_allclose(made.volatility["Hlth"].iloc[-1], (12 * earlier.scale) ** 0.5)
        assert_allclose(made.hedged["Hlth"].iloc[-1], y.iloc[-1] - X.iloc[-1] @ earlier.params[1:])

    def test_dimson(self, made):
        expected = regress(made.tech[-252:], made.lags[-252:]).params[1:].sum()
        assert_allclose(made.dimson.iloc[-1], expected)

    def test_vasicek(self, made):
        fits = [regress(y[-60:], made.factors["MktRF"][-60:]) for _, y in made.excess.items()]
        betas, precisions = np.array([(fit.params[1], fit.bse[1] ** -2) for fit in fits]).T
        prior = 1 / betas.var(ddof=1)
        expected = (betas * precisions + betas.mean() * prior) / (precisions + prior)
        assert_allclose(made.vasicek.iloc[-1], expected)

    def test_welch(self, made):
        y, x = made.tech[1:].to_numpy(), made.market[1:].to_numpy()
        clipped = np.median([y, -2 * x, 4 * x], axis=0)
        expected = regress(clipped, x, 0.5 ** (np.arange(len(x))[::-1] / 87)).params[1]
        assert_allclose(made.welch.iloc[-1], expected)

    def test_fama_macbeth(self, made):
        months = zip(made.betas[60:].to_numpy(), made.excess[60:].to_numpy(), strict=True)
        slopes = [np.polyfit(*month, 1)[0] for month in months]
        mean = sm.OLS(slopes, np.ones(len(slopes))).fit(cov_type="HAC", cov_kwds={"maxlags": 6})
        assert_allclose([made.premium.alpha, made.premium.alpha_t], [*mean.params, *mean.tvalues])

    def test_pairs(self, made):
        brent, wti = made.oil.to_numpy().T
        earlier = regress(brent[-37:-1], wti[-37:-1])
        assert_allclose(made.hedge_ratio.iloc[-2], earlier.params[1])
        surprise = brent[-1] - earlier.params @ [1, wti[-1]]
        assert_allclose(made.z_score.iloc[-1], surprise / earlier.scale**0.5)

    def test_trend(self, made):
        recent = made.log_level["2018-07":]
        years = (recent.index - recent.index[0]).days / 365.25
        assert_allclose(made.growth.iloc[-1], regress(recent, years).params[1])

    def test_live_updates(self, made):
        expected = regress(made.excess["Hlth"][-60:], made.factors[-60:]).params[1:]
        assert_allclose(made.latest.beta.loc["Hlth"], expected)

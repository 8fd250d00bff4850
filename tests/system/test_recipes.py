"""Each recipe in the docs gives what a plain computation gives."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import ROOT
from linearmodels import PanelOLS
from numpy.testing import assert_allclose, assert_array_equal
from pages import run_blocks
from peers import regress
from scipy.optimize import curve_fit, nnls

import leastwise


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
        assert_allclose(made.month_end.loc["2018-12-31", "nasdaq"], expected)

    def test_volatility_and_hedged_returns(self, made):
        y, X = made.excess["Hlth"], made.factors
        earlier = regress(y[-61:-1], X[-61:-1])
        assert_allclose(made.volatility["Hlth"].iloc[-1], (12 * earlier.scale) ** 0.5)
        assert_allclose(made.hedged["Hlth"].iloc[-1], y.iloc[-1] - X.iloc[-1] @ earlier.params[1:])

    def test_residual_momentum(self, made):
        y, X = made.excess["Hlth"], made.factors
        hedged = [
            y.iloc[t] - X.iloc[t] @ regress(y[t - 60 : t], X[t - 60 : t]).params[1:]
            for t in range(-13, -2)
        ]
        expected = np.mean(hedged) / np.std(hedged, ddof=1)
        assert_allclose(made.residual_momentum["Hlth"].iloc[-1], expected)

    def test_last_usable_rows(self, made):
        y = made.excess["Enrgy"][:"1991-01"].dropna()[-60:]
        expected = regress(y, made.factors["MktRF"][y.index]).params[1]
        assert y.index[0].year == 1985
        assert_allclose(made.usable.query("asset == 'Enrgy'")["beta"]["1991-01-01"], expected)

    def test_trend_on_the_bar_number(self, made):
        slope, at_last_bar = np.polyfit(np.arange(-19, 1), made.close[-20:], 1)
        assert_allclose([made.bars.beta.iloc[-1], made.bars.fitted.iloc[-1]], [slope, at_last_bar])

    def test_dimson(self, made):
        lags = np.c_[made.market, made.market.shift()]
        peer = regress(made.tech[-252:], lags[-252:]).t_test([0, 1, 1])
        found = [made.dimson["nasdaq"].iloc[-1], made.dimson_se["nasdaq"].iloc[-1]]
        assert_allclose(found, [peer.effect.item(), peer.sd.item()])
        assert made.dimson.iloc[-1].isna().tolist() == [False, False, True]

    def test_own_lag(self, made):
        peer = regress(made.tech[-252:], np.c_[made.market, made.tech.shift()][-252:])
        assert_allclose(made.reversal["nasdaq"].iloc[-1], peer.params[2])

    def test_walk_forward(self, made):
        known = slice(-21 - 756, -21)
        peer = regress(made.future["new"][known], made.past["new"][known])
        assert_allclose(made.forecast["new"].iloc[-1], peer.params @ [1, made.past["new"].iloc[-1]])
        assert made.forecast["gone"]["2011-02":].isna().all()

    def test_pooled_walk_forward(self, made):
        known, now = made.signals["2007-03":"2017-02"], made.signals.loc["2017-03-01"].dropna()
        alpha, beta = regress(known["ret"], known["momentum"]).params
        assert_allclose(made.pooled.fitted["2017-03-01"].dropna(), alpha + beta * now["momentum"])

    def test_neutralising(self, made):
        now = made.signals.loc["2017-03-01"].dropna()
        peer = sm.OLS.from_formula("momentum ~ beta + C(sector)", now).fit()
        assert_allclose(made.neutral["2017-03-01"].dropna(), peer.resid, atol=1e-14)

    def test_two_way(self, made):
        rows = made.signals.dropna().swaplevel()
        peer = PanelOLS.from_formula("ret ~ momentum + beta + EntityEffects + TimeEffects", rows)
        assert_allclose(made.two_way.beta, peer.fit().params)

    def test_common_month_ends(self, made):
        betas = made.daily.dropna().pivot(index="Date", columns="asset", values="beta")
        assert_allclose(betas["nasdaq"], made.month_end["nasdaq"].dropna())
        assert betas["halted"].isna().tolist() == [False] * (len(betas) - 1) + [True]

    def test_downside(self, made):
        falls = made.market[-252:] < 0
        expected = regress(made.tech[-252:][falls], made.market[-252:][falls]).params[1]
        assert_allclose(made.downside["nasdaq"].iloc[-1], expected)

    def test_style_analysis(self, made):
        y, X = made.monthly["Utils"][-60:], made.styles[-60:]
        rows = np.r_[X - X.mean(), np.full((1, 5), 1e4)]
        assert_allclose(made.mix.iloc[-1], nnls(rows, np.r_[y - y.mean(), 1e4])[0], atol=1e-8)

    def test_risk_model(self, made):
        y, X = (
            table.loc["2017-03-01"].astype(float) for table in (made.sized["ret"], made.exposures)
        )
        levels = np.linalg.lstsq(X, y, rcond=None)[0]
        market = levels @ made.shares
        found = [made.model.alpha.iloc[-1], *made.model.beta.iloc[-1]]
        assert_allclose(found, [market, *levels[:3] - market, levels[3]])

    def test_event_study(self, made):
        peer = regress(made.tech.iloc[made.before], made.market.iloc[made.before])
        new = peer.get_prediction(sm.add_constant(made.market.iloc[made.around].to_numpy()))
        assert_allclose(made.abnormal, made.tech.iloc[made.around] - new.predicted_mean)
        assert_allclose(made.band, new.conf_int(obs=True))
        assert made.unusual["2000-04-03"]

    def test_in_polars(self, made):
        page = run_blocks(ROOT / "docs/polars.md")
        beta = page.betas.filter(asset="Utils").sort("dates").collect()["beta"][-1]
        assert_allclose(
            beta, regress(made.excess["Utils"][-60:], made.factors["MktRF"][-60:]).params[1]
        )
        last = page.exposures.filter(asset="Hlth").sort("dates")[-2]
        peer = regress(made.excess["Hlth"]["2012":"2016"], made.factors["2012":"2016"])
        assert_allclose(last["beta_SMB", "sigma"].row(0), [peer.params[2], peer.scale**0.5])
        table = page.returns.collect().to_pandas()
        wide = table.pivot(index="dates", columns="asset", values="ret")
        betas = leastwise.rolling_beta(wide, made.factors["MktRF"], 60).shift()
        slopes = leastwise.ols(wide[60:].T, {"beta": betas[60:].T}).beta["beta"]
        premium = leastwise.ols(slopes, None, cov="HAC", hac_lags=6)
        assert_allclose(page.premium.row(0), [premium.alpha, premium.alpha_t])
        assert (
            page.neutral.select("dates", "size", "ret")
            .group_by("dates", "size")
            .sum()["ret"]
            .abs()
            .max()
            < 1e-14
        )
        groups = np.transpose([table[key].factorize()[0] for key in ("asset", "dates")])
        peer = sm.OLS(table["ret"], sm.add_constant(table[page.FACTORS]))
        peer = peer.fit(cov_type="cluster", cov_kwds={"groups": groups})
        assert_allclose(page.loadings["beta_se_SMB"], peer.bse["SMB"])

    def test_vasicek(self, made):
        fits = [
            regress(y[-60:], made.factors["MktRF"][-60:])
            for _, y in made.excess.drop(columns="Telcm").items()
        ]
        betas, precisions = np.array([(fit.params[1], fit.bse[1] ** -2) for fit in fits]).T
        prior = 1 / betas.var(ddof=1)
        expected = (betas * precisions + betas.mean() * prior) / (precisions + prior)
        assert_allclose(made.vasicek.iloc[-1].dropna(), expected)

    def test_welch(self, made):
        y, x = made.tech[1:].to_numpy(), made.market[1:].to_numpy()
        clipped = np.median([y, -2 * x, 4 * x], axis=0)
        expected = regress(clipped, x, 0.5 ** (np.arange(len(x))[::-1] / 87)).params[1]
        assert_allclose(made.welch["nasdaq"].iloc[-1], expected)
        assert made.welch["gone"].last_valid_index().isoformat()[:10] == "2011-01-07"

    def test_fama_macbeth(self, made):
        months = zip(made.betas[60:].to_numpy(), made.excess[60:].to_numpy(), strict=True)
        slopes = [regress(y[beta == beta], beta[beta == beta]).params[1] for beta, y in months]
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

    def test_live_streams(self, made, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        page = run_blocks(ROOT / "docs/streams.md")
        y, x = made.tech["2018"], made.market["2018"]
        assert page.latest.index.equals(y.index)
        assert_allclose(page.latest.iloc[-1], regress(y, x).params[1] * np.array([1, 2]))
        assert page.latest.iloc[0].isna().tolist() == [False, True]
        assert page.run_job(page.returns, page.market).empty
        days = [page.returns[:-2], page.returns[-2:-1].drop(columns="nasdaq"), page.returns[-1:]]
        last = [page.run_job(day, page.market, tmp_path / "gap.pickle") for day in days][-1]
        assert_allclose(last["nasdaq"], regress(*(s.drop(y.index[-2]) for s in (y, x))).params[1])
        fixed = y - 0.01 * (y.index == page.day)
        assert_allclose(page.corrected["nasdaq"], regress(fixed, x).params[1])
        assert_array_equal(list(page.scores.values()), made.z_score)


@pytest.fixture(scope="module")
def page():
    return run_blocks(ROOT / "docs/science.md")


class TestRecipesForScience:
    def test_trends_on_a_grid(self, page):
        peer = regress(page.table["MAR"], (page.years - page.years[0]).dt.days / 3652.5)
        peer = peer.get_robustcov_results("HAC", maxlags=3)
        found = [part.sel(cell="MAR") for part in (page.per_decade, page.error)]
        assert_allclose(found, [peer.params[1], peer.bse[1]])
        assert_allclose(page.detrended.sel(cell="MAR"), peer.resid)

    def test_a_trend_under_a_cycle(self, page):
        has_reading = page.ppm.notna()
        terms = np.column_stack(list(page.terms.values()))
        peer = regress(page.ppm[has_reading], terms[has_reading])
        peer = peer.get_robustcov_results("HAC", maxlags=104)
        assert_allclose([page.rise.beta, page.rise.beta_se], [peer.params[1:], peer.bse[1:]])

    def test_decay(self, page):
        (_, lifetime), covariance = curve_fit(
            lambda t, c, tau: c * np.exp(-t / tau), page.seconds, page.volts, (5, 8)
        )
        expected = [lifetime, covariance[1, 1] ** 0.5]
        assert_allclose([page.lifetime, page.lifetime_error], expected, rtol=1e-4)

    def test_huber(self, page):
        peer = sm.RLM(page.plant.endog, sm.add_constant(page.plant.exog)).fit()
        assert_allclose(page.huber.beta, peer.params[1:], rtol=1e-4)

    def test_contrast(self, page):
        peer = regress(page.scans[:, 77], page.design).t_test([0, 1, -1, 0])
        assert_allclose(page.t_map.flat[77], peer.tvalue.item())
        assert page.t_map[page.likes_faces].mean() > 3

    def test_harmonics(self, page):
        is_clear = ~np.isnan(page.greenness[:, 5])
        alpha, *beta = regress(page.greenness[is_clear, 5], page.waves[is_clear]).params
        assert_allclose(page.filled[:, 5], alpha + page.waves @ beta)

    def test_unmixing(self, page):
        heavy = 1e6  # a row that holds the sum at 1
        pure = np.r_[page.pure, np.full((1, 4), heavy)]
        expected = [nnls(pure, np.r_[spectrum, heavy])[0] for spectrum in page.spectra.T]
        assert_allclose(page.shares, expected, atol=1e-6)

    def test_scan(self, page):
        for marker in 3, 1234:
            peer = regress(page.trait, np.c_[page.markers[:, marker], page.controls])
            found = [page.scan.beta[marker, 0], page.t_values[marker]]
            assert_allclose(found, [peer.params[1], peer.tvalues[1]])

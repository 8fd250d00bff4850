"""`absorb` and `residuals`, against fits on dummies."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import xarray as xr
from exact import exact_fit
from helpers import COVARIANCES, assert_close, assert_same_bits, market
from linearmodels import PanelOLS
from numpy.testing import assert_allclose, assert_array_equal

import leastwise
from leastwise import Status

SLOPES = ["p", "q"]
KEYS = pytest.mark.parametrize("keys", [["firm"], ["firm", "date"], ["date", "firm"]], ids=str)


@pytest.fixture
def table(rng):
    """An unbalanced panel in no order. One firm has one row, and some y and weights are missing."""
    firm, date = np.divmod(np.arange(15 * 12), 12)
    effect = rng.normal(size=15)[firm] + rng.normal(size=12)[date]
    p, q, noise = rng.normal(size=(3, len(firm)))
    made = pd.DataFrame({"firm": firm, "date": date, "sector": firm % 4, "p": p + effect, "q": q})
    made = made.assign(y=2 * p - q + 3 * effect + noise, w=rng.uniform(1, 3, len(firm)))
    made = made.sample(frac=0.85, random_state=0).reset_index(drop=True)
    made.loc[::17, "y"], made.loc[5::23, "w"], made.loc[7, "q"] = np.nan, 0, np.nan
    return made


def dummies(table, keys):
    return pd.get_dummies(table[keys].astype(str), drop_first=True, dtype=float)


def on_dummies(table, keys, **options):
    used = table[table["w"] > 0].dropna()
    X = sm.add_constant(used[SLOPES].join(dummies(used, keys)), prepend=False)
    return sm.WLS(used["y"], X, used["w"]).fit(**options)


def absorbing(lw, table, keys, **options):
    return lw.ols(table["y"], table[SLOPES], absorb=table[keys], weights=table["w"], **options)


@KEYS
@pytest.mark.parametrize("errors", COVARIANCES, ids=lambda errors: errors["cov"])
def test_statistics_are_those_of_dummies(lw, table, keys, errors):
    cov = errors["cov"]
    if len(keys) == 2 and cov in ("HC2", "HC3"):
        with pytest.raises(ValueError, match=f"{cov}.*two keys"):
            absorbing(lw, table, keys, **errors)
        return
    fit = absorbing(lw, table, keys, **errors)
    whole = lw.ols(
        table["y"], table[SLOPES].join(dummies(table, keys)), weights=table["w"], **errors
    )
    for name in "fitted", "resid", "r2", "r2_adj", "sigma", "nobs", "df_resid":
        assert_allclose(getattr(fit, name), getattr(whole, name), atol=1e-11, err_msg=name)
    assert_allclose(fit.coef_cov, whole.coef_cov.loc[SLOPES, SLOPES], rtol=1e-9)
    assert_allclose(fit.conf_int(), whole.conf_int().loc[SLOPES], rtol=1e-9)
    assert fit.test([1, -1]).pvalue == pytest.approx(
        whole.test(np.r_[0, 1, -1, [0] * (len(whole.beta) - 2)]).pvalue
    )
    if cov != "HAC":  # where statsmodels closes up the missing rows
        peer = on_dummies(table, keys, cov_type="nonrobust" if cov == "classical" else cov)
        assert_allclose([fit.beta, fit.beta_se], [peer.params[:2], peer.bse[:2]], rtol=1e-10)
        assert_allclose([fit.df_resid, fit.r2], [peer.df_resid, peer.rsquared])
    if len(keys) == 1:
        assert_allclose(fit.leverage, whole.leverage, atol=1e-12)


@pytest.mark.parametrize(
    ("keys", "clusters", "effects"),
    [
        (["firm"], ["firm"], 1),
        (["firm"], ["sector"], 1),
        (["firm"], ["date"], 15),
        (["firm", "date"], ["firm"], 12),
        (["firm", "date"], ["date"], 15),
    ],
)
def test_effects_within_clusters_count_as_one(lw, table, keys, clusters, effects):
    groups = table[table["w"] > 0].dropna()[clusters[0]]
    options = {"groups": groups, "use_correction": False}
    raw = on_dummies(table, keys, cov_type="cluster", cov_kwds=options).bse[:2]
    fit = absorbing(lw, table, keys, cov="cluster", clusters=table[clusters])
    rows, count = len(groups), groups.nunique()
    factor = count / (count - 1) * (rows - 1) / (rows - 2 - effects)
    assert_allclose(fit.beta_se, raw * np.sqrt(factor), rtol=1e-9)


def test_against_linearmodels(lw, table):
    used = table[table["w"] > 0].dropna().set_index(["firm", "date"])
    model = PanelOLS(
        used["y"], used[SLOPES], weights=used["w"], entity_effects=True, time_effects=True
    )
    keys = {"absorb": ["firm", "date"], "weights": used["w"]}
    fit, peer = lw.ols(used["y"], used[SLOPES], **keys), model.fit()
    assert_allclose([fit.beta, fit.beta_se], [peer.params, peer.std_errors], rtol=1e-9)
    fit = lw.ols(used["y"], used[SLOPES], cov="HAC", hac_lags=2, time="date", **keys)
    peer = model.fit(
        cov_type="kernel", bandwidth=2, debiased=False, auto_df=False, count_effects=False
    )
    assert_allclose(fit.beta_se, peer.std_errors, rtol=1e-9)


@KEYS
@pytest.mark.parametrize(
    "options", [{"ridge": 30}, {"constraints": ([1, 1], 1)}, {"bounds": (0, None)}], ids=str
)
def test_restrictions_leave_the_effects_free(lw, table, keys, options):
    X = table[SLOPES].join(dummies(table, keys))
    padded = {
        "ridge": np.r_[30, 30, np.zeros(X.shape[1] - 2)],
        "constraints": (np.r_[1, 1, np.zeros(X.shape[1] - 2)], 1),
        "bounds": (np.r_[0, 0, np.full(X.shape[1] - 2, -np.inf)], None),
    }
    whole = lw.ols(table["y"], X, weights=table["w"], **{name: padded[name] for name in options})
    fit = absorbing(lw, table, keys, **options)
    assert_allclose(fit.beta, whole.beta[:2], atol=1e-10)
    assert_allclose(fit.fitted, whole.fitted, atol=1e-10)
    assert fit.r2 == pytest.approx(whole.r2)
    if "constraints" in options:
        assert_allclose([*fit.beta_se, fit.df_resid], [*whole.beta_se[:2], whole.df_resid])


@KEYS
def test_groups_and_targets_are_fitted_apart(lw, table, rng, keys):
    Y = pd.DataFrame({"a": table["y"], "b": -table["y"], "c": table["y"].shift()})
    by = rng.integers(2, size=len(table))
    fit = lw.ols(Y, table[SLOPES], absorb=table[keys], by=by, cov="HC1")
    for group in 0, 1:
        rows = table[by == group]
        for name in Y:
            one = lw.ols(Y[name][rows.index], rows[SLOPES], absorb=rows[keys], cov="HC1")
            assert_array_equal(fit.fitted[name][rows.index], one.fitted)
            assert fit.beta_se["q"].loc[group, name] == one.beta_se["q"]


def test_threads_change_no_bit(rng):
    Y, X = market(5000, 1, 3, 0.02)
    keys = np.c_[rng.integers(300, size=5000), rng.integers(40, size=5000)]
    assert_same_bits(*(leastwise.ols(Y, X, absorb=keys, threads=count) for count in (1, 3)))


@KEYS
@pytest.mark.parametrize("level", [0, 1e6])
def test_a_slope_that_the_effects_absorb_is_nan(lw, table, keys, level):
    size = level + table["firm"] / 7 + (len(keys) - 1) * table["date"] / 3
    fit = lw.ols(table["y"], table[SLOPES].assign(size=size), absorb=table[keys])
    without = lw.ols(table["y"], table[SLOPES], absorb=table[keys])
    assert_allclose([fit.beta, fit.beta_se], [[*without.beta, np.nan], [*without.beta_se, np.nan]])
    assert (fit.status, fit.df_resid) == (Status.SINGULAR, without.df_resid)


@KEYS
def test_a_constraint_can_identify_an_absorbed_slope(lw, table, keys):
    X = table[SLOPES].assign(size=table["firm"] / 7)
    fit = lw.ols(table["y"], X, absorb=table[keys], weights=table["w"], constraints=([1, 1, 1], 5))
    free = absorbing(lw, table, keys).beta
    assert_allclose(fit.beta, [*free, 5 - free.sum()])


def test_each_connected_component_gives_back_a_degree_of_freedom(lw, rng):
    part = np.repeat(np.arange(3), 30)
    keys = np.c_[4 * part + rng.integers(4, size=90), 3 * part + rng.integers(3, size=90)]
    y, x = rng.normal(size=(2, 92))
    y[-2:] = np.nan
    fit = lw.ols(y, x, absorb=np.r_[keys, [[0, 1], [0, 8]]])
    assert fit.df_resid == 90 - 1 - (12 + 9 - 3)
    assert_array_equal(np.isnan(fit.fitted[-2:]), [False, True])  # the last joins two components


@pytest.mark.parametrize("reach", [1, 2, 30])
@pytest.mark.parametrize("spread", [0, 4, 10])
def test_ten_digits_on_poorly_connected_keys(rng, reach, spread):
    """Workers move only to nearby firms. Residuals in pairs of opposite sign are exactly known."""
    worker = np.repeat(np.arange(4000), 4)
    firm = worker // 4 + rng.integers(reach + 1, size=len(worker)) * (rng.random(len(worker)) < 0.3)
    keys = np.repeat(np.c_[worker, firm], 2, axis=0)
    weights = np.repeat(10 ** rng.uniform(0, spread, len(worker)), 2)
    within = rng.normal(size=(len(worker), 1, 2)) * [[1], [-1]]
    y, x = within.reshape(-1, 2).T
    effects = np.cumsum(rng.normal(size=1100))[keys[:, 1]] + rng.normal(size=4000)[keys[:, 0]]
    fit = leastwise.ols(y + 5 * effects, x + effects, absorb=keys, weights=weights)
    slope = (weights * x @ y) / (weights * x @ x)
    assert fit.beta == pytest.approx(slope, rel=1e-10)
    assert_allclose(fit.resid, y - slope * x, atol=1e-10)


@pytest.mark.parametrize("unit", [2.0**-500, 2.0**500])
def test_units_change_nothing(table, unit):
    scaled = table.assign(y=table["y"] * unit, p=table["p"] * unit, w=table["w"] / unit)
    fit, usual = (absorbing(leastwise, data, ["firm", "date"]) for data in (scaled, table))
    assert_allclose(fit.beta / [1, unit], usual.beta, rtol=1e-13)
    assert_allclose([*fit.beta_t, fit.r2], [*usual.beta_t, usual.r2], rtol=1e-12)


def test_too_few_rows(lw):
    y, x = [1.0, 2, 4, 8], [1.0, 0, 5, 2]
    fit = lw.ols(y, x, absorb=list("abcd"))
    assert (fit.status, fit.nobs) == (Status.TOO_FEW, 4)
    assert lw.ols(y, x, absorb=list("aabb"), min_obs=5).status == Status.TOO_FEW
    assert lw.ols([np.nan] * 4, x, absorb=list("aabb")).nobs == 0
    assert lw.residuals([], [], absorb=[]).shape == (0,)
    assert_allclose(lw.ols(y, x, absorb=list("aabc")).beta, -1)


def test_a_row_that_lacks_a_key_is_left_out(lw, table):
    names = table["firm"].astype(str).mask(table["firm"] == 3)
    fit, rest = lw.ols(table["y"], table["p"], absorb=names), table[names.notna()]
    known = lw.ols(rest["y"], rest["p"], absorb=rest["firm"])
    assert_allclose([fit.beta, fit.nobs, fit.df_resid], [known.beta, known.nobs, known.df_resid])
    assert fit.fitted[names.isna()].isna().all()


def test_a_trend_in_dates(lw, table):
    days = pd.Timestamp("2024") + pd.to_timedelta(table["date"], "D")
    fit = lw.ols(table["y"], days, absorb=table["firm"])
    assert_allclose(fit.fitted, lw.ols(table["y"], table["date"], absorb=table["firm"]).fitted)


def test_what_a_fit_shows(table):
    fit = pickle.loads(pickle.dumps(absorbing(leastwise, table, ["firm", "date"])))
    assert "2 keys absorbed" in fit.summary()
    assert "alpha" not in fit.summary()
    assert list(fit.pvalues().index) == SLOPES
    assert len(fit.to_frame()) == 1
    assert leastwise.ols(table["y"], table["p"], absorb=table["firm"]).plot() is not None
    with pytest.raises(TypeError, match="cannot predict"):
        fit.predict([1, 2])
    with pytest.raises(AttributeError, match="two keys"):
        _ = fit.leverage
    with pytest.raises(ValueError, match="absorb must be one or two keys"):
        absorbing(leastwise, table, ["firm", "date", "sector"])


@pytest.mark.parametrize("keys", [None, ["sector"], ["sector", "firm"]], ids=str)
def test_residuals_on_every_container(lw, table, keys):
    def call(data, column, columns):
        given = {"by": column("date"), "weights": column("w"), "absorb": keys and columns(keys)}
        return lw.residuals(data, columns(SLOPES), min_obs=9, **given)

    table["firm"] %= 3
    given = {"by": table["date"], "weights": table["w"], "absorb": keys and table[keys]}
    right = lw.ols(table["y"], table[SLOPES], min_obs=9, **given).resid
    assert right.notna().sum() > 80
    pd.testing.assert_series_equal(call(table["y"], table.get, table.get), right)
    frame, arrow, dataset = pl.from_pandas(table), pa.table(table), xr.Dataset(table)
    found = [
        call(frame["y"], frame.get_column, frame.select),
        call(arrow["y"], arrow.column, arrow.select),
        call(dataset["y"], dataset.get, dataset.__getitem__),
        call(da.from_array(table["y"].to_numpy(), 50), table.get, table.get),
        frame.select(call(pl.col("y"), str, list))["y"],
    ]
    for values in found:
        assert_allclose(np.asarray(values), right, atol=1e-13)


@pytest.mark.parametrize("y", [pl.col("y", "q"), ["y", "q"], pl.col("^[qy]$")], ids=str)
def test_several_signals_in_a_query(table, y):
    neutral = leastwise.residuals(y, {"size": pl.col("p").abs()}, absorb="sector").over("date")
    found = pl.from_pandas(table).lazy().select(neutral.name.suffix("_neutral")).collect()
    for name in "yq":
        keys = {"by": table["date"], "absorb": table["sector"]}
        right = leastwise.residuals(table[name], table["p"].abs(), **keys)
        assert_allclose(found[f"{name}_neutral"], right, atol=1e-13)


def test_a_panel_regression_in_a_query_and_on_dask(table):
    right = absorbing(leastwise, table, ["firm", "date"], cov="cluster", clusters=table["firm"])
    keys = {"absorb": ["firm", "date"], "cov": "cluster", "clusters": "firm", "weights": "w"}
    row = pl.from_pandas(table).select(leastwise.ols(pl.col("y"), SLOPES, **keys)).item()
    assert [row["beta_se_p"], row["beta_se_q"]] == list(right.beta_se)
    Y, X = market(gaps=0.05)
    absorb = np.c_[np.arange(120) % 7, np.arange(120) // 20]
    lazy = leastwise.ols(da.from_array(Y, (50, 4)), X, absorb=absorb)
    assert_close(lazy, leastwise.ols(Y, X, absorb=absorb))


def with_singletons(rng, keys):
    """A panel, and rows that are alone in a level, some only once others are gone."""
    firm, year = np.arange(60) // 6, np.arange(60) % 6
    lone = np.arange(100, 130)
    chain = (np.r_[0, 200, 200, 201], np.r_[50, 50, 51, 51]) if keys == 2 else (lone[:0], lone[:0])
    firm, year = np.r_[firm, lone, chain[0]], np.r_[year, 6 + lone % 9, chain[1]]
    y, x = rng.normal(size=(2, len(firm)))
    return pd.DataFrame(
        {"y": y, "x": x, "firm": firm, "year": year, "state": firm % 7 + 7 * (firm >= 120)}
    )


@pytest.mark.parametrize("keys", [["firm"], ["firm", "year"]])
@pytest.mark.parametrize("errors", ["firm", "year", "state", ["state", "year"], "time", None])
def test_singletons_add_nothing_to_clustered_or_hac_errors(lw, rng, keys, errors):
    def fit(rows):
        options = {"cov": "HAC", "hac_lags": 2, "time": rows["year"] if errors else None}
        if errors not in ("time", None):
            options = {"cov": "cluster", "clusters": rows[errors]}
        return lw.ols(rows["y"], rows["x"], absorb=rows[keys], **options)

    table = with_singletons(rng, len(keys))
    whole, without = fit(table), fit(table[:60])
    assert whole.nobs == len(table)
    for result in (
        lambda fit: fit.beta_se,
        lambda fit: fit.conf_int(),
        lambda fit: fit.test().pvalue,
    ):
        assert_allclose(result(whole), result(without), 1e-9)


def test_firms_of_one_row_as_in_fixest(lw, rng):
    firm, x = np.r_[np.repeat(np.arange(4), 10), 4:404], rng.normal(size=440)
    y = 0.3 * x + rng.normal(size=440)
    fit = lw.ols(y, x, absorb=firm, cov="cluster", clusters=firm)
    assert fit.pvalues()[0] == pytest.approx(0.060587, abs=1e-6)  # from pyfixest 0.60
    only_those = lw.ols(y[40:], None, absorb=firm[40:], cov="HAC", hac_lags=1)
    assert only_those.df_resid == 0


def test_null_keys_leave_rows_out_of_clusters_and_groups_too(lw, table):
    firm = table["firm"].where(table["firm"] != 3)
    year = pd.Series(np.arange(len(table)) % 4, table.index).where(table["firm"] != 4)

    def fit(rows):
        keys = {"absorb": [firm[rows], year[rows]], "clusters": firm[rows], "by": year[rows] // 2}
        return lw.ols(table["y"][rows], table["p"][rows], cov="cluster", **keys)

    is_kept = firm.notna() & year.notna()
    found, expected = fit(table.index), fit(is_kept)
    assert_allclose(
        [found.beta, found.beta_se, found.nobs], [expected.beta, expected.beta_se, expected.nobs]
    )
    assert_allclose(found.resid[is_kept], expected.resid, atol=1e-12)
    assert found.resid[~is_kept].isna().all()
    assert lw.ols([1, 2], [3, 4], absorb=[None, None]).status == leastwise.Status.TOO_FEW


def test_corr_is_within_the_effects(lw, rng):
    firm, x = rng.integers(20, size=300), rng.normal(size=300)
    of_firms = 5 * rng.normal(size=20)[firm]
    y = of_firms - 0.1 * x + rng.normal(size=300)
    within = [values - pd.Series(values).groupby(firm).transform("mean") for values in (x, y)]
    assert_allclose(lw.ols(y, x, absorb=firm).corr, np.corrcoef(*within)[0, 1])
    assert np.isnan(lw.ols(of_firms, x, absorb=firm).corr)


@pytest.mark.parametrize("ways", [1, 2])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("noise", [0, 1])
def test_nearly_collinear_regressors_keep_ten_digits(rng, ways, weighted, noise):
    keys = [np.arange(120) % 5, rng.integers(3, size=120)][:ways]
    X = rng.normal(size=(120, 2)) + np.sin(keys[0])[:, None]
    X[:, 1] += 1e8 * X[:, 0]
    y = X @ [1, 2] + 3 * keys[0] + keys[-1] + noise * rng.normal(size=120)
    weights = rng.uniform(0.5, 2, 120) if weighted else None
    dummies = np.concatenate([np.eye(key.max() + 1)[key][:, 1:] for key in keys], axis=1)
    exact = exact_fit(y, np.c_[X, dummies], weights).coefficients[1:3]
    assert_allclose(leastwise.ols(y, X, absorb=keys, weights=weights).beta, exact, rtol=1e-10)


@pytest.mark.parametrize("ways", [1, 2])
def test_r2_within_is_that_of_what_the_effects_leave(lw, rng, ways):
    keys = [rng.integers(9, size=200), rng.integers(4, size=200)][:ways]
    (y, weights), X = rng.uniform(0.5, 2, (2, 200)), rng.normal(size=(200, 2))
    y += keys[0] + X[:, 0]
    dummies = np.concatenate([np.eye(key.max() + 1)[key][:, 1:] for key in keys], axis=1)
    dummies = sm.add_constant(dummies)
    left = np.transpose([sm.WLS(column, dummies, weights).fit().resid for column in (y, *X.T)])
    fit = lw.ols(y, X, absorb=keys, weights=weights)
    assert_allclose(fit.r2_within, sm.WLS(left[:, 0], left[:, 1:], weights).fit().rsquared)
    assert f"within R2 {fit.r2_within:.4f}" in fit.summary()
    assert np.isnan(lw.ols(keys[0] * 0.1, X, absorb=keys).r2_within)
    with pytest.raises(AttributeError, match="with absorb has r2_within"):
        _ = lw.ols(y, X).r2_within


@pytest.mark.parametrize("cells", [2, 4, 5, 30])
@pytest.mark.parametrize("rows_per_cell", [1, 3])
def test_links_of_any_number_of_cells(rng, cells, rows_per_cell):
    worker = np.arange(40).repeat(cells * rows_per_cell)
    firm = np.concatenate([rng.permutation(32)[:cells].repeat(rows_per_cell) for _ in range(40)])
    y, x = rng.normal(size=(2, len(firm)))
    design = np.c_[x, np.eye(40)[worker], np.eye(32)[firm]]
    fit = leastwise.ols(y, x, absorb=[worker, firm])
    assert_allclose(fit.fitted, design @ np.linalg.lstsq(design, y, 1e-10)[0], atol=1e-10)
    assert fit.rank == np.linalg.matrix_rank(design)

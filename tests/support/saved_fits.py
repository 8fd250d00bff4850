"""Fits of each kind for tests/data/, and what they answer.

`python tests/support/saved_fits.py tests/data/fits_of_X.Y.Z.pickle.xz` saves them with the
installed release, beside that release's answers.
"""

import importlib.metadata
import lzma
import pickle
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr
from containers import CONTAINERS
from helpers import RESULTS

import leastwise as lw

LIBRARIES = "numpy", "pandas", "polars", "pyarrow", "xarray", "dask"
MOST_NUMBERS = 200  # that are kept of one answer

_rng = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=24, name="date")
ASSETS, FACTORS = pd.Index(["A", "B"], name="asset"), pd.Index(["u", "v"], name="factor")
X = _rng.normal(size=(24, 2))
Y = X @ [[1, 2], [0.5, -1]] + _rng.normal(size=(24, 2))
Y[3, 1] = np.nan
y, x, W = Y[:, 0], X[:, 0], _rng.uniform(1, 2, 24)
FIRM, YEAR, T = np.arange(24) % 3, np.arange(24) // 6, np.arange(1.0, 25)
GROWTH = np.exp(0.1 * T + 0.05 * y)
TWINS = np.c_[x, 2 * x, X[:, 1]]


def in_each_library():
    for name, hold in CONTAINERS.items():
        targets, factors = hold(Y, DAYS, ASSETS), hold(X, DAYS, FACTORS)
        yield f"ols in {name}", lw.ols(targets, factors), {"X": factors}
        yield f"rolling in {name}", lw.rolling_ols(targets, factors, 8, stats="all"), {}


def with_keys():
    frame = pd.DataFrame(X, pd.MultiIndex.from_arrays([FIRM, DAYS], names=["firm", "date"]))
    series = pd.Series(y, frame.index, name="ret")
    yield "groups of levels", lw.ols(series, frame, by="firm"), {"X": frame, "by": "firm"}
    rolling = lw.rolling_ols(series, frame, "20d", min_obs=4, by="firm", at="1w", gap=1)
    yield "rolling on levels", rolling, {}
    keys = {
        "numpy": FIRM,
        "pandas": pd.DataFrame({"a": pd.Categorical(FIRM), "b": YEAR > 1}),
        "polars": pl.DataFrame({"a": FIRM.astype(str), "b": YEAR > 1}),
        "arrow": pa.array(DAYS.tz_localize("Asia/Tokyo")[FIRM]),
    }
    for name, by in keys.items():
        yield f"groups in {name}", lw.ols(y, X, by=by), {"X": X, "by": by}
    table = pl.DataFrame({"y": y, "x": x, "firm": FIRM, "date": DAYS.to_numpy()})
    keyed = {"by": table["firm"], "time": table["date"]}
    yield "rolling on a table", lw.rolling_ols(table["y"], table["x"], 4, **keyed), {}
    grid = xr.Dataset(
        {"one": ("date", y), "two": (("date", "asset"), Y)},
        {"date": DAYS, "asset": ASSETS, "year": ("date", YEAR)},
    )
    yield "a ragged dataset", lw.ols(grid, xr.DataArray(x, {"date": DAYS})), {}


def with_options():
    options = {
        "weights": {"weights": W},
        "known": {"weights": W, "cov": "known"},
        "HC3": {"cov": "HC3"},
        "HAC": {"cov": "HAC", "hac_lags": 2, "time": YEAR},
        "clusters": {"cov": "cluster", "clusters": [FIRM, YEAR]},
        "ridge": {"ridge": [1, 2]},
        "constraints": {"constraints": (pd.Series(1.0, FACTORS), 1)},
        "bounds": {"bounds": (0, 0.8)},
    }
    for name, given in options.items():
        yield name, lw.ols(Y, X, **given), {"X": X}
    for name in "ridge", "constraints", "bounds":
        yield f"rolling {name}", lw.rolling_ols(Y, X, 8, stats="all", **options[name]), {}
    by_firm = {"by": FIRM, "constraints": (_rng.uniform(size=(3, 1, 2)), 1)}
    yield "constraints of groups", lw.ols(y, X, **by_firm), {"X": X, "by": FIRM}
    dummies = np.eye(3)[FIRM]
    yield "no intercept", lw.ols(Y, dummies, intercept=False), {"X": dummies}
    yield "singular", lw.ols(Y, TWINS), {"X": TWINS}
    yield "min_norm", lw.ols(Y, TWINS, singular="min_norm"), {"X": TWINS}
    lazy = da.from_array(Y, (-1, 1))
    yield "lazy min_norm", lw.ols(lazy, TWINS, singular="min_norm"), {"X": TWINS}
    yield "lazy without intercept", lw.ols(lazy, dummies, intercept=False), {"X": dummies}
    yield "absorb", lw.ols(Y, X, absorb=[FIRM, YEAR], cov="cluster", clusters=FIRM), {}
    yield "singular absorb", lw.ols(y, np.c_[FIRM, x], absorb=FIRM), {}
    yield "lean", lw.ols(Y, X, stats=["r2"]), {"X": X}
    yield "drop", lw.ols(Y, TWINS, singular="drop"), {"X": TWINS}
    tall = da.arange(140_000, chunks=50_000) / 1000
    yield "chunks of rows", lw.ols(da.sin(tall), tall, stats=["beta_se"]), {"X": x}
    yield "dates", lw.ols(y, DAYS), {"X": DAYS}
    yield "a mapping", lw.ols(Y, {"u": x, "own": X}), {"X": {"u": x, "own": X}}
    yield "the reference", lw.reference.ols(Y, X), {"X": X}
    stream = lw.RollingStream(8, stats="all")
    yield "a stream's rows", stream.extend(Y[:-1], X[:-1]), {}
    yield "a stream's row", stream.update(Y[-1], X[-1]), {}


def with_results_left_for_later():
    """Their targets repeat, so that the file is small."""
    wide = _rng.normal(size=(24, 9))
    many = np.tile(Y, 350)
    yield "matrices for later", lw.ols(many, wide, weights=W), {"X": wide}
    yield "the reference's for later", lw.reference.ols(many, wide), {"X": wide}
    summed = {"constraints": (np.ones(9), 1), "cov": "cluster", "clusters": YEAR}
    yield "restricted for later", lw.ols(many, wide, **summed), {"X": wide}
    spanning = np.c_[wide[:, :6], np.eye(3)[FIRM]]
    yield "a constant for later", lw.ols(many, spanning, intercept=False), {"X": spanning}
    tall = np.tile(Y, (200, 110))
    tall[:, 5] = np.nan
    yield "rows for later", lw.ols(tall, np.tile(x, 200)), {"X": x}


def curves():
    yield "polynomial", lw.fit_polynomial(T, Y, 3, weights=W, cov="known"), {"X": T}
    yield "polynomial of dates", lw.fit_polynomial(DAYS, pd.Series(y, DAYS), 2), {"X": DAYS}
    labelled = xr.DataArray(T, {"date": DAYS}), xr.DataArray(GROWTH, {"date": DAYS})
    for space in "log", "linear":
        yield f"exponential, {space}", lw.fit_exponential(*labelled, space=space), {"X": T}
        power_law = lw.fit_power_law(pl.Series(T), pl.Series(GROWTH), space=space)
        yield f"power law, {space}", power_law, {"X": T}


def cases():
    """Each has a name, a result, and the arguments of its predictions."""
    for make in in_each_library, with_keys, with_options, with_results_left_for_later, curves:
        yield from make()


def answers(result, new_rows):
    """As lists of floats, but for the labels of `to_frame()`."""
    found, fit = {}, result
    if isinstance(result, lw.Curve):
        fit, points = result.fit, new_rows["X"]
        found = {"params": result.params, "params_se": result.params_se, "call": result(points)}
        found["predict_interval"] = result.predict_interval(points)
    elif new_rows:
        found["predict"] = fit.predict(**new_rows)
    found |= {name: getattr(fit, name) for name in RESULTS if hasattr(fit, name)}
    if "df_resid" in found:
        found |= {"pvalues": fit.pvalues(), "conf_int": fit.conf_int()}
        if fit._raw.options.restrictions is None:
            found |= {f"test's {name}": part for name, part in fit.test()._asdict().items()}
        if "predict" in found:
            found["predict_interval"] = fit.predict_interval(**new_rows)
    numbers = {name: _some_numbers(values) for name, values in found.items()}
    return numbers, [str(title) for title in fit.to_frame().columns]


def _some_numbers(result):
    if isinstance(result, dict | xr.Dataset):
        return [number for part in result.values() for number in _some_numbers(part)]
    values = np.ravel(np.asarray(result)).astype(float)
    return values[:: len(values) // MOST_NUMBERS + 1].tolist()


def save(cases, path):
    content = {
        "versions": {name: importlib.metadata.version(name) for name in LIBRARIES},
        # Pickled before the answers, which would find the results that were left for later.
        "cases": {
            name: (pickle.dumps((result, new_rows)), *answers(result, new_rows))
            for name, result, new_rows in cases()
        },
    }
    with lzma.open(path, "xb") as file:
        pickle.dump(content, file)


if __name__ == "__main__":
    save(cases, Path(sys.argv[1]))

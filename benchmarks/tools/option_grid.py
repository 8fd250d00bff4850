"""Time every rolling option through each library, on a short series, a long one and a wide panel.

    python -m benchmarks.tools.option_grid

Prints the time for one window, of the whole call and of reading its `beta`.
"""

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr

import leastwise as lw

from ..timing import best_time
from ..workloads import MIN_OBS, WINDOW, market
from .markdown_table import markdown_table

SHAPES = {"1,000 rows": (1000, 1), "500,000 rows": (500_000, 1), "2,520 × 1,000": (2520, 1000)}
ERRORS = {"stats": ["beta_se"]}
# Each option's regressors, and its arguments. One that is a function makes a value for each row.
OPTIONS = {
    "none": (1, {}),
    "expanding": (1, {"window": None}),
    "half-life, expanding": (1, {"window": None, "halflife": 60}),
    "half-life in a window": (1, {"halflife": 60}),
    "half-life of time": (1, {"window": None, "halflife": "60h"}),
    "window of hours": (1, {"window": "300h"}),
    "window of business days": (1, {"window": "10bd"}),
    "weights": (1, {"weights": lambda rows: 1.0 + rows % 3}),
    "no intercept": (1, {"intercept": False}),
    "by": (1, {"by": lambda rows: rows * 2 // len(rows)}),
    "at each day": (1, {"at": "1d"}),
    "gap, with fitted": (1, {"gap": 21, "stats": ["fitted"]}),
    "resid_oos": (1, {"stats": ["resid_oos"]}),
    "beta_se and r2": (1, {"stats": ["beta_se", "r2"]}),
    "all statistics": (1, {"stats": "all"}),
    "resid_skew": (1, {"stats": ["resid_skew"]}),
    "HC1": (1, ERRORS | {"cov": "HC1"}),
    "HAC, 6 lags": (1, ERRORS | {"cov": "HAC", "hac_lags": 6}),
    "window_weights": (1, {"window_weights": np.linspace(0.1, 1, WINDOW)}),
    "K = 3": (3, {}),
    "K = 3, ridge": (3, {"ridge": 1e-3}),
    "K = 3, sum to one": (3, {"constraints": (np.ones(3), 1)}),
    "K = 3, bounds": (3, {"bounds": (0, None)}),
    "K = 10": (10, {}),
    "K = 10, half-life, expanding": (10, {"window": None, "halflife": 60}),
}


def in_pandas(values, times, prefix):
    if values.ndim == 1:
        return pd.Series(values, times)
    return pd.DataFrame(values, times).add_prefix(prefix)


def in_polars(values, times, prefix):
    if values.ndim == 1:
        return pl.Series(values, nan_to_null=values.dtype.kind == "f")
    return pl.from_pandas(in_pandas(values, None, prefix))


def in_xarray(values, times, prefix):
    return xr.DataArray(values, {"time": times}, ["time", prefix][: values.ndim])


LIBRARIES = {
    "NumPy": lambda values, times, prefix: values,
    "pandas": in_pandas,
    "Polars": in_polars,
    "xarray": in_xarray,
}


def nanoseconds(library, y, X, added):
    rows, convert = np.arange(len(y)), LIBRARIES[library]
    times = np.datetime64("1970-01-01", "us") + rows * np.timedelta64(1, "h")
    call = {"window": WINDOW, "min_obs": MIN_OBS} | added
    call |= {name: convert(f(rows), times, name) for name, f in added.items() if callable(f)}
    needs_time = any(isinstance(call.get(name), str) for name in ("window", "halflife", "at"))
    if needs_time and library in ("NumPy", "Polars"):
        call["time"] = convert(times, times, "time")
    call |= {"y": convert(y, times, "y"), "X": convert(X, times, "x")}
    return best_time(lambda: lw.rolling_ols(**call).beta, 0.1, min_calls=5) / y.size * 1e9


def row_of(name):
    regressors, added = OPTIONS[name]
    cells = [name]
    for rows, targets in SHAPES.values():
        y, X = market(regressors, gaps=True, rows=rows, targets=targets)
        times = (nanoseconds(library, y.squeeze(), X.squeeze(), added) for library in LIBRARIES)
        cells.append(" / ".join(f"{float(f'{time:.2g}'):g}" for time in times))
    return cells


if __name__ == "__main__":
    row_of("all statistics")  # after which the allocator keeps memory, as it does for later rows
    print(f"Nanoseconds for one window, in {' / '.join(LIBRARIES)}\n")
    print(markdown_table(["Option", *SHAPES], list(map(row_of, OPTIONS))))

"""A fit in long form."""

from typing import Any

import numpy as np

from ._extras import library_of, require
from ._keys import take
from ._layout import Layout
from ._results import ROLLING_STATISTICS, SLOPE_RESULTS
from ._types import Array, Planes


def long_form(planes: Planes, layout: Layout) -> Any:
    labels = layout.labels
    fits = np.repeat(np.arange(planes["status"].shape[1]), layout.targets)
    targets = np.tile(np.arange(layout.targets), planes["status"].shape[1])
    columns: dict[str, Any] = {}
    if layout.kind == "row":
        for name, keys in ("group", layout.keys.by), ("time", layout.keys.time):
            if keys is not None:
                columns[name] = take(keys, layout.positions[fits])
    columns |= _numbers(planes, layout)

    if labels.library == "polars":
        pl = require("polars", "to_frame()")
        leading: dict[str, Any] = {}
        if layout.kind == "row":
            leading["row"] = layout.positions[fits]
        if layout.kind == "group":
            leading["group"] = take(layout.groups, fits)
        if labels.has_targets:
            leading["target"] = pl.Series(list(layout.target_names)).gather(targets)
        return pl.DataFrame(leading | columns)

    pd = require("pandas", "to_frame()")

    def levels_of(names: Any, picks: Array, default_name: str) -> list[Any]:
        index = pd.Index(_without_polars(names)) if library_of(names) != "pandas" else names
        levels = [index.get_level_values(level)[picks] for level in range(index.nlevels)]
        return [level.rename(default_name) if level.name is None else level for level in levels]

    levels = []
    if layout.kind in ("row", "group"):
        names = layout.row_labels if layout.kind == "row" else layout.groups
        levels += levels_of(names, fits, layout.kind)
    if labels.has_targets or not levels:
        levels += levels_of(layout.target_names, targets, "target")
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return pd.DataFrame({name: _without_polars(values) for name, values in columns.items()}, index)


def _without_polars(values: Any) -> Any:
    return values.to_numpy() if library_of(values) == "polars" else values


def _numbers(planes: Planes, layout: Layout) -> dict[str, Array]:
    columns = {}
    for name in ("alpha", "beta", "status", *ROLLING_STATISTICS):
        if name not in planes or name == "coef_cov" or layout.belongs_to_rows(name):
            continue
        titles = [name]
        if name in SLOPE_RESULTS and layout.labels.has_regressors:
            titles = [f"{name}_{regressor}" for regressor in layout.regressor_names]
        for title, plane in zip(titles, np.asarray(planes[name]), strict=True):
            if title in columns:
                raise ValueError(f"two columns would be named {title!r}: rename the regressors")
            columns[title] = plane.ravel()
    return columns

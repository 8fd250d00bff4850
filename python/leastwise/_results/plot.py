"""Pictures of a fit."""

from typing import Any

import numpy as np

from .._adapters import NUMPY
from .._checks import require
from .._clocks.times import as_places, time_rank
from .._inputs.new_rows import find_groups
from .._inputs.order import time_candidates
from .._labels import Labels
from .._solvers.chunks import load
from .._solvers.numpy_grouper import NumpyGrouper
from .._types import Array, Arrays
from . import inference
from .raw_fit import RawFit

_NORMAL_QUANTILE = 1.959963984540054
_MOST_TICKS = 40
_COEFFICIENTS = ["alpha", "beta", "alpha_se", "beta_se", "df_resid", "clusters", "times"]


def plot(raw: RawFit, target: Any, regressor: Any, group: Any, ax: Any) -> Any:
    schema, only_x = raw.schema, raw.only_x
    if schema.fits == "latest":
        raise TypeError("plot() needs a fit of many rows, and update() returns one")
    n = _find("target", target, schema.target_names)
    names = ["fitted", "resid"] if schema.fits == "whole" else _COEFFICIENTS
    if schema.fits == "whole":
        raw.require(*names)
    arrays = load({name: raw.array(name)[:, :, n] for name in names if raw.has(name)})
    y_name = _literal(raw.target_title(n))
    is_curve = schema.fits != "whole" or only_x is not None
    k = _find_coefficient(raw, regressor) if is_curve else 0
    ax = ax or _new_axes()

    if schema.fits != "whole":
        shown = _draw_coefficient(ax, arrays, raw, k, group)
        title = "alpha" if k is None else f"beta on {_literal(schema.regressor_names[k])}"
        ax.set(title=y_name + shown, ylabel=title)
    elif only_x is not None:
        x = _as_dates(np.asarray(only_x[:, n % only_x.shape[1]]), raw)
        _draw_line(ax, x, arrays["fitted"][0], arrays["resid"][0])
        ax.set(xlabel=_literal(schema.regressor_names[0]), ylabel=y_name)
    else:
        ax.axhline(0, color="0.5", linewidth=1)
        ax.scatter(arrays["fitted"][0], arrays["resid"][0], s=14)
        ax.set(title=y_name, xlabel="fitted value", ylabel="residual")
    return ax


def plot_curve(
    raw: RawFit,
    names: tuple[Any, Any],
    points: tuple[Array, Array],
    lines: tuple[Array, Array],
    target: Any,
    ax: Any,
) -> Any:
    """`points` has y as (row, target), and `lines` the curve and its bounds as (3, row, target)."""
    n, ax = _find("target", target, raw.schema.target_names), ax or _new_axes()
    grid, (curve, *bounds) = _as_dates(lines[0], raw), lines[1][:, :, n]
    ax.scatter(_as_dates(points[0], raw), points[1][:, n], s=18, label="data")
    ax.plot(grid, curve, color="C1", label="fit")
    ax.fill_between(grid, *bounds, color="C1", alpha=0.25, lw=0, label="95% band")
    y_name = names[1] if raw.schema.targets is None else raw.target_title(n)
    ax.set(xlabel=_literal(names[0]), ylabel=_literal(y_name))
    ax.legend(frameon=False)
    return ax


def _new_axes() -> Any:
    return require("matplotlib.pyplot", "plot()").subplots(layout="constrained")[1]


def _as_dates(x: Array, raw: RawFit) -> Array:
    """A regressor of days, as the dates that it was, where NumPy has their calendar."""
    dates, x = raw.schema.dates, x + raw.schema.x_origin
    if dates is None or not dates.family.startswith(("dates", "periods")):
        return x
    seconds = np.where(np.isfinite(x), x * 86400, 0)
    return np.where(
        np.isfinite(x), (1e6 * seconds).astype("datetime64[us]"), np.datetime64("NaT", "us")
    )


def _find_coefficient(raw: RawFit, regressor: Any) -> int | None:
    """None for the intercept."""
    names = raw.schema.regressor_names
    aliases = ["alpha", raw.coefficient_names[0], *[None] * (len(names) == 0)]
    if raw.options.intercept and regressor in aliases and regressor not in names.items():
        return None
    return _find("regressor", regressor, names)


def _find(name: str, wanted: Any, names: Labels) -> int:
    labels = names.items()
    if wanted in labels:
        return labels.index(wanted)
    position = 0 if wanted is None else wanted
    if isinstance(position, int) and 0 <= position < len(labels):
        return position
    raise ValueError(f"{name}={wanted!r} is not among the fit's {len(labels)}: {labels[:5]}")


def _literal(label: object) -> str:
    """Matplotlib reads what is between dollar signs as mathematics."""
    return str(label).replace("$", r"\$")


def _draw_line(ax: Any, x: Array, fitted: Array, resid: Array) -> None:
    order = np.argsort(x)
    ax.vlines(x, fitted, fitted + resid, color="0.7", linewidth=1, label="residuals")
    ax.scatter(x, fitted + resid, s=18, zorder=2, label="data")
    ax.plot(x[order], fitted[order], color="C1", zorder=3, label="fit")
    ax.legend(frameon=False)


def _draw_coefficient(ax: Any, arrays: Arrays, raw: RawFit, k: int | None, group: Any) -> str:
    """Returns what the title should add."""
    labels, by = _times(raw), raw.schema.by
    rows, shown = np.arange(len(labels)), ""
    if raw.is_rolling and by is not None and len(rows) > 0:
        keys = by.take(raw.rows)
        first = keys.take(np.array([keys.nulls().argmin()]))
        wanted = first if group is None else NUMPY.read_keys("group", [group])[0]
        rows = np.flatnonzero(find_groups(keys, wanted, NumpyGrouper()) == 0)
        shown = f", {_literal(wanted[0])}"
        if len(rows) == 0:
            raise ValueError(f"group={group!r} is not among the keys in by")
    is_scale = labels.kind in "iuf" and (raw.is_rolling or len(labels) > _MOST_TICKS)
    if is_scale or time_rank(labels):
        places = as_places(labels)
        rows = rows[np.argsort(places[rows], kind="stable")]
        places = places[rows]
    else:
        places = _name_ticks(ax, labels.take(rows))
    name, place = ("alpha", 0) if k is None else ("beta", k)
    values = arrays[name][place][rows]

    are_points = not (raw.is_rolling or is_scale or time_rank(labels))
    (line,) = ax.plot(places, values, "o" if are_points else "-", label="estimate")
    if f"{name}_se" in arrays:
        quantile: Any = _NORMAL_QUANTILE
        label = "95% interval" if are_points else "95% band"
        if "df_resid" in arrays:
            quantile = inference.quantiles(inference.degrees(arrays, raw.options)[0, rows], 0.95)
        else:
            label += " (normal)"
        bounds = values + np.outer([-1, 1], quantile * arrays[f"{name}_se"][place, rows])
        if are_points:
            ax.vlines(places, *bounds, color=line.get_color(), label=label)
        else:
            ax.fill_between(places, *bounds, color=line.get_color(), alpha=0.2, lw=0, label=label)
        ax.legend(frameon=False)
    if raw.schema.fits == "group" and (names := [key.name for key in labels.levels if key.name]):
        ax.set_xlabel(", ".join(map(_literal, names)))
    return shown


def _name_ticks(ax: Any, labels: Labels) -> Array:
    """Returns their places."""
    places = np.arange(len(labels))
    ticks = places[:: len(places) // (_MOST_TICKS + 1) + 1]
    keys = (key if isinstance(key, tuple) else (key,) for key in labels.take(ticks).items())
    texts = [", ".join(map(_literal, key)) for key in keys]
    is_crowded = len(texts) * max(map(len, texts), default=0) > 60
    ax.set_xticks(ticks, texts, rotation=90 * is_crowded)
    return places


def _times(raw: RawFit) -> Labels:
    schema = raw.schema
    if schema.fits == "group" and schema.by is not None:
        return schema.by
    dated = (level for levels in time_candidates(schema.rows, schema.by) for level in levels)
    times = next(dated, schema.rows.labels) if schema.time is None else schema.time
    return Labels(raw.rows) if times is None or len(times.levels) > 1 else times.take(raw.rows)

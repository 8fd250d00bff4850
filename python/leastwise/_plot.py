"""Pictures of a fit."""

from typing import Any

import numpy as np

from . import _inference
from ._extras import library_of, require
from ._keys import take
from ._layout import Layout
from ._time import is_dated
from ._types import Array, Planes

_NORMAL_QUANTILE = 1.959963984540054


def plot(
    planes: Planes,
    layout: Layout,
    only_x: Array | None,
    target: Any,
    regressor: Any,
    group: Any,
    ax: Any,
) -> Any:
    if layout.kind == "latest":
        raise TypeError("plot() needs a fit of many rows, and update() returns one")
    n = _find("target", target, layout.target_names)
    own = {name: values[:, :, n] for name, values in planes.items()}
    y_name = _literal(layout.target_name(n))
    is_curve = layout.kind != "whole" or only_x is not None
    k = _find("regressor", regressor, layout.regressor_names) if is_curve else 0
    ax = ax or require("matplotlib.pyplot", "plot()").subplots(layout="constrained")[1]

    if layout.kind != "whole":
        shown = _draw_beta(ax, own, layout, k, group)
        ax.set(title=y_name + shown, ylabel=f"beta on {_literal(layout.regressor_names[k])}")
    elif only_x is not None:
        _draw_line(ax, only_x[:, n % only_x.shape[1]], own["fitted"][0], own["resid"][0])
        ax.set(xlabel=_literal(layout.regressor_names[0]), ylabel=y_name)
    else:
        ax.axhline(0, color="0.5", linewidth=1)
        ax.scatter(own["fitted"][0], own["resid"][0], s=14)
        ax.set(title=y_name, xlabel="fitted value", ylabel="residual")
    return ax


def _find(name: str, wanted: Any, names: Any) -> int:
    labels = list(names)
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
    ax.scatter(x, fitted + resid, s=18, zorder=3, label="data")
    ax.plot(x[order], fitted[order], color="C1", label="fit")
    ax.legend(frameon=False)


def _draw_beta(ax: Any, own: Planes, layout: Layout, k: int, group: Any) -> str:
    """Returns what the title should add."""
    places = _as_places(_times(layout))
    rows, shown = np.arange(len(places)), ""
    if layout.keys.by is not None and len(rows) > 0:
        keys = take(layout.keys.by, layout.positions)
        group = keys[0] if group is None else group
        rows, shown = np.flatnonzero(np.asarray(keys == group)), f", {_literal(group)}"
        if len(rows) == 0:
            raise ValueError(f"group={group!r} is not among the keys in by")
    if places.dtype.kind in "iufM":
        rows = rows[np.argsort(places[rows], kind="stable")]
    places, beta = places[rows], np.asarray(own["beta"][k])[rows]

    (line,) = ax.plot(places, beta, label="estimate")
    if "beta_se" in own:
        errors = np.asarray(own["beta_se"][k])[rows]
        bounds, label = beta + np.outer([-1, 1], errors) * _NORMAL_QUANTILE, "95% band (normal)"
        if "df_resid" in own:
            df = np.asarray(own["df_resid"][0])[rows]
            bounds, label = _inference.intervals(beta[None], errors[None], df, 0.95), "95% band"
        ax.fill_between(places, *bounds, color=line.get_color(), alpha=0.2, lw=0, label=label)
        ax.legend(frameon=False)
    return shown


def _times(layout: Layout) -> Any:
    if layout.kind == "group":
        return layout.groups
    if layout.keys.time is not None:
        return take(layout.keys.time, layout.positions)
    labels: Any = layout.row_labels
    if getattr(labels, "nlevels", 1) == 1:
        return labels
    levels = map(labels.get_level_values, range(labels.nlevels))
    return next(filter(is_dated, levels), layout.positions)


def _as_places(times: Any) -> Array:
    if library_of(times) == "pandas" and hasattr(times, "to_timestamp"):
        times = times.to_timestamp()
    if getattr(times, "tz", None) is not None:
        times = times.tz_localize(None)
    return np.asarray(times)

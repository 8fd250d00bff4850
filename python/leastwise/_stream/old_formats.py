"""Brings the payload of a stream that an earlier release saved up to date."""

from typing import Any

import numpy as np

from .._adapters import from_builtin, to_builtin
from .._clocks.stream_time import UNTIMED
from .._clocks.zones import zone_name
from .._types import Floats
from .encoding import decode, encode
from .history import UNRECORDED, SavedFactors


def migrate(content: dict[str, Any], version: int) -> dict[str, Any]:
    if version <= 1:
        content = _from_format_1(**content)
    if version <= 2:
        content = _from_format_2(content)
    if version <= 3:
        content = _from_format_3(content)
    if version <= 4:
        content = _from_format_4(content)
    return content


def _from_format_4(content: dict[str, Any]) -> dict[str, Any]:
    """Its first stretch had 8,192 rows, so a shorter window had no earlier ones."""
    for factors in content.get("factors") or ():
        if "earlier_count" not in factors:
            quantities = decode(factors).items()
            factors |= encode(
                {
                    f"earlier_{name}": np.full_like(values, np.inf if name == "idle" else 0)
                    for name, values in quantities
                    if name not in ("rows", "span") and not name.startswith("peak")
                }
            )
    return content


def _from_format_3(content: dict[str, Any]) -> dict[str, Any]:
    """It kept no peaks of an expanding window. Its origin, which is one of its rows, stands in."""
    if factors := content.get("factors"):
        sizes = abs(decode(factors[0])["origin"])
        peaks = dict.fromkeys(
            ["peak_top", "peak_top_weighted", "peak_next", "peak_next_weighted"], sizes
        )
        factors[0] = factors[0] | encode(peaks | {"peak_has_zero": np.zeros_like(sizes)})
    return content | {"float32_regressors": ()}


def _from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    """It counted dates in X from 1970, and kept only the window before the last row."""
    if (last := content["last"]) is not None:
        times = decode(content["stamps"], "<i8")["times"]
        last["has_window_before"] = int(np.count_nonzero(times == last["ticks"])) < 2
        given = from_builtin(last["given"])
        if (offset := getattr(given, "utcoffset", lambda: None)()) is not None:
            last["zone"] = zone_name(given.tzinfo) or int(offset.total_seconds())
    return content | {"dates": UNRECORDED._asdict()}


def _from_format_1(settings: dict[str, Any], arrays: list[Any] | None) -> dict[str, Any]:
    columns = map(settings.pop("names").get, "yX")
    names = [axis if axis is None else list(map(to_builtin, axis)) for axis in columns]
    content = {"settings": settings, "names": names, "rows": None, "last": None, "counted": 0}
    if arrays is None:
        return content
    y, x, weights, heads = arrays
    factors = heads and [
        encode(_name_quantities(head, x[0][2], settings["halflife"] is not None))
        for head in decode({"heads": heads})["heads"]
    ]
    stamps = encode({"times": np.full(y[0][0], UNTIMED)}, "<i8")
    return content | {
        "rows": {"y": y, "x": x, "weights": weights},
        "stamps": stamps,
        "factors": factors,
    }


def _name_quantities(head: Floats, regressors: int, decays: bool) -> SavedFactors:
    """Format 1 has one factor in the kernel's layout of its time, as (number, target)."""
    columns = regressors + 1
    sizes = {"count": 1, "origin_weight": 1, "origin": regressors, "reciprocals": columns}
    sizes |= {"pivots": columns, "products": regressors * columns // 2}
    sizes |= dict.fromkeys(["relevance", "relevance_squares", "idle"] * decays, 1)
    sizes |= {"y_origin": 1, "y_products": columns, "sse": 1}
    named = dict(zip(sizes, np.split(head, np.cumsum([*sizes.values()])[:-1]), strict=True))
    del named["reciprocals"]
    for name in "origin", "products":
        named[name] = np.concatenate([named[name], named.pop(f"y_{name}")])
    # It counted only usable rows, and had no second level, which starts after 8,192. A wrong count
    # moves the points at which factors are folded, and so changes only rounding.
    rows = min(named["count"].max(initial=0), 8192)
    return named | {"rows": np.array([rows]), "span": np.array([0.0, 1.0])}

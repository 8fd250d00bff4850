"""The form in which a stream is saved. docs/architecture.md describes it."""

import pickle
import zlib
from typing import Any

import numpy as np

from .._inputs.problem import Panel
from .._types import Array, Floats
from .history import Heads, History

FORMAT = 2


def pack(settings: dict[str, Any], history: History | None) -> dict[str, Any]:
    content: dict[str, Any] = {"settings": settings, "rows": None, "factors": None}
    if history is not None:
        content["rows"] = _encode(history.panel._asdict())
        content["factors"] = history.heads and list(map(_encode, history.heads))
    payload = pickle.dumps(content, protocol=4)
    return {"format_version": FORMAT, "payload": payload, "crc32": zlib.crc32(payload)}


def unpack(state: Any) -> tuple[dict[str, Any], History | None]:
    version = state.get("format_version") if isinstance(state, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(
            f"this RollingStream was saved in format version {version}, by a newer leastwise "
            f"than this one, which reads up to {FORMAT}: upgrade leastwise"
        )
    payload = state.get("payload") if version in (1, 2) else None
    if not isinstance(payload, bytes) or zlib.crc32(payload) != state.get("crc32"):
        raise ValueError("the saved state of this RollingStream is damaged")
    content = pickle.loads(payload)
    content = _from_format_1(**content) if version == 1 else content
    if content["rows"] is None:
        return content["settings"], None
    panel, factors = Panel(**_decode(content["rows"])), content["factors"]
    return content["settings"], History(
        panel, len(panel.y), factors and list(map(_decode, factors))
    )


def _encode(arrays: dict[str, Array]) -> dict[str, tuple[tuple[int, ...], bytes]]:
    """A shape and little-endian bytes, so that no library's pickles matter."""
    return {name: (own.shape, own.astype("<f8").tobytes()) for name, own in arrays.items()}


def _decode(saved: dict[str, tuple[tuple[int, ...], bytes]]) -> dict[str, Floats]:
    return {
        name: np.frombuffer(data, "<f8").reshape(shape).astype(np.float64)
        for name, (shape, data) in saved.items()
    }


def _from_format_1(settings: dict[str, Any], arrays: list[Any] | None) -> dict[str, Any]:
    if arrays is None:
        return {"settings": settings, "rows": None}
    y, x, weights, heads = arrays
    factors = heads and [
        _encode(_name_quantities(head, x[0][2], settings["halflife"] is not None))
        for head in _decode({"heads": heads})["heads"]
    ]
    return {"settings": settings, "rows": {"y": y, "x": x, "weights": weights}, "factors": factors}


def _name_quantities(head: Floats, regressors: int, decays: bool) -> Heads:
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

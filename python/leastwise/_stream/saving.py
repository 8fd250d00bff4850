"""The form in which a stream is saved. docs/architecture.md describes it."""

import pickle
import zlib
from typing import Any

import numpy as np

from .._adapters import Dates, adapter_of, from_builtin, to_builtin
from .._clocks.stream_time import UNTIMED, LastTime, Timestamps
from .._clocks.zones import zone_name
from .._inputs.problem import Panel
from .._labels import Labels
from .._types import Array, Floats
from .history import UNRECORDED, History, SavedFactors

FORMAT = 3
_Encoded = dict[str, tuple[tuple[int, ...], bytes]]


def pack(settings: dict[str, Any], names: Labels | None, history: History | None) -> dict[str, Any]:
    """`names` are those that the settings give the regressors."""
    columns = (None, names) if history is None else history.columns
    content = dict.fromkeys(["rows", "stamps", "last", "factors", "dates"]) | {
        "settings": settings,
        "names": [
            None if axis is None else list(map(to_builtin, axis.items())) for axis in columns
        ],
        "counted": 0,
    }
    if history is not None:
        (panel, stamps), last = history.cut(), history.last
        content["rows"] = _encode(panel._asdict())
        content["stamps"] = _encode(stamps._asdict(), "<i8")
        content["last"] = last and last._replace(given=to_builtin(last.given))._asdict()
        content["factors"] = history.factors and list(map(_encode, history.factors))
        content["counted"] = history.counted
        content["dates"] = history.dates and history.dates._asdict()
    payload = pickle.dumps(content, protocol=4)
    return {"format_version": FORMAT, "payload": payload, "crc32": zlib.crc32(payload)}


def unpack(state: Any) -> tuple[dict[str, Any], Labels | None, History | None]:
    version = state.get("format_version") if isinstance(state, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(
            f"this RollingStream was saved in format version {version}, by a newer leastwise "
            f"than this one, which reads up to {FORMAT}: upgrade leastwise"
        )
    payload = state.get("payload") if version in (1, 2, 3) else None
    if not isinstance(payload, bytes) or zlib.crc32(payload) != state.get("crc32"):
        raise ValueError("the saved state of this RollingStream is damaged")
    content = pickle.loads(payload)
    content = _from_format_1(**content) if version == 1 else content
    content = _from_format_2(content) if version != FORMAT else content
    targets, regressors = (None if axis is None else _as_labels(axis) for axis in content["names"])
    if content["rows"] is None:
        return content["settings"], regressors, None
    panel, last, factors = Panel(**_decode(content["rows"])), content["last"], content["factors"]
    history = History(
        buffers=panel,
        stamps=Timestamps(**_decode(content["stamps"], "<i8")),
        rows=len(panel.y),
        last=last and LastTime(**last | {"given": from_builtin(last["given"])}),
        columns=(targets, regressors),
        factors=factors and list(map(_decode, factors)),
        counted=content["counted"],
        dates=content["dates"] and Dates(**content["dates"]),
    )
    return content["settings"], regressors, history


def _as_labels(saved: list[Any]) -> Labels:
    """In their library's own form, if it has one."""
    labels = Labels.of(map(from_builtin, saved))
    is_uniform = len(set(map(type, labels.data))) == 1
    return adapter_of(labels[0]).read_scalars(labels.data) if is_uniform else labels


def _encode(arrays: dict[str, Any], dtype: str = "<f8") -> _Encoded:
    """A shape and little-endian bytes, so that no library's pickles matter."""
    given = ((name, values) for name, values in arrays.items() if values is not None)
    return {name: (values.shape, values.astype(dtype).tobytes()) for name, values in given}


def _decode(saved: _Encoded, dtype: str = "<f8") -> dict[str, Array]:
    return {
        name: np.frombuffer(data, dtype).reshape(shape).astype(dtype[1:])
        for name, (shape, data) in saved.items()
    }


def _from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    """It counted dates in X from 1970, and kept only the window before the last row."""
    if (last := content["last"]) is not None:
        times = _decode(content["stamps"], "<i8")["times"]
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
        _encode(_name_quantities(head, x[0][2], settings["halflife"] is not None))
        for head in _decode({"heads": heads})["heads"]
    ]
    stamps = _encode({"times": np.full(y[0][0], UNTIMED)}, "<i8")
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

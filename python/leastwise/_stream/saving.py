"""The form in which a stream is saved. docs/architecture.md describes it."""

import pickle
import zlib
from typing import Any

from .._adapters import Dates, adapter_of, from_builtin, to_builtin
from .._clocks.stream_time import LastTime, Timestamps
from .._inputs.problem import Panel
from .._labels import Labels
from .encoding import decode, encode
from .history import History
from .old_formats import migrate

FORMAT = 5


def pack(settings: dict[str, Any], names: Labels | None, history: History | None) -> dict[str, Any]:
    """`names` are those that the settings give the regressors."""
    columns = (None, names) if history is None else history.columns
    content = dict.fromkeys(["rows", "stamps", "last", "factors", "dates"]) | {
        "settings": settings,
        "names": [
            None if axis is None else list(map(to_builtin, axis.items())) for axis in columns
        ],
        "counted": 0,
        "float32_regressors": () if history is None else history.float32_regressors,
    }
    if history is not None:
        (panel, stamps), last = history.cut(), history.last
        content["rows"] = encode(panel._asdict())
        content["stamps"] = encode(stamps._asdict(), "<i8")
        content["last"] = last and last._replace(given=to_builtin(last.given))._asdict()
        content["factors"] = history.factors and list(map(encode, history.factors))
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
    payload = state.get("payload") if version in range(1, FORMAT + 1) else None
    if not isinstance(payload, bytes) or zlib.crc32(payload) != state.get("crc32"):
        raise ValueError("the saved state of this RollingStream is damaged")
    assert version is not None
    content = migrate(pickle.loads(payload), version)
    targets, regressors = (None if axis is None else _as_labels(axis) for axis in content["names"])
    if content["rows"] is None:
        return content["settings"], regressors, None
    panel, last, factors = Panel(**decode(content["rows"])), content["last"], content["factors"]
    history = History(
        buffers=panel,
        stamps=Timestamps(**decode(content["stamps"], "<i8")),
        rows=len(panel.y),
        last=last and LastTime(**last | {"given": from_builtin(last["given"])}),
        columns=(targets, regressors),
        factors=factors and list(map(decode, factors)),
        counted=content["counted"],
        dates=content["dates"] and Dates(**content["dates"]),
        float32_regressors=content["float32_regressors"],
    )
    return content["settings"], regressors, history


def _as_labels(saved: list[Any]) -> Labels:
    """In their library's own form, if it has one."""
    labels = Labels.of(map(from_builtin, saved))
    is_uniform = len(set(map(type, labels.data))) == 1
    return adapter_of(labels[0]).read_scalars(labels.data) if is_uniform else labels

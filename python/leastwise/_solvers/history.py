"""The rows that a stream keeps, and the form in which it saves them."""

import pickle
import zlib
from typing import Any, NamedTuple

import numpy as np

from .._inputs.problem import Panel
from .._types import Floats

FORMAT = 1
_ONE = np.ones((1, 1))


class History(NamedTuple):
    """Never changed, so that a failed update leaves it whole: new rows go in its spare room."""

    buffers: Panel  # always with weights
    rows: int = 0
    heads: Floats | None = None  # an expanding window's factors of all the rows before these

    @classmethod
    def start(cls, targets: int, regressors: int) -> "History":
        return cls(Panel(np.empty((0, targets)), np.empty((0, 1, regressors)), np.empty((0, 1))))

    @property
    def panel(self) -> Panel:
        return self._cut(slice(self.rows))

    def appended(self, new: Panel) -> "History":
        rows = self.rows + len(new.y)
        buffers: list[Any] = list(self.buffers)
        for place, part in enumerate((new.y, new.x, _ONE if new.weights is None else new.weights)):
            buffer = buffers[place]
            if rows > len(buffer) or part.shape[1] not in (1, buffer.shape[1]):
                width = buffer.shape[1] if part.shape[1] == 1 else part.shape[1]
                buffer = np.empty((max(rows, 2 * self.rows), width, *buffer.shape[2:]))
                buffer[: self.rows] = buffers[place][: self.rows]
                buffers[place] = buffer
            buffer[self.rows : rows] = part
        return History(Panel._make(buffers), rows, self.heads)

    def without_first(self, count: int, heads: Floats | None = None) -> "History":
        if count <= 0:
            return self
        empty = History.start(*self.buffers.sizes[1:])
        return empty.appended(self._cut(slice(count, self.rows)))._replace(heads=heads)

    def _cut(self, rows: slice) -> Panel:
        y, x, weights, _ = self.buffers
        assert weights is not None
        return Panel(y[rows], x[rows], weights[rows])


def pack(settings: dict[str, Any], history: History | None) -> dict[str, Any]:
    """Format 1: arrays are a shape and little-endian bytes, so no library's pickles matter."""
    arrays = None
    if history is not None:
        arrays = [
            None if array is None else (array.shape, array.astype("<f8").tobytes())
            for array in (*history.panel[:3], history.heads)
        ]
    payload = pickle.dumps({"settings": settings, "arrays": arrays}, protocol=4)
    return {"format_version": FORMAT, "payload": payload, "crc32": zlib.crc32(payload)}


def unpack(state: Any) -> tuple[dict[str, Any], History | None]:
    version = state.get("format_version") if isinstance(state, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(
            f"this RollingStream was saved in format version {version}, by a newer leastwise "
            f"than this one, which reads up to {FORMAT}: upgrade leastwise"
        )
    payload = state.get("payload") if version == FORMAT else None
    if not isinstance(payload, bytes) or zlib.crc32(payload) != state.get("crc32"):
        raise ValueError("the saved state of this RollingStream is damaged")
    content = pickle.loads(payload)
    if content["arrays"] is None:
        return content["settings"], None
    y, x, weights, heads = (
        saved and np.frombuffer(saved[1], "<f8").reshape(saved[0]).astype(np.float64)
        for saved in content["arrays"]
    )
    return content["settings"], History(Panel(y, x, weights), len(y), heads)

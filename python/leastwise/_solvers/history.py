"""The rows that a stream keeps."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs.problem import Panel
from .._types import Floats

Heads = dict[str, Floats]
_ONE = np.ones((1, 1))


class History(NamedTuple):
    """Never changed, so that a failed update leaves it whole: new rows go in its spare room."""

    buffers: Panel  # always with weights
    rows: int = 0
    # An expanding window's factors of all the rows before these. Without an intercept r2 needs two.
    heads: list[Heads] | None = None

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

    def without_first(self, count: int, heads: list[Heads] | None = None) -> "History":
        if count <= 0:
            return self
        empty = History.start(*self.buffers.sizes[1:])
        return empty.appended(self._cut(slice(count, self.rows)))._replace(heads=heads)

    def _cut(self, rows: slice) -> Panel:
        y, x, weights = self.buffers
        assert weights is not None
        return Panel(y[rows], x[rows], weights[rows])

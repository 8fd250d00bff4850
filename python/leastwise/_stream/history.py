"""A stream's state: the rows that it keeps, their times, and any saved factors."""

import operator
from typing import Any, NamedTuple

import numpy as np

from .._adapters import Dates
from .._clocks.stream_time import UNTIMED, LastTime, Timestamps
from .._clocks.windows import Timeline
from .._groups import one_group
from .._inputs.problem import Panel
from .._labels import Labels
from .._types import Array, Floats, Indices

SavedFactors = dict[str, Floats]
NUMBERS, UNRECORDED = Dates("numbers"), Dates("unrecorded")
_ONE = np.ones((1, 1))
# An expanding window saves its factors at most this often, so that a failed update can be undone.
_ROWS_PER_CHECKPOINT = 64
# In numbers. The update that makes room takes the slow path, so it should be rare.
_LEAST_ROOM = 4096
_FOR_ALL_TARGETS = ("rows", "span")


class History(NamedTuple):
    """Never changed, so that a failed call leaves it whole: new rows go in its spare room."""

    buffers: Panel  # always with weights
    stamps: Timestamps
    rows: int = 0
    last: LastTime | None = None
    columns: tuple[Labels | None, Labels | None] = None, None  # of y and X, once they had any
    # An expanding window's factors, of all earlier rows and the first `counted` of these.
    # Without an intercept r2 needs two.
    factors: list[SavedFactors] | None = None
    counted: int = 0
    # What X is made from, once it has had a value: dates, NUMBERS or UNRECORDED.
    dates: Dates | None = None
    float32_regressors: tuple[int, ...] = ()  # the places of those that have ever come so

    @classmethod
    def start(cls, targets: int, regressors: int) -> "History":
        buffers = Panel(np.empty((0, targets)), np.empty((0, 1, regressors)), np.empty((0, 1)))
        return cls(buffers=buffers, stamps=Timestamps(np.empty(0, np.int64)))

    @property
    def is_full(self) -> bool:
        return self.rows == len(self.stamps.times)

    def cut(self, first: int = 0) -> tuple[Panel, Timestamps]:
        take = operator.itemgetter(slice(first, self.rows))
        return self.buffers.each(take), self.stamps.each(take)

    def timeline(self, lengths: Timeline, first: int, first_reported: int) -> Timeline:
        """Of the rows from `first` on, with the window and the half-life of `lengths`."""
        stamps, positions = self.cut(first)[1], np.arange(self.rows - first, dtype=np.int64)
        kept = positions[first_reported - first :]
        return lengths._replace(
            grouping=one_group(len(positions)),
            clock=stamps.clock,
            decay_clock=stamps.decay_clock,
            times=stamps.times + positions * (stamps.times == UNTIMED),  # each of those is its own
            kept=kept,
            slots=positions[: len(kept)],
        )

    def appended(self, panel: Panel, stamps: Timestamps, last: LastTime | None) -> "History":
        rows, old = slice(self.rows, self.rows + len(panel.y)), self.stamps
        clock = _not_before(stamps.clock, old.clock, self.rows)
        decay_clock = _not_before(stamps.decay_clock, old.decay_clock, self.rows)
        if panel.weights is None:
            panel = Panel(panel.y, panel.x, _ONE)
        buffers = _written_panel(self.buffers, panel, rows, self.rows)
        all_stamps = Timestamps(
            times=_written(old.times, stamps.times, rows, self.rows),
            clock=_written(old.clock, clock, rows, self.rows),
            decay_clock=_written(old.decay_clock, decay_clock, rows, self.rows),
        )
        return self._replace(buffers=buffers, stamps=all_stamps, rows=rows.stop, last=last)

    def after_updates(self, rows: int, time: Any, ticks: int) -> "History":
        """With the rows that a FastUpdater has put in the buffers, and their last time."""
        last = self.last
        if last is not None and time is not None:
            last = last._replace(given=time, ticks=ticks, has_window_before=True)
        return self._replace(rows=rows, last=last)

    def revised(self, row: int, panel: Panel) -> "History":
        """It keeps that row's weights unless the panel has any."""
        copies = self.buffers.each(lambda part: part.copy())
        return self._replace(buffers=_written_panel(copies, panel, slice(row, row + 1), self.rows))

    def window_start(self, timeline: Timeline, row: int) -> int:
        """The first of the rows that the window of `row` holds."""
        if timeline.window is None or row < 0:
            return 0
        if (clock := self.stamps.clock) is None:
            return max(0, row + 1 - timeline.window)
        earliest = max(int(clock[row]) - timeline.window + 1, UNTIMED)
        return int(np.searchsorted(clock[: row + 1], earliest))

    def start_of_last_time(self) -> int:
        """The first of the rows that have the last one's time."""
        times, last = self.stamps.times[: self.rows], self.rows - 1
        if last < 1 or times[last] != times[last - 1] or times[last] == UNTIMED:
            return last
        return int(np.argmax(times == times[last]))

    def without_old_rows(self, timeline: Timeline) -> "History":
        """It keeps the window before the last time, which a correction needs for `resid_oos`."""
        first = self.window_start(timeline, self.start_of_last_time() - 1)
        if timeline.window is not None and self.stamps.clock is None:
            first -= first % timeline.window
        panel, stamps = self.cut(first)
        return self._replace(buffers=panel, stamps=stamps, rows=self.rows - first)

    def trimmed(self, timeline: Timeline, factors: list[SavedFactors] | None = None) -> "History":
        """Without the rows that no window needs any more, and with room for new ones.

        Given the factors of an expanding window, it keeps one row, for the time since then.
        """
        if factors is not None:
            (panel, stamps), rows, room = self.cut(self.rows - 1), 1, _ROWS_PER_CHECKPOINT
        else:
            recent = self.without_old_rows(timeline)
            panel, stamps, rows = recent.buffers, recent.stamps, recent.rows
            room = max(8, 2 * rows)
            if timeline.window is not None and self.stamps.clock is None:
                room = max(rows + 1, min(room, 2 * timeline.window + 2))
        room = max(room, _LEAST_ROOM // (2 + panel.y[0].size + panel.x[0].size))
        return self._replace(
            buffers=panel.each(lambda part: _moved(part, room)),
            stamps=stamps.each(lambda part: _moved(part, room)),
            rows=rows,
            factors=factors or self.factors,
            counted=self.counted if factors is None else 1,
        )

    def with_targets(self, sources: Indices, names: Labels) -> "History":
        """Each target is the one at that place, or for -1, one that has always been missing."""
        panel, stamps = self.cut()
        y, x, weights = panel.y, panel.x, panel.weights
        assert weights is not None

        def pick(values: Array, fill: Any) -> Array:
            picked = np.full((len(values), len(sources), *values.shape[2:]), fill)
            picked[:, sources >= 0] = values[:, sources[sources >= 0]]
            return picked

        def pick_factors(name: str, values: Floats) -> Floats:
            if name in _FOR_ALL_TARGETS:
                return values
            fill = np.inf if name.endswith("idle") else 0.0
            return pick(values.reshape(-1, y.shape[1]), fill).ravel()

        # For a later correction, a new target has a row's weight if all the others had the same.
        if weights.shape[1] != 1:
            least = np.fmin.reduce(weights, axis=1, initial=np.inf, keepdims=True)
            is_common = (weights == least).all(axis=1, keepdims=True)
            weights = pick(weights, np.where(is_common, least, 1))
        x = x if x.shape[1] == 1 else pick(x, np.nan)
        factors = [
            {name: pick_factors(name, values) for name, values in factor.items()}
            for factor in (self.factors if y.shape[1] else None) or ()
        ]
        return self._replace(
            buffers=Panel(pick(y, np.nan), x, weights),
            stamps=stamps,
            columns=(names, self.columns[1]),
            factors=factors or None,
            counted=self.counted if factors else 0,
        )


def _moved(part: Array, room: int, width: tuple[int, ...] = ()) -> Array:
    shape = (room, *width, *part.shape[1 + len(width) :])
    buffer = np.empty(shape, part.dtype)
    buffer[: len(part)] = part
    return buffer


def _not_before(clock: Indices | None, earlier: Indices | None, used: int) -> Indices | None:
    """Where wall clocks were put back between two calls, they wait as they do within one."""
    if clock is None or earlier is None or used == 0:
        return clock
    return np.asarray(np.maximum(clock, earlier[used - 1]))


def _written_panel(buffers: Panel, panel: Panel, rows: slice, used: int) -> Panel:
    return Panel(
        y=_written(buffers.y, panel.y, rows, used),
        x=_written(buffers.x, panel.x, rows, used),
        weights=_written(buffers.weights, panel.weights, rows, used),
    )


def _written(buffer: Array | None, part: Array | None, rows: slice, used: int) -> Any:
    """A buffer moves if it is too short, or if targets that shared it no longer do."""
    if part is None:
        return buffer
    if buffer is None:
        buffer = np.empty(0, np.int64)
    width = () if part.shape[1:2] in ((1,), buffer.shape[1:2]) else part.shape[1:2]
    if rows.stop > len(buffer) or width:
        buffer = _moved(buffer[:used], max(rows.stop, len(buffer)), width)
    buffer[rows] = part
    return buffer

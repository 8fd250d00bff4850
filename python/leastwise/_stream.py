"""Live rolling fits on the compiled core."""

from collections.abc import Sequence

import numpy as np

from ._history import History
from ._native import core, thread_count
from ._solvers import update_factors
from ._stream_base import StreamBase
from ._types import Planes

# An expanding window saves its factors this often, so that a failed update can be undone.
_ROWS_PER_CHECKPOINT = 64


class RollingStream(StreamBase):
    """A rolling regression that takes rows as they arrive.

    Its results equal, bit for bit, those of `rolling_ols` on the same rows. An update takes
    constant amortised time, memory is bounded, and threads may share a stream. It can be pickled,
    and later releases will open it.

    Parameters
    ----------
    window : int or None
        A number of rows, or None to expand.
    min_obs, intercept, stats, threads
        As in `rolling_ols`. Standard errors are classical.
    halflife : float, optional
        In rows.

    Examples
    --------
    >>> import leastwise as lw
    >>> stream = lw.RollingStream(2)
    >>> stream.extend([1, 4, 9], [1, 2, 3]).beta
    array([nan,  3.,  5.])
    >>> print(stream.update(16, 4).beta)
    7.0
    """

    # The factors, by whether they have an intercept, and the history that they have taken.
    _factors: tuple[History, dict[bool, core.Stream]] | None = None

    def _advance(self, history: History, first: int) -> tuple[Planes, History]:
        synced, self._factors = self._factors, None
        streams = synced[1] if synced and synced[0] is self._history else {}
        threads = thread_count(self._threads)

        def run(fields: Sequence[str], intercept: bool) -> Planes:
            if intercept not in streams:
                streams[intercept] = self._rebuild(history._replace(rows=first), fields, intercept)
            return streams[intercept].advance(*history.panel, first, threads)

        planes = update_factors(run, ("alpha", "beta", *self._stats), self._intercept)
        if self._window is not None:
            # Keep the block of the last row and the one before.
            history = history.without_first(((history.rows - 1) // self._window - 1) * self._window)
        elif history.rows >= _ROWS_PER_CHECKPOINT:
            heads = [streams[intercept].save_heads() for intercept in sorted(streams)]
            history = history.without_first(history.rows, np.array(heads))
        self._factors = history, streams
        return planes, history

    def _rebuild(self, history: History, fields: Sequence[str], intercept: bool) -> core.Stream:
        y, x, weights = history.panel
        min_rows = max(self._min_obs, x.shape[2] + self._intercept)
        window, halflife = self._window or 0, self._halflife or 0
        stream = core.Stream(x.shape[2], y.shape[1], window, intercept, min_rows, halflife, fields)
        if history.heads is not None:
            stream.load_heads(history.heads[int(intercept != self._intercept)])
        stream.replay(y, x, weights, thread_count(self._threads))
        return stream

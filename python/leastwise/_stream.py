"""The live stream. Saved streams name this module, so the class stays in it."""

import os
import threading
from collections.abc import Iterable
from typing import Any

from ._containers import Labels
from ._inputs.agreement import check_same
from ._inputs.calls import find_window_reader, read_stream_row, read_stream_rows
from ._inputs.checks import check_count
from ._inputs.groups import one_group
from ._inputs.legend import Legend
from ._inputs.options import fit_restrictions, read_options
from ._inputs.panel import MOST_ROLLING_REGRESSORS, check_model
from ._inputs.problem import Panel, Problem, Timeline
from ._inputs.timeline import check_halflife, check_min_obs
from ._results.fit import Fit
from ._results.outcome import Outcome
from ._solvers.history import History
from ._solvers.live import Factors
from ._solvers.saving import pack, unpack
from ._types import Data, Pair


class RollingStream:
    """A rolling regression that takes rows as they arrive.

    Its results equal, bit for bit, those of `rolling_ols` on the same rows. An update takes
    constant amortised time, memory is bounded, and threads may share a stream. It can be pickled,
    and later releases will open it.

    Parameters
    ----------
    window : int or None
        A number of rows, or None to expand.
    min_obs, intercept, stats, ridge, constraints, bounds, threads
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

    _solver: Any = Factors

    def __init__(
        self,
        window: int | None,
        *,
        min_obs: int | None = None,
        intercept: bool = True,
        halflife: float | None = None,
        stats: Iterable[str] = (),
        ridge: Data = 0,
        constraints: Pair | None = None,
        bounds: Pair | None = None,
        threads: int | None = None,
    ) -> None:
        rows = None if window is None else check_count("window", window)
        self._options = read_options(locals(), check_min_obs(min_obs, rows))
        if rows is None and (reader := find_window_reader(self._options)):
            raise ValueError(f"{reader} needs each window's rows, which window=None does not keep")
        self._timeline = Timeline(one_group(0), rows, halflife=check_halflife(halflife))
        self._history: History | None = None
        self._factors = self._solver()
        # The first labels seen, which later rows must match.
        self._columns: dict[str, Labels | None] = {"y": None, "X": None}
        if self._options.restrictions is not None:
            self._columns["X"] = self._options.restrictions.columns.labels
        self._locks: dict[int, threading.Lock] = {}

    def update(self, y_row: Data, x_row: Data, weights: Data = None) -> Fit[Any]:
        """Add one row. If it is refused, the stream stays as it was.

        Parameters
        ----------
        y_row : scalar or (N,)
            The targets. NaN is a missing value.
        x_row : scalar, (K,) or (N, K)
            The regressors, which the targets share unless there are two axes.
        weights : scalar or (N,), optional
            These multiply squared residuals.

        Returns
        -------
        Fit
            The window that ends at this row, without a time axis.
        """
        return self._take(*read_stream_row(y_row, x_row, weights))

    def extend(self, y: Data, X: Data, weights: Data = None) -> Fit[Any]:
        """Add many rows, for example to warm the stream from history.

        Parameters
        ----------
        y, X, weights : array or frame
            As in `rolling_ols`.

        Returns
        -------
        Fit
            The window that ends at each of these rows.
        """
        return self._take(*read_stream_rows(y, X, weights))

    @property
    def _lock(self) -> threading.Lock:
        """One for each process: a fork may copy a lock that only the parent's thread can free."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _take(self, panel: Panel, legend: Legend) -> Fit[Any]:
        options, (_, targets, regressors) = self._options, legend.sizes
        check_model(panel, options.intercept, MOST_ROLLING_REGRESSORS)
        options = fit_restrictions(options, legend)
        with self._lock:
            history = self._history or History.start(targets, regressors)
            known = history.buffers.sizes[1:]
            if known != (targets, regressors):
                raise ValueError(
                    f"the stream has {known[0]} targets and {known[1]} regressors, "
                    f"but y has {targets} and X has {regressors}"
                )
            for name, earlier in self._columns.items():
                check_same("columns", name, legend.columns[name], "the earlier rows", earlier)
            problem = Problem(panel, self._timeline, options)
            planes, history = self._factors.advance(
                history, problem, ("alpha", "beta", *options.stats)
            )
            named = {key: own for key, own in legend.columns.items() if own is not None}
            self._history, self._columns = history, self._columns | named
        return Fit(Outcome(planes, legend, options))

    def __getstate__(self) -> dict[str, Any]:
        settings = {"window": self._timeline.window, "halflife": self._timeline.halflife}
        for name in "min_obs", "intercept", "stats", "threads":
            settings[name] = getattr(self._options, name)
        if self._options.restrictions is not None:
            settings |= self._options.restrictions.as_arguments()
        with self._lock:
            names = {
                key: None if own is None else own.items() for key, own in self._columns.items()
            }
            return pack({**settings, "names": names}, self._history)

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings, history = unpack(state)
        names = settings.pop("names")
        RollingStream.__init__(self, **settings)
        self._history = history
        self._columns = {key: None if own is None else Labels.of(own) for key, own in names.items()}

    def __repr__(self) -> str:
        return f"<RollingStream: window={self._timeline.window}, min_obs={self._options.min_obs}>"

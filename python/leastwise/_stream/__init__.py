"""The live stream. Saved streams name this module, so the class stays in it."""

import functools
import inspect
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._clocks import Moment, Stamps, Timeline, check_later, stamp
from .._containers import NUMPY
from .._groups import one_group
from .._inputs.agreement import check_same
from .._inputs.dates import check_family, since_origin
from .._inputs.legend import Legend
from .._inputs.options import Options
from .._inputs.panel import MOST_ROLLING_REGRESSORS, check_model
from .._inputs.problem import Panel, Problem, Request
from .._inputs.restrictions import read_restrictions
from .._inputs.timeline import check_min_obs, read_windows, require_min_obs
from .._native import core
from .._results.fit import Fit
from .._results.outcome import Outcome
from .._solvers import Solver
from .._solvers.compiled import COMPILED
from .._types import Data, Halflife, Numbers, Pair, Planes, Statistics, Window
from .arrivals import Arrival, read_row, read_rows, read_targets
from .factors import Factors
from .history import NUMBERS, UNRECORDED, History
from .saving import pack, unpack

Method = TypeVar("Method", bound=Callable[..., Any])


class _Lock:
    def __init__(self) -> None:
        self.mutex, self.is_held = threading.RLock(), False


def _exclusive(method: Method) -> Method:
    """Lets one call at a time change a stream."""

    @functools.wraps(method)
    def run(stream: "RollingStream", *args: Any, **kwargs: Any) -> Any:
        # One for each process: a fork may copy a lock that only the parent's thread can free.
        lock = stream._locks.setdefault(os.getpid(), _Lock())
        with lock.mutex:
            if lock.is_held:  # by this thread, for which it would wait for ever
                raise RuntimeError(
                    "a signal handler cannot change the stream whose call it interrupted. "
                    "It may save or copy it"
                )
            try:
                lock.is_held = True
                if routine := stream._routine:
                    stream._history = stream._factors.stop_ticker(routine.ticker, routine.history)
                    stream._routine = None
                return method(stream, *args, **kwargs)
            finally:
                lock.is_held = False

    return cast(Method, run)


class _Routine(NamedTuple):
    """What was found for a row of plain numbers, which holds for the next of those shapes."""

    ticker: "core.Ticker"  # takes those rows, without the lock
    take: Callable[[Data, Data, Data], Planes | None]  # its method, which is slow to look up
    history: History  # before them
    legend: Legend
    options: Options


class RollingStream:
    """A rolling regression that takes rows as they arrive.

    Its results equal, bit for bit, those of `rolling_ols` on the same rows. An update takes
    constant amortised time, memory is bounded, and threads may share a stream. It can be pickled,
    and later releases will open it. A call that is refused or interrupted changes nothing, and a
    signal handler may pickle it at any moment.

    Parameters
    ----------
    window, min_obs, intercept, halflife, stats, ridge, constraints, bounds, threads
        As in `rolling_ols`. Standard errors are classical. A window or a half-life that is a
        length of time needs a time for every row.

    Examples
    --------
    >>> import leastwise as lw
    >>> stream = lw.RollingStream(2)
    >>> stream.extend([1, 4, 9], [1, 2, 3], time=[10, 11, 12]).beta
    array([nan,  3.,  5.])
    >>> print(stream.update(16, 4, time=13).beta, stream.last_time)
    7.0 13
    >>> print(stream.revise(12, 10, 3).beta)
    6.0
    """

    _solver: Solver = COMPILED
    _start_factors: Callable[[], Any] = Factors

    def __init__(
        self,
        window: Window,
        *,
        min_obs: int | None = None,
        intercept: bool = True,
        halflife: Halflife = None,
        stats: Statistics = (),
        ridge: Numbers = 0,
        constraints: Pair | None = None,
        bounds: Pair | None = None,
        threads: int | None = None,
    ) -> None:
        windows = self._windows = read_windows(window, halflife)
        options = self._options = Options(
            min_obs=check_min_obs(min_obs, windows.rows),
            intercept=intercept,
            stats=stats,
            restrictions=read_restrictions(ridge, constraints, bounds),
            threads=threads,
        ).checked()
        require_min_obs(options)
        if window is None and (reader := options.window_reader):
            raise ValueError(f"{reader} needs each window's rows, which window=None does not keep")
        self._regressors = None  # their names, if the settings have any
        if options.restrictions is not None:
            options.restrictions.split_by_keys(None).check_groups(None)
            self._solver.check_feasible(options.restrictions)
            self._regressors = options.restrictions.columns.labels
        self._history: History | None = None
        self._routine: _Routine | None = None
        self._factors = self._start_factors()
        self._locks: dict[int, _Lock] = {}

    @property
    def last_time(self) -> Any:
        """The time of the latest row that had one, as it was given; None before any."""
        history = self._latest_history()
        return None if history is None or history.last is None else history.last.given

    def update(
        self, y_row: Data, x_row: Data, weights: Data = None, *, time: Data = None
    ) -> Fit[Any]:
        """Add one row.

        Parameters
        ----------
        y_row : scalar or (N,)
            The targets. NaN is a missing value.
        x_row : scalar, (K,), (N, K) or None
            The regressors, which the targets share unless there are two axes.
        weights : scalar or (N,), optional
            These multiply squared residuals.
        time : date or int, optional
            It must be after `last_time`. The default is the date that labels the row, if any.

        Returns
        -------
        Fit
            The window that ends at this row, without a time axis.
        """
        routine = self._routine
        if routine and weights is None and (planes := routine.take(y_row, x_row, time)):
            fit: Fit[Any] = object.__new__(Fit)  # its legend is detached already
            fit._outcome = Outcome(planes, routine.legend, routine.options)
            return fit
        return self._update(y_row, x_row, weights, time)

    @_exclusive
    def extend(self, y: Data, X: Data, weights: Data = None, *, time: Data = None) -> Fit[Any]:
        """Add many rows, for example to warm the stream from history.

        Parameters
        ----------
        y, X, weights, time
            As in `rolling_ols`. Every time must be after `last_time`, so rows that share one
            arrive in one call.

        Returns
        -------
        Fit
            The window that ends at each of these rows.
        """
        return self._take(read_rows(self._request(y, X, weights, time)))[0]

    @_exclusive
    def reindex(self, targets: Data) -> None:
        """Add, drop and reorder targets, on a stream whose targets have names.

        Parameters
        ----------
        targets : list or index
            Distinct names, which later rows must have. A new one has been missing until now.
        """
        history = self._history
        if history is None or (known := history.columns[0]) is None:
            raise ValueError("reindex needs targets with names: first add rows of a frame")
        self._history = history.with_targets(*read_targets(targets, known))

    @_exclusive
    def revise(self, time: Data, y_row: Data, x_row: Data, weights: Data = None) -> Fit[Any]:
        """Replace a row of the current window. The stream is then as if it had always had this one.

        Parameters
        ----------
        time : date or int
            That of exactly one row in the window, which may not be an expanding one.
        y_row, x_row
            All of the row, as in `update`.
        weights : scalar or (N,), optional
            The default is to keep the row's.

        Returns
        -------
        Fit
            The current window, without a time axis.
        """
        if self._windows.window is None:
            raise ValueError("an expanding window keeps no rows, so it cannot revise one")
        arrival = read_row(self._request(y_row, x_row, weights, time))
        if arrival.times is None:
            raise ValueError("revise needs the time of the row to replace")
        history, panel, model, stamps, _ = self._check(arrival)
        start = history.window_start(model.timeline, history.rows - 1)
        (rows,) = np.nonzero(history.stamps.times[start : history.rows] == stamps.times[0])
        if len(rows) != 1:
            raise ValueError(
                f"{f'{len(rows)} rows' if len(rows) else 'no row'} in the window "
                f"{'have' if len(rows) else 'has'} the time {arrival.times.labels[0]}, "
                "and revise needs exactly one"
            )
        after = history.revised(start + int(rows[0]), panel)
        before = after._replace(rows=after.start_of_last_time())
        planes, after = self._factors.advance(before, after, model)
        planes = {name: values[:, -1:] for name, values in planes.items()}
        if "resid_oos" in planes and after.last and not after.last.has_window_before:
            planes["resid_oos"][:] = np.nan
        fit: Fit[Any] = Fit(Outcome(planes, arrival.legend, model.options))
        self._history = after
        return fit

    def _latest_history(self) -> History | None:
        """A history never changes, so this needs no lock, and a signal handler may call it."""
        routine = self._routine
        return routine.history.after_ticks(*routine.ticker.progress()) if routine else self._history

    def _request(self, y: Data, x: Data, weights: Data, time: Data) -> Request:
        dates = self._history and self._history.dates
        return Request(y, x, weights, self._options, time=time, first_date=dates and dates.origin)

    @_exclusive
    def _update(self, y_row: Data, x_row: Data, weights: Data, time: Data) -> Fit[Any]:
        arrival = read_row(self._request(y_row, x_row, weights, time))
        fit, history = self._take(arrival)
        is_simple = weights is None and not self._windows.needs_clock
        has_numbers = arrival.legend.container is NUMPY and history.dates in (NUMBERS, UNRECORDED)
        if is_simple and has_numbers and (ticker := self._factors.start_ticker(y_row, x_row)):
            legend, options = fit._outcome.legend, fit._outcome.options
            self._routine = _Routine(ticker, ticker.take, history, legend, options)
        return fit

    def _check(self, arrival: Arrival) -> tuple[History, Panel, Problem, Stamps, Moment | None]:
        """The history with what these rows say of it; and their values, model and times."""
        legend, (rows, targets, regressors) = arrival.legend, arrival.legend.sizes
        check_model(arrival.panel, self._options.intercept, MOST_ROLLING_REGRESSORS)
        options, empty = self._options.for_data(legend), History.start(targets, regressors)
        history = self._history or empty._replace(columns=(None, self._regressors))
        if (known := history.buffers.sizes[1:]) != (targets, regressors):
            advice = ". To change the targets, use reindex()" if known[0] != targets else ""
            raise ValueError(
                f"the stream has {known[0]} targets and {known[1]} regressors, "
                f"but y has {targets} and X has {regressors}{advice}"
            )
        y_names, x_names = history.columns
        check_same("columns", "y", legend.y_names, "the stream", y_names)
        check_same("columns", "X", legend.x_names, "the stream", x_names)
        if y_names is None and legend.y_names is not None:
            history = history._replace(columns=(y_names := legend.y_names, x_names))
        if x_names is None and legend.x_names is not None:
            history = history._replace(columns=(y_names, legend.x_names))
        history, panel = _match_dates(history, arrival)
        if history.dates and history.dates.origin:
            options = options._replace(x_origin=history.dates.origin_days)
        timeline, stamps, last = Timeline(one_group(0), 1), empty.stamps, history.last
        if rows > 0:
            timeline, stamps, last = stamp(self._windows, arrival.times, rows, last)
        return history, panel, Problem(empty.buffers, timeline, options), stamps, last

    def _take(self, arrival: Arrival) -> tuple[Fit[Any], History]:
        _, legend, times, order = arrival
        before, panel, model, stamps, last = self._check(arrival)
        if len(panel.y) == 0:
            planes, after = self._solver.rolling(model, model.options.rolling_fields), before
        else:
            if times is not None:
                check_later(times.labels, int(stamps.times[0]), before.last)
            after = before.appended(panel, stamps, last)
            planes, after = self._factors.advance(before, after, model)
        if order is not None:
            planes = {name: own[:, np.argsort(order)] for name, own in planes.items()}
        fit: Fit[Any] = Fit(Outcome(planes, legend, model.options))
        self._history = after
        return fit, after

    def __getstate__(self) -> dict[str, Any]:
        taken = inspect.signature(RollingStream).parameters
        settings = {name: value for name, value in self._options._asdict().items() if name in taken}
        settings |= self._windows.as_arguments()
        if self._options.restrictions is not None:
            settings |= self._options.restrictions.as_arguments()
        history, window = self._latest_history(), self._windows.rows
        if history is not None and window is not None:
            history = history.without_spent_rows(Timeline(one_group(0), window))
        return pack(settings, self._regressors, history)

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings, regressors, history = unpack(state)
        RollingStream.__init__(self, **settings)
        self._regressors, self._history = regressors, history

    def __repr__(self) -> str:
        window, last = self._windows.as_arguments()["window"], self.last_time
        latest = "" if last is None else f", last_time={last}"
        return f"<RollingStream: window={window!r}, min_obs={self._options.min_obs}{latest}>"


def _match_dates(history: History, arrival: Arrival) -> tuple[History, Panel]:
    """The first values in X fix its kind. After dates, numbers are days since 1970."""
    panel, given, known = arrival.panel, arrival.legend.dates, history.dates
    if given is None and known is not None:
        return history, panel._replace(x=since_origin(panel.x, known))
    if known in (None, UNRECORDED):
        has_numbers = panel.x.shape[2] != 1 or np.isfinite(panel.x).any()
        return history._replace(dates=given or (NUMBERS if has_numbers else None)), panel
    check_family("X", given, "the stream has had", known)
    return history, panel

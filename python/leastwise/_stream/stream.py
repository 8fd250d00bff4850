"""The public class, and how its calls take turns."""

import functools
import inspect
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .._clocks.stream_time import LastTime, Timestamps, check_later, stamp
from .._clocks.windows import Span, Timeline, Windows
from .._groups import Grouper, one_group
from .._inputs.agreement import check_same
from .._inputs.dates import check_family, since_origin
from .._inputs.options import Options
from .._inputs.panel import MOST_ROLLING_REGRESSORS, check_regressors
from .._inputs.problem import Panel, Problem, Request
from .._inputs.restrictions import read_restrictions
from .._inputs.timeline import check_min_obs, read_windows, require_min_obs
from .._results.fit import Fit
from .._results.raw_fit import RawFit
from .._solvers import Solver
from .._solvers.compiled import COMPILED
from .._types import Data, Halflife, Numbers, Pair, Statistics, Window
from .batches import Batch, read_row, read_rows, read_targets
from .factors import Factors
from .history import NUMBERS, UNRECORDED, History
from .quick import QuickUpdates, Row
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
                if quick := stream._quick:
                    stream._history = stream._factors.take_back(quick)
                    stream._quick = None
                return method(stream, *args, **kwargs)
            finally:
                lock.is_held = False

    return cast(Method, run)


class RollingStream:
    """A rolling regression that takes rows as they arrive.

    Its results equal, bit for bit, those of `rolling_ols` on the same rows. An update takes
    constant amortised time, memory is bounded, and threads may share a stream. It can be pickled,
    and later releases will open it. A call that is refused changes nothing. One that is interrupted
    has taken all of its rows or none, and `last_time` says which. A signal handler may pickle the
    stream at any moment.

    Parameters
    ----------
    window, min_obs, intercept, halflife, stats, ridge, constraints, bounds, threads
        As in `rolling_ols`. Standard errors are classical. A window or a half-life that is a
        length of time needs a time for every row.

    See Also
    --------
    rolling_ols : The same fits, on rows that are all at hand.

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
        self._quick: QuickUpdates | None = None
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
        x_row : scalar, (K,), (N, K), mapping or None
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
        quick = self._quick
        if quick and (arrays := quick.take(y_row, x_row, weights, time)):
            fit: Fit[Any] = object.__new__(Fit)  # its schema is detached already
            fit._raw = RawFit(arrays, quick.schema, quick.options)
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
        return self._take(read_rows(self._request(y, X, weights, time), self._grouper()))[0]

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
        batch = read_row(self._request(y_row, x_row, weights, time))
        if batch.times is None:
            raise ValueError("revise needs the time of the row to replace")
        history, panel, template, stamps, _ = self._check(batch)
        start = history.window_start(template.timeline, history.rows - 1)
        (rows,) = np.nonzero(history.stamps.times[start : history.rows] == stamps.times[0])
        if len(rows) != 1:
            raise ValueError(
                f"{f'{len(rows)} rows' if len(rows) else 'no row'} in the window "
                f"{'have' if len(rows) else 'has'} the time {batch.times.labels[0]}, "
                "and revise needs exactly one"
            )
        after = history.revised(start + int(rows[0]), panel)
        before = after._replace(rows=after.start_of_last_time())
        arrays, after = self._factors.advance(before, after, template)
        arrays = {name: values[:, -1:] for name, values in arrays.items()}
        if "resid_oos" in arrays and after.last and not after.last.has_window_before:
            arrays["resid_oos"][:] = np.nan
        fit: Fit[Any] = Fit(RawFit(arrays, batch.schema, template.options))
        self._history = after
        return fit

    def _latest_history(self) -> History | None:
        """A history never changes, so this needs no lock, and a signal handler may call it."""
        if quick := self._quick:
            return quick.latest_history()
        return self._history

    def _request(self, y: Data, x: Data, weights: Data, time: Data) -> Request:
        dates = self._history and self._history.dates
        return Request(
            y=y,
            x=x,
            weights=weights,
            options=self._options,
            time=time,
            first_date=dates and dates.origin,
        )

    @_exclusive
    def _update(self, y_row: Data, x_row: Data, weights: Data, time: Data) -> Fit[Any]:
        batch = read_row(self._request(y_row, x_row, weights, time))
        fit, history = self._take(batch)
        if history.dates in (NUMBERS, UNRECORDED) and (stream := self._factors.lend()):
            self._quick = QuickUpdates(
                stream=stream,
                history=history,
                windows=self._windows,
                row=Row(y_row, x_row, weights),
                schema=fit._raw.schema,
                options=fit._raw.options,
            )
        return fit

    def _check(self, batch: Batch) -> tuple[History, Panel, Problem, Timestamps, LastTime | None]:
        """Checks a batch against the stream's history.

        Returns that history, with any names that are new; the batch's values; a problem without
        rows, which has the settings; the batch's timestamps; and its last time.
        """
        schema, (rows, targets, regressors) = batch.schema, batch.schema.sizes
        check_regressors(batch.panel, self._options.intercept, MOST_ROLLING_REGRESSORS)
        options, empty = self._options.for_data(schema), History.start(targets, regressors)
        history = self._history or empty._replace(columns=(None, self._regressors))
        if (known := history.buffers.sizes[1:]) != (targets, regressors):
            advice = ". To change the targets, use reindex()" if known[0] != targets else ""
            raise ValueError(
                f"the stream has {known[0]} targets and {known[1]} regressors, "
                f"but y has {targets} and X has {regressors}{advice}"
            )
        y_names, x_names = history.columns
        check_same("columns", "y", schema.y_names, "the stream", y_names)
        check_same("columns", "X", schema.x_names, "the stream", x_names)
        if y_names is None and schema.y_names is not None:
            history = history._replace(columns=(y_names := schema.y_names, x_names))
        if x_names is None and schema.x_names is not None:
            history = history._replace(columns=(y_names, schema.x_names))
        history, panel = _match_dates(history, batch)
        if history.dates and history.dates.origin:
            options = options._replace(x_origin=history.dates.origin_days)
        if not {*schema.float32_regressors} <= {*history.float32_regressors}:
            places = sorted({*schema.float32_regressors, *history.float32_regressors})
            history = history._replace(float32_regressors=tuple(places))
        if history.float32_regressors:
            options = options._replace(float32_regressors=history.float32_regressors)
        timeline = Timeline(grouping=one_group(0), window=1)
        stamps, last = empty.stamps, history.last
        if rows > 0:
            timeline, stamps, last = stamp(self._windows, batch.times, rows, last, self._grouper())
        return history, panel, Problem(empty.buffers, timeline, options), stamps, last

    def _grouper(self) -> Grouper:
        return self._solver.grouper(self._options.threads)

    def _take(self, batch: Batch) -> tuple[Fit[Any], History]:
        schema, times, order = batch.schema, batch.times, batch.order
        before, panel, template, stamps, last = self._check(batch)
        if len(panel.y) == 0:
            arrays, after = self._solver.rolling(template, template.options.rolling_fields), before
        else:
            if times is not None:
                check_later(times.labels, int(stamps.times[0]), before.last)
            after = before.appended(panel, stamps, last)
            arrays, after = self._factors.advance(before, after, template)
        if order is not None:
            arrays = {name: values[:, np.argsort(order)] for name, values in arrays.items()}
        fit: Fit[Any] = Fit(RawFit(arrays, schema, template.options))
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
            history = history.without_old_rows(Timeline(grouping=one_group(0), window=window))
        return pack(settings, self._regressors, history)

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings, regressors, history = unpack(state)
        for name in Windows._fields:
            if isinstance(settings[name], dict):
                settings[name] = Span(**settings[name])
        RollingStream.__init__(self, **settings)
        self._regressors, self._history = regressors, history

    def __repr__(self) -> str:
        window, last = self._windows.window, self.last_time
        shown = window.text if isinstance(window, Span) else window
        latest = "" if last is None else f", last_time={last}"
        return f"<RollingStream: window={shown!r}, min_obs={self._options.min_obs}{latest}>"


def _match_dates(history: History, batch: Batch) -> tuple[History, Panel]:
    """The first values in X fix its kind. After dates, numbers are days since 1970."""
    panel, given, known = batch.panel, batch.schema.dates, history.dates
    if given is None and known is not None:
        return history, panel._replace(x=since_origin(panel.x, known))
    if known in (None, UNRECORDED):
        has_numbers = panel.x.shape[2] != 1 or np.isfinite(panel.x).any()
        return history._replace(dates=given or (NUMBERS if has_numbers else None)), panel
    check_family("X", given, "the stream has had", known)
    return history, panel

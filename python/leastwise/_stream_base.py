"""What the compiled and the reference stream share: checks, labels, locking and saving."""

import abc
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _checks
from ._extras import library_of
from ._fit import Fit
from ._frames import Table, check_same_columns, take_apart
from ._history import History, pack, unpack
from ._labels import Labels
from ._layout import Layout
from ._panel import MOST_ROLLING_REGRESSORS, Panel, check_model, join_tables, read_panel
from ._timeline import check_halflife, check_min_obs, read_timeline
from ._types import Data, Planes


class StreamBase(abc.ABC):
    def __init__(
        self,
        window: int | None,
        *,
        min_obs: int | None = None,
        intercept: bool = True,
        halflife: float | None = None,
        stats: Iterable[str] = (),
        threads: int | None = None,
    ) -> None:
        self._window = None if window is None else _checks.check_count("window", window, 1)
        self._min_obs = check_min_obs(min_obs, self._window)
        self._intercept = _checks.check_flag("intercept", intercept)
        self._halflife = check_halflife(halflife)
        self._stats = _checks.check_stats(stats)
        self._threads = _checks.check_threads(threads)
        self._history: History | None = None
        # The first labels seen, which later rows must match.
        self._names: dict[str, Any] = {"y": None, "X": None}
        self._lock = threading.Lock()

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
        y, x = _as_one_row("y_row", y_row, 1), _as_one_row("x_row", x_row, 2)
        if x.values.ndim == 3:
            check_same_columns("x_row's rows", _row_labels(x_row), "y_row", y.columns)
        weighing = None if weights is None else _as_one_row("weights", weights, 1)
        return self._take(*join_tables(y, x, weighing, "x_row", paired=False), "latest")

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
        panel, labels = read_panel(y, X, weights)
        read_timeline(len(panel.y), labels.index, 1, None, None, None, None)  # checks the dates
        return self._take(panel, labels, "row")

    @abc.abstractmethod
    def _advance(self, history: History, first: int) -> tuple[Planes, History]:
        """The results for the rows from `first` on, and the history to keep."""

    def _take(self, panel: Panel, labels: Labels, kind: str) -> Fit[Any]:
        check_model(panel, self._intercept, MOST_ROLLING_REGRESSORS)
        rows, targets, regressors = panel.sizes
        names = {
            "y": labels.target_names,
            "X": labels.regressor_names if labels.has_regressors else None,
        }
        with self._lock:
            history = self._history or History.start(targets, regressors)
            known = history.buffers.sizes[1:]
            if known != (targets, regressors):
                raise ValueError(
                    f"the stream has {known[0]} targets and {known[1]} regressors, "
                    f"but y has {targets} and X has {regressors}"
                )
            for name, earlier in self._names.items():
                check_same_columns(name, names[name], "the earlier rows", earlier)
                names[name] = earlier if names[name] is None else names[name]
            planes, self._history = self._advance(history.appended(panel), history.rows)
            self._names = names
        return Fit(planes, Layout(labels, kind, rows, targets, regressors, self._intercept))

    def __getstate__(self) -> dict[str, Any]:
        options = ("window", "min_obs", "intercept", "halflife", "stats", "threads")
        with self._lock:
            settings = {option: getattr(self, f"_{option}") for option in options}
            names = {key: None if own is None else list(own) for key, own in self._names.items()}
            return pack({**settings, "names": names}, self._history)

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings, history = unpack(state)
        names = settings.pop("names")
        StreamBase.__init__(self, **settings)
        self._history, self._names = history, names

    def __repr__(self) -> str:
        return f"<RollingStream: window={self._window}, min_obs={self._min_obs}>"


def _row_labels(data: Data) -> Any:
    if library_of(data) == "xarray":
        return data.indexes.get(data.dims[0]) if data.ndim else None
    return getattr(data, "index", None) if library_of(data) == "pandas" else None


def _as_one_row(name: str, data: Data, most_axes: int) -> Table:
    """One row as a table of one row. A Series' index then names its columns."""
    table = take_apart(name, data)
    values, columns = table.values, table.columns
    if table.library == "polars" and values.ndim == 2 and len(values) == 1:
        values = values[0]  # Polars has no other form for a row with names
    elif values.ndim == 1:
        columns = _row_labels(data)
    if values.ndim > most_axes:
        raise ValueError(f"{name} has too many axes for one row, {values.shape}: use extend()")
    library = "pandas" if table.library == "numpy" and columns is not None else table.library
    return Table(values[np.newaxis], library, columns=columns)

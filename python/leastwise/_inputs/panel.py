"""y, X and the weights, checked against each other and given all of their axes."""

import sys
import warnings
from collections.abc import Hashable

import numpy as np

from .._checks import check_weights
from .._containers import NUMPY, PLAIN, Axis, Grid, Record, container_of
from .._labels import Labels
from .._types import Array, Data
from .agreement import Agreement
from .dates import read_regressors
from .dims import by_position, choose_dim, lay_out, line_up
from .legend import Fits, Legend
from .problem import Panel, Request
from .rows import Rows

MOST_ROLLING_REGRESSORS = 100
_NO_GRID = Grid()


def read_record(name: str, data: Data) -> Record:
    return settle(name, container_of(data).read(name, data))


def read_like_y(name: str, data: Data, dim: Hashable, lazy: bool = False) -> Record:
    """y, or what pairs with it. The rows lie along `dim`, if its axes have names."""
    container = container_of(data)
    if container.variable_axes(data):
        return settle(name, container.read_variables(name, data, dim), lazy)
    return settle(name, container.read(name, data), lazy)


def settle(name: str, record: Record, lazy: bool = False) -> Record:
    """Computes lazy values, unless they may stay so."""
    if type(record.values) is np.ndarray:
        return record
    if not lazy:
        return record._replace(values=np.asarray(record.values))
    if np.isnan(record.values.shape).any():
        raise ValueError(f"{name} has chunks of unknown size: call compute_chunk_sizes()")
    return record


def read_panel(request: Request, fits: Fits, lazy: bool = False) -> tuple[Panel, Legend, Rows]:
    (y, x, weights), x_name, dim = request[:3], request.x_name, request.dim
    container = container_of(y)
    if dim is not None and not container.matches_by_name:
        raise ValueError(f"dim={dim!r} applies only to xarray input, but y is {type(y).__name__}")
    if axes := container.variable_axes(y):
        dim = choose_dim("y", axes, dim)
    targets = read_like_y("y", y, dim, lazy)
    weighing = None if weights is None else read_like_y("weights", weights, dim, lazy)
    regressors = None
    if request.paired and axes and container_of(x).variable_axes(x):
        regressors = read_like_y(x_name, x, dim, lazy)
    elif request.paired or x is not None:
        regressors = settle(x_name, read_regressors(x_name, x, request.x_origin), lazy)
    return join_records(targets, regressors, weighing, request.paired, dim, fits)


def join_records(
    y: Record, x: Record | None, weights: Record | None, paired: bool, dim: Hashable, fits: Fits
) -> tuple[Panel, Legend, Rows]:
    x_name = "x_row" if fits == "latest" else "x" if paired else "X"
    grid = _NO_GRID
    if y.container.matches_by_name:
        y, dim, grid = lay_out(y, dim)
    if y.values.ndim not in (1, 2):
        raise ValueError(f"y must have the shape (T,) or (T, N), not {y.values.shape}")
    targets = y.axes[1] if y.values.ndim == 2 else None
    y_values = y.values if targets else y.values[:, None]
    rows = Rows(len(y_values), y.axes[0], grid)
    columns = Agreement("columns", targets.labels if targets else Labels.named(y.name))

    if x is None:
        x = Record(np.empty((rows.count, 0)), (PLAIN, PLAIN), NUMPY)
    x = _beside_y(x_name, x, rows, dim, grid, has_regressors=not paired)
    has_regressors = not (paired or x.values.ndim == 1 or (grid and x.axes[-1].dims == tuple(grid)))
    if x.values.ndim == 1 or (paired and x.values.shape[1:] == (1,)):
        x_values = x.values.reshape((rows.count, 1, 1))
    elif not has_regressors:
        x_values = _per_target(x_name, x, y_values, targets and columns)[:, :, None]
    elif x.values.ndim == 2:
        x_values = x.values[:, None, :]
    elif x.values.ndim == 3 and x.values.shape[1] == y_values.shape[1]:
        x_values = _per_target(x_name, x, y_values, targets and columns, axes=3)
    else:
        raise ValueError(
            f"{x_name} must have the shape (T,), (T, K) or (T, N, K), where y has "
            f"N = {y_values.shape[1]} targets, not {x.values.shape}"
        )
    factors = None
    if weights is not None:
        weights = _beside_y("weights", weights, rows, dim, grid, has_regressors=False)
        factors = _per_target("weights", weights, y_values, targets and columns)
        if isinstance(factors, np.ndarray):
            check_weights("weights", factors)
    panel = Panel(y_values, x_values, factors)

    container = x.container if y.container is NUMPY else y.container
    is_lazy = panel.is_lazy
    if is_lazy and not container.may_be_lazy:
        if y.container is not NUMPY:
            raise TypeError("y is a data frame or a series, so the other data cannot be lazy")
        container = NUMPY
    regressors = x.axes[-1] if has_regressors else Axis(Labels.named(x.name))
    axes, names = (rows.axis, targets, regressors), (columns.labels, regressors.labels)
    legend = Legend(
        container, y.name, panel.sizes, *axes, has_regressors, *names, grid, x.dates, is_lazy, fits
    )
    rows.panel = panel
    return panel, legend, rows


def _beside_y(
    name: str, record: Record, rows: Rows, dim: Hashable, grid: Grid, has_regressors: bool
) -> Record:
    if record.container.matches_by_name and rows.axis.dims:
        record = line_up(name, record, dim, grid, has_regressors)
    elif record.container.matches_by_name:
        record = by_position(name, record, dim)
    if record.axes and record.axes[0] is not PLAIN:
        rows.add(name, record.axes[0])
    if record.values.shape[:1] != (rows.count,):
        raise ValueError(
            f"{name} must have y's {rows.count} rows, not the shape {record.values.shape}"
        )
    return record


def _per_target(
    name: str, record: Record, y: Array, columns: Agreement | None, axes: int = 2
) -> Array:
    values = record.values
    if values.ndim == 1:
        return values[:, None]
    if columns is not None:
        columns.add(name, record.axes[1].labels)
    if values.shape[:2] != y.shape or values.ndim != axes:
        raise ValueError(
            f"{name} must have the shape {y.shape[:1]} or, a column for each of y's, "
            f"{y.shape}, not {values.shape}"
        )
    return values


def check_model(panel: Panel, intercept: bool, most_regressors: int = sys.maxsize) -> None:
    regressors = panel.x.shape[2]
    if regressors > most_regressors:
        raise ValueError(
            f"X has {regressors} regressors, and a rolling fit takes at most {most_regressors}. "
            "To pair each column of X with one of y, use rolling_beta"
        )
    if regressors == 0 and not intercept:
        raise ValueError("X has no columns and intercept is False, so there is nothing to fit")


def warn_of_ones(panel: Panel, legend: Legend) -> None:
    """For a model with an intercept."""
    x = panel.x
    if not isinstance(x, np.ndarray) or len(x) < 2 or x.shape[1] == 0:
        return
    for j, last in enumerate(x[-1, 0].tolist()):
        if last != 1 and last == last:
            continue
        column = x[:, :, j]
        if np.fmin.reduce(column, axis=None) == 1 == np.fmax.reduce(column, axis=None):
            warn(
                f"column {legend.regressor_names[j]!r} of X is all ones, which repeats the "
                "intercept: drop it, or pass intercept=False",
            )


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the line of the user's call."""
    depth = 1
    while sys._getframe(depth).f_globals.get("__name__", "").startswith("leastwise"):
        depth += 1
    warnings.warn(message, category, stacklevel=depth + 1)

"""y, X and the weights, checked against each other and given all of their axes."""

import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from ._checks import check_weights
from ._extras import library_of
from ._frames import Table, check_same_columns, check_same_index, take_apart
from ._labels import Labels
from ._types import Array, Data
from ._xarray import take_apart_named

MOST_ROLLING_REGRESSORS = 100


class Panel(NamedTuple):
    """A target axis of length one, in x or the weights, is shared by all targets."""

    y: Array  # (row, target)
    x: Array  # (row, target, regressor)
    weights: Array | None  # (row, target)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of rows, targets and regressors."""
        return self.y.shape[0], self.y.shape[1], self.x.shape[2]

    @property
    def is_lazy(self) -> bool:
        return any(part is not None and not isinstance(part, np.ndarray) for part in self)


def read_panel(
    y: Data,
    x: Data,
    weights: Data,
    *,
    x_name: str = "X",
    paired: bool = False,
    dim: Any = None,
    lazy: bool = False,
) -> tuple[Panel, Labels]:
    """`paired` takes the columns of a 2-D x for one regressor of each target."""
    template = None
    if library_of(y) == "xarray":
        arguments = {"y": y, x_name: x, "weights": weights}
        (targets, regressors, weighing), template = take_apart_named(arguments, dim, paired, lazy)
        assert targets is not None
        regressors = regressors or take_apart(x_name, x)
        paired = paired or (regressors.library == "xarray" and regressors.columns is None)
    elif dim is not None:
        raise ValueError(f"dim={dim!r} applies only to xarray input, but y is {type(y).__name__}")
    else:
        targets, regressors = take_apart("y", y, lazy), take_apart(x_name, x, lazy)
        weighing = None if weights is None else take_apart("weights", weights, lazy)
    panel, labels = join_tables(targets, regressors, weighing, x_name, paired, template)
    if panel.is_lazy and labels.library in ("pandas", "polars"):
        if targets.library != "numpy":
            raise TypeError(f"y is a {targets.library} object, so the other data cannot be lazy")
        labels.library = "numpy"
    return panel, labels


def join_tables(
    y: Table, x: Table, weights: Table | None, x_name: str, paired: bool, template: Any = None
) -> tuple[Panel, Labels]:
    if y.values.ndim not in (1, 2):
        raise ValueError(f"y must have the shape (T,) or (T, N), not {y.values.shape}")
    y_values = y.values if y.values.ndim == 2 else y.values[:, None]
    rows, targets = y_values.shape
    index, index_owner = y.index, "y"
    for name, table in (x_name, x), ("weights", weights):
        if table is None:
            continue
        check_same_index(name, table.index, index_owner, index)
        if index is None:
            index, index_owner = table.index, name
        if table.values.shape[:1] != (rows,):
            raise ValueError(
                f"{name} must have y's {rows} rows, not the shape {table.values.shape}"
            )

    def per_target(name: str, table: Table, may_share: bool) -> Array:
        values = table.values
        if values.ndim == 1 or (may_share and values.shape[1:] == (1,)):
            return values if values.ndim == 2 else values[:, None]
        check_same_columns(name, table.columns, "y", y.columns)
        if values.shape != (rows, targets):
            raise ValueError(
                f"{name} must have the shape {(rows,)} or, a column for each of y's, "
                f"{(rows, targets)}, not {values.shape}"
            )
        return values

    has_regressors = not paired and x.values.ndim > 1
    if not has_regressors:
        x_values = per_target(x_name, x, may_share=True)[:, :, None]
    elif x.values.ndim == 2:
        x_values = x.values[:, None, :]
    elif x.values.ndim == 3 and x.values.shape[1] == targets:
        x_values = x.values
    else:
        raise ValueError(
            f"{x_name} must have the shape (T,), (T, K) or (T, N, K), where y has "
            f"N = {targets} targets, not {x.values.shape}"
        )
    weight_values = None if weights is None else per_target("weights", weights, may_share=False)
    if isinstance(weight_values, np.ndarray):
        check_weights("weights", weight_values)

    labels = Labels(
        library=x.library if y.library == "numpy" else y.library,
        index=index,
        has_targets=y.values.ndim == 2,
        target_names=y.columns,
        has_regressors=has_regressors,
        regressor_names=x.columns if has_regressors else None if x.name is None else [x.name],
        y_name=y.name,
        template=template,
    )
    return Panel(y_values, x_values, weight_values), labels


def check_model(panel: Panel, intercept: bool, most_regressors: int = sys.maxsize) -> None:
    regressors = panel.x.shape[2]
    if regressors > most_regressors:
        raise ValueError(
            f"X has {regressors} regressors, and a rolling fit takes at most {most_regressors}. "
            "To pair each column of X with one of y, use rolling_beta"
        )
    if regressors == 0 and not intercept:
        raise ValueError("X has no columns and intercept is False, so there is nothing to fit")


def warn_of_ones(panel: Panel, labels: Labels) -> None:
    """For a model with an intercept."""
    x = panel.x
    if not isinstance(x, np.ndarray) or len(x) < 2 or x.shape[1] == 0:
        return
    for j, last in enumerate(x[-1, 0].tolist()):
        if last != 1 and last == last:
            continue
        column = x[:, :, j]
        if np.fmin.reduce(column, axis=None) == 1 == np.fmax.reduce(column, axis=None):
            warnings.warn(
                f"column {labels.regressors(x.shape[2])[j]!r} of X is all ones, which repeats the "
                "intercept: drop it, or pass intercept=False",
                stacklevel=_depth_of_caller(),
            )


def _depth_of_caller() -> int:
    depth = 1
    while sys._getframe(depth).f_globals.get("__name__", "").startswith("leastwise"):
        depth += 1
    return depth

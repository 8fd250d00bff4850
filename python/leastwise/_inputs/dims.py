"""Axes that are matched by name. One dimension holds the rows, and y's others the targets."""

import functools
import math
from collections.abc import Hashable, Sequence

import numpy as np

from .._containers import (
    NUMPY,
    PLAIN,
    TIME_RANKS,
    VARIABLES,
    Axis,
    Labels,
    Levels,
    Record,
    time_rank,
)
from .agreement import check_same
from .legend import Grid

ONE_ROW = "__row__"  # the dimension that a lone row is given


class _Cells(Levels):
    """The labels of each cell of a grid, which few calls need."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self.name = grid, None

    @functools.cached_property
    def levels(self) -> Sequence[Labels]:
        places = np.indices([size for size, _ in self._grid.values()]).reshape(len(self._grid), -1)
        parts = zip(self._grid.items(), places, strict=True)
        return [
            level
            for (dim, (_, labels)), own in parts
            for level in (Labels(own, dim) if labels is None else labels.take(own)).levels
        ]


def choose_dim(name: str, record: Record, dim: Hashable) -> Hashable:
    """The dimension that holds the rows."""
    axes = {axis.dims[0]: axis for axis in record.axes if axis.dims != (VARIABLES,)}
    if dim is None and len(axes) > 1:
        ranks = {own: rank_as_time(axis) for own, axis in axes.items()}
        if not any(ranks.values()):
            ranks = {own: any(map(time_rank, axis.others)) for own, axis in axes.items()}
            # Beside an index, dates may as well describe assets, as their listing days do.
            ranks[next(iter(axes))] |= any(
                ranks[own] for own in axes if axes[own].labels is not None
            )
        best = [own for own, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) > 1 and any(ranks.values()):
            raise ValueError(
                f"time could run along any of {name}'s dimensions {best}: choose one with dim="
            )
        dim = best[0]
    dim = next(iter(axes), None) if dim is None else dim
    if dim not in axes:
        raise ValueError(f"dim must be one of {name}'s dimensions {tuple(axes)}, not {dim!r}")
    return dim


def rank_as_time(axis: Axis) -> int:
    if axis.dims == ("time",):
        return TIME_RANKS[0]
    return max(map(time_rank, axis.levels), default=0)


def grid_of(y: Record, dim: Hashable) -> Grid:
    axes = zip(y.axes, y.values.shape, strict=True)
    return {axis.dims[0]: (size, axis.labels) for axis, size in axes if axis.dims != (dim,)}


def line_up(name: str, record: Record, dim: Hashable, grid: Grid, has_regressors: bool) -> Record:
    """The record as (row, target, regressor), less the axes that it has no dimension for."""
    values, axes = record.values, {axis.dims[0]: axis for axis in record.axes}
    if name != "y" and VARIABLES in axes and values.shape[-1] == 1 and not has_regressors:
        values, _ = values[..., 0], axes.pop(VARIABLES)
    shared = [own for own in grid if own in axes and not (has_regressors and own == VARIABLES)]
    rest = [own for own in axes if own != dim and own not in shared]
    if dim not in axes or len(rest) > has_regressors:
        found, wanted = (
            tuple(own for own in dims if own not in (VARIABLES, ONE_ROW))
            for dims in (axes, (dim, *grid))
        )
        raise ValueError(
            f"{name} has the dimensions {found}{' and variables' * (VARIABLES in rest)}, "
            f"which do not fit y's {wanted}" + f" along {dim!r}" * (dim != ONE_ROW)
        )
    sizes = dict(zip(axes, values.shape, strict=True))
    for own in shared:
        size, labels = grid[own]
        check_same("columns" if own == VARIABLES else "index", name, axes[own].labels, "y", labels)
        if sizes[own] != size:
            raise ValueError(f"the size of {name} along {own!r} is {sizes[own]} against y's {size}")

    values = values.transpose([list(axes).index(own) for own in (dim, *shared, *rest)])
    regressors = [axes[own]._replace(dims=()) if own == VARIABLES else axes[own] for own in rest]
    if not shared:
        return record._replace(values=values, axes=(axes[dim], *regressors))
    values = values[(slice(None), *(slice(None) if own in shared else None for own in grid))]
    shape, tail = [size for size, _ in grid.values()], [sizes[own] for own in rest]
    values = (
        np.broadcast_to(values, (sizes[dim], *shape, *tail)) if len(shared) < len(grid) else values
    )
    values = values.reshape((sizes[dim], math.prod(shape), *tail))
    labels = None if name != "y" else _Cells(grid) if len(grid) > 1 else grid[shared[0]][1]
    return record._replace(values=values, axes=(axes[dim], Axis(labels, tuple(grid)), *regressors))


def by_position(name: str, record: Record, dim: Hashable) -> Record:
    """Beside a y whose axes have no names, those of another argument only say which is the rows."""
    dims = [axis.dims[0] for axis in record.axes]
    if len(dims) > 1:
        first = dims.index(dim if dim in dims else choose_dim(name, record, None))
        order = [first, *(place for place in range(len(dims)) if place != first)]
        record = record._replace(
            values=record.values.transpose(order), axes=tuple(record.axes[place] for place in order)
        )
    return record._replace(
        axes=tuple(axis._replace(dims=()) for axis in record.axes), container=NUMPY
    )


def as_one_row(record: Record) -> Record:
    """With an axis of rows in front. The name of a series is then that of its row."""
    values, axes, container, name, _, dates = record
    if container.matches_by_name:
        return Record(values[None], (Axis(dims=(ONE_ROW,)), *axes), container, name, dates=dates)
    return Record(values[None], (PLAIN, *axes), container, dates=dates)

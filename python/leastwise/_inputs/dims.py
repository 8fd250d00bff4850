"""Axes that are matched by name. One dimension holds the rows, and y's others the targets."""

import functools
import math
from collections.abc import Hashable, Sequence

import numpy as np

from .._adapters import NUMPY, UNLABELLED, VARIABLES, Axis, Grid, LabelledArray
from .._clocks.times import TIME_RANKS, time_rank
from .._labels import Labels, Levels
from .._types import Array, Indices
from .agreement import check_same

ONE_ROW = "__row__"  # the dimension that a single row is given


class _Cells(Levels):
    """The labels of each cell of a grid, which few calls need."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self.name = grid, None

    @functools.cached_property
    def levels(self) -> Sequence[Labels]:
        levels = []
        for dim, places in self._grid.places().items():
            size, labels = self._grid[dim]
            for level in (Labels(np.arange(size), dim) if labels is None else labels).levels:
                if (places < 0).any():  # the last label is then a null
                    level = Labels(Labels.of([*level.items(), None]).data, level.name)
                levels.append(level.take(places))
        return levels


def choose_dim(name: str, given: Sequence[Axis], dim: Hashable) -> Hashable:
    """The dimension that holds the rows."""
    axes = {axis.dims[0]: axis for axis in given if axis.dims != (VARIABLES,)}
    if dim is None and len(axes) > 1:
        ranks = {key: rank_as_time(axis) for key, axis in axes.items()}
        if not any(ranks.values()):
            ranks = {key: any(map(time_rank, axis.others)) for key, axis in axes.items()}
            # Beside an index, dates may as well describe assets, as their listing days do.
            ranks[next(iter(axes))] |= any(
                ranks[key] for key in axes if axes[key].labels is not None
            )
        best = [key for key, rank in ranks.items() if rank == max(ranks.values())]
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


def lay_out(y: LabelledArray, dim: Hashable) -> tuple[LabelledArray, Hashable, Grid]:
    """y as (row, target) or (row,), the dimension of its rows, and its targets."""
    if y.grid is not None:
        rows, targets = y.axes
        return y._replace(axes=(rows, Axis(_Cells(y.grid), targets.dims))), rows.dims[0], y.grid
    dim = choose_dim("y", y.axes, dim)
    axes = zip(y.axes, y.values.shape, strict=True)
    grid = Grid({axis.dims[0]: (size, axis.labels) for axis, size in axes if axis.dims != (dim,)})
    return line_up("y", y, dim, grid, False), dim, grid


def line_up(
    name: str, labelled: LabelledArray, dim: Hashable, grid: Grid, has_regressors: bool
) -> LabelledArray:
    """The argument as (row, target, regressor), less the axes that it has no dimension for."""
    if labelled.grid is not None:
        return _pair_variables(name, labelled, labelled.grid, grid)
    values, axes = labelled.values, {axis.dims[0]: axis for axis in labelled.axes}
    if name != "y" and VARIABLES in axes and values.shape[-1] == 1 and not has_regressors:
        values, _ = values[..., 0], axes.pop(VARIABLES)
    shared = [key for key in grid if key in axes and not (has_regressors and key == VARIABLES)]
    rest = [key for key in axes if key != dim and key not in shared]
    if dim not in axes or len(rest) > has_regressors:
        found, wanted = (
            tuple(key for key in dims if key not in (VARIABLES, ONE_ROW))
            for dims in (axes, (dim, *grid))
        )
        raise ValueError(
            f"{name} has the dimensions {found}{' and variables' * (VARIABLES in rest)}, "
            f"which do not fit y's {wanted}" + f" along {dim!r}" * (dim != ONE_ROW)
        )
    sizes = dict(zip(axes, values.shape, strict=True))
    _check_cells(name, Grid({key: (sizes[key], axes[key].labels) for key in shared}), grid)

    values = values.transpose([list(axes).index(key) for key in (dim, *shared, *rest)])
    regressors = [axes[key]._replace(dims=()) if key == VARIABLES else axes[key] for key in rest]
    if not shared:
        return labelled._replace(values=values, axes=(axes[dim], *regressors))
    values = _for_each_target(name, values, shared, grid)
    labels = None if name != "y" else _Cells(grid) if len(grid) > 1 else grid[shared[0]][1]
    return labelled._replace(
        values=values, axes=(axes[dim], Axis(labels, tuple(grid)), *regressors)
    )


def _check_cells(name: str, given: Grid, grid: Grid) -> None:
    for dim, (size, labels) in given.items():
        if dim not in grid:
            raise ValueError(f"{name} has the dimension {dim!r}, which y lacks")
        check_same("columns" if dim == VARIABLES else "index", name, labels, "y", grid[dim][1])
        if size != grid[dim][0]:
            raise ValueError(
                f"the size of {name} along {dim!r} is {size} against y's {grid[dim][0]}"
            )


def _for_each_target(name: str, values: Array, dims: Sequence[Hashable], grid: Grid) -> Array:
    """Turns the axes after the first, which lie along `dims`, into one of targets."""
    rows, tail = len(values), values.shape[1 + len(dims) :]
    if grid.ragged:
        flat = values.reshape((rows, math.prod(grid[dim][0] for dim in dims), *tail))
        return flat[:, _find_cells(name, dims, grid, grid.places())]
    shape = [size for size, _ in grid.values()]
    values = values[(slice(None), *(slice(None) if dim in dims else None for dim in grid))]
    values = np.broadcast_to(values, (rows, *shape, *tail)) if len(dims) < len(grid) else values
    return values.reshape((rows, math.prod(shape), *tail))


def _find_cells(
    name: str, dims: Sequence[Hashable], grid: Grid, places: dict[Hashable, Indices]
) -> Indices:
    """For targets at those places: which cell of the dimensions `dims` each lies in."""
    cells = np.zeros_like(places[VARIABLES])
    for dim in dims:
        if (lacks := places[dim] < 0).any():
            variable = (grid[VARIABLES][1] or ())[int(places[VARIABLES][lacks.argmax()])]
            raise ValueError(
                f"{name} varies along {dim!r}, but y's variable {variable!r} does not: fit it apart"
            )
        cells = cells * grid[dim][0] + places[dim]
    return cells


def _pair_variables(name: str, labelled: LabelledArray, given: Grid, grid: Grid) -> LabelledArray:
    """For an argument whose variables each have their own dimensions."""
    _check_cells(name, given, grid)
    places, start = grid.places(), 0
    sources = np.empty_like(places[VARIABLES])
    for number, dims in enumerate(given.ragged):
        targets = np.flatnonzero(places[VARIABLES] == number)
        wanted = {dim: along[targets] for dim, along in places.items()}
        sources[targets] = start + _find_cells(name, dims, grid, wanted)
        start += math.prod(given[dim][0] for dim in dims)
    axes = labelled.axes[0], Axis(dims=tuple(grid))
    return labelled._replace(values=labelled.values[:, sources], axes=axes)


def by_position(name: str, labelled: LabelledArray, dim: Hashable) -> LabelledArray:
    """Beside a y whose axes have no names, those of another argument only say which is the rows."""
    if labelled.grid is not None:
        raise ValueError(f"the variables of {name} differ in their dimensions, and y has none")
    dims = [axis.dims[0] for axis in labelled.axes]
    if len(dims) > 1:
        first = dims.index(dim if dim in dims else choose_dim(name, labelled.axes, None))
        order = [first, *(place for place in range(len(dims)) if place != first)]
        labelled = labelled._replace(
            values=labelled.values.transpose(order),
            axes=tuple(labelled.axes[place] for place in order),
        )
    return labelled._replace(
        axes=tuple(axis._replace(dims=()) for axis in labelled.axes), adapter=NUMPY
    )


def as_one_row(labelled: LabelledArray) -> LabelledArray:
    """With an axis of rows in front. The name of a series is then that of its row."""
    values, axes = labelled.values[None], labelled.axes
    if labelled.adapter.matches_by_name:
        return labelled._replace(values=values, axes=(Axis(dims=(ONE_ROW,)), *axes), scalars=())
    return labelled._replace(values=values, axes=(UNLABELLED, *axes), name=None, scalars=())

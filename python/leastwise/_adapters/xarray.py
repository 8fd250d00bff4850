"""xarray. The variables of a Dataset lie along one more axis, the last."""

import dataclasses
import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from .._labels import Labels, unused_name
from .._types import Array, Indices
from ._array import VARIABLES, Axis, Column, Grid, LabelledArray, adapter_of, find_float32
from .numpy import Adapter, join_keys
from .pandas import IndexLabels, as_index, as_labels

# It is generic only in recent versions.
_Variable: TypeAlias = "xr.Variable[Any]"  # type: ignore[type-arg, unused-ignore]
_Data: TypeAlias = "xr.DataArray | xr.Dataset | _Variable"


class _Coordinate(IndexLabels):
    """One without an index. It may be large or lazy, and most calls never read it."""

    def __init__(self, variable: _Variable, name: Hashable) -> None:
        self._variable, self.name = variable, name

    @functools.cached_property
    def data(self) -> Any:  # type: ignore[override]
        return self._variable.to_index().rename(self.name)

    @property
    def kind(self) -> str:
        return super().kind if self._variable.dtype.kind == "O" else str(self._variable.dtype.kind)

    def take(self, places: Indices) -> Labels:
        return as_labels(self.data[places])


@dataclasses.dataclass(frozen=True)
class Xarray(Adapter):
    """All of an argument but its values."""

    sizes: dict[Hashable, int]
    coords: xr.Dataset
    ragged: dict[Hashable, tuple[Hashable, ...]] | None = None  # each variable's dimensions
    matches_by_name = has_index = True

    def read(self, name: str, data: _Data) -> LabelledArray:
        if isinstance(data, xr.Variable):
            data = xr.DataArray(data)
        float32_columns: tuple[int, ...] = ()
        if isinstance(data, xr.Dataset):
            data, float32_columns = _stack_variables(name, _without_bounds(data))
        if not isinstance(data, xr.DataArray):
            raise TypeError(f"{name} must be a DataArray or a Dataset, not {type(data).__name__}")
        values = adapter_of(data.data).read(name, data.data).values
        adapter = Xarray(dict(data.sizes), data.coords.to_dataset())
        return LabelledArray(
            values=values,
            axes=_axes(data),
            adapter=adapter,
            name=data.name,
            scalars=_scalars(data),
            float32_columns=float32_columns,
        )

    def variable_axes(self, data: _Data) -> Sequence[Axis]:
        if not isinstance(data, xr.Dataset) or len((data := _without_bounds(data)).data_vars) < 2:
            return ()
        return _axes(data)

    def read_variables(self, name: str, data: xr.Dataset, dim: Hashable) -> LabelledArray:
        data = _without_bounds(data)
        rows = [dim] if dim in data.dims else []
        # Its variables, since each DataArray that a Dataset makes takes a pass over all of them.
        variables = data.data_vars.variables.items()
        ragged = {key: var.dims for key, var in variables if {*rows} <= {*var.dims}}
        data = data[list(ragged)]
        if len(set(map(frozenset, ragged.values()))) < 2:
            return self.read(name, data)

        axes = {axis.dims[0]: axis for axis in _axes(data)}
        grid = Grid(
            {other: (data.sizes[other], axes[other].labels) for other in axes if other != dim}
        )
        grid[VARIABLES] = len(ragged), Labels(Labels.of(ragged).data, "variable")
        grid.ragged = [tuple(other for other in dims if other != dim) for dims in ragged.values()]
        parts = [
            _read_variable(name, key, var.transpose(*rows, ...))
            for key, var in data.data_vars.variables.items()
        ]
        flat = [
            part.reshape((*part.shape[: len(rows)], math.prod(part.shape[len(rows) :])))
            for part in parts
        ]
        return LabelledArray(
            np.concatenate(flat, axis=-1),
            (*map(axes.__getitem__, rows), Axis(dims=tuple(grid))),
            Xarray(dict(data.sizes), data.coords.to_dataset(), ragged),
            scalars=_scalars(data),
            grid=grid,
            float32_columns=find_float32(part.dtype for part in parts),
        )

    def read_array(self, name: str, data: _Data) -> Array:
        inner = self.read(name, data).values if isinstance(data, xr.Dataset) else data.data
        return adapter_of(inner).read_array(name, inner)

    def read_keys(self, name: str, data: _Data) -> tuple[Labels, Axis]:
        data = xr.DataArray(data) if isinstance(data, xr.Variable) else data
        if len(data.dims) != 1:
            raise ValueError(f"{name} must lie along one dimension, not {tuple(data.dims)}")
        if isinstance(data, xr.Dataset):
            keys = join_keys(name, data.data_vars.values())
        elif data.chunks is not None:
            keys = adapter_of(data.data).read_keys(name, data.data)[0]
            keys.name = data.name
        else:
            index = data.variable.to_index()
            keys = as_labels(index.rename(data.name) if index.nlevels == 1 else index)
        return keys, _axes(data)[0]

    def as_column(self, name: str, data: _Data, any_shape: bool) -> Column | None:
        arrays = [*data.values()] if isinstance(data, xr.Dataset) else [xr.DataArray(data)]
        if len(arrays) != 1 or (array := arrays[0]).ndim > 1:
            return None

        def refill(numbers: Array) -> Any:
            made = xr.DataArray(numbers.reshape(array.shape), array.coords, array.dims, array.name)
            return made.to_dataset() if isinstance(data, xr.Dataset) else made

        flat = array if array.ndim else array.expand_dims(unused_name("row", array.coords))
        return Column(self.read_keys(name, flat)[0], refill)

    def write(self, values: Array, axes: Sequence[Axis], name: Hashable) -> Any:
        if self.ragged is not None:
            return self._write_variables(self.ragged, values, axes)
        kept = [dim for axis in axes if axis.role in ("row", "target") for dim in axis.dims]
        coords = self.coords.drop_dims([dim for dim in self.coords.dims if dim not in kept])
        sizes: dict[Hashable, int] = {}
        order = list(self.sizes)
        for axis, size in zip(axes, values.shape, strict=True):
            if axis.role == "target":
                sizes |= {dim: self.sizes[dim] for dim in axis.dims}
            elif axis.role == "row":
                sizes[axis.dims[0]] = size
                if axis.picks is not None:
                    coords = coords.isel({axis.dims[0]: axis.picks}, missing_dims="ignore")
            else:
                dim, added = _new_dimension(axis, {*kept, *coords.variables})
                coords = _with_coordinates(coords, dim, added)
                sizes[dim] = size
                order[:0] = [dim] * (axis.role == "parameter")
        dims = [dim for dim in dict.fromkeys([*order, *sizes]) if dim in sizes]
        in_order = values.reshape(tuple(sizes.values())).transpose([*map(list(sizes).index, dims)])
        result = xr.DataArray(in_order, coords.coords, dims)
        result.name = name  # or else it would take that of a Dask array
        return _split_variables(result) if VARIABLES in sizes else result

    def _write_variables(
        self, ragged: dict[Hashable, tuple[Hashable, ...]], values: Array, axes: Sequence[Axis]
    ) -> Any:
        at = [axis.role for axis in axes].index("target")
        arrays, end = {}, 0
        for key, dims in ragged.items():
            cells = axes[at]._replace(dims=tuple(dim for dim in dims if dim in axes[at].dims))
            begin, end = end, end + math.prod(self.sizes[dim] for dim in cells.dims)
            part = values[(slice(None),) * at + (slice(begin, end),)]
            adapter = Xarray({dim: self.sizes[dim] for dim in dims}, self.coords)
            arrays[key] = adapter.write(part, [*axes[:at], cells, *axes[at + 1 :]], key)
        return xr.Dataset(arrays)

    def for_predictions(self, fitted: Adapter, rows: Axis) -> Adapter:
        assert isinstance(fitted, Xarray)
        coords = fitted.coords.drop_dims(rows.dims, errors="ignore")
        new = self.coords.drop_dims({*fitted.sizes, VARIABLES} - {*rows.dims}, errors="ignore")
        coords = coords.assign_coords({key: new[key] for key in new.coords if key not in coords})
        return dataclasses.replace(fitted, coords=coords)

    def copy(self) -> Adapter:
        if len(self.coords.xindexes) == len(self.coords.coords):  # indexes are immutable
            return self
        return dataclasses.replace(self, coords=self.coords.copy(deep=True))


ADAPTER = Xarray({}, xr.Dataset())


def _without_bounds(data: xr.Dataset) -> xr.Dataset:
    """Less the edges of its cells, which climate files carry, and the coordinates of those."""
    declared = {
        notes.get(role)
        for coordinate in data.coords.variables.values()
        for notes in (coordinate.attrs, coordinate.encoding)
        for role in ("bounds", "climatology")
        if isinstance(notes.get(role), str)
    }

    def is_bounds(key: Hashable, variable: _Variable) -> bool:
        is_named_so = str(key).endswith(("_bnds", "_bounds")) and 2 in variable.shape
        return key in declared or is_named_so or (variable.dtype.kind == "M" and variable.ndim > 1)

    return data[[key for key, var in data.data_vars.variables.items() if not is_bounds(key, var)]]


def _read_variable(name: str, key: Hashable, variable: _Variable) -> Array:
    return adapter_of(variable.data).read(f"variable {key!r} of {name}", variable.data).values


def _scalars(data: xr.DataArray | xr.Dataset) -> tuple[Any, ...]:
    variables = data.coords.variables.values()
    return tuple(var.values[()] for var in variables if not var.ndim and not var.chunks)


def _stack_variables(name: str, data: xr.Dataset) -> tuple[xr.DataArray, tuple[int, ...]]:
    """Also which of them are float32."""
    if not data.data_vars:
        raise ValueError(f"{name} is a Dataset without variables")
    values = {key: _read_variable(name, key, var) for key, var in data.data_vars.variables.items()}
    stacked = data.copy(data=values).to_dataarray(VARIABLES).transpose(..., VARIABLES)
    return stacked, find_float32(part.dtype for part in values.values())


def _split_variables(stacked: xr.DataArray) -> xr.Dataset:
    """As `to_dataset`, which takes ten times as long, since it looks up each one by its label."""
    dims = [dim for dim in stacked.dims if dim != VARIABLES]
    parts = np.moveaxis(stacked.data, stacked.dims.index(VARIABLES), 0)
    names = stacked.indexes[VARIABLES]
    variables = {name: xr.Variable(dims, parts[i]) for i, name in enumerate(names)}
    return xr.Dataset(variables, stacked.coords.to_dataset().drop_dims(VARIABLES).coords)


def _axes(data: xr.DataArray | xr.Dataset) -> tuple[Axis, ...]:
    indexes, coords = data.indexes, data.coords.variables

    def axis(dim: Hashable) -> Axis:
        index = indexes[dim].rename("variable") if dim == VARIABLES else indexes.get(dim)
        named = () if index is None else (dim, *index.names)
        along = (key for key, var in coords.items() if var.dims == (dim,) and key not in named)
        others = tuple(_Coordinate(coords[key], key) for key in along)
        return Axis(None if index is None else as_labels(index), (dim,), others)

    return tuple(map(axis, data.dims))


def _with_coordinates(known: xr.Dataset, dim: Hashable, added: xr.Coordinates) -> xr.Dataset:
    """Of a new dimension. `assign_coords` would first align them, which takes longer than a fit."""
    known = known.drop_vars([dim]) if dim in known.variables else known
    variables, indexes = (
        {**known.variables, **added.variables},
        {**known.xindexes, **added.xindexes},
    )
    return xr.Coordinates(variables, indexes).to_dataset()


def _new_dimension(axis: Axis, taken: set[Hashable]) -> tuple[Hashable, xr.Coordinates]:
    """Its name, and its coordinates."""
    assert axis.labels is not None
    index = as_index(axis.labels)
    key = axis.labels.name if axis.role == "group" else None
    dim = axis.dims[0] if axis.dims else unused_name(axis.role if key is None else key, taken)
    if index.nlevels == 1:
        return dim, xr.Coordinates({dim: (dim, index.rename(dim))})
    names: list[Hashable] = []
    for level in index.names:
        names.append(unused_name(dim if level is None else level, {*taken, dim, *names}))
    return dim, xr.Coordinates.from_pandas_multiindex(index.set_names(names), dim)

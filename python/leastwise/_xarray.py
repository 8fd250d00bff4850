"""xarray in and out. Axes are matched by name, and all but `dim` become one axis of targets."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._extras import library_of, require
from ._frames import Table, check_same_index, take_apart
from ._labels import Axis
from ._types import Array, Data

_VARIABLES = "variable"


@dataclass(frozen=True)
class Template:
    """All of y but its values."""

    dims: tuple[Any, ...]
    dim: Any
    target_sizes: dict[Any, int]
    coords: Any
    name: Any
    is_dataset: bool
    regressor_dim: Any = "regressor"

    def put_on(self, values: Array, axes: list[Axis]) -> Any:
        xr = require("xarray", "a labelled result")
        sizes: dict[Any, int] = {}
        coords, shared = {}, self.coords
        for axis, size in zip(axes, values.shape, strict=True):
            if axis.role == "target":
                sizes |= self.target_sizes
            elif axis.role == "row":
                sizes[self.dim] = size
                shared = shared.isel({self.dim: axis.labels}, missing_dims="ignore")
            else:
                dim = self.regressor_dim if axis.role == "regressor" else axis.role
                sizes[dim] = size
                coords[dim] = np.asarray(axis.labels)
        shared = shared.drop_dims([dim for dim in shared.dims if dim not in sizes])
        result = xr.DataArray(values.reshape(tuple(sizes.values())), shared.coords, tuple(sizes))
        result = result.assign_coords(coords).rename(self.name)
        result = result.transpose(*(dim for dim in self.dims if dim in sizes), ...)
        return result.to_dataset(_VARIABLES) if self.is_dataset else result

    def read_regressors(self, x: Data) -> tuple[Table, "Template"]:
        """New rows to predict at, and the template of the predictions."""
        x = _as_data_array("X", x, self.regressor_dim)
        order = [dim for dim in (self.dim, *self.target_sizes, self.regressor_dim) if dim in x.dims]
        if order[:1] != [self.dim] or len(order) != x.ndim:
            raise ValueError(f"X has the dimensions {x.dims}, unlike the X that was fitted")
        for dim in self.target_sizes:
            check_same_index("X", x.indexes.get(dim), "y", self.coords.indexes.get(dim))
        values = take_apart("X", x.transpose(*order).data).values
        if any(dim in self.target_sizes for dim in order):
            values = values.reshape(len(values), math.prod(self.target_sizes.values()), -1)
        coords = self.coords.drop_dims(self.dim, errors="ignore")
        coords = coords.assign_coords(x[self.dim].coords)
        table = Table(values, "xarray", x.indexes.get(self.dim), x.indexes.get(self.regressor_dim))
        return table, replace(self, coords=coords)


def _choose_dim(y: Data, dim: Any) -> Any:
    if dim is None:
        dated = [name for name in y.dims if y[name].dtype.kind == "M" or name == "time"]
        if len(dated) > 1:
            raise ValueError(f"y has the time dimensions {dated}: choose one with dim=")
        dim = next(iter(dated or y.dims), None)
    if dim not in y.dims:
        raise ValueError(f"dim must be one of y's dimensions {y.dims}, not {dim!r}")
    return dim


def _as_data_array(name: str, data: Data, new_dim: str) -> Data:
    if not hasattr(data, "data_vars"):
        return data
    for label, variable in data.data_vars.items():
        if variable.dtype.kind not in "biuf":
            raise TypeError(f"variable {label!r} of {name} must be numeric, not {variable.dtype}")
    return data.to_dataarray(new_dim)


def _flat_labels(array: Data, dims: list[Any]) -> Any:
    if len(dims) == 1:
        return array.get_index(dims[0])
    return list(itertools.product(*map(array.get_index, dims))) if dims else None


def take_apart_named(
    arguments: dict[str, Data], dim: Any, paired: bool, lazy: bool
) -> tuple[list[Table | None], Template]:
    """y, the regressors and the weights, in that order. The last two may be plain arrays."""
    (_, given), (x_name, _), _ = arguments.items()
    y = _as_data_array("y", given, _VARIABLES)
    dim = _choose_dim(y, dim)
    targets = {name: size for name, size in y.sizes.items() if name != dim}
    regressor_dim = "regressor"
    tables: list[Table | None] = []
    for name, data in {**arguments, "y": y}.items():
        if library_of(data) != "xarray":
            tables.append(None if data is None else take_apart(name, data, lazy))
            continue
        data = _as_data_array(name, data, "regressor")
        own = [other for other in data.dims if other not in y.dims]
        if dim not in data.dims or len(own) > (name == x_name and not paired):
            raise ValueError(
                f"{name} has the dimensions {data.dims}, which do not fit y's {y.dims} "
                f"along {dim!r}"
            )
        for shared in (other for other in data.dims if other in y.dims):
            check_same_index(name, data.indexes.get(shared), "y", y.indexes.get(shared))
            if data.sizes[shared] != y.sizes[shared]:
                sizes = f"{data.sizes[shared]} against y's {y.sizes[shared]}"
                raise ValueError(f"the size of {name} along {shared!r} is {sizes}")

        shape = [y.sizes[dim]]
        if any(other in targets for other in data.dims):
            missing = {other: size for other, size in targets.items() if other not in data.dims}
            data = data.expand_dims(missing).transpose(dim, *targets, *own)
            shape.append(math.prod(targets.values()))
        else:
            data = data.transpose(dim, *own)
        shape += [data.sizes[other] for other in own]
        values = take_apart(name, data.data, lazy).values.reshape(shape)
        regressor_dim = own[0] if own else regressor_dim
        columns = _flat_labels(data, list(targets) if name == "y" else own)
        tables.append(Table(values, "xarray", data.indexes.get(dim), columns, data.name))
    is_dataset = y is not given
    template = Template(
        y.dims, dim, targets, y.coords.to_dataset(), y.name, is_dataset, regressor_dim
    )
    return tables, template

"""Dask arrays. Their values stay lazy, and so do the results of a fit that can go by chunks."""

import functools

import numpy as np

from .._labels import Labels
from .._types import Array, Data
from ._array import UNLABELLED, Axis, Column, LabelledArray, adapter_of
from .numpy import NUMPY, Adapter, as_real, check_real_dtype


class Dask(Adapter):
    def read(self, name: str, data: Data) -> LabelledArray:
        if not hasattr(data, "chunks"):
            raise TypeError(
                f"{name} is a Dask table. Bring each group's rows into one partition, with "
                "shuffle(key), and fit those with map_partitions, passing by= and time=. For one "
                f"fit of all rows, pass {name}.to_dask_array(lengths=True)"
            )
        if hasattr(data, "expr"):
            raise TypeError(
                f"{name} was made under Dask's array.query-planning, which lacks operations that a "
                "lazy fit needs. Start Python with DASK_ARRAY__QUERY_PLANNING=False, or pass "
                f"{name}.compute()"
            )
        check_real_dtype(name, data.dtype)
        # Any chunk may have a mask, whatever the array says of itself, and joining them drops it.
        meta = as_real(name, np.empty((0,) * data.ndim, data.dtype))
        values = data.map_blocks(functools.partial(as_real, name), meta=meta)
        return LabelledArray(values, (UNLABELLED,) * data.ndim, NUMPY)

    def read_array(self, name: str, data: Data) -> Array:
        computed = data.compute()
        return adapter_of(computed).read_array(name, computed)

    def read_keys(self, name: str, data: Data) -> tuple[Labels, Axis]:
        computed = data.compute()
        return adapter_of(computed).read_keys(name, computed)

    def as_column(self, name: str, data: Data, any_shape: bool) -> Column | None:
        may_be_dates = hasattr(data, "chunks") and (data.ndim == 1 or data.shape[1:] == (1,))
        return NUMPY.as_column(name, data.compute(), any_shape) if may_be_dates else None


ADAPTER = Dask()

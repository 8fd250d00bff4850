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
            raise TypeError(f"{name} is a Dask table: fit each partition, with map_partitions")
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

"""Arrow arrays and tables. Results return as NumPy arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from .._labels import Labels
from .._types import Data, Indices
from ._array import UNLABELLED, Axis, Column, LabelledArray
from .numpy import NUMPY, Adapter, as_real, join_keys

_TABLES = (pa.Table, pa.RecordBatch)


class ZonedLabels(Labels):
    """Timestamps with a zone, which NumPy cannot hold."""

    kind = "M"

    @property
    def zone(self) -> Any:
        return self.data.type.tz

    def __getitem__(self, place: int) -> Any:
        return self.data[place].as_py()

    def take(self, places: Indices) -> Labels:
        return ZonedLabels(self.data.take(places), self.name)

    def copy(self) -> Labels:
        return self.take(np.arange(len(self)))

    def items(self) -> list[Any]:
        return list(self.data.to_pylist())


class Arrow(Adapter):
    def read(self, name: str, data: "pa.Table | pa.Array[Any]") -> LabelledArray:
        if not isinstance(data, _TABLES):
            return NUMPY.read(name, _as_numpy(data))
        values = np.empty((data.num_columns, data.num_rows))
        for place, label in enumerate(data.column_names):
            values[place] = as_real(f"column {label!r} of {name}", _as_numpy(data[place]))
        return LabelledArray(values.T, (UNLABELLED, Axis(Labels.of(data.column_names))), NUMPY)

    def read_keys(self, name: str, data: Data) -> tuple[Labels, Axis]:
        if isinstance(data, _TABLES):
            keys = join_keys(name, data.columns)
            for level, label in zip(keys.levels, data.column_names, strict=True):
                level.name = label
            return keys, UNLABELLED
        data = _decoded(data)
        if getattr(data.type, "tz", None):
            return ZonedLabels(data), UNLABELLED
        return NUMPY.read_keys(name, _as_numpy(data))

    def as_column(self, name: str, data: Data, any_shape: bool) -> Column | None:
        if isinstance(data, pa.Scalar):
            return NUMPY.as_column(name, data.as_py(), any_shape)
        labels = self.read_keys(name, data)[0]
        if not isinstance(data, _TABLES):
            return Column(labels, np.asarray)
        return Column(labels, lambda numbers: pa.table([pa.array(numbers)], data.column_names))


ADAPTER = Arrow()


def _decoded(data: Data) -> Data:
    return data.cast(data.type.value_type) if pa.types.is_dictionary(data.type) else data


def _as_numpy(data: Data) -> Any:
    return data.as_py() if isinstance(data, pa.Scalar) else np.asarray(_decoded(data))

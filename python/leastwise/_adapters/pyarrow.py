"""Arrow arrays and tables. Results return as NumPy arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from .._labels import Labels
from .._types import Array, Data, Indices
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


class TextLabels(Labels):
    """Text, for which NumPy would need a Python object in each row."""

    kind = "O"

    def __getitem__(self, place: int) -> Any:
        return self.data[place].as_py()

    def take(self, places: Indices) -> Labels:
        return Labels(np.asarray(self.data.take(places)), self.name)

    def copy(self) -> Labels:
        return self  # Arrow's text never changes

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels, (self.to_numpy(), self.name)  # so that a saved fit opens without pyarrow

    def items(self) -> list[Any]:
        return list(self.data.to_pylist())

    def nulls(self) -> Array:
        return np.asarray(self.data.is_null() if self.data.null_count > 0 else False)

    def identities(self) -> list[Any]:
        return [pa.table({"keys": self.data})]


class Arrow(Adapter):
    def read(self, name: str, data: "pa.Table | pa.Array[Any]") -> LabelledArray:
        if not isinstance(data, _TABLES):
            return NUMPY.read(name, _as_numpy(name, data))
        float32_columns = tuple(j for j, kind in enumerate(data.schema.types) if _is_float32(kind))
        joint = np.float32 if len(float32_columns) == data.num_columns else np.float64
        values = np.empty((data.num_rows, data.num_columns), joint, order="F")
        for j, (label, column) in enumerate(zip(data.column_names, data.columns, strict=True)):
            title = f"column {label!r} of {name}"
            values[:, j] = as_real(title, _as_numpy(title, column))
        axes = UNLABELLED, Axis(Labels.of(data.column_names))
        return LabelledArray(values, axes, NUMPY, float32_columns=float32_columns)

    def read_array(self, name: str, data: Data) -> Array:
        return self.read(name, data).values

    def read_keys(self, name: str, data: Data) -> tuple[Labels, Axis]:
        if isinstance(data, _TABLES):
            keys = join_keys(name, data.columns)
            for level, label in zip(keys.levels, data.column_names, strict=True):
                level.name = label
            return keys, UNLABELLED
        data = _decoded(name, data)
        if getattr(data.type, "tz", None):
            return ZonedLabels(data), UNLABELLED
        if str(data.type) == "string_view":  # as from Polars. Arrow cannot look those up
            data = data.cast(pa.large_string())
        if data.type in (pa.string(), pa.large_string()):
            return TextLabels(data), UNLABELLED
        return NUMPY.read_keys(name, _as_numpy(name, data))

    def as_column(self, name: str, data: Data, any_shape: bool) -> Column | None:
        if isinstance(data, pa.Scalar):
            return NUMPY.as_column(name, data.as_py(), any_shape)
        labels = self.read_keys(name, data)[0]
        if not isinstance(data, _TABLES):
            return Column(labels, np.asarray)
        return Column(labels, lambda numbers: pa.table([pa.array(numbers)], data.column_names))

    def column_names(self, data: Data) -> list[Any]:
        return list(data.column_names) if isinstance(data, _TABLES) else []

    def select_columns(self, data: Data, names: list[Any]) -> Data:
        return data.select(names)


ADAPTER = Arrow()


def _is_float32(kind: Any) -> bool:
    """Or no finer than that."""
    return getattr(kind, "value_type", kind) in (pa.float32(), pa.float16())


def _decoded(name: str, data: Data) -> Data:
    """Without a dictionary."""
    for method in "read_all", "to_table":
        if hasattr(data, method):
            raise TypeError(
                f"{name} is a {type(data).__name__}, whose rows are yet to be read: pass "
                f"{name}.{method}()"
            )
    if not pa.types.is_dictionary(data.type):
        return data
    values = data.type.value_type
    if str(values) == "string_view":  # as from Polars. Arrow cannot look those up
        values = pa.large_string()
        data = data.cast(pa.dictionary(data.type.index_type, values))
    return data.cast(values)


def _as_numpy(name: str, data: Data) -> Any:
    if isinstance(data, pa.Scalar):
        return data.as_py()
    data = _decoded(name, data)
    if pa.types.is_integer(data.type) and data.null_count > 0:  # which would turn into floats
        return np.ma.array(np.asarray(data.fill_null(0)), mask=np.asarray(data.is_null()))
    return np.asarray(data)

"""pandas."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._labels import NO_DATE, Labels, Levels
from .._types import Array, Indices
from ._array import (
    UNLABELLED,
    Axis,
    Column,
    LabelledArray,
    OpenedRow,
    RowOpener,
    VectorPair,
    adapter_of,
    find_float32,
    split_outer,
)
from ._spelled_dates import may_be_date, read_spelled_dates
from .numpy import NUMPY, Adapter, as_real, join_keys, refuse_values

_Data: TypeAlias = "pd.DataFrame | pd.Series[Any] | pd.Index[Any]"
_MASKED_ARRAYS = pd.arrays.FloatingArray, pd.arrays.IntegerArray, pd.arrays.BooleanArray


class IndexLabels(Labels):
    data: "pd.Index[Any]"

    @functools.cached_property
    def _decoded(self) -> Any:
        """Times in pandas' own dtypes for them, however they were stored."""
        index: Any = self.data
        if isinstance(index.dtype, pd.CategoricalDtype) and index.categories.dtype.kind != "i":
            index = index.astype(index.categories.dtype)
        if isinstance(index.dtype, pd.ArrowDtype) and index.dtype.kind in "mM":
            return pd.Index(index.array.__arrow_array__().to_pandas(date_as_object=False))
        if index.dtype == object and index.inferred_type in ("period", "datetime", "timedelta"):
            return pd.Index(index.tolist())
        is_dates = index.dtype == object and index.inferred_type == "date"
        return pd.DatetimeIndex(index) if is_dates else index

    @property
    def kind(self) -> str:
        dtype = self.data.dtype
        dtype = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
        is_periods = isinstance(dtype, pd.PeriodDtype) or (
            self.data.dtype == object and self.data.inferred_type == "period"
        )
        return "M" if is_periods else str(dtype.kind)

    @property
    def zone(self) -> Any:
        return getattr(self._decoded, "tz", None)

    @property
    def period(self) -> str | None:  # type: ignore[override]
        return self._decoded.freqstr if isinstance(self._decoded, pd.PeriodIndex) else None

    def copy(self) -> Labels:
        return IndexLabels(self.data.copy(deep=True), self.name)

    def items(self) -> list[Any]:
        return list(self.data.tolist())

    def to_numpy(self) -> Array:
        index = self._decoded.to_timestamp() if self.period else self._decoded
        return np.asarray((index if self.zone is None else index.tz_convert(None)).to_numpy())

    def guess_dates(self) -> Iterator[Array]:
        if type(self.data) is pd.RangeIndex and self.data.start == 0:  # row numbers
            return
        # A header or a footer may be at either end.
        if len(self) > 0 and self.kind in "OUiuf" and any(map(may_be_date, self._samples())):
            codes, distinct = self.data.factorize()
            for dates in read_spelled_dates(pd.Index(distinct), np.bincount(codes + 1)[1:]):
                yield np.append(dates, NO_DATE)[codes]

    def _samples(self) -> list[Any]:
        return [self[0]] if self.kind in "iu" else [self[0], self[len(self) // 2]]

    def nulls(self) -> Array:
        return np.asarray(self.data.isna())

    def codes(self) -> Array:
        is_numpy = isinstance(self.data.dtype, np.dtype) and self.data.dtype != object
        return super().codes() if is_numpy else self.data.factorize(sort=True)[0]

    def identities(self) -> list[Any]:
        keys: Any = self.data.array
        dtype = self.data.dtype
        if isinstance(dtype, np.dtype):
            return [np.asarray(keys)]
        if isinstance(dtype, pd.CategoricalDtype):
            return [keys.codes]
        if isinstance(dtype, (pd.DatetimeTZDtype, pd.PeriodDtype)):
            return [keys.asi8]
        if dtype.type in (str, bytes) and isinstance(keys, pd.arrays.ArrowExtensionArray):
            return _arrow_text(keys)
        if isinstance(dtype, pd.StringDtype):
            return [np.asarray(keys)]
        if dtype.kind in "biu" and hasattr(dtype, "numpy_dtype"):  # nullable
            values = keys.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
            return [values, nulls] if (nulls := self.nulls()).any() else [values]
        return [keys.factorize()[0]]

    def quickly_equals(self, other: Labels) -> bool:
        # Across dtypes pandas would round, and parse text.
        is_alike = isinstance(other, IndexLabels) and (
            self.data.is_(other.data) or self.data.dtype == other.data.dtype
        )
        return self.data.equals(other.data) if is_alike else super().quickly_equals(other)

    @staticmethod
    def join(levels: Sequence[Labels]) -> Any:
        return pd.MultiIndex.from_arrays(list(map(as_index, levels)))


class _Level(IndexLabels):
    """One level of a MultiIndex. Most questions need only its distinct values."""

    def __init__(self, distinct: Any, codes: Array) -> None:
        self._distinct, self._codes, self.name = as_labels(distinct), codes, distinct.name

    @functools.cached_property
    def data(self) -> Any:  # type: ignore[override]
        return self.take(np.arange(len(self))).data

    @property
    def kind(self) -> str:
        return self._distinct.kind

    @property
    def zone(self) -> Any:
        return self._distinct.zone

    @property
    def period(self) -> str | None:  # type: ignore[override]
        return self._distinct.period

    def to_numpy(self) -> Array:
        if self.kind in "mM" and self._codes.min(initial=0) >= 0:
            return self._distinct.to_numpy().take(self._codes)
        return super().to_numpy()

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, place: int) -> Any:
        return None if self._codes[place] < 0 else self._distinct[self._codes[place]]

    def take(self, places: Indices) -> Labels:
        codes: Any = self._codes[places]
        one_level = pd.MultiIndex([self._distinct.data], [codes], verify_integrity=False)
        return IndexLabels(one_level.get_level_values(0).rename(self.name), self.name)

    def copy(self) -> Labels:
        return self

    def nulls(self) -> Array:
        nulls = self._distinct.nulls()
        return np.append(nulls, True)[self._codes] if nulls.any() else self._codes < 0

    def codes(self) -> Array:
        return np.asarray(self._distinct.data.factorize(sort=True)[0][self._codes])

    def identities(self) -> list[Any]:
        return [np.asarray(self._codes)]

    def quickly_equals(self, other: Labels) -> bool:
        if isinstance(other, _Level) and self._distinct.quickly_equals(other._distinct):
            return np.array_equal(self._codes, other._codes)
        return super().quickly_equals(other)


class _Scalar(Labels):
    """One Timestamp or Timedelta. An index of it would take longer than a stream's update."""

    def __init__(self, item: pd.Timestamp | pd.Timedelta) -> None:
        super().__init__(np.array([item.asm8]))
        self._item, self.zone = item, getattr(item, "tz", None)

    def __getitem__(self, place: int) -> Any:
        return self._item


class _MultiIndex(Levels):
    def __init__(self, index: pd.MultiIndex) -> None:
        self.data, self.name = index.view(), None  # a view has names of its own

    @functools.cached_property
    def levels(self) -> Sequence[Labels]:
        return list(map(_Level, self.data.levels, self.data.codes))

    def __len__(self) -> int:
        return len(self.data)

    def take(self, places: Indices) -> Labels:
        return _MultiIndex(self.data[places])

    def copy(self) -> Labels:
        return self


def as_labels(index: "pd.Index[Any]") -> Labels:
    if not isinstance(index, pd.MultiIndex):
        return IndexLabels(index, index.name)
    return _MultiIndex(index)


def as_index(labels: Labels) -> Any:
    if isinstance(labels, (IndexLabels, _MultiIndex)):
        index = labels.data.view()  # so that its name stays if the user's is changed
        if isinstance(labels, IndexLabels):
            index.name = labels.name
        return index
    if len(labels.levels) > 1:
        return IndexLabels.join(labels.levels)
    values = labels.to_numpy()
    index = pd.Index(
        values.tolist() if values.dtype == object else values, name=labels.name, tupleize_cols=False
    )
    return index if labels.zone is None else pd.to_datetime(index, utc=True).tz_convert(labels.zone)


class Pandas(Adapter):
    has_index, may_be_lazy = True, False

    def read(self, name: str, data: _Data) -> LabelledArray:
        if isinstance(data, pd.Series):
            axes = (Axis(as_labels(data.index)),)
            title = name if not isinstance(data.name, str) else f"column {data.name!r} of {name}"
            return LabelledArray(
                values=_read_column(title, data),
                axes=axes,
                adapter=self,
                name=data.name,
                scalars=(data.name,),
            )
        if not isinstance(data, pd.DataFrame):
            is_array = hasattr(data, "__len__")
            return NUMPY.read(name, _read_column(name, pd.Series(data)) if is_array else data)
        dtypes = set(of_columns := data.dtypes.to_numpy())
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            values = as_real(name, data.to_numpy(dtype=None if len(dtypes) == 1 else np.float64))
            float32_columns = find_float32(of_columns) if len(dtypes) > 1 else ()
        elif all(map(_holds_numbers, dtypes)):
            values, float32_columns = _read_nullable(data, of_columns)
        else:
            columns = [_read_column(f"column {key!r} of {name}", col) for key, col in data.items()]
            values = np.array(columns).T
            float32_columns = find_float32(column.dtype for column in columns)
        both = Axis(as_labels(data.index)), Axis(as_labels(data.columns))
        return LabelledArray(values, both, self, float32_columns=float32_columns)

    def read_pair(self, y: Any, x: Any) -> VectorPair | None:
        if not type(y) is type(x) is pd.Series:
            return None
        index = y.index
        if type(index) is pd.DatetimeIndex:
            is_in_order = index.is_monotonic_increasing and index.is_unique  # and so has no NaT
        else:
            is_in_order = type(index) is pd.RangeIndex and index.start == 0
        if not (is_in_order and _are_same(index, x.index)):
            return None
        pair = super().read_pair(y.values, x.values)
        return pair and VectorPair(y=pair.y, x=pair.x, rows=Axis(as_labels(index)), name=y.name)

    def read_keys(self, name: str, data: _Data) -> tuple[Labels, Axis]:
        if isinstance(data, pd.DataFrame):
            keys = join_keys(name, (column for _, column in data.items()))
        elif hasattr(data, "__len__"):
            keys = as_labels(data if isinstance(data, pd.Index) else pd.Index(data, copy=False))
        else:
            return NUMPY.read_keys(name, data)
        return keys, Axis(as_labels(data.index)) if isinstance(
            data, (pd.Series, pd.DataFrame)
        ) else UNLABELLED

    def as_column(self, name: str, data: _Data, any_shape: bool) -> Column | None:
        if not hasattr(data, "__len__"):
            return super().as_column(name, data, any_shape)
        if isinstance(data, pd.DataFrame):
            refill = functools.partial(pd.DataFrame, index=data.index, columns=data.columns)
            return Column(self.read_keys(name, data)[0], refill) if data.shape[1] == 1 else None
        as_series = isinstance(data, pd.Series) and functools.partial(
            pd.Series, index=data.index, name=data.name
        )
        return Column(self.read_keys(name, data)[0], as_series or np.asarray)

    def column_names(self, data: _Data) -> list[Any]:
        return list(data.columns) if isinstance(data, pd.DataFrame) else []

    def select_columns(self, data: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
        return data[names]

    def read_scalars(self, items: Array) -> Labels:
        return as_labels(pd.Index(items.tolist()))

    def read_scalar(self, item: Any) -> Labels:
        is_time = isinstance(item, (pd.Timestamp, pd.Timedelta))
        return _Scalar(item) if is_time else self.read_scalars(Labels.of([item]).data)

    def read_instant(self, item: Any) -> tuple[int, bool] | None:
        try:
            return (item.value, item.tzinfo is not None) if type(item) is pd.Timestamp else None
        except OverflowError:  # too far from 1970 for nanoseconds
            return None

    def row_opener(self, row: Any) -> RowOpener | None:
        if type(row) is not pd.Series or not _holds_numbers(dtype := row.dtype):
            return None
        index = row.index.view()
        names = index.names

        def open_row(later: Any) -> OpenedRow | None:
            if type(later) is not pd.Series or later.dtype != dtype:
                return None
            if not _are_same(index, later.index) or later.index.names != names:
                return None
            return OpenedRow(_read_column("the row", later), later.name)

        return open_row

    def read_span(self, value: Any) -> Any:
        if isinstance(value, pd.offsets.CustomBusinessDay) and not getattr(value, "offset", None):
            return value.n, value.calendar
        if isinstance(value, pd.offsets.BaseOffset):
            return value.freqstr if value.n != 1 else f"1{value.freqstr}"
        return value.to_timedelta64() if isinstance(value, pd.Timedelta) else None

    def write(self, values: Array, axes: Sequence[Axis], name: Hashable) -> Any:
        indexes = [None if axis.labels is None else as_index(axis.labels) for axis in axes]
        return _as_frame(values, axes, indexes, name) if axes else values[()]

    def write_table(self, index: dict[Any, Labels], columns: dict[Any, Labels | Array]) -> Any:
        levels = list(map(as_index, index.values()))
        data = {
            key: as_index(part) if isinstance(part, Labels) else part
            for key, part in columns.items()
        }
        whole = pd.MultiIndex.from_arrays(levels) if levels[1:] else levels[0]
        return pd.DataFrame(data, whole.set_names(list(index)))


ADAPTER = Pandas()


def _arrow_text(keys: Any) -> list[Any]:
    """As `Labels.identities`. pandas has imported pyarrow for such an array."""
    chunks = keys.__arrow_array__()
    return adapter_of(chunks).read_keys("by", chunks)[0].identities()


def _are_same(index: Any, other: Any) -> bool:
    """Across dtypes pandas would round, and parse text."""
    return bool(index.is_(other) or (index.dtype == other.dtype and index.equals(other)))


def _holds_numbers(dtype: Any) -> bool:
    """Whether it is a NumPy, nullable or Arrow dtype of real numbers."""
    stored = getattr(dtype, "numpy_dtype", dtype)
    return isinstance(stored, np.dtype) and stored.kind in "biuf"


def _read_nullable(frame: Any, dtypes: Array) -> tuple[Array, tuple[int, ...]]:
    """With one copy. Also the places of the columns that were float32."""
    float32_columns = find_float32(getattr(dtype, "numpy_dtype", dtype) for dtype in dtypes)
    joint = np.float32 if len(float32_columns) == len(dtypes) else np.float64
    # pandas' public ways to a column's numbers take three times as long as copying them.
    columns = list(frame._iter_column_arrays()) if hasattr(frame, "_iter_column_arrays") else []
    if not (columns and all(type(column) in _MASKED_ARRAYS for column in columns)):
        return frame.to_numpy(joint, na_value=np.nan), float32_columns
    values = np.empty(frame.shape[::-1], joint)
    for to, column in zip(values, columns, strict=True):
        to[:] = column._data
        np.putmask(to, column._mask, np.nan)
    return values.T, float32_columns


def _read_column(name: str, column: "pd.Series[Any]") -> Array:
    if isinstance(column.dtype, np.dtype):
        return as_real(name, column.values)
    if not (pd.api.types.is_numeric_dtype(column.dtype) or column.dtype.kind == "b"):
        refuse_values(name, column.dtype, column)
    stored = getattr(column.dtype, "numpy_dtype", column.dtype)
    dtype = np.float32 if stored.type is np.float32 else np.float64
    return np.asarray(column.to_numpy(dtype=dtype, na_value=np.nan))


def _as_frame(values: Array, axes: Sequence[Axis], indexes: list[Any], name: Hashable) -> Any:
    if len(axes) == 1:
        return pd.Series(values, indexes[0], name=name, copy=False)
    if len(axes) == 2:
        return pd.DataFrame(values, indexes[0], indexes[1], copy=False)
    outer, inner_axes, parts = split_outer(values, axes)
    inner = indexes[:outer] + indexes[outer + 1 :]
    frames = [_as_frame(part, inner_axes, inner, name) for part in parts]
    if not frames:
        return pd.DataFrame(index=inner[0])
    return pd.concat(frames, axis=1, keys=indexes[outer])

"""Polars."""

import datetime
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl

from .._labels import Labels, unused_name
from .._types import Array, Indices
from ._array import (
    UNLABELLED,
    Axis,
    Column,
    Deferred,
    LabelledArray,
    OpenedRow,
    RowOpener,
    VectorPair,
    split_outer,
)
from ._polars_expressions import defer
from .numpy import Adapter, as_real, join_keys, refuse_values

_HOUR = datetime.timedelta(hours=1)
_LEAST_BAND_ROWS, _BAND_NUMBERS = 192, 1 << 15  # the second makes up for the cost of a NumPy call
# `fill_null` is five times as fast as leaving nulls to `to_numpy`, but slow to start.
_LEAST_FILLED_ROWS = 50_000
_READ_IN_PLACE = ({pl.Float64()}, {pl.Float32()})


class SeriesLabels(Labels):
    data: pl.Series

    @property
    def kind(self) -> str:
        dtype = self.data.dtype
        if (dtype.is_integer() or dtype.is_float()) and not _is_wide(dtype):
            return "i" if dtype.is_integer() else "f"
        kinds = {pl.Boolean: "b", pl.Date: "M", pl.Datetime: "M", pl.Duration: "m"}
        return kinds.get(dtype.base_type(), "O")

    @property
    def zone(self) -> Any:
        return getattr(self.data.dtype, "time_zone", None)

    def take(self, places: Indices) -> Labels:
        return SeriesLabels(self.data.gather(places), self.name)

    def copy(self) -> Labels:
        # clone() would keep the view that a series may be of the user's NumPy array.
        parts = [self.data] if self.kind == "O" else [self.data[:1], self.data[1:]]
        return SeriesLabels(pl.concat(parts, rechunk=True).clone(), self.name)

    def items(self) -> list[Any]:
        return list(self.data.to_list())

    def to_numpy(self) -> Array:
        dtype = self.data.dtype
        would_round = _is_wide(dtype) or (dtype.is_integer() and self.data.has_nulls())
        return np.asarray(self.items() if would_round else self.data.to_numpy())

    def nulls(self) -> Array:
        keys = self.data.fill_nan(None) if self.kind == "f" else self.data
        return np.asarray(keys.is_null().to_numpy() if keys.null_count() else False)

    def codes(self) -> Array:
        keys = self.data
        if keys.dtype == pl.String:
            keys = keys.cast(pl.Enum(keys.unique().sort()))
        elif self.kind == "O":
            distinct = keys.unique().sort()
            keys = keys.replace_strict(distinct, np.arange(len(distinct)))
        return np.asarray(keys.to_physical().to_numpy())

    def identities(self) -> list[Any]:
        keys = self.data
        if keys.dtype in (pl.String, pl.Binary):
            return [keys.to_frame()]
        stored = keys.to_physical()
        if not (stored.dtype.is_numeric() or stored.dtype == pl.Boolean) or _is_wide(stored.dtype):
            stored = pl.Series(self.codes())
        if not stored.has_nulls():
            return [stored.to_numpy()]
        return [stored.fill_null(strategy="zero").to_numpy(), stored.is_null().to_numpy()]

    def stored_days(self) -> Array | None:
        if self.data.dtype != pl.Date:
            return None
        return np.ascontiguousarray(self.data.to_physical().to_numpy())

    @staticmethod
    def join(levels: Sequence[Labels]) -> Any:
        columns: dict[Hashable, Any] = {}
        for level in levels:
            columns[unused_name(str(level.name or ""), columns)] = _as_series(level)
        return pl.DataFrame(columns)


class Polars(Adapter):
    may_be_lazy = False

    def read(self, name: str, data: pl.Series | pl.DataFrame) -> LabelledArray:
        dtypes = {data.dtype} if isinstance(data, pl.Series) else set(_as_frame(name, data).dtypes)
        float32_columns: tuple[int, ...] = ()
        if dtypes not in _READ_IN_PLACE:
            for place, column in enumerate(_as_frame(name, data)):
                _check_numbers(name, column)
                if column.dtype == pl.Float32:
                    float32_columns += (place,)
            data = data.cast(pl.Float64)
        values = as_real(name, _as_numpy(data))
        if isinstance(data, pl.Series):
            return LabelledArray(
                values=values, axes=(UNLABELLED,), adapter=self, name=data.name or None
            )
        axes = UNLABELLED, Axis(Labels.of(data.columns))
        return LabelledArray(values, axes, self, float32_columns=float32_columns)

    def read_pair(self, y: Any, x: Any) -> VectorPair | None:
        if not all(type(part) is pl.Series and {part.dtype} in _READ_IN_PLACE for part in (y, x)):
            return None
        return VectorPair(y=_as_numpy(y), x=_as_numpy(x), name=y.name or None)

    def read_keys(self, name: str, data: pl.Series | pl.DataFrame) -> tuple[Labels, Axis]:
        if isinstance(data, pl.Series):
            return SeriesLabels(data, data.name or None), UNLABELLED
        return join_keys(name, _as_frame(name, data)), UNLABELLED

    def as_column(
        self, name: str, data: pl.Series | pl.DataFrame, any_shape: bool
    ) -> Column | None:
        frame = _as_frame(name, data)
        if len(titles := frame.columns) != 1 or frame.dtypes[0].is_nested():
            return None

        def refill(numbers: Array) -> Any:
            series = pl.Series(titles[0], numbers)
            return series if isinstance(data, pl.Series) else series.to_frame()

        return Column(self.read_keys(name, data)[0], refill)

    def column_names(self, data: object) -> list[Any]:
        return data.columns if isinstance(data, pl.DataFrame) else []

    def select_columns(self, data: pl.DataFrame, names: list[Any]) -> pl.DataFrame:
        return data[names]

    def row_opener(self, row: Any) -> RowOpener | None:
        if type(row) is not pl.DataFrame or row.height != 1:
            return None
        names, dtypes = row.columns, row.dtypes

        def open_row(later: Any) -> OpenedRow | None:
            is_one_row = type(later) is pl.DataFrame and later.height == 1
            is_alike = is_one_row and later.columns == names and later.dtypes == dtypes
            return OpenedRow(later.row(0)) if is_alike else None

        return open_row

    def is_expression(self, data: object) -> bool:
        return isinstance(data, pl.Expr)

    def defer(self, call: Deferred) -> pl.Expr:
        return defer(call)

    def write(self, values: Array, axes: Sequence[Axis], name: Hashable) -> Any:
        if not axes:
            return values[()]
        if len(axes) == 1:
            return pl.Series("" if name is None else str(name), values, nan_to_null=True)
        if values.shape[1:] == (0,):
            return pl.DataFrame(values)
        if len(axes) == 2:
            # Slices of one series are the quickest way to a frame with nulls.
            whole, rows = _as_series(_by_column(values)), len(values)
            names = enumerate(_names(axes[1], values.shape[1]))
            return pl.DataFrame([whole.slice(i * rows, rows).alias(str(key)) for i, key in names])
        outer, inner, parts = split_outer(values, axes)
        frames = (self.write(part, inner, name) for part in parts)
        return dict(zip(_names(axes[outer], len(parts)), frames, strict=True))

    def for_tables(self) -> Adapter:
        return self

    def write_table(self, index: dict[Any, Labels], columns: dict[Any, Labels | Array]) -> Any:
        return pl.DataFrame({str(key): _as_series(part) for key, part in (index | columns).items()})


ADAPTER = Polars()


def _as_frame(name: str, data: pl.Series | pl.DataFrame) -> pl.DataFrame:
    if not isinstance(data, (pl.Series, pl.DataFrame)):
        raise TypeError(f"{name} must be a Polars Series or DataFrame, not {type(data).__name__}")
    return data.to_frame() if isinstance(data, pl.Series) else data


def _as_numpy(floats: pl.Series | pl.DataFrame) -> Array:
    if isinstance(floats, pl.Series) and len(floats) >= _LEAST_FILLED_ROWS and floats.has_nulls():
        floats = floats.fill_null(np.nan)
    return floats.to_numpy()


def _check_numbers(name: str, column: pl.Series) -> None:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return
    title = f"column {column.name!r} of {name}" if column.name else name
    if column.dtype == pl.Array:
        raise TypeError(
            f"{title} holds an Array in each row, and must hold real numbers. Spread it over "
            "several columns, with .arr.to_struct().struct.unnest()"
        )
    refuse_values(title, column.dtype, column)


def _is_wide(dtype: pl.DataType) -> bool:
    """NumPy has no integers of 128 bits."""
    return str(dtype).endswith("Int128")


def _by_column(values: Array) -> Array:
    """One column after another. A band of rows stays in cache while all its columns are copied."""
    if values.flags.f_contiguous:
        return values.T.ravel()
    columns = np.empty(values.shape[::-1], values.dtype)
    band = max(_LEAST_BAND_ROWS, _BAND_NUMBERS // len(columns))
    for first in range(0, len(values), band):
        columns[:, first : first + band] = values[first : first + band].T
    return columns.ravel()


def _names(axis: Axis, size: int) -> Sequence[Any]:
    return range(size) if axis.labels is None else axis.labels.items()


def _as_series(column: Labels | Array) -> pl.Series:
    """Null where there is no number: in Polars NaN is above any number, and ruins a mean."""
    if not isinstance(column, Labels):
        return pl.Series(column, nan_to_null=True)
    if isinstance(column, SeriesLabels):
        return column.data
    values, zone = column.to_numpy(), column.zone
    unit = np.datetime_data(values.dtype)[0] if values.dtype.kind in "mM" else "ns"
    if unit not in ("ms", "us", "ns"):
        is_days = values.dtype.kind == "M" and unit in "YMWD"
        values = values.astype(f"{values.dtype.kind}8[{'D' if is_days else 'us'}]")
    series = pl.Series(values.tolist() if values.dtype == object else values)
    hours = zone.utcoffset(None) / _HOUR if isinstance(zone, datetime.timezone) else 0.0
    if hours and hours.is_integer():
        zone = f"Etc/GMT{-int(hours):+}"  # Polars has no other fixed offsets
    elif isinstance(zone, datetime.tzinfo):
        zone = SeriesLabels(pl.Series([datetime.datetime.now(zone)])).zone
    return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else series

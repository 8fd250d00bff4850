"""NumPy arrays, masked ones too, and Python's own sequences. The other adapters extend this one."""

import datetime
import decimal
import itertools
import numbers
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from .._checks import require
from .._clocks.times import NANOSECONDS, nanoseconds_in
from .._labels import Labels, Levels, is_null
from .._types import Array, Data
from ._array import (
    UNLABELLED,
    Axis,
    Column,
    Deferred,
    LabelledArray,
    OpenedRow,
    RowOpener,
    VectorPair,
    adapter_of,
    find_float32,
)

_EPOCH, _MICROSECOND = datetime.datetime(1970, 1, 1), datetime.timedelta(microseconds=1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=datetime.timezone.utc)
_NUMPYS_OWN = np.ndarray.__array_function__


class Adapter:
    """In each method `name` is the argument's, for messages."""

    matches_by_name = False  # whether axes are told apart by `Axis.dims`, and not by their order
    has_index = False  # whether results can label their rows
    may_be_lazy = True

    def read(self, name: str, data: Data) -> LabelledArray:
        """Numbers, with all that labels them."""
        values = as_real(name, data)
        return LabelledArray(values, (UNLABELLED,) * values.ndim, NUMPY)

    def read_pair(self, y: Data, x: Data) -> VectorPair | None:
        """Two series of floats from this library, if their labels need no more than a glance."""
        return VectorPair(y, x) if _is_float_vector(y) and _is_float_vector(x) else None

    def variable_axes(self, data: Data) -> Sequence[Axis]:
        """If it holds several variables, each with dimensions of its own: all of those."""
        return ()

    def read_variables(self, name: str, data: Data, dim: Hashable) -> LabelledArray:
        """For such data: those that lie along `dim`, or all if none does."""
        raise NotImplementedError

    def read_array(self, name: str, data: Data) -> Array:
        """For `lstsq`: no labels, the dtype as it is, and any mask kept."""
        values = np.asarray(data) if has_own_arithmetic(data) else as_array(name, data)
        is_nullable = values.dtype == object and self is not NUMPY
        return self.read(name, data).values if is_nullable else values

    def read_keys(self, name: str, data: Data) -> tuple[Labels, Axis]:
        """Labels of any dtype, and the axis that they lie along."""
        is_sequence = isinstance(data, (list, tuple)) and len(data) > 0
        if is_sequence and all(isinstance(key, tuple) for key in data):
            # A tuple that is too short has nulls.
            return join_keys(name, itertools.zip_longest(*data)), UNLABELLED
        keys = as_array(name, data)
        if keys.ndim != 1:
            raise ValueError(f"{name} must hold one value a row, not have the shape {keys.shape}")
        if hasattr(keys.dtype, "na_object"):  # a StringDType that may hold nulls
            keys = keys.astype(object)
        if keys.dtype.kind in "SU" and is_sequence and not np.ma.isMaskedArray(keys):
            keys = np.array(
                data, object
            )  # NumPy turns NaN among strings into "nan", and 1 into "1"
        if not np.ma.is_masked(keys):
            keys = np.asarray(keys)
            if keys.dtype == object and len(keys) > 0:
                return adapter_of(keys[0]).read_scalars(keys), UNLABELLED
        return Labels(keys), UNLABELLED

    def as_column(self, name: str, data: Data, any_shape: bool) -> Column | None:
        """None if it has several columns, unless `any_shape` and they can be read as one."""
        if _is_sparse(data):
            return None
        values = as_array(name, data)
        if values.ndim == 0 and not isinstance(data, np.ndarray):
            return Column(adapter_of(data).read_scalar(data), np.squeeze)
        if values.size != len(np.atleast_1d(values)) and not any_shape:
            return None
        labels = NUMPY.read_keys(name, values.ravel())[0]
        return Column(labels, lambda numbers: numbers.reshape(values.shape))

    def column_names(self, data: Data) -> list[Any]:
        """Of a frame, and otherwise none."""
        return []

    def select_columns(self, data: Data, names: list[Any]) -> Data:
        """Of a frame."""
        raise NotImplementedError

    def read_scalars(self, items: Array) -> Labels:
        """An array of objects, the first of which is from this library."""
        return Labels(items)

    def read_scalar(self, item: Any) -> Labels:
        """One object of this library, which it gives back as it is."""
        is_typed = isinstance(item, (np.datetime64, np.timedelta64))
        return Labels(np.array([item])) if is_typed else Labels.of([item])

    def read_instant(self, item: Any) -> tuple[int, bool] | None:
        """A usual kind of date, quickly: its nanoseconds since 1970, and whether it has a zone."""
        if type(item) is np.datetime64 and (tick := nanoseconds_in(item.dtype)):
            return int(item.astype(np.int64)) * tick, False
        if type(item) is datetime.date:
            return (item.toordinal() - _EPOCH.toordinal()) * NANOSECONDS["d"], False
        if type(item) is datetime.datetime:
            is_zoned = item.utcoffset() is not None
            return (item - (_EPOCH_IN_UTC if is_zoned else _EPOCH)) // _MICROSECOND * 1000, is_zoned
        return None

    def row_opener(self, row: Data) -> RowOpener | None:
        """For a stream's later rows, if this one has labels that are quick to compare."""
        if type(row) is not dict:
            return None
        names = list(row)

        def open_row(later: Data) -> OpenedRow | None:
            is_alike = type(later) is dict and list(later) == names
            return OpenedRow(list(later.values())) if is_alike else None

        return open_row

    def read_span(self, value: Any) -> Any:
        """A length of time as text, a timedelta or (count, busdaycalendar). Otherwise None."""
        return value if isinstance(value, (str, datetime.timedelta, np.timedelta64)) else None

    def is_expression(self, data: Data) -> bool:
        return False

    def defer(self, call: Deferred) -> Any:
        """An expression for the results."""
        raise NotImplementedError

    def write(self, values: Array, axes: Sequence[Axis], name: Hashable) -> Any:
        return values[()]

    def for_tables(self) -> "Adapter":
        """The adapter with `write_table` that `to_frame()` uses."""
        return adapter_of(require("pandas", "to_frame()").NA)

    def write_table(self, index: dict[Any, Labels], columns: dict[Any, Labels | Array]) -> Any:
        raise NotImplementedError

    def for_predictions(self, fitted: "Adapter", rows: Axis) -> "Adapter":
        """For results with this adapter's rows, in place of `rows`, and the fitted targets."""
        return self

    def copy(self) -> "Adapter":
        return self


ADAPTER = NUMPY = Adapter()


def _is_float_vector(data: Data) -> bool:
    """Whether reading it would find nothing to convert and nothing that labels it."""
    return type(data) is np.ndarray and data.ndim == 1 and _reads_in_place(data.dtype)


def join_keys(name: str, columns: Iterable[Data]) -> Labels:
    levels = [adapter_of(column).read_keys(name, column)[0] for column in columns]
    if not levels:
        raise ValueError(f"{name} has no columns")
    return Levels(levels) if len(levels) > 1 else levels[0]


def has_own_arithmetic(data: Data) -> bool:
    """Whether it is an array that takes over NumPy's functions, as those with units do."""
    return _takes_over_numpy(type(data)) and adapter_of(data) is NUMPY


def _takes_over_numpy(kind: type) -> bool:
    return getattr(kind, "__array_function__", _NUMPYS_OWN) is not _NUMPYS_OWN


def as_array(name: str, data: Data) -> Array:
    """Like np.asarray, but masks are kept, at any depth. Units and other masks are refused."""
    if type(data) is np.ndarray:
        return data
    _check_plain(name, data)
    try:
        if isinstance(data, (list, tuple)) and _holds_special_arrays(data):
            return np.ma.stack([as_array(name, item) for item in data])
        values = np.asanyarray(data)  # which keeps a mask that __array__ returns
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular: {error}") from None
    _check_plain(name, values)
    return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def _check_plain(name: str, data: Data) -> None:
    if has_own_arithmetic(data):
        raise TypeError(
            f"{name} is a {type(data).__name__}, whose units or mask a fit would ignore. Pass "
            "plain numbers, in the same unit in every call and with NaN for what is masked: in "
            "astropy, to_value(unit) and filled(np.nan) give those"
        )


def _holds_special_arrays(items: Sequence[Any]) -> bool:
    while (types := set(map(type, items))) and types <= {list, tuple}:
        items = list(itertools.chain.from_iterable(items))
    others = (kind for kind in types if kind is not np.ndarray and not issubclass(kind, np.generic))
    return any(hasattr(kind, "__array__") for kind in others)


def as_real(name: str, data: Data) -> Array:
    """Float32 or float64 values, copied only if need be. Null and masked entries become NaN."""
    if type(data) is np.ndarray and _reads_in_place(data.dtype):
        return data
    if isinstance(data, float):
        return np.array(data)
    if _is_sparse(data):
        raise TypeError(f"{name} is a sparse matrix, and fits are dense: pass {name}.toarray()")
    if isinstance(data, str):
        _refuse_name(name, data)
    given = as_array(name, data)
    values, is_masked = np.asarray(given), np.ma.is_masked(given)
    if values.dtype == object:
        items = np.where(np.ma.getmask(given), np.array(None), values) if is_masked else values
        return np.array([_as_float(name, item, items) for item in items.flat]).reshape(items.shape)
    if isinstance(data, (list, tuple)) and values.dtype.kind == "U" and _may_be_names(data):
        _refuse_name(name, list(data))
    check_real_dtype(name, values.dtype, values.flat)
    if not _reads_in_place(values.dtype):
        values = values.astype(np.float32 if find_float32([values.dtype]) else np.float64)
    return np.where(np.ma.getmask(given), np.nan, values) if is_masked else values


def _may_be_names(items: Sequence[Any]) -> bool:
    """Text that repeats is categories, and text that starts with a digit is numbers or dates."""
    are_words = all(isinstance(item, str) and item[:1].isalpha() for item in items)
    return are_words and len(set(items)) == len(items)


def _refuse_name(name: str, given: object) -> NoReturn:
    raise TypeError(
        f"{name} must hold real numbers, not text such as {given!r:.60}. If that names columns, "
        f"pass their data, as in table[{given!r:.60}], or in a Polars query pl.col({given!r:.60})"
    )


def _is_sparse(data: Data) -> bool:
    return hasattr(data.__class__, "toarray")


def _reads_in_place(dtype: np.dtype[Any]) -> bool:
    """By letter, since longdouble's dtype equals float64's on Windows and on Apple's Arm."""
    return dtype.char in "df" and dtype.isnative


def check_real_dtype(name: str, dtype: np.dtype[Any], items: Iterable[Any] = ()) -> None:
    if dtype.kind not in "biuf":
        found = "text" if dtype.kind in "SUT" else "complex" if dtype.kind == "c" else "dtype"
        refuse_values(name, f"{found} ({dtype})", items)


def _as_float(name: str, item: Any, items: Array) -> float:
    if isinstance(item, (numbers.Real, decimal.Decimal, np.bool_)):
        return float(item)
    if np.ndim(item) == 0 and is_null(item):
        return np.nan
    if isinstance(item, str):
        refuse_values(name, "str", (other for other in items.flat if isinstance(other, str)))
    refuse_values(name, f"{type(item).__name__} ({item!r:.60})", ())


def refuse_values(name: str, found: object, items: Iterable[Any]) -> NoReturn:
    """Of text, show what made a reader of files give up on numbers."""
    message = f"{name} must hold real numbers, not {found}"
    are_categories = str(found).lower().startswith(("categor", "enum", "dictionary"))
    for item in items:
        if isinstance(item, str):
            are_categories = True
            try:
                float(item)
            except ValueError:
                message += f": {str(item)!r:.60} is not a number"
                break
        elif np.ndim(item) > 0 or not is_null(item):
            break
    if are_categories and name.rpartition(" ")[2] in ("X", "x_row"):
        message += (
            ". Convert it to numbers. If it holds categories, drop the rows where it is null, and "
            "make dummies of that column alone: pandas.get_dummies(X, columns=[name], "
            "drop_first=True), or Polars' X.to_dummies(name, drop_first=True). Without an "
            "intercept, leave out drop_first"
        )
    raise TypeError(message)

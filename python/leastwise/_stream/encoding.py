"""Arrays as a shape and little-endian bytes, so that no library's pickles matter."""

from typing import Any

import numpy as np

from .._types import Array

_Encoded = dict[str, tuple[tuple[int, ...], bytes]]


def encode(arrays: dict[str, Any], dtype: str = "<f8") -> _Encoded:
    given = ((name, values) for name, values in arrays.items() if values is not None)
    return {name: (values.shape, values.astype(dtype).tobytes()) for name, values in given}


def decode(saved: _Encoded, dtype: str = "<f8") -> dict[str, Array]:
    return {
        name: np.frombuffer(data, dtype).reshape(shape).astype(dtype[1:])
        for name, (shape, data) in saved.items()
    }

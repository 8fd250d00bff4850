"""The minimum-norm solution and the pseudo-inverse, from their definitions."""

import math

import numpy as np

from .._inputs.inversion import Inversion
from .._inputs.system import System
from .._types import Array


def solve_systems(system: System) -> tuple[Array, Array, Array, Array]:
    count = math.prod(system.a.shape[:-2])
    a, b = (part.reshape((count, *part.shape[-2:])) for part in system.weighted())
    u, values, vh = np.linalg.svd(a, full_matrices=False)
    counts = values > system.rcond * values[:, :1]
    rank = counts.sum(axis=1, dtype=np.int32)
    if system.options.method == "qr" and (rank < values.shape[1]).any():
        raise np.linalg.LinAlgError(
            f"method='qr' needs full rank, but a has rank {rank.min()} of {values.shape[1]}"
        )

    is_finite = np.isfinite(b).all(axis=1, keepdims=True)
    b = np.where(is_finite, b, 0)
    along = u.conj().swapaxes(1, 2) @ b
    x = vh.conj().swapaxes(1, 2) @ (along / np.where(counts, values, np.inf)[:, :, None])
    with np.errstate(over="ignore"):
        residuals = (abs(b - a @ x) ** 2).sum(axis=1, keepdims=True)
    return np.where(is_finite, x, np.nan), np.where(is_finite, residuals, np.nan), rank, values


def invert(inversion: Inversion) -> Array:
    a = inversion.finite()
    a = a.astype(complex if a.dtype.kind == "c" else float)
    if inversion.is_hermitian and a.size:
        below = np.tril(a, -1)
        a = below + _adjoint(below) + a.real * np.eye(a.shape[-1])
    u, values, vh = np.linalg.svd(a, full_matrices=False)
    counts = values > inversion.rcond[..., None] * values[..., :1]
    return inversion.shape(
        _adjoint(vh) @ (_adjoint(u) / np.where(counts, values, np.inf)[..., None])
    )


def _adjoint(matrices: Array) -> Array:
    return matrices.conj().swapaxes(-1, -2)

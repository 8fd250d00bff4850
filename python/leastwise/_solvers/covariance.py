"""The covariance of some combinations of a fit's coefficients.

Arrays begin with an axis of combinations, and end in the axes (row or group, target).
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .._types import Array, Arrays, Floats

# A variance below this share of its terms has too few digits left.
LEAST_SHARE = 1e-11
LEAST_LENGTH = 1e-13  # and so has a root


def combine(matrix: Floats, array: Array) -> Array:
    """The product along the first axis. A NaN counts only where its factor is not zero."""
    if not (is_used := matrix.any(axis=0)).all():
        matrix, array = matrix[:, is_used], array[is_used]
    is_known = np.isfinite(array)
    total = np.tensordot(matrix, np.where(is_known, array, 0), 1)
    return np.where(np.tensordot(abs(matrix), 1.0 * ~is_known, 1) > 0, np.nan, total)


class Contrasts(NamedTuple):
    """Combinations of the slopes that are all zero exactly where the fitted values are constant.

    Each slope is compared with one of them, the pivot, whose own place is left as zero. A fit whose
    regressors span no constant has no pivot, and its slopes stay as they are.
    """

    is_pivot: Array
    ratios: Array

    @classmethod
    def of(cls, constant: Array, scales: Array) -> "Contrasts":
        """`constant` is the field of that name, and `scales` has each slope's unit."""
        sizes = abs(constant) / np.where(scales > 0, scales, np.finfo(float).tiny ** 0.5)
        is_pivot = (np.arange(len(constant))[:, None, None] == sizes.argmax(axis=0)) & (sizes > 0)
        pivot = np.where(is_pivot, constant, 0).sum(axis=0)
        return cls(is_pivot=is_pivot, ratios=constant / np.where(pivot == 0, 1, pivot))

    def __call__(self, values: Array) -> Array:
        is_pivot, ratios = self.is_pivot, self.ratios
        if values.ndim > 3:  # each slope has a vector
            is_pivot, ratios = is_pivot[:, None], ratios[:, None]
        moves = np.where(ratios == 0, 0, ratios * np.where(is_pivot, values, 0).sum(axis=0))
        return np.where(is_pivot, 0, values - moves)


class Combinations(Protocol):
    """What Wald's test needs to know of their covariance."""

    def scales(self) -> Array:
        """The unit of each, which is near its standard error."""

    def errors(self) -> Array:
        """Their standard errors."""

    def contrasted(self, contrasts: Contrasts) -> "Combinations":
        """Of those contrasts between them."""

    def whitened_squares(self, deviations: Array) -> Array:
        """deviations' · inverse(covariance) · deviations, or NaN if that has too few digits."""


class Scaled(NamedTuple):
    """`Combinations` of targets that share a design, and differ only in their noise."""

    of_unit_noise: Combinations
    noise: Array

    def scales(self) -> Array:
        return np.asarray(self.of_unit_noise.scales() * self.noise)

    def errors(self) -> Array:
        return np.asarray(self.of_unit_noise.errors() * self.noise)

    def contrasted(self, contrasts: Contrasts) -> "Scaled":
        return self._replace(of_unit_noise=self.of_unit_noise.contrasted(contrasts))

    def whitened_squares(self, deviations: Array) -> Array:
        noise = np.where(self.noise > 0, self.noise, np.nan)
        return self.of_unit_noise.whitened_squares(deviations / noise)


class Covariance(NamedTuple):
    """`Combinations` from `coef_cov`, which is all that a rolling fit has."""

    square: Array
    sizes: Array  # of the terms of each standard error
    is_empty: Any = False  # marks a combination that is zero, and so tests nothing

    @classmethod
    def of(cls, arrays: Arrays, matrix: Floats) -> "Covariance":
        array, size = arrays["coef_cov"], matrix.shape[1]
        used = np.flatnonzero(matrix.any(axis=0))
        square = array.reshape((size, size, *array.shape[1:]))[used][:, used]
        matrix = matrix[:, used]
        sizes = combine(abs(matrix), np.sqrt(diagonal(square)))
        square = combine(matrix, combine(matrix, square).swapaxes(0, 1))
        return cls(square=square, sizes=sizes)

    def scales(self) -> Array:
        return self.sizes

    def errors(self) -> Array:
        variances = diagonal(self.square)
        return np.sqrt(np.where(variances >= LEAST_SHARE * self.sizes**2, variances, np.nan))

    def contrasted(self, contrasts: Contrasts) -> "Covariance":
        sizes = contrasts._replace(ratios=-abs(contrasts.ratios))(self.sizes)
        square = contrasts(contrasts(self.square).swapaxes(0, 1))
        return Covariance(square=square, sizes=sizes, is_empty=contrasts.is_pivot)

    def whitened_squares(self, deviations: Array) -> Array:
        return whiten(deviations, self.square, LEAST_SHARE * self.sizes**2, self.is_empty)


def diagonal(square: Array) -> Array:
    return np.stack([square[k, k] for k in range(len(square))])


def whiten(deviations: Array, square: Array, floors: Array, is_empty: Any) -> Array:
    """deviations' · inverse(square) · deviations, and NaN unless each pivot is above its floor."""
    total: Array = 0 * deviations[0]
    for k in range(len(floors)):
        pivot = np.where(square[0, 0] > floors[k], square[0, 0], np.nan)
        pivot = pivot if is_empty is False else np.where(is_empty[k], 1, pivot)
        total, ratios = total + deviations[0] ** 2 / pivot, square[1:, 0] / pivot
        deviations = deviations[1:] - ratios * deviations[0]
        square = square[1:, 1:] - ratios[:, None] * square[0, 1:]
    return total

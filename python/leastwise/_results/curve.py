"""A fitted curve."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._adapters import UNLABELLED, Axis, LabelledArray
from .._checks import check_flag
from .._inputs.dates import read_new_regressors
from .._inputs.new_rows import read_new_rows
from .._inputs.schema import Schema
from .._solvers.exponential import Exponential
from .._types import Array, Data, Floats
from . import saving
from .fit import Fit
from .plot import plot_curve
from .predict import evaluate, predict_bounds, read_noise_weights
from .raw_fit import BOUNDS, arrange


class Linearised(NamedTuple):
    """A curve that was fitted to the values, and the x at which its fit's `level` is its value."""

    curve: Exponential
    origin: float

    def design(self, x: Floats) -> tuple[Floats, Floats]:
        """The derivatives by `level` and by the rate, as (row, target, 2), at x of (row, 1). Also
        how far the fit on those lies above the curve."""
        with np.errstate(all="ignore"):
            by_level = np.exp(self.curve.rate * (x - self.origin))
            # At the x = 0 of a power law, the curve is 0 whatever its rate.
            by_rate = np.where(np.isinf(x) & (by_level == 0), 0, self.curve(x) * (x - self.origin))
            return np.stack([by_level, by_rate], axis=2), by_rate * self.curve.rate


class CurveData(NamedTuple):
    """What a curve knows beyond its linear fit."""

    x: Floats  # of the points, as it was given or in days since the earliest
    names: tuple[Hashable, Hashable]  # of x and y
    linearised: Linearised | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class Curve:
    """A fitted curve. Call it to evaluate it.

    Attributes
    ----------
    kind : {"polynomial", "exponential", "power law"}
    params : ndarray, or xarray for xarray input
        ``(c0, c1, ...)`` in ascending powers, ``(c, k)`` for ``c·exp(kx)``, or ``(c, p)`` for
        ``c·x^p``. NaN where the points do not determine one, or float64 cannot hold it. Many
        targets add axes after the first.
    params_se : like params
        Their standard errors. That of ``c`` is by the delta method.
    fit : Fit
        The linear fit behind the curve. For the last two kinds it is in log space, or with
        ``space="linear"``, the last linearised fit.
    """

    kind: str
    params: Any
    params_se: Any = dataclasses.field(repr=False)
    fit: Fit[Any] = dataclasses.field(repr=False)
    _data: CurveData = dataclasses.field(repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return saving.reduce(self, vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        saving.restore(self, state)

    def __call__(self, x: Data) -> Any:
        """Evaluate the curve at a number, a date or an array, and return the values in kind."""
        labelled = self._read(x)
        return self._write(self._values(labelled.values), labelled)

    def predict_interval(
        self,
        x: Data,
        *,
        kind: Literal["confidence", "prediction"] = "confidence",
        level: float = 0.95,
        weights: Data = None,
    ) -> Any:
        """Find intervals around the curve. Needs SciPy.

        After a fit in log space they are exponentiated, so those of confidence are for the median.
        After ``space="linear"`` they come from the curve's derivatives.

        Parameters
        ----------
        x : number, date, array or series
        kind, level, weights
            As in `Fit.predict_interval`.

        Returns
        -------
        array or frame
            As from calling the curve, with a last axis of (lower, upper).
        """
        labelled, raw = self._read(x), self.fit._raw
        axis = labelled.axes[0] if labelled.values.ndim == 1 else UNLABELLED
        schema = raw.schema._replace(rows=axis, fits="row")
        noise_weights = read_noise_weights(raw, schema, labelled.values.size, kind, weights)
        return self._write(self._bounds(labelled.values, noise_weights, level), labelled, [BOUNDS])

    def plot(self, *, target: Hashable = None, ax: Any = None, log: bool = False) -> Any:
        """Draw the points, the curve and its 95% confidence band. Needs matplotlib and SciPy.

        Parameters
        ----------
        target, ax
            As in `Fit.plot`.
        log : bool, default False
            Whether to use the logarithmic axes on which an exponential or a power law is a line.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if check_flag("log", log) and self.kind == "polynomial":
            raise ValueError("log=True is for an exponential or a power law, not a polynomial")
        x, raw = self._data.x, self.fit._raw
        y = (raw.array("fitted") + raw.array("resid"))[0]
        y = y if self.kind == "polynomial" or self._data.linearised else np.exp(y)
        used = x[np.isfinite(y).any(axis=1)]
        used = used[used > 0] if log and self.kind == "power law" else used
        spacing = np.geomspace if self.kind == "power law" and used.all() else np.linspace
        grid = spacing(used.min(), used.max(), 300) if len(used) else used
        lines = np.concatenate([self._values(grid), self._bounds(grid, None, 0.95)])
        ax = plot_curve(raw, self._data.names, (x, y), (grid, lines), target, ax)
        if log:
            ax.set_yscale("log", nonpositive="mask")
        if log and self.kind == "power law":
            ax.set_xscale("log", nonpositive="mask")
        return ax

    def _read(self, x: Data) -> LabelledArray:
        dates = self.fit._raw.schema.dates
        return read_new_regressors("x", x, dates, shifts=True, any_shape=True)

    def _points(self, x: Array) -> Floats:
        """As (row, 1)."""
        points = x.astype(np.float64).reshape(-1, 1)
        with np.errstate(all="ignore"):
            return np.log(points) if self.kind == "power law" else points

    def _values(self, x: Array) -> Array:
        points, arrays = self._points(x), self.fit._raw.arrays
        if self._data.linearised is not None:
            return self._data.linearised.curve(points)[None]
        values = evaluate(self.fit._raw, points[..., None])
        if self.kind == "polynomial":
            return values
        # Through the logarithm, since c alone may overflow where the curve does not.
        with np.errstate(all="ignore"):
            return np.exp(np.where(np.isinf(points), arrays["beta"] * points, values))

    def _bounds(self, x: Array, weights: Array | None, level: float) -> Array:
        points, raw = self._points(x), self.fit._raw
        if self._data.linearised is not None:
            design, excess = self._data.linearised.design(points)
            return np.asarray(predict_bounds(raw, design, None, weights, level) - excess)
        bounds = predict_bounds(raw, points[..., None], None, weights, level)
        with np.errstate(over="ignore"):
            return bounds if self.kind == "polynomial" else np.exp(bounds)

    def _write(self, array: Array, labelled: LabelledArray, inner: Sequence[Axis] = ()) -> Any:
        schema: Schema = self.fit._raw.schema
        if schema.targets is None:
            axes = [axis._replace(role="target") for axis in labelled.axes]
            values = array[..., 0].T.reshape(labelled.values.shape + (len(array),) * len(inner))
            return labelled.adapter.write(values, [*axes, *inner], labelled.name)
        if labelled.values.ndim > 1:
            raise ValueError(
                f"x must be a number or 1-D for many targets, not {labelled.values.shape}"
            )
        as_line = schema._replace(sizes=(0, array.shape[2], 1), y_names=None, x_names=None)
        new_rows = read_new_rows(as_line, labelled, None, self.fit._raw.grouper())
        return arrange(array, new_rows[2], inner)

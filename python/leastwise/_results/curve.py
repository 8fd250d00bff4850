"""A fitted curve."""

import dataclasses
from typing import Any

import numpy as np

from .._inputs.new_rows import read_new_rows
from .._inputs.panel import read_record
from .._solvers import compiled
from .._types import Data, Floats
from .fit import Fit
from .outcome import arrange


@dataclasses.dataclass(frozen=True, eq=False)
class Curve:
    """A fitted curve. Call it to evaluate it.

    Attributes
    ----------
    kind : {"polynomial", "exponential", "power law"}
    params : ndarray
        ``(c0, c1, ...)`` in ascending powers, ``(c, k)`` for ``c·exp(kx)``, or ``(c, p)`` for
        ``c·x^p``. NaN where the points do not determine one, or float64 cannot hold it. Many
        targets add a last axis.
    fit : Fit
        The linear fit behind the curve. For the last two kinds it is in log space.
    """

    kind: str
    params: Floats
    fit: Fit[Any] = dataclasses.field(repr=False)

    def __call__(self, x: Data) -> Any:
        """Evaluate the curve at a number or an array, and return the values in kind."""
        record, outcome = read_record("x", x), self.fit._outcome
        points = record.values.astype(np.float64).reshape(-1, 1, 1)
        with np.errstate(all="ignore"):
            points = np.log(points) if self.kind == "power law" else points
            values = compiled.predict(outcome.planes, points, None)
            if self.kind != "polynomial":
                # Through the logarithm, since c alone may overflow where the curve does not.
                limits = outcome.planes["beta"] * points[:, 0]
                values = np.exp(np.where(np.isinf(points[:, 0]), limits, values))
        if outcome.legend.targets is not None:
            if record.values.ndim > 1:
                raise ValueError(
                    f"x must be a number or 1-D for many targets, not {record.values.shape}"
                )
            as_line = dataclasses.replace(
                outcome.legend, sizes=(0, values.shape[2], 1), columns={"y": None, "X": None}
            )
            return arrange(values, read_new_rows(as_line, record, None)[2])
        axes = [axis._replace(role="target") for axis in record.axes]
        return record.container.write(values.reshape(record.values.shape), axes, record.name)

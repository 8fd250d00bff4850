"""Labels on: results in the library, and with the names, that the inputs had."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._extras import require
from ._types import Array


class Axis(NamedTuple):
    role: str  # "row", "group", "target", "regressor", "coefficient", "other" or "bound"
    labels: Any


@dataclass
class Labels:
    """The shape and names of a panel. Names are None where the input had none."""

    library: str
    index: Any  # of the rows
    has_targets: bool  # whether y, and so every result, has a target axis
    target_names: Any
    has_regressors: bool  # whether beta has a regressor axis
    regressor_names: Any
    y_name: Any = None
    template: Any = None  # an xarray input's dimensions

    def targets(self, count: int) -> Any:
        if self.target_names is not None:
            return self.target_names
        return range(count) if self.has_targets else ["y" if self.y_name is None else self.y_name]

    def regressors(self, count: int) -> Any:
        if self.regressor_names is not None:
            return self.regressor_names
        return [f"x{j}" for j in range(count)] if self.has_regressors else ["x"]

    def put_on(self, values: Array, axes: list[Axis]) -> Any:
        if self.template is not None:
            return self.template.put_on(values, axes)
        if self.library == "numpy" or not axes:
            return values[()]
        return self._as_frame(values, axes)

    def _as_frame(self, values: Array, axes: list[Axis]) -> Any:
        library = require(self.library, "a labelled result")
        if len(axes) > 2:
            # Targets stay innermost, so that picking a regressor leaves a frame like y.
            outer = 2 if axes[1].role == "target" else 1
            rest = axes[:outer] + axes[outer + 1 :]
            parts = [self._as_frame(part, rest) for part in np.moveaxis(values, outer, 0)]
            if self.library == "polars":
                return dict(zip(axes[outer].labels, parts, strict=True))
            if not parts:
                return library.DataFrame(index=axes[0].labels)
            return library.concat(parts, axis=1, keys=axes[outer].labels)
        if self.library == "polars":
            if len(axes) == 1:
                return library.Series("" if self.y_name is None else str(self.y_name), values)
            return library.DataFrame(values, [str(label) for label in axes[1].labels], orient="row")
        if len(axes) == 1:
            return library.Series(values, axes[0].labels, name=self.y_name, copy=False)
        return library.DataFrame(values, axes[0].labels, axes[1].labels, copy=False)

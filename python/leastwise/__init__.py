"""Fast, exact least squares: rolling regressions, single fits and drop-ins for NumPy."""

from . import reference
from . import scipy as scipy  # not in __all__, where it would replace the user's own scipy
from ._curves import fit_exponential, fit_polynomial, fit_power_law
from ._fields import Status
from ._lstsq import lstsq
from ._native import instruction_set
from ._ols import ols, residuals
from ._patch import patch
from ._pinv import pinv
from ._results.curve import Curve
from ._results.fit import Fit
from ._results.hypothesis import Test
from ._rolling import rolling_beta, rolling_ols
from ._stream import RollingStream

__version__ = "0.4.0"
__all__ = [
    "Curve",
    "Fit",
    "RollingStream",
    "Status",
    "Test",
    "fit_exponential",
    "fit_polynomial",
    "fit_power_law",
    "instruction_set",
    "lstsq",
    "ols",
    "patch",
    "pinv",
    "reference",
    "residuals",
    "rolling_beta",
    "rolling_ols",
]

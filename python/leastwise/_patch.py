"""The public `patch`. It loads `_switch/` when it is called, so that importing stays quick."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._switch.patching import Patch


def patch() -> "Patch":
    """Send all calls of NumPy's and SciPy's ``lstsq`` and ``pinv`` to leastwise.

    That includes ``numpy.polyfit``, scikit-learn and statsmodels, whenever they were imported. It
    holds for all threads of this process, and uses no more threads than BLAS may. Calls that
    leastwise would not speed up go to the original.

    Returns
    -------
    context manager
        The patch is in force at once, until its ``with`` block ends or you call its ``undo()``.
        Patches may nest.

    Raises
    ------
    RuntimeError
        If either ``lstsq`` has been replaced, or is of a version that leastwise cannot switch.

    Examples
    --------
    >>> import leastwise as lw, numpy as np
    >>> with lw.patch():
    ...     np.polyfit([0, 1, 2], [1, 3, 5], 1)
    array([2., 1.])
    """
    from ._switch.patching import Patch

    return Patch()

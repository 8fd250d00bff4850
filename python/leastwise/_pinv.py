"""The drop-in for numpy.linalg.pinv."""

from __future__ import annotations

from ._inputs.inversion import DEFAULT_RCOND, Absent, leave_inverse_to_numpy, read_inversion
from ._native import core
from ._solvers.dense import invert
from ._types import Array, Data, Numbers


def pinv(
    a: Data,
    rcond: Numbers | None = None,
    hermitian: bool = False,
    *,
    rtol: Numbers | Absent | None = Absent.RTOL,
) -> Array:
    """Find the Moore-Penrose pseudo-inverse of a matrix, as ``numpy.linalg.pinv`` does.

    Parameters
    ----------
    a : array, (m, n) or (..., m, n)
        A matrix, or a stack of them.
    rcond : float or array, (...), optional
        Singular values up to this share of the largest count as zero. The default is 1e-15.
    hermitian : bool, default False
        Whether ``a`` is Hermitian. Then its lower triangle stands for all of it.
    rtol : float or array, (...), optional
        Another name for ``rcond``, but None means ``max(m, n)`` times the epsilon of ``a``'s dtype.

    Returns
    -------
    ndarray, (..., n, m)
        The matrix that takes any ``b`` to the ``x`` of ``lstsq(a, b)``.

    Raises
    ------
    numpy.linalg.LinAlgError
        If ``a`` is not a matrix, or is not finite.

    See Also
    --------
    lstsq : The solution itself, without this matrix.

    Examples
    --------
    >>> from leastwise import pinv
    >>> pinv([[1, 1], [1, 1], [0, 0]])
    array([[0.25, 0.25, 0.  ],
           [0.25, 0.25, 0.  ]])
    """
    if rtol is Absent.RTOL and hermitian is False:
        inverse = core.small_pinv(a, DEFAULT_RCOND if rcond is None else rcond)
        if inverse is not None:
            return inverse
    inverse = leave_inverse_to_numpy(a, rcond, hermitian, rtol)
    return invert(read_inversion(a, rcond, hermitian, rtol)) if inverse is None else inverse

"""Calls that run for seconds or hours, to be interrupted by a test and by a benchmark."""

import numpy as np

import leastwise as lw

NUMBERS = np.random.default_rng(0).standard_normal(10**6)


def huge(*shape):
    """An array that repeats a few numbers, and so takes no memory."""
    strides = [8 * 7**axis * (size < 10**5) for axis, size in enumerate(shape)]
    return np.lib.stride_tricks.as_strided(NUMBERS, shape, strides)


def chain(rows):
    """Two keys whose levels are each linked to their neighbours alone."""
    return np.c_[np.arange(rows) // 4, (np.arange(rows) + 2) // 4]


def scattered(rows):
    """Keys or times that are all different, and in no order."""
    return np.arange(rows) * 0x1E3779B97F4A7C15


LONG_CALLS = {
    "grouping": lambda: lw.rolling_ols(huge(3 * 10**7), None, 2, by=scattered(3 * 10**7)),
    "sorting": lambda: lw.rolling_ols(huge(3 * 10**7), None, 2, time=scattered(3 * 10**7)),
    "rolling": lambda: lw.rolling_ols(huge(9000, 4000), huge(9000, 4000, 90), 200, at=range(999)),
    "expanding": lambda: lw.rolling_ols(huge(10**8), huge(10**8, 40), None, min_obs=99, at=[-1]),
    "refit": lambda: lw.rolling_ols(huge(10**6), huge(10**6, 9), 10**5, min_obs=99, method="qr"),
    "ols": lambda: lw.ols(huge(5000, 3000), huge(5000, 3000, 60)),
    "absorb": lambda: lw.ols(huge(10**6), huge(10**6, 90), absorb=chain(10**6)),
    "lstsq": lambda: lw.lstsq(huge(10**8, 300), huge(10**8)),
    "wide": lambda: lw.lstsq(huge(300, 99_999), huge(300)),
    "pinv": lambda: lw.pinv(huge(12_000, 2500)),
    "tall stack": lambda: lw.lstsq(huge(2, 10**7, 200), huge(10**7), threads=1),
    "by Eigen": lambda: lw.lstsq(huge(10**8, 300), huge(10**8), method="qr"),
    "stack": lambda: lw.lstsq(huge(10**5, 900, 100), huge(900)),
}

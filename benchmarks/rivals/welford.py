"""An exponentially weighted slope by Welford's update, compiled by Numba. It checks nothing."""

import numba
import numpy as np


@numba.njit(error_model="numpy")
def welford_betas(y: np.ndarray, x: np.ndarray, decay: float) -> np.ndarray:
    betas = np.empty(len(y))
    weight = x_mean = y_mean = squares = products = 0.0
    for row in range(len(y)):
        weight = decay * weight + 1
        share = 1 / weight
        x_step = x[row] - x_mean
        x_mean += share * x_step
        y_mean += share * (y[row] - y_mean)
        squares = decay * squares + x_step * (x[row] - x_mean)
        products = decay * products + x_step * (y[row] - y_mean)
        betas[row] = products / squares
    return betas

"""The cost of a call under `patch` over the original's, across shapes, dtypes and sides.

python -m benchmarks.tools.patch_grid    # prints the worst case of each shape
"""

import itertools
import time
from functools import partial

import numpy as np
import scipy.linalg

import leastwise as lw

from ..timing import SPIN_SECONDS, best_time
from .markdown_table import markdown_table

SHAPES = [
    *((size, size) for size in (1, 3, 6, 12, 16, 24, 48, 64, 128, 256, 512)),
    *[(60, 2), (100, 24), (200, 32), (1000, 1), (1000, 300), (800, 128), (1600, 256), (2400, 600)],
    *[(5000, 10), (5000, 20), (100_000, 3)],
    *[(2, 5), (1, 1000), (3, 3000), (20, 200), (300, 1000), (10, 20_000)],
]
SOLVERS = {
    "NumPy's lstsq": np.linalg.lstsq,
    "SciPy's lstsq": partial(scipy.linalg.lstsq, check_finite=False),
    "SciPy's gelsy": partial(scipy.linalg.lstsq, check_finite=False, lapack_driver="gelsy"),
}
INVERTERS = {
    "NumPy's pinv": np.linalg.pinv,
    "SciPy's pinv": partial(scipy.linalg.pinv, check_finite=False),
}
TURN_SECONDS = 0.01  # brief, since the grid has thousands of calls
LOSS = 1.1  # a smaller cost is within the noise


def cost(call):
    """A loss is measured again, once BLAS's threads have stopped spinning."""
    theirs = ours = np.inf
    for pause in 0, SPIN_SECONDS, SPIN_SECONDS:
        theirs = min(theirs, best_time(call, TURN_SECONDS, min_calls=2))
        time.sleep(pause)
        with lw.patch():
            ours = min(ours, best_time(call, TURN_SECONDS, min_calls=2))
        if ours < LOSS * theirs:
            break
    return ours / theirs


def costs(rows, columns):
    rng = np.random.default_rng(0)
    for letter, sides, is_deficient in itertools.product("dfDF", (1, 30, 1000), (False, True)):
        if max(rows, columns) * sides > 1e6:
            continue
        a, b = (
            (rng.normal(size=(rows, size, 2)) @ [1, 1j if letter.isupper() else 0]).astype(letter)
            for size in (columns, sides)
        )
        if is_deficient:
            a[:, -1], a[-1] = a[:, 0], a[0]
        kind = f"{a.dtype}, deficient" if is_deficient else f"{a.dtype}"
        for name, solve in SOLVERS.items():
            yield cost(partial(solve, a, b)), f"{name}, {kind}, {sides} sides"
        if sides == 1:
            for name, invert in INVERTERS.items():
                yield cost(partial(invert, a)), f"{name}, {kind}"


if __name__ == "__main__":
    worst = {shape: max(costs(*shape)) for shape in SHAPES}
    rows = [[f"{m:,}×{n:,}", f"{ratio:.2f}×", case] for (m, n), (ratio, case) in worst.items()]
    print(markdown_table(["Shape", "Costs at most", "On"], rows))

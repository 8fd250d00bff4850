"""Print tables of correct digits as Markdown.

    python -m benchmarks.tools.accuracy FOLDER

FOLDER holds the .dat files of NIST's Statistical Reference Datasets for linear regression.
"""

import re
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scipy.linalg
import statsmodels.api as sm

import leastwise as lw

from ..rivals.rolling import LIBRARIES
from .markdown_table import markdown_table

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from exact import HARD_CASES, HARD_WINDOW, digits, exact_fit, exact_windows, hard_case

# Those that are installed.
ROLLING = {name: entry for name, entry in LIBRARIES.items() if all(map(find_spec, entry.needs))}


def read_nist(path):
    """y, the design with its constant, the powers in it, and the certified coefficients."""
    header, _, table = path.read_text().rpartition("Data:")
    data = np.loadtxt(table.splitlines()[1:])
    certified = np.array(re.findall(r"^ +B(\d+) +(\S+) +\S+ *$", header, re.MULTILINE), float)
    powers = certified[:, 0].astype(int)
    is_polynomial = data.shape[1] == 2
    design = data[:, 1:] ** powers if is_polynomial else sm.add_constant(data[:, 1:])
    return data[:, 0], design, powers if is_polynomial else None, certified[:, 1]


def nist_table(folder):
    def ols(y, design):
        has_ones = bool((design[:, 0] == 1).all())
        fit = lw.ols(y, design[:, int(has_ones) :], intercept=has_ones)
        if has_ones:
            return np.r_[fit.alpha, fit.beta]
        return fit.beta

    solvers = {
        "exact, on float64 input": lambda y, a: exact_fit(y, a, intercept=False).coefficients,
        "`ols`": ols,
        "`lstsq`": lambda y, a: lw.lstsq(a, y)[0],
        "NumPy": lambda y, a: np.linalg.lstsq(a, y)[0],
        "SciPy gelsy": lambda y, a: scipy.linalg.lstsq(a, y, lapack_driver="gelsy")[0],
        "statsmodels": lambda y, a: sm.OLS(y, a).fit().params,
        "normal equations": lambda y, a: np.linalg.solve(a.T @ a, a.T @ y),
    }
    rows = []
    for path in sorted(Path(folder).glob("*.dat")):
        y, design, powers, certified = read_nist(path)
        found = [solve(y, design) for solve in solvers.values()]
        if powers is not None and powers[0] == 0:
            found.append(lw.fit_polynomial(design[:, 1], y, powers[-1]).params)
        # NIST certifies 15 digits.
        scores = [f"{min(15, *map(digits, estimates, certified)):.1f}" for estimates in found]
        rows.append([path.stem, *scores, ""][: len(solvers) + 2])
    return markdown_table(["Set", *solvers, "`fit_polynomial`"], rows)


def talib_digits(y, x, ends):
    """TA-Lib takes prices, so it is scored on the returns that it forms from them, if any exist."""
    import talib

    asset, index = (np.cumprod(np.r_[1, 1 + returns]) for returns in (y, x))
    if not np.isfinite([asset, index]).all():
        return {}
    y, x = (np.diff(prices) / prices[:-1] for prices in (asset, index))
    exact = [fit.coefficients[1:] for fit in exact_windows(y, x[:, None], HARD_WINDOW, ends)]
    return {"TA-Lib": min(map(digits, talib.BETA(index, asset, HARD_WINDOW)[1:][ends], exact))}


def rolling_digits(name):
    """Each library's digits in its worst window. The table of rivals takes no weights."""
    y, X, weights, ends, _ = hard_case(name)
    if weights is not None:
        return {}
    exact = [fit.coefficients[1:] for fit in exact_windows(y, X, HARD_WINDOW, ends)]
    X = np.where(np.isfinite(X), X, np.nan)
    scores = talib_digits(y, X[:, 0], ends) if X.shape[1] == 1 and find_spec("talib") else {}
    for library, rival in ROLLING.items():
        if not rival.takes(X.shape[1], gaps=np.isnan(y).any()):
            continue
        run = rival.prepare(y[:, None], X, HARD_WINDOW, 20)
        try:
            scores[library] = min(map(digits, run.slopes(run.call())[ends, 0], exact))
        except np.linalg.LinAlgError:
            scores[library] = 0.0
    return scores


def rolling_table():
    libraries = [*ROLLING, "TA-Lib"]
    rows = [
        [name, *(f"{scores[library]:.1f}" if library in scores else "" for library in libraries)]
        for name in HARD_CASES
        if (scores := rolling_digits(name))
    ]
    return markdown_table(["Case", *libraries], rows)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not any(Path(sys.argv[1]).glob("*.dat")):
        sys.exit(__doc__)
    warnings.simplefilter("ignore")  # the rivals' complaints about these designs
    print(nist_table(sys.argv[1]), rolling_table(), sep="\n\n")

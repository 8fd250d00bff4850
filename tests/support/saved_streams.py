"""Streams of each kind for tests/data/.

`python tests/support/saved_streams.py tests/data/streams_of_X.Y.Z.pickle` saves them with the
installed release, after their first rows.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import leastwise as lw

SAVED_ROWS = 300  # more than an expanding stream keeps, so the first are only in its factors
_STEPS = np.arange(SAVED_ROWS + 40)[:, None]
TIME = pd.date_range("2024-01-01", periods=len(_STEPS), freq="7h", tz="Europe/Paris")
Y = pd.DataFrame(np.cos(_STEPS * [0.3, 1.1]), TIME, ["a", "b"]).mask(_STEPS % [7, 11] == 3)
X = pd.DataFrame(np.sin(_STEPS * [0.7, 1.9]), TIME, ["mkt", "smb"]).astype({"smb": np.float32})
WEIGHTS = pd.Series(1.0 + _STEPS[:, 0] % 3, TIME)

# A later release may add to these, but not change one.
SETTINGS = {
    "rows": {"window": 24, "stats": ["beta_se", "resid_oos"]},
    "expanding": {"window": None, "stats": ["r2"], "intercept": False},
    "half-life": {"window": None, "halflife": "10d", "stats": ["sigma"]},
    "months": {"window": "2mo", "halflife": 50},
    "business days": {"window": pd.offsets.CustomBusinessDay(9, holidays=["2024-03-29"])},
    "restricted": {"window": "5d", "ridge": 0.5, "constraints": ([1, 1], 1), "bounds": (0, 1)},
}
MIN_OBS = 5


def save(path):
    streams = {name: lw.RollingStream(min_obs=MIN_OBS, **given) for name, given in SETTINGS.items()}
    for stream in streams.values():
        stream.extend(Y[:SAVED_ROWS], X[:SAVED_ROWS], WEIGHTS[:SAVED_ROWS])
    with path.open("xb") as file:
        pickle.dump(streams, file)


if __name__ == "__main__":
    save(Path(sys.argv[1]))

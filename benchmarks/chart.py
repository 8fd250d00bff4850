"""Draw speed against correct digits, for one regressor.

python benchmarks/chart.py docs/images/speed_and_digits.png
"""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
from accuracy import HARD_CASES, ROLLING, rolling_digits
from report import run

warnings.simplefilter("ignore")  # the rivals' complaints about the hard cases
(case,), cpu = run(["-k", "Standard and 1 and not gaps"])
scores = [own for name in HARD_CASES if (own := rolling_digits(name)).keys() >= set(ROLLING)]

figure, ax = plt.subplots(figsize=(8, 4.4), layout="constrained")
for number, library in enumerate(ROLLING):
    speed, digits = 1 / case["seconds"][library], [own[library] for own in scores]
    colour = "C1" if library == "leastwise" else "C0"
    ax.plot([speed] * 2, [min(digits), max(digits)], color=colour, alpha=0.3, linewidth=5)
    ax.scatter([speed] * len(digits), digits, color=colour, s=14)
    place = np.array([-9, 0] if number % 2 else [10, 0])
    ax.annotate(
        library,
        (speed, 12.5 if library == "leastwise" else 6),
        place,
        textcoords="offset points",
        rotation=90,
        ha="center",
        va="center",
    )
ax.set(xscale="log", xlabel="windows a second", ylabel="correct digits in the worst window")
ax.set(ylim=(-0.5, 16.5), title=f"One dot for each hard case ({cpu}, two threads)")
ax.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1], dpi=110)

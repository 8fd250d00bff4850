"""Three-factor exposures of 30 US equity portfolios over 60 months, and the README's picture.

    python docs/examples/factor_exposures.py [picture.png]

The returns are Kenneth French's, as shipped with linearmodels.
"""

import sys

import matplotlib.pyplot as plt
import statsmodels.api as sm
from linearmodels.datasets import french
from statsmodels.regression.rolling import RollingOLS

import leastwise as lw

data = french.load().set_index("dates")
factors = data[["MktRF", "SMB", "HML"]]
excess = data.loc[:, "NoDur":].sub(data["RF"], axis=0)

fit = lw.rolling_ols(excess, factors, 60, stats=["beta_se", "df_resid"])
print(fit)

worst = 0.0
for name in excess:
    theirs = RollingOLS(excess[name], sm.add_constant(factors), 60).fit()
    for ours, expected in (fit.beta, theirs.params), (fit.beta_se, theirs.bse):
        difference = ours.xs(name, axis=1, level=1) - expected[factors.columns]
        worst = max(worst, difference[59:].abs().to_numpy().max())
print(f"largest difference from statsmodels, in betas and their errors: {worst:.1e}")
assert worst < 1e-10

figure, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
fit.plot(target="Utils", regressor="MktRF", ax=ax)
ax.set(title="US utilities: market beta over 60 months, in a three-factor model", ylabel="beta")
ax.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "rolling_beta.png", dpi=110)

"""What polynomials, exponentials and power laws return, and the points that they refuse."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from numpy import nan
from numpy.testing import assert_allclose


class TestCurves:
    X = np.arange(1.0, 9)

    @pytest.mark.parametrize("degree", [0, 1, 3])
    def test_polynomial_matches_numpy(self, lw, rng, degree):
        y, weights = rng.normal(size=8), rng.uniform(1, 2, 8)
        curve = lw.fit_polynomial(
            np.r_[self.X, nan], np.r_[y, 1], degree, weights=np.r_[weights, 1]
        )
        expected = np.polyfit(self.X, y, degree, w=weights**0.5)
        assert_allclose(curve.params, expected[::-1])
        assert_allclose(curve([[0.5, 9]]), np.polyval(expected, [[0.5, 9]]))
        assert_allclose(curve(2), np.polyval(expected, 2))

    def test_exponential_and_power_law_are_fitted_in_log_space(self, lw, rng):
        y = rng.lognormal(size=8)
        for fit, regressor in (lw.fit_exponential, self.X), (lw.fit_power_law, np.log(self.X)):
            curve, line = fit(self.X, y), lw.ols(np.log(y), regressor)
            assert_close(curve.fit, line)
            assert_allclose(curve.params, [np.exp(line.alpha), line.beta])
            assert_allclose(curve(self.X), np.exp(line.fitted))

    def test_an_exponential_in_calendar_years_survives_its_tiny_constant(self, lw):
        assert_allclose(lw.fit_exponential(2020 + self.X, 2**self.X)(2030), 1024)

    def test_a_series_comes_back(self, lw):
        x = pd.Series(self.X, list("abcdefgh"), name="t")
        curve = lw.fit_polynomial(x, x**2, 2)
        assert list(curve.fit.beta.index) == ["t", "t^2"]
        pd.testing.assert_series_equal(curve(x), x**2)

    def test_bad_points(self, lw):
        with pytest.raises(ValueError, match=r"positive.*y\[2\] is 0.0"):
            lw.fit_exponential(self.X, 3 - self.X)
        with pytest.raises(ValueError, match=r"positive.*x\[0\] is -1.0"):
            lw.fit_power_law(self.X - 2, self.X)
        for unit in 1e200, 1e-200:
            with pytest.raises(ValueError, match="rescale x"):
                lw.fit_polynomial(self.X * unit, self.X, 2)
        for degree in -1, 10**9:
            with pytest.raises(ValueError, match="degree"):
                lw.fit_polynomial(self.X, self.X, degree)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fit_polynomial", {"degree": 2}),
        ("fit_exponential", {}),
        ("fit_power_law", {"space": "linear"}),
    ],
)
def test_each_target_may_have_its_own_weights(lw, rng, name, options):
    x, fit = np.linspace(1, 4, 20), getattr(lw, name)
    y, weights = x[:, None] ** 2 * rng.lognormal(0, 0.1, (20, 2)), rng.uniform(0.1, 2, (20, 2))
    alone = [fit(x, y[:, n], weights=weights[:, n], **options).params for n in range(2)]
    assert_allclose(fit(x, y, weights=weights, **options).params.T, alone, rtol=1e-7)

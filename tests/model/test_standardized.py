"""Standardized coefficients of products and powers equal those of a fit to standardized variables."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linreg_core as lr
from tests.support import ROOT

DATA = pd.read_csv(ROOT / "tests" / "model" / "r" / "data.csv")


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("terms", "formula"),
    [
        (["a", "b", lr.interaction("a", "b")], "a * b"),
        ([lr.poly("year", 3), "a"], "year + I(year ** 2) + I(year ** 3) + a"),
        ([lr.centred(lr.log("a")), "b", lr.interaction("a", "b")], "log_a * b"),
        (["a", "b", "year", *map(lr.interaction, "aab", ["b", "year", "year"], strict=True)], "(a + b + year) ** 2"),
    ],
)
def test_numbers_are_standardized_before_they_are_multiplied(terms, formula, weights):
    frame = DATA[["y", "a", "b", "year"]].assign(log_a=np.log(DATA["a"]))
    row_weights = DATA["w"] if weights else np.ones(len(DATA))
    centered = frame - np.average(frame, axis=0, weights=row_weights)
    scaled = centered / np.sqrt(np.average(centered**2, axis=0, weights=row_weights) * len(frame) / (len(frame) - 1))
    expected = smf.wls(f"y ~ {formula}", scaled, weights=row_weights).fit(cov_type="HC1", use_t=True)
    actual = lr.fit(DATA, "y", terms, weights=weights, errors="HC1").standardized
    np.testing.assert_allclose(actual["estimate"], expected.params[1:], rtol=1e-8)
    np.testing.assert_allclose(actual[["ci_low", "ci_high"]], expected.conf_int()[1:], rtol=1e-8)


def test_indicator_in_a_product_is_scaled_by_its_own_deviation():
    indicators = pd.get_dummies(DATA["g"], drop_first=True, dtype=float)
    scaled = (indicators / indicators.std()).assign(
        **{name: (DATA[name] - DATA[name].mean()) / DATA[name].std() for name in "yb"}
    )
    expected = smf.ols("y ~ b + north + west + b:north + b:west", scaled).fit().params[1:]
    actual = lr.fit(DATA, "y", ["b", "g", lr.interaction("b", "g")]).standardized
    np.testing.assert_allclose(actual["estimate"], expected, rtol=1e-8)

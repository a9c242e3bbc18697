"""Invariants of regression that hold for any data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import linreg_core as lr
from tests.support import get_note, solve_exactly

seeds = st.integers(0, 2**32 - 1)
TERMS = [
    ["x", "g"],
    ["g", "x", lr.interaction("x", "g")],
    [lr.poly("x", 2), lr.log("z"), "g", lr.interaction("z", "g")],
    [lr.standardized("x"), "z", lr.interaction("x", "z"), "g"],
]
COVARIANCE_OPTIONS = [{}, {"errors": "HC1"}, {"errors": "HC3", "weights": "w"}, {"cluster": "firm"}]


def generate_frame(seed, n=80, level_count=3):
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.resize([f"g{level:03}" for level in range(level_count)], n))
    frame = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(1, 9, n), "g": g})
    frame = frame.assign(w=rng.integers(1, 5, n), firm=rng.integers(0, 25, n))
    return frame.assign(y=frame["x"] + (g == "g001") * frame["z"] + rng.normal(size=n))


@given(
    seeds, st.sampled_from(TERMS), st.sampled_from(COVARIANCE_OPTIONS), st.sampled_from([3, 11]), st.integers(-40, 40)
)
def test_fit_is_invariant_to_row_order_units_and_reference_level(seed, terms, options, level_count, exponent):
    frame = generate_frame(seed, level_count=level_count)
    fit = lr.fit(frame, "y", terms, **options)
    changed = frame.assign(x=frame["x"] * 10.0**exponent, z=frame["z"] * 1e3).sample(frac=1, random_state=seed)
    changed_fit = lr.fit(changed, "y", [lr.category("g", "g002") if term == "g" else term for term in terms], **options)
    np.testing.assert_allclose(changed_fit.observations.sort_index(), fit.observations, rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(changed_fit.anova["p_value"], fit.anova["p_value"], rtol=1e-6)


@given(seeds, st.sampled_from(TERMS[:3]))
def test_integer_weights_equal_repeated_rows(seed, terms):
    frame = generate_frame(seed).assign(w=lambda frame: frame["w"] - 1)
    weighted, repeated = (
        lr.fit(frame, "y", terms, weights="w"),
        lr.fit(frame.loc[frame.index.repeat(frame["w"])], "y", terms),
    )
    np.testing.assert_allclose(weighted.terms["estimate"], repeated.terms["estimate"], rtol=1e-9)
    assert weighted.summary.r2 == pytest.approx(repeated.summary.r2)


@given(seeds, st.sampled_from([0, 2000, 1.7e9]))
def test_group_slopes_keep_full_precision_with_large_offset(seed, offset):
    frame = generate_frame(seed, 40).assign(x=lambda frame: frame["x"] + offset)
    dummies = pd.get_dummies(frame["g"], drop_first=True, dtype=float)
    design = pd.concat([frame["x"], dummies, dummies.mul(frame["x"], axis=0).add_prefix("x"), frame["y"]], axis=1)
    estimates, std_errors = solve_exactly(design)
    terms = lr.fit(frame, "y", ["x", "g", lr.interaction("x", "g")]).terms
    np.testing.assert_allclose(terms["estimate"], estimates, rtol=1e-13)
    np.testing.assert_allclose(terms["std_error"], std_errors, rtol=1e-10)


@pytest.mark.parametrize("covariance_type", ["HC1", "HC3", "cluster", "HAC"])
def test_large_weighted_fit_matches_statsmodels(covariance_type):
    frame = generate_frame(0, 120_000, level_count=12).assign(firm=lambda frame: frame.index % 7_001)
    options = {"cluster": "firm"} if covariance_type == "cluster" else {"errors": covariance_type}
    keywords = {"cluster": {"groups": frame["firm"]}, "HAC": {"maxlags": 19, "use_correction": True}}.get(
        covariance_type
    )
    sqrt_weights = np.sqrt(frame["w"])
    unweighted_model = smf.ols("y ~ g + x + z", frame)
    reference_fit = type(unweighted_model)(
        unweighted_model.endog * sqrt_weights, unweighted_model.exog * sqrt_weights.to_numpy()[:, None]
    ).fit("pinv", covariance_type, keywords)
    terms = lr.fit(frame, "y", ["g", "x", "z"], weights="w", **options).terms
    np.testing.assert_allclose(terms[["estimate", "std_error"]].T, [reference_fit.params, reference_fit.bse], rtol=1e-8)


def test_thousand_levels_give_group_means_and_id_column_is_rejected():
    frame = generate_frame(0, 20_000, level_count=1_000)
    means = frame.groupby("g")["y"].mean()
    terms = lr.fit(frame, "y", "g").terms
    np.testing.assert_allclose(terms["estimate"], [means.iloc[0], *(means - means.iloc[0]).iloc[1:]], atol=1e-10)
    for ids in (frame.index % 1_501, frame.index[:50]):
        with pytest.raises(lr.ModelError, match="likely an ID"):
            lr.fit(frame.iloc[: len(ids)].assign(g=ids.astype(str)), "y", "g")


def test_nested_category_loses_its_last_level():
    frame = generate_frame(0, level_count=4).iloc[3:].assign(half=lambda frame: frame["g"] > "g001")
    terms = lr.fit(frame, "y", ["half", "g"]).terms
    assert terms["term"][terms["estimate"].isna()].tolist() == ["g[g003]"]
    reference_fit = smf.ols("y ~ half + I(g == 'g001') + I(g == 'g002')", frame).fit()
    np.testing.assert_allclose(terms["estimate"].dropna(), reference_fit.params)


def test_rows_outside_domain_of_transform_or_weight_are_reported():
    frame = pd.DataFrame({"x": [0, 1, 2, 3, 4, 5, 6], "z": [1, 1, 0, 2, 3, 5, 4], "y": [1, 2, 3, -1, 0, 6, 9]})
    fit = lr.fit(frame, lr.sqrt("y"), lr.log("x"), weights=lr.Inverse("z"))
    assert [str(note) for note in fit.notes if not note.routine] == [
        "1 of 7 rows is left out because sqrt(y) needs a value zero or above: row 4.",
        "1 of 6 rows is left out because log(x) needs a value above zero: row 1.",
        "1 of 5 rows is left out because the weight 1/z needs a value above zero: row 3.",
    ]


def test_levels_that_differ_only_in_spelling_are_reported():
    frame = generate_frame(0).replace({"g": {"g002": "G001."}})
    assert '"G001." and "g001" count as different' in str(get_note(lr.fit(frame, "y", "g"), "similar_levels"))


@pytest.mark.parametrize("n", [10, 4_000, 200_000])
@pytest.mark.parametrize("constant", ["g", lr.interaction("p", "q")])
def test_constant_category_or_product_gets_no_estimate(n, constant):
    frame = generate_frame(0, n, level_count=1).assign(p=0.1, q=7)
    slope, intercept = np.polyfit(frame["x"], frame["y"], 1)
    np.testing.assert_allclose(lr.fit(frame, "y", ["x", constant]).terms["estimate"], [intercept, slope, np.nan])

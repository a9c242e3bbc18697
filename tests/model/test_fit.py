"""`lr.fit`: results, missing values and errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import linreg_core as lr
from linreg_core.postestimation import effects
from linreg_core.postestimation.teaching import compute_line_sums
from tests.support import create_noisy_frame, fit_all_columns, get_note, get_note_kinds


def test_ten_points_match_textbook_values():
    fit = lr.fit(lr.EXAMPLES["ten_points"].frame(), "y", ["x"])
    assert fit.terms["term"].tolist() == ["(Intercept)", "x"]
    assert fit.terms["estimate"].tolist() == pytest.approx([154.5454545454545, 117.87878787878788], rel=1e-15)
    steps = compute_line_sums(fit)
    assert (steps.x_mean, steps.y_mean, steps.ss_xy, steps.ss_xx) == (4.5, 685, 9725, 82.5)


def test_predictions_outside_synthetic_range_are_extrapolated():
    frame = lr.Synthetic().frame()
    predicted = lr.fit(frame, "y", "x").predict({"x": [0.5, 2, 3]})
    assert predicted["extrapolated"].tolist() == [False, True, True]
    np.testing.assert_allclose(predicted["prediction"], np.polyval(np.polyfit(frame.x, frame.y, 1), [0.5, 2, 3]))


@pytest.mark.parametrize(
    ("n", "predictor_count", "missing_fraction", "noise"),
    [(150_001, 3, 0, 1), (150_001, 3, 0.01, 1e-3), (20_000, 35, 0.001, 1)],
)
def test_large_fit_matches_statsmodels(n, predictor_count, missing_fraction, noise):
    frame = create_noisy_frame(n, predictor_count, noise=noise)
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < missing_fraction)
    fit = fit_all_columns(frame)
    reference_fit = sm.OLS(frame["y"], sm.add_constant(frame.drop(columns="y")), missing="drop").fit()
    np.testing.assert_allclose(fit.terms[["ci_low", "ci_high"]], reference_fit.conf_int(), rtol=1e-9)
    assert (fit.summary.r2, fit.summary.f_statistic) == pytest.approx(
        (reference_fit.rsquared, reference_fit.fvalue), rel=1e-10
    )
    observations = fit.observations.dropna()
    np.testing.assert_allclose(observations["residual"], reference_fit.resid, atol=1e-10)
    np.testing.assert_allclose(observations["leverage"], reference_fit.get_influence().hat_matrix_diag, rtol=1e-9)


def test_only_model_columns_drop_rows_and_note_names_them():
    frame = pd.DataFrame({"x": [1, np.nan, 3, 4, 5], "y": [2, 3, 5, np.inf, 7], "z": np.nan}, index=list("abcde"))
    fit = lr.fit(frame, "y", ["x"])
    assert fit.summary.n == 3
    assert fit.observations["fitted"].isna().to_dict() == {"a": False, "b": True, "c": False, "d": True, "e": False}
    assert str(get_note(fit, "incomplete_rows")) == (
        '2 of 5 rows are left out for a missing or infinite value in "y" (1) and "x" (1): rows 2 and 4.'
    )


def test_observations_are_lazy_and_ignore_later_edits():
    frame = create_noisy_frame(20, 1)
    expected = fit_all_columns(frame.copy()).observations
    fit = fit_all_columns(frame)
    assert len(fit.terms) == 2
    assert not {"residuals", "observations"} & set(vars(fit))
    frame.loc[3, "y"] = 1e6
    pd.testing.assert_frame_equal(fit.observations, expected)


def test_new_row_with_missing_value_gets_no_prediction():
    fit = fit_all_columns(create_noisy_frame(20, 2))
    predicted = fit.predict(pd.DataFrame({"x1": [0, None, np.inf], "x0": 0}, index=[7, 8, 9]))
    assert predicted.loc[7, "prediction"] == pytest.approx(fit.terms["estimate"][0])
    assert predicted.loc[[8, 9]].iloc[:, :5].isna().all(axis=None)
    assert predicted["note"].tolist() == ["", '"x1" is missing.', '"x1" is missing.']
    assert fit.predict({"x0": [], "x1": []}).empty


def test_perfect_fit_has_no_rounding_noise():
    x = np.arange(1, 12) / 10
    fit = fit_all_columns(pd.DataFrame({"x": x, "y": np.round(0.3 * x, 2)}))
    assert fit.terms["estimate"][0] == 0
    assert (fit.terms["std_error"] == 0).all()
    assert (fit.observations["residual"] == 0).all()
    assert fit.terms["p_value"].isna().all()
    assert fit.summary.r2 == 1


def test_effects_match_refitting():
    frame = create_noisy_frame(50, 2, correlation=0.5)
    fit = fit_all_columns(frame, degree=2)
    columns = sm.add_constant(np.column_stack([frame.x0, frame.x0**2, frame.x1, frame.x1**2]))
    full, reduced = sm.OLS(frame.y, columns).fit(), sm.OLS(frame.y, columns[:, [0, 3, 4]]).fit()
    test = effects.run_predictor_test(fit, "x0")
    assert (test.norm, test.p_value) == pytest.approx(
        ((reduced.ssr - full.ssr) ** 0.5, full.compare_f_test(reduced)[1])
    )
    change = effects.estimate_difference(fit, "x1", 1, 3)
    assert [change.low, change.high] == pytest.approx(full.t_test([0, 0, 0, 2, 8]).conf_int()[0])
    columns = columns.copy()
    columns[:, 1:3] = frame.x0.mean(), frame.x0.mean() ** 2
    np.testing.assert_allclose(effects.compute_partial_residuals(fit, "x1"), full.predict(columns) + full.resid)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "No predictor"),
        (["tip"], {}, "is the response"),
        (["size", "size"], {}, "twice"),
        (["total bil"], {}, 'nearest: "total_bill"'),
        ([lr.log("day")], {}, 'holds text ("Sun", "Sat", "Thur")'),
        ([lr.category("day", "Mon")], {}, 'no "day" level named "Mon"'),
        (["size", lr.category("size")], {}, "Choose one way"),
        (["size", "day", lr.interaction("size", "day"), lr.interaction("day", "size")], {}, "twice"),
        (["size"], {"weights": "day"}, "cannot be the weights"),
        (["size"], {"weights": [1, 2]}, "by column name"),
        (["size"], {"errors": "HC9"}, "one of classical"),
        (["size"], {"errors": "HC3", "cluster": "day"}, "cannot also be HC3"),
        (["size"], {"errors": "HAC", "cluster": "day"}, "cannot also be HAC"),
        (["size"], {"lags": 2}, "Choose HAC"),
        (["size"], {"errors": "HAC", "lags": 244}, "Choose fewer"),
        (["size"], {"cluster": "day", "filters": [lr.Filter("day", "=", "Sun")]}, "needs several"),
        (["size"], {"degree": 0}, "degree"),
        (["size"], {"degree": 1.5}, "degree"),
        (["size"], {"level": 95}, "such as 0.95"),
        (["size"], {"holdout": 0.2}, "RandomShare"),
        (["size"], {"holdout": lr.LastRows(243)}, "Hold out fewer"),
        (["size"], {"holdout": lr.RandomShare(0.999)}, "Hold out fewer"),
        ([f"x{index}" for index in range(2000)], {}, "limit is 2,000"),
    ],
)
def test_invalid_model_error_names_cause(tips, x, options, message):
    with pytest.raises(lr.LinregError) as error:
        lr.fit(tips, "tip", x, **options)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"x": [1], "y": [2]}), "Too few rows"),
        (pd.DataFrame({"x": [], "y": []}), "Too few rows"),
        (pd.DataFrame([[1, 2, 3]] * 3, columns=["x", "x", "y"]), '2 columns are named "x"'),
        (pd.DataFrame({"x": [1, 1e300, *range(2000)], "y": range(2002)}), "too large"),
        ({"x": [1, 2, 3], "y": [1, 2, 4]}, "DataFrame"),
    ],
)
def test_unusable_data_error_names_cause(frame, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.fit(frame, "y", ["x"])


def test_every_fit_has_finite_or_nan_tables(edge_case_fit):
    terms, observations = edge_case_fit.terms, edge_case_fit.observations
    assert list(terms) == ["term", "estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high"]
    assert observations.index.equals(edge_case_fit.frame.index)
    assert not np.isinf(terms.iloc[:, 1:]).any(axis=None)
    assert not np.isinf(observations).any(axis=None)
    fit = edge_case_fit
    factors = fit.frame[list(fit.spec.absorb)].iloc[fit.training_indices]
    effect_count = factors.nunique().sum()
    if len(fit.spec.absorb) > 1:
        effect_count = np.linalg.matrix_rank(pd.get_dummies(factors.astype(str), dtype=float))
    assert observations["leverage"].sum() == pytest.approx(terms["estimate"].count() + effect_count)


def test_undefined_statistics_occur_exactly_when_note_explains_them(edge_case_fit):
    terms, kinds = edge_case_fit.terms, set(get_note_kinds(edge_case_fit))
    has_estimate, has_std_error = terms["estimate"].notna(), terms["std_error"].notna()
    assert (not has_estimate.all()) == bool(
        kinds & {"collinear", "constant_predictor", "shared_missingness", "absorbed_terms"}
    )
    assert (has_estimate & ~has_std_error).any() == bool(kinds & {"saturated", "no_error", "cluster_effects"})
    assert terms["ci_low"].notna().equals(has_std_error)
    assert terms["ci_high"].notna().equals(has_std_error)
    assert terms["statistic"].notna().equals(terms["p_value"].notna())
    assert (has_std_error & terms["p_value"].isna()).any() == bool(
        kinds & {"perfect_fit", "constant_response", "absorbed_response"}
    )


def test_nullable_columns_fit_like_floats_with_nan():
    frame = create_noisy_frame(200, 2).round()
    frame.loc[::7, "x0"], frame.loc[::9, "x1"] = np.nan, np.nan
    nullable = frame.astype({"x0": "Int16", "x1": "Float32"})[3:]
    pd.testing.assert_frame_equal(fit_all_columns(nullable).observations, fit_all_columns(frame[3:]).observations)


@pytest.mark.parametrize("n", [1_000, 150_000])
@pytest.mark.parametrize(("column", "value"), [("x1", np.nan), ("y", np.nan), ("x0", np.inf), ("y", -np.inf)])
def test_single_non_finite_value_drops_its_row(n, column, value):
    frame = create_noisy_frame(n, 2)
    frame.loc[n - 3, column] = value
    fit = lr.fit(frame, "y", ["x0", "x1"])
    complete_rows = frame.drop(index=n - 3)
    expected = np.linalg.lstsq(np.column_stack([np.ones(n - 1), complete_rows[["x0", "x1"]]]), complete_rows["y"])[0]
    np.testing.assert_allclose(fit.terms["estimate"], expected, rtol=1e-9)
    assert get_note_kinds(fit) == ["incomplete_rows"]

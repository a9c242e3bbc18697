"""Model comparison and cross-validation, against statsmodels and scikit-learn."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import Lasso, LassoCV, LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import linreg_core as lr
from linreg_core import charts
from linreg_core.report.comparison import (
    build_comparison_table,
    describe_best_model,
    format_comparison_json,
    format_comparison_text,
)
from tests.support import create_noisy_frame, get_note

PREDICTORS = ("x0", "x1", "x2")


def compute_fold_errors(model, frame, cv, **options):
    return -cross_val_score(
        model, frame[list(PREDICTORS)], frame["y"], cv=cv, scoring="neg_root_mean_squared_error", **options
    )


def test_models_are_compared_on_common_rows():
    frame = create_noisy_frame(60, 3)
    frame.loc[:9, "x2"] = np.nan
    comparison = lr.compare(frame, {"small": lr.Spec("y", PREDICTORS[:2]), "large": lr.fit(frame, "y", PREDICTORS)})
    small, large = (smf.ols(formula, frame.dropna()).fit() for formula in ("y ~ x0 + x1", "y ~ x0 + x1 + x2"))
    figures = comparison.figures
    np.testing.assert_allclose(figures["aic"], [small.aic + 2, large.aic + 2])
    row = figures.loc["large"]
    assert (row["against"], row["r2_change"]) == ("small", pytest.approx(large.rsquared - small.rsquared))
    assert (row["statistic"], row["p_value"], row["df"]) == pytest.approx(large.compare_f_test(small))
    assert "the 50 rows that they share. Alone, small could use 60" in str(get_note(comparison, "common_rows"))


def test_only_nested_models_on_one_scale_are_tested_or_aligned(tips):
    specs = [
        lr.Spec("tip", ("size",)),
        lr.Spec("tip", ("day", "sex")),
        lr.Spec("tip", ("size", "sex"), transform="log"),
    ]
    comparison = lr.compare(tips, [*specs, lr.Spec("tip", ("size", "sex"), weights="size")])
    assert comparison.figures["against"].isna().all()
    table = pd.DataFrame(build_comparison_table(comparison).text_rows).set_index(0)
    assert (table.loc["AIC of tip"] != "").tolist() == [True, True, False, True]
    assert (table.loc["Adjusted R² of tip"] != "").tolist() == [True, True, False, False]
    with pytest.raises(lr.ModelError, match="different columns"):
        lr.compare(tips, [specs[0], lr.Spec("size", ("tip",))])


@pytest.mark.parametrize("kind", ["random", "cluster", "time"])
def test_fold_errors_match_scikit_learn(kind):
    frame = create_noisy_frame(90, 3).assign(firm=np.arange(90) // 6)
    options = {"random": {}, "cluster": {"cluster": "firm"}, "time": {"errors": "HAC"}}[kind]
    cv = {"random": KFold(5, shuffle=True, random_state=3), "cluster": GroupKFold(5), "time": TimeSeriesSplit(5)}[kind]
    splits = list(cv.split(frame, groups=frame["firm"] if kind == "cluster" else None))
    expected = compute_fold_errors(LinearRegression(), frame, splits)
    validation = lr.compare(frame, [lr.Spec("y", PREDICTORS, **options)]).validate(folds=5, seed=3)
    np.testing.assert_allclose(validation.by_fold.iloc[0], expected)
    pooled = np.sqrt(np.average(expected**2, weights=[len(test) for _, test in splits]))
    np.testing.assert_allclose(validation.errors.iloc[0][["cv_rmse", "cv_sd"]], [pooled, expected.std(ddof=1)])


def test_cross_validated_rmse_with_one_row_per_fold_is_not_mae():
    example = lr.EXAMPLES["ten_points"]
    validation = lr.compare(example.frame(), [lr.Spec(example.y, tuple(example.x))]).validate()
    assert validation.errors["cv_rmse"].iloc[0] == pytest.approx(70.78, abs=0.005)
    np.testing.assert_allclose(validation.errors["cv_rmse"], validation.errors["loo_rmse"])
    assert charts.prediction_errors(validation).data[1].x[0] == pytest.approx(70.78, abs=0.005)


@pytest.mark.parametrize("scale", [1, 1e-140, 1e140])
def test_cross_validated_rmse_pools_unequal_folds(scale):
    frame = create_noisy_frame(23, 3)
    cv = KFold(10, shuffle=True, random_state=0)
    errors = frame["y"] - cross_val_predict(LinearRegression(), frame[list(PREDICTORS)], frame["y"], cv=cv)
    validation = lr.compare(frame.assign(y=frame["y"] * scale), [lr.Spec("y", PREDICTORS)]).validate()
    assert validation.errors["cv_rmse"].iloc[0] / scale == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_time_folds_follow_date_and_not_row_order():
    frame = create_noisy_frame(60, 1).assign(day=pd.date_range("2024", periods=30).repeat(2))
    spec = lr.Spec("y", ("x0", "day"))
    in_order, shuffled = (lr.compare(rows, [spec]).validate() for rows in (frame, frame.sample(frac=1, random_state=0)))
    np.testing.assert_allclose(shuffled.by_fold, in_order.by_fold)
    assert 'in the order of "day"' in str(get_note(shuffled, "folds"))


def test_loo_and_holdout_errors_are_on_original_scale():
    frame = create_noisy_frame(50, 3).assign(y=lambda frame: np.exp(frame["y"] / 3))
    train, test = frame[:40], frame[40:]
    errors = lr.compare(frame, [lr.Spec("y", PREDICTORS, transform="log", holdout=lr.LastRows(10))]).validate().errors
    loo_predictions = np.exp(
        cross_val_predict(LinearRegression(), train[list(PREDICTORS)], np.log(train["y"]), cv=LeaveOneOut())
    )
    holdout_predictions = np.exp(
        LinearRegression().fit(train[list(PREDICTORS)], np.log(train["y"])).predict(test[list(PREDICTORS)])
    )
    residual_sets = [train["y"] - loo_predictions, test["y"] - holdout_predictions, test["y"] - train["y"].mean()]
    actual = [errors["loo_rmse"].iloc[0], *errors["holdout_rmse"]]
    np.testing.assert_allclose(actual, [np.sqrt(np.mean(residuals**2)) for residuals in residual_sets])


def test_test_rows_do_not_leak_into_training():
    frame = create_noisy_frame(60, 3).assign(g=list("abc") * 20)
    corrupted_frame = frame.copy()
    corrupted_frame.loc[50:, ["x0", "x1", "y", "g"]] = [1e6, -1e6, 1e9, "A"]
    spec = lr.Spec("y", (lr.standardized("x0"), lr.poly("x1", 2), "g"), holdout=lr.LastRows(10))
    clean, corrupted = (lr.compare(rows, [spec]) for rows in (frame, corrupted_frame))
    pd.testing.assert_frame_equal(clean.fits["Model 1"].terms, corrupted.fits["Model 1"].terms, check_exact=True)
    pd.testing.assert_frame_equal(
        *(comparison.validate(3, rivals=True).by_fold for comparison in (clean, corrupted)), check_exact=True
    )


def test_rivals_match_scikit_learn_pipeline_tuned_inside_folds():
    frame = create_noisy_frame(45, 3, noise=4) * [1, 1e4, 1e-3, 1]
    validation = lr.compare(frame, [lr.Spec("y", PREDICTORS)]).validate(folds=3, rivals=True)
    outer, inner = (KFold(fold_count, shuffle=True, random_state=0) for fold_count in (3, 5))
    ridge, lasso = RidgeCV(np.geomspace(1e-6, 1e3, 28) * 30 * 30 / 29), LassoCV(alphas=40, eps=1e-4, cv=inner)
    for name, model in (("Ridge", ridge), ("Lasso", lasso)):
        expected = compute_fold_errors(make_pipeline(StandardScaler(), model), frame, outer)
        np.testing.assert_allclose(validation.by_fold.loc[f"{name} on Model 1"], expected, rtol=1e-5)
    standardized = (frame - frame.mean()) / frame.std()
    for name, model in (("Ridge", lambda alpha: Ridge(45 * alpha)), ("Lasso", Lasso)):
        path = validation.paths[name].coefficients
        np.testing.assert_allclose(
            path.iloc[12], model(path.index[12]).fit(standardized[list(PREDICTORS)], standardized["y"]).coef_, atol=1e-4
        )


def test_level_unseen_in_training_fold_is_skipped_for_all_models():
    frame = create_noisy_frame(40, 1).assign(g=["a", "b"] * 19 + ["a", "odd"], firm=np.arange(40) // 4)
    validation = lr.compare(frame, [lr.Spec("y", ("x0",)), lr.Spec("y", ("x0", lr.category("g", "odd")))]).validate()
    assert validation.errors["cv_rmse"].notna().all()
    assert "leave out 1 row" in str(get_note(validation, "not_predicted"))
    by_firm = lr.compare(
        frame, [lr.Spec("y", ("x0",)), lr.Spec("y", (lr.category("firm"),), cluster="firm")]
    ).validate()
    assert by_firm.errors["cv_rmse"].notna().tolist() == [True, False, True]


def test_verdict_reflects_uncertainty_of_folds():
    frame = create_noisy_frame(200, 3)
    assert describe_best_model(lr.compare(frame, [lr.Spec("y", PREDICTORS[:1])]).validate()).startswith(
        "No model predicts"
    )
    sentence = describe_best_model(
        lr.compare(
            frame, [lr.Spec("y", PREDICTORS[1:]), lr.Spec("y", PREDICTORS), lr.Spec("y", PREDICTORS[:2])]
        ).validate()
    )
    assert re.fullmatch(
        r"Model [12] predicts unseen rows best, with \d+% less .* difference from Model [12] is within two .*", sentence
    )


@pytest.mark.slow
def test_every_fit_can_be_compared(edge_case_fit):
    spec = edge_case_fit.spec
    comparison = lr.compare(edge_case_fit.frame, [lr.Spec(spec.y, spec.x[:1], intercept=spec.intercept), spec])
    validation = comparison.validate(folds=2, rivals=len(edge_case_fit.frame) < 100)
    assert not re.search(r"\bnan\b", format_comparison_text(comparison, validation))
    assert len(json.loads(format_comparison_json(comparison, validation, ()))["models"]) == 2
    assert all(
        figure.data
        for figure in (charts.prediction_errors(validation), *map(charts.penalty_path, validation.paths.values()))
    )


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"cluster": "g"}, {"time": "t"}])
def test_folds_from_sums_equal_refits_on_scikit_learn_folds(options):
    rng = np.random.default_rng(2)
    frame = create_noisy_frame(3_003, 2).assign(w=rng.uniform(1, 3, 3_003), g=rng.integers(0, 40, 3_003))
    frame = frame.assign(y=np.exp(frame["y"] / 5), t=range(3_003), h=rng.choice(list("abcdefghijkl"), 3_003))
    if "cluster" in options:
        splitter = GroupKFold(7)
    elif "time" in options:
        splitter = TimeSeriesSplit(7)
    else:
        splitter = KFold(7, shuffle=True, random_state=3)
    expected, x = [], [lr.standardized("x0"), "x1", "h"]
    for train, test in splitter.split(frame, groups=frame["g"] if "cluster" in options else None):
        fit = lr.fit(frame.iloc[train], lr.log("y"), x, weights=options.get("weights"))
        expected.append(np.sqrt(np.mean((fit.predict(frame.iloc[test])["prediction"] - frame["y"].iloc[test]) ** 2)))
    np.testing.assert_allclose(lr.cross_validate(lr.fit(frame, lr.log("y"), x, **options), 7, 3), expected, rtol=1e-10)

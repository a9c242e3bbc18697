"""Ridge and lasso, against scikit-learn, glmnet and the lasso's optimality conditions."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.preprocessing import StandardScaler

import linreg_core as lr
from linreg_core.linalg.penalized import StandardizedGram, compute_lasso_path, list_lasso_penalties
from tests.support import ROOT, create_noisy_frame, fit_all_columns, get_note

R_DIRECTORY = ROOT / "tests" / "model" / "r"
ESTIMATOR_TYPES = [lr.Ridge, lr.Lasso]


def solve_with_scikit_learn(estimator_type, penalty, x, y, weights=None):
    """Return the intercept and the slopes in original units."""
    weights = np.ones(len(y)) if weights is None else weights
    scaler = StandardScaler().fit(x, sample_weight=weights)
    if estimator_type is lr.Ridge:
        model = linear_model.Ridge(penalty * weights.sum(), solver="svd")
    else:
        model = linear_model.Lasso(penalty, tol=1e-13, max_iter=1_000_000)
    slopes = model.fit(scaler.transform(x), y, sample_weight=weights).coef_ / scaler.scale_
    return np.append(model.intercept_ - slopes @ scaler.mean_, slopes)


@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
@pytest.mark.parametrize(("weighting", "weights"), [("equal", None), ("weighted", "w")])
def test_coefficients_match_glmnet(estimator_type, weighting, weights):
    expected = json.loads((R_DIRECTORY / "penalized.json").read_text())[weighting][estimator_type.public_name]
    frame = pd.read_csv(R_DIRECTORY / "data.csv")
    fit = lr.fit(frame, "y", ["a", lr.poly("b", 2), "g", "c"], weights=weights, estimator=estimator_type(0.3))
    np.testing.assert_allclose(fit.coefficients, expected, rtol=1e-8)


@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
def test_interactions_and_powers_are_penalized_as_raw_columns(estimator_type):
    rng = np.random.default_rng(0)
    frame = create_noisy_frame(200, 2).add([3, 1, 0]).assign(g=rng.choice(list("abc"), 200, p=[0.1, 0.7, 0.2]))
    frame = frame.assign(y=frame.y + frame.x0 * (frame.g == "c"), w=rng.uniform(1, 9, 200))
    terms = [lr.poly("x1", 2), "x0", "g", lr.interaction("x0", "g")]
    fit = lr.fit(frame, "y", terms, weights="w", estimator=estimator_type(0.05))
    levels = [frame.g == "b", frame.g == "c"]
    x = np.column_stack([frame.x1, frame.x1**2, frame.x0, *levels, *(frame.x0 * level for level in levels)])
    expected = solve_with_scikit_learn(estimator_type, 0.05, x, frame.y, frame.w)
    np.testing.assert_allclose(fit.coefficients, expected, rtol=1e-8)
    predicted = expected[0] + x @ expected[1:]
    np.testing.assert_allclose(fit.predict(frame)["prediction"], predicted, rtol=1e-8)
    total_variance = np.cov(frame.y, aweights=frame.w, ddof=0)
    assert fit.summary.r2 == pytest.approx(1 - np.average((frame.y - predicted) ** 2, weights=frame.w) / total_variance)


@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
def test_more_coefficients_than_rows(estimator_type):
    frame = create_noisy_frame(40, 60)
    fit = fit_all_columns(frame[:25], estimator=estimator_type(2))
    expected = solve_with_scikit_learn(estimator_type, 2, frame.iloc[:25, :-1], frame.y[:25])
    np.testing.assert_allclose(fit.coefficients, expected, rtol=1e-7)
    np.testing.assert_allclose(fit.predict(frame)["prediction"], expected[0] + frame.iloc[:, :-1] @ expected[1:])
    assert fit.predict(fit.typical_values)["note"].item() == ""


def test_ridge_shares_a_slope_between_collinear_columns_and_the_lasso_keeps_one():
    frame = create_noisy_frame(50, 2).assign(copy=lambda rows: 2 * rows.x1 + 5, constant=7.0)
    ridge, lasso = (fit_all_columns(frame, estimator=estimator_type(0.2)) for estimator_type in ESTIMATOR_TYPES)
    assert ridge.coefficients["x1"] == pytest.approx(2 * ridge.coefficients["copy"])
    assert lr.list_kept_predictors(ridge) == ["x0", "x1", "copy"]
    assert len({"x1", "copy", "constant"} & set(lr.list_kept_predictors(lasso))) == 1
    np.testing.assert_allclose(lasso.fitted, lr.fit(frame, "y", ["x0", "x1"], estimator=lr.Lasso(0.2)).fitted)


def test_columns_are_scaled_about_zero_without_an_intercept():
    frame = create_noisy_frame(50, 3) + 2
    x = frame.iloc[:, :-1]
    scales = np.sqrt(np.square(x).mean())
    expected = linear_model.Lasso(0.1, fit_intercept=False, tol=1e-13, max_iter=100_000).fit(x / scales, frame.y).coef_
    fit = fit_all_columns(frame, intercept=False, estimator=lr.Lasso(0.1))
    np.testing.assert_allclose(fit.coefficients, expected / scales, rtol=1e-8)


@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
@pytest.mark.parametrize("factor", [1e-150, 3, 1e150])
def test_units_and_offsets_change_no_prediction(estimator_type, factor):
    frame = create_noisy_frame(60, 3, noise=2)
    rescaled = (frame + [1e6, 0, 0, 1e3]) * [factor, 1 / factor, 1, factor]  # noqa: RUF005
    expected, actual = (fit_all_columns(rows, estimator=estimator_type()) for rows in (frame, rescaled))
    np.testing.assert_allclose(actual.residuals / factor, expected.residuals, atol=1e-8)
    assert actual.penalty == pytest.approx(expected.penalty * (factor if estimator_type is lr.Lasso else 1))


@pytest.mark.parametrize("seed", range(40))
def test_lasso_path_is_optimal_with_ties_and_collinear_columns(seed):
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.integers(2, 40, 2)
    x = rng.integers(0, 2, (row_count, column_count)) if seed % 2 else rng.normal(size=(row_count, column_count))
    z = np.column_stack([np.ones(row_count), x, x[:, 0], x[:, 0] + x[:, -1], rng.integers(0, 3, row_count)])
    problem = StandardizedGram.from_gram(z.T @ z)
    path = compute_lasso_path(problem, penalties := list_lasso_penalties(problem))
    x, y = StandardScaler().fit_transform(z[:, 1:-1]), z[:, -1] - z[:, -1].mean()
    gradients, bounds = (y - path @ x.T) @ x / row_count, penalties[:, None]
    assert (np.abs(gradients) <= bounds + 1e-9).all()
    assert np.abs(gradients - bounds * np.sign(path))[np.abs(path) > 1e-12].max(initial=0) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
@pytest.mark.parametrize(
    ("options", "splitter"),
    [
        ({"weights": "w"}, KFold(10, shuffle=True, random_state=0)),
        ({"cluster": "g"}, GroupKFold(10)),
        ({"time": "t"}, TimeSeriesSplit(10)),
    ],
)
def test_tuned_penalty_has_the_lowest_error_on_scikit_learn_folds(estimator_type, options, splitter):
    frame = create_noisy_frame(120, 5, noise=8, correlation=0.5)
    x, y, rng = frame.iloc[:, :-1].to_numpy(), frame.y.to_numpy(), np.random.default_rng(1)
    frame = frame.assign(w=rng.uniform(1, 5, 120), g=rng.integers(0, 25, 120), t=range(120))
    weights = frame.w.to_numpy() if "weights" in options else np.ones(120)
    fit = lr.fit(frame, "y", list(frame)[:5], estimator=estimator_type(), **options)

    def compute_error(penalty):
        total = 0
        for train, test in splitter.split(x, groups=frame.g if "cluster" in options else None):
            coefficients = solve_with_scikit_learn(estimator_type, penalty, x[train], y[train], weights[train])
            total += weights[test] @ (y[test] - coefficients[0] - x[test] @ coefficients[1:]) ** 2
        return total

    grid = lr.compute_penalty_path(fit).coefficients.index
    index = grid.get_loc(fit.penalty)
    assert min([*grid[::10], *grid[max(index - 2, 0) : index + 3]], key=compute_error) == fit.penalty
    assert get_note(fit, "penalty").parameters["column"] == options.get("cluster", options.get("time"))


def test_lasso_chooses_the_penalty_of_lasso_cv():
    frame = create_noisy_frame(20_000, 6, noise=30)
    frame = frame.assign(
        **{f"noise{index}": np.random.default_rng(index + 1).normal(size=20_000) for index in range(9)}
    )
    x = StandardScaler().fit_transform(frame.drop(columns="y"))
    expected = linear_model.LassoCV(cv=KFold(10, shuffle=True, random_state=0), tol=1e-9).fit(x, frame.y).alpha_
    assert fit_all_columns(frame, estimator=lr.Lasso()).penalty == pytest.approx(expected, rel=1e-9)


def test_lasso_grid_is_extended_for_data_with_little_noise():
    fit = fit_all_columns(create_noisy_frame(100, 3, noise=1e-4), estimator=lr.Lasso())
    assert fit.summary.rmse < 1.5e-4


@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
@pytest.mark.parametrize(
    ("options", "splitter"), [({}, KFold(3, shuffle=True, random_state=0)), ({"cluster": "g"}, GroupKFold(3))]
)
def test_cross_validation_and_rivals_tune_again_inside_each_fold(estimator_type, options, splitter):
    frame = create_noisy_frame(90, 4, noise=5).assign(g=np.random.default_rng(0).integers(0, 20, 90))
    x, expected, penalties = list(frame)[:4], [], set()
    for train, test in splitter.split(frame, groups=frame.g if options else None):
        fold_fit = lr.fit(frame.iloc[train], "y", x, estimator=estimator_type(), **options)
        errors = frame.y.iloc[test] - fold_fit.predict(frame.iloc[test])["prediction"]
        expected.append(np.sqrt(np.mean(errors**2)))
        penalties.add(fold_fit.penalty)
    assert len(penalties) > 1
    fit = lr.fit(frame, "y", x, estimator=estimator_type(), **options)
    np.testing.assert_allclose(lr.cross_validate(fit, 3), expected)
    validation = lr.compare(frame, [lr.Spec("y", tuple(x), **options)]).validate(3, rivals=True)
    name = f"{estimator_type.public_name} on Model 1"
    np.testing.assert_allclose(validation.by_fold.loc[name], expected)
    assert (validation.rivals[name], validation.paths[estimator_type.public_name].chosen) == (fit.spec, fit.penalty)


def test_a_compared_model_is_not_repeated_as_a_rival():
    frame = create_noisy_frame(30, 2)
    comparison = lr.compare(frame, [lr.Spec("y", ("x0", "x1"), estimator=lr.Lasso()), lr.Spec("y", ("x0",))])
    assert list(comparison.validate(2, rivals=True).rivals) == ["Ridge on Model 1"]
    assert comparison.figures["against"].isna().all()


@pytest.mark.parametrize("estimator_type", ESTIMATOR_TYPES)
def test_path_has_the_standardized_slopes_at_each_penalty(estimator_type):
    frame = create_noisy_frame(45, 3, noise=4) * [1, 1e4, 1e-3, 50]
    path = lr.compute_penalty_path(fit_all_columns(frame, estimator=estimator_type())).coefficients
    slopes = solve_with_scikit_learn(estimator_type, path.index[40], frame.iloc[:, :-1], frame.y)[1:]
    np.testing.assert_allclose(path.iloc[40], slopes * frame.std().iloc[:-1] / frame.y.std(), rtol=1e-8)


def test_held_out_rows_do_not_affect_the_penalty():
    frame = create_noisy_frame(60, 3, noise=3)
    fit = fit_all_columns(frame, estimator=lr.Lasso(), holdout=lr.LastRows(20))
    pd.testing.assert_series_equal(fit.coefficients, fit_all_columns(frame[:40], estimator=lr.Lasso()).coefficients)


def test_nothing_is_borrowed_from_least_squares(tips):
    fit = lr.fit(tips, "tip", ["total_bill", "day"], estimator=lr.Ridge(), cluster="size")
    assert fit.terms.iloc[:, 2:].isna().all(axis=None)
    assert fit.predict(tips)[["ci_low", "ci_high", "pi_low", "pi_high"]].isna().all(axis=None)
    assert fit.observations[["leverage", "studentized", "cooks_distance"]].isna().all(axis=None)
    assert np.isnan([getattr(fit.summary, key) for key in ("adj_r2", "f_p_value", "sigma", "aic", "bic")]).all()
    assert [note.kind for note in fit.notes] == ["penalty", "no_inference", "reference"]


@pytest.mark.parametrize("penalty", [0, -1, np.nan, np.inf, "1", True, 10**400])
def test_invalid_penalty_is_refused(penalty):
    with pytest.raises(lr.ModelError, match="finite number above 0"):
        lr.Lasso(penalty)


def test_unsupported_requests_are_refused(tips, tmp_path):
    fit = lr.fit(tips, "tip", "total_bill", estimator=lr.Lasso())
    tips.to_csv(path := tmp_path / "tips.csv", index=False)
    requests = {
        "cannot be HC3": lambda: lr.fit(tips, "tip", "size", estimator=lr.Ridge(), errors="HC3"),
        "at least 2 clusters": lambda: lr.fit(tips.assign(g="a"), "tip", "size", estimator=lr.Ridge(), cluster="g"),
        "Calibration needs intervals": lambda: lr.inverse_predict(fit, 3),
        "least squares": lambda: lr.robustness(fit, "total_bill"),
        "has no penalty": lambda: lr.compute_penalty_path(lr.fit(tips, "tip", "size")),
        "lasso regression": lambda: lr.fit_files(path, "tip", "size", estimator=lr.Lasso(), scheduler="unused"),
    }
    for message, run_request in requests.items():
        with pytest.raises(lr.LinregError, match=message):
            run_request()


@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_folds_with_unseen_levels_equal_refits(intercept):
    rng = np.random.default_rng(0)
    frame = create_noisy_frame(300, 2).assign(g=[f"level {code}" for code in rng.geometric(0.05, 300)])
    expected = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(frame):
        predictions = fit_all_columns(frame.iloc[train], intercept=intercept).predict(frame.iloc[test])["prediction"]
        assert predictions.isna().any()
        expected.append(np.sqrt(((frame.y.iloc[test] - predictions) ** 2).mean()))
    np.testing.assert_allclose(lr.cross_validate(fit_all_columns(frame, intercept=intercept), 5), expected)

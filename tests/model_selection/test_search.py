"""`select_features` against R, and against searches that refit every model from its rows."""

import json
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import lars_path
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import linreg_core as lr
from tests.support import create_noisy_frame, get_note, get_note_kinds

R_RESULTS = json.loads((Path(__file__).parent / "r" / "search.json").read_text())
METHODS = ["forward", "backward", "best_subset", "lasso"]


def list_predictors(frame, response="y"):
    return list(frame.columns.drop(response))


def create_mixed_frame(seed, row_count=80):
    """Numbers and categories, of which `region` and `is_a` are functions of `town`, and `total` is a sum."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 3)), columns=["a", "b", "c"])
    town, kind = rng.integers(0, 6, row_count), rng.integers(0, 3, row_count)
    frame = frame.assign(town=np.array(list("ABCDEF"))[town], kind=np.array(list("pqr"))[kind])
    frame = frame.assign(region=np.where(town < 3, "north", "south"), is_a=1.0 * (town == 0), total=frame.a + frame.b)
    signal = 2 + frame.a + 0.3 * frame.c + (town < 3) + 0.5 * (kind == 1)
    return frame.assign(w=rng.uniform(0.5, 3, row_count), y=signal + rng.normal(size=row_count))


def search_forward_by_refitting(x, y):
    """Return the intercept and slopes of each size, by `lstsq`."""
    members, path, design = [0], [], np.column_stack([np.ones(len(y)), x])
    while True:
        coefficients = np.zeros(design.shape[1])
        coefficients[members] = np.linalg.lstsq(design[:, members], y)[0]
        path.append(coefficients)
        if not (others := [column for column in range(design.shape[1]) if column not in members]):
            return np.array(path)
        members.append(min(others, key=lambda column: np.linalg.lstsq(design[:, [*members, column]], y)[1][0]))


def cross_validate_by_refitting(x, y, splits, is_random):
    """Return the RMSE of each size, its standard error, and the size that the one-standard-error rule chooses."""
    paths = [(search_forward_by_refitting(x[train], y[train]), test) for train, test in splits]
    errors = np.array([np.mean((path[:, :1] + path[:, 1:] @ x[test].T - y[test]) ** 2, axis=1) for path, test in paths])
    sizes = [len(test) for _, test in paths]
    pooled = np.average(errors, axis=0, weights=sizes)
    std_errors = np.sqrt(np.average((errors - pooled) ** 2, axis=0, weights=sizes) / (len(sizes) - 1) / pooled) / 2
    rmse = np.sqrt(pooled)
    if is_random:
        std_errors = np.minimum(std_errors, rmse / np.sqrt(2 * len(y)))
    return rmse, std_errors, np.flatnonzero(rmse <= (rmse + std_errors)[rmse.argmin()])[0]


@pytest.fixture(scope="module")
def hitters(reference):
    return lr.read_table(reference / "textbook" / "hitters.csv").frame


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("method", ["forward", "backward"])
def test_hitters_agrees_with_r_step(hitters, method, criterion):
    expected = R_RESULTS["hitters"][method][criterion]
    selection = lr.select_features(hitters, "Salary", list_predictors(hitters, "Salary"), method, criterion)
    assert set(selection.selected) == set(expected["terms"])
    assert selection.path.query("chosen")["score"].item() == pytest.approx(expected["score"], rel=1e-10)
    changes = selection.path["change"].tolist()[1:][:: 1 if method == "forward" else -1]
    assert [change[2:] for change in changes[: len(expected["steps"])]] == [step[2:] for step in expected["steps"]]


@pytest.mark.parametrize("method", ["best_subset", "forward", "backward"])
def test_hitters_agrees_with_r_leaps(hitters, method):
    expected = R_RESULTS["leaps"][method]
    selection = lr.select_features(hitters, "Salary", list_predictors(hitters, "Salary"), method, "bic")
    assert selection.path["terms"].tolist() == [[], *expected["terms"]]
    np.testing.assert_allclose(selection.path["r2"][1:], expected["r2"], rtol=1e-9)
    assert len(selection.selected) == expected["bic_size"]


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("method", ["forward", "backward"])
def test_categories_and_interactions_agree_with_r_step(reference, method, criterion):
    frame, expected = pd.read_csv(reference / "textbook" / "carseats.csv"), R_RESULTS["carseats"][method][criterion]
    pairs = [("Income", "Advertising"), ("Price", "ShelveLoc"), ("Urban", "US")]
    candidates = [*list_predictors(frame, ["Sales", "Education"]), lr.category("Education")]
    candidates += [lr.interaction(*pair) for pair in pairs]
    selection = lr.select_features(frame, "Sales", candidates, method, criterion)
    selected = {frozenset(str(term).split(" × ")) for term in selection.selected}
    assert selected == {frozenset(term.split(":")) for term in expected["terms"]}
    assert selection.path.query("chosen")["score"].item() == pytest.approx(expected["score"], rel=1e-10)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"intercept": False}, {"degree": 2}], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_every_size_has_the_figures_of_its_own_fit(method, options):
    frame = create_mixed_frame(1)
    candidates = [*list_predictors(frame, ["y", "w", "c"]), lr.spline("c", 3), lr.interaction("a", "kind")]
    selection = lr.select_features(frame, "y", candidates, method, "aic", **options)
    assert len(selection.path) > 5
    for row in selection.path.iloc[1:].itertuples():
        summary = lr.fit_spec(frame, selection.get_spec(row.size)).summary
        assert (row.df, row.r2, row.score) == pytest.approx((summary.df_model, summary.r2, summary.aic), rel=1e-8)
        assert lr.interaction("a", "kind") not in row.terms or {"a", "kind"} <= set(row.terms)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_each_step_is_the_best_despite_aliasing(seed, intercept):
    frame = create_mixed_frame(seed).drop(columns=["w", "c"])
    names = list_predictors(frame)
    subsets = (subset for size in range(1, len(names) + 1) for subset in combinations(names, size))
    summaries = {frozenset(subset): lr.fit(frame, "y", subset, intercept=intercept).summary for subset in subsets}

    def list_models(method):
        path = lr.select_features(frame, "y", names, method, "bic", intercept=intercept).path
        return list(map(frozenset, path["terms"][1:]))

    def is_irreducible(model):
        return len(model) == 1 or all(summaries[model - {name}].df_model < summaries[model].df_model for name in model)

    for model in list_models("best_subset"):
        rivals = [summaries[other].bic for other in summaries if len(other) == len(model) and is_irreducible(other)]
        assert summaries[model].bic <= min(rivals, default=np.inf) + 1e-7
    models = list_models("forward")
    for smaller, larger in pairwise(models):
        rivals = [summaries[smaller | {name}] for name in set(names) - smaller]
        best = min(rival.bic for rival in rivals if rival.df_model > summaries[smaller].df_model)
        assert summaries[larger].bic == pytest.approx(best)
    models = list_models("backward")
    for smaller, larger in pairwise(models):
        best = min(summaries[larger - {name}].bic for name in larger)
        assert summaries[smaller].bic == pytest.approx(best if is_irreducible(larger) else summaries[larger].bic)


def test_lasso_order_is_that_of_lars():
    frame = create_noisy_frame(60, 8, noise=6, correlation=0.6)
    x = frame.drop(columns="y")
    coefficients = lars_path(
        ((x - x.mean()) / x.std()).to_numpy(), (frame.y - frame.y.mean()).to_numpy(), method="lasso"
    )[2]
    expected = [f"+ x{index}" for index in np.argsort((coefficients != 0).argmax(axis=1))]
    assert lr.select_features(frame, "y", list(x), "lasso").path["change"].tolist()[1:] == expected


@pytest.mark.parametrize("kind", ["random", "cluster", "time"])
def test_errors_come_from_paths_searched_inside_each_fold(kind):
    frame = create_noisy_frame(63, 5, noise=5).assign(key=np.arange(63) // (3 if kind == "cluster" else 1))
    x, y = frame.iloc[:, :5].to_numpy(), frame["y"].to_numpy()
    splits = {
        "random": KFold(5, shuffle=True, random_state=3).split(x),
        "cluster": GroupKFold(5).split(x, groups=frame["key"]),
        "time": TimeSeriesSplit(5).split(x),
    }[kind]
    rmse, std_errors, size = cross_validate_by_refitting(x, y, splits, kind == "random")
    options = {} if kind == "random" else {kind: "key"}
    selection = lr.select_features(frame, "y", list(frame.columns[:5]), folds=5, seed=3, **options)
    np.testing.assert_allclose(selection.path[["score", "std_error"]].T, [rmse, std_errors], rtol=1e-8)
    assert len(selection.selected) == size
    assert get_note(selection, "folds").parameters["method"] == kind


@pytest.mark.parametrize("criterion", ["cv", "bic"])
def test_cv_rmse_repeats_the_search_and_the_imputation(criterion):
    frame = create_mixed_frame(2, 120).assign(y=lambda frame: np.exp(frame.y / 3))
    frame.loc[::4, "a"] = np.nan
    frame.loc[::7, "kind"] = None
    candidates = ["a", "b", lr.spline("c", 2), "town", "kind"]
    options = {"criterion": criterion, "folds": 4, "weights": "w", "missing": "impute"}
    errors, chosen = [], []
    for train, test in KFold(4, shuffle=True, random_state=0).split(frame):
        spec = lr.select_features(frame.iloc[train], lr.log("y"), candidates, **options).spec
        predictions = lr.fit_spec(frame.iloc[train], spec).predict(frame.iloc[test])["prediction"]
        errors += list(predictions.to_numpy() - frame["y"].to_numpy()[test])
        chosen += map(str, spec.x)
    selection = lr.select_features(frame, lr.log("y"), candidates, **options)
    assert selection.cv_rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-9)
    assert selection.frequencies.to_dict() == {str(term): chosen.count(str(term)) / 4 for term in candidates}


@pytest.mark.slow
def test_pure_noise_gives_no_model_and_an_honest_error():
    frames = (pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 41))).add_prefix("x") for seed in range(100))
    selections = [lr.select_features(frame, "x0", list_predictors(frame, "x0")) for frame in frames]
    assert np.mean([selection.spec is None for selection in selections]) >= 0.9
    assert np.mean([selection.cv_rmse for selection in selections[:20]]) > 0.98  # no model's true error is below 1


def test_outlier_does_not_hide_a_real_predictor():
    frame = create_noisy_frame(1000, 2)
    frame.loc[0, "y"] += 60
    assert lr.select_features(frame, "y", ["x0", "x1"]).selected == ["x1"]


def test_empty_model_has_no_spec():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=["y", "a", "b", "c"])
    selection = lr.select_features(frame, "y")
    assert (selection.selected, selection.spec, selection.get_spec(0)) == ([], None, None)
    assert "empty_selection" in get_note_kinds(selection)
    assert len(selection.get_spec(2).x) == 2
    with pytest.raises(lr.ModelError, match="size 0 to 3, not 4"):
        selection.get_spec(4)


@pytest.mark.parametrize("method", METHODS)
def test_locked_terms_and_the_focus_are_in_every_model(method):
    frame, product = create_mixed_frame(0), lr.interaction("b", "kind")
    selection = lr.select_features(frame, "y", ["a", "c", "town"], method, locked=[product], focus="c")
    assert selection.locked == ["b", "kind", product, "c"]
    assert selection.path["size"].tolist() == [4, 5, 6]
    assert all(set(selection.locked) <= set(terms) for terms in selection.path["terms"])
    assert get_note(selection, "added_parts").parameters["terms"] == ["b", "kind"]
    search = selection.spec.search
    assert (search.method, search.criterion, search.candidate_count) == (method, "cv", 6)


@pytest.mark.parametrize("method", METHODS)
def test_units_constants_and_duplicates_change_nothing(method):
    frame = create_noisy_frame(70, 4, noise=2)
    expected = lr.select_features(frame, "y", list_predictors(frame), method)
    scaled = frame.assign(x1=frame.x1 * 1e-170, x2=frame.x2 * 1e200, x3=frame.x3 + 1e7, y=frame.y * 1e180)
    scaled = scaled.assign(twin=scaled.x3, flat=7.1, word="same")
    selection = lr.select_features(scaled, "y", list_predictors(scaled), method)
    assert selection.selected == expected.selected
    np.testing.assert_allclose(selection.path["score"][:5], expected.path["score"] * 1e180, rtol=1e-6)
    assert selection.cv_rmse == pytest.approx(expected.cv_rmse * 1e180, rel=1e-6)
    assert get_note(selection, "constant_candidates").parameters["terms"] == ["flat", "word"]


@pytest.mark.parametrize("method", ["forward", "backward", "lasso"])
def test_more_candidates_than_rows(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 120))).add_prefix("x")
    frame["y"] = 3 * frame.x5 - 3 * frame.x70 + 0.3 * rng.normal(size=40)
    selection = lr.select_features(frame, "y", list_predictors(frame), method)
    assert selection.selected == ["x5", "x70"]
    assert selection.path["df"].max() + 1 == get_note(selection, "wide_search").parameters["max_rank"] == 20


@pytest.mark.parametrize("method", METHODS)
def test_exact_fit_takes_no_further_term(method):
    frame = create_noisy_frame(50, 5).assign(y=lambda frame: frame.x1 - 2 * frame.x3)
    for criterion in ("cv", "aic"):
        selection = lr.select_features(frame, "y", list_predictors(frame), method, criterion)
        assert selection.selected == ["x1", "x3"]
        assert "exact_selection" in get_note_kinds(selection)


@pytest.mark.parametrize("method", METHODS)
def test_level_absent_from_a_fold_is_still_predicted(method):
    frame = create_mixed_frame(0)
    frame.loc[3, "town"] = "only"
    selection = lr.select_features(frame, "y", ["a", "b"], method, locked=lr.category("town", "only"))
    assert np.isfinite(selection.path["score"]).all()
    assert 0.8 < selection.cv_rmse < 1.5
    assert get_note_kinds(selection.validate()) == ["folds"]


def test_rows_outside_the_training_set_have_no_effect():
    frame = create_noisy_frame(90, 4, noise=3).assign(keep=np.arange(90) % 9 > 0)
    options = {"filters": [lr.Filter("keep", "=", True)], "holdout": lr.LastRows(10), "exclude": [5]}
    names = list(frame.columns[:4])
    selection = lr.select_features(frame, "y", names, **options)
    expected = lr.select_features(frame.iloc[lr.fit(frame, "y", names, **options).training_indices], "y", names)
    pd.testing.assert_frame_equal(selection.path, expected.path)
    assert selection.cv_rmse == pytest.approx(expected.cv_rmse)
    assert selection.spec.holdout == lr.LastRows(10)


def test_candidates_share_their_rows():
    frame = create_noisy_frame(60, 3)
    frame.loc[:9, "x0"] = frame.loc[8:11, "y"] = np.nan
    selection = lr.select_features(frame, "y", ["x0", "x1", "x2"])
    parameters = get_note(selection, "search_rows").parameters
    assert (parameters["count"], parameters["lost_count"]) == (48, 8)
    pd.testing.assert_frame_equal(selection.path, lr.select_features(frame.dropna(), "y", ["x0", "x1", "x2"]).path)


def test_progress_ascends_to_one():
    fractions = []
    lr.select_features(create_noisy_frame(40, 3), "y", progress=fractions.append)
    assert len(fractions) > 5
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "stepwise"}, "one of forward, backward, best_subset, lasso"),
        ({"criterion": "r2"}, "one of cv, aic, bic"),
        ({"method": "best_subset"}, "up to 20 candidates"),
        ({"folds": 1}, "number of folds"),
        ({"estimator": lr.Ridge()}, "least-squares"),
        ({"candidates": ["x1", "absent"]}, "absent"),
        ({"candidates": ["x1", "sparse"]}, "impute"),
        ({"y": "flat"}, "one value"),
        ({"cluster": "flat"}, "too few different values"),
    ],
)
def test_bad_input_is_refused(options, message):
    frame = create_noisy_frame(50, 21).assign(flat=1.0, sparse=[1.0, 2.0, *[np.nan] * 48])
    with pytest.raises(lr.ModelError, match=message):
        lr.select_features(frame, **{"y": "y", "candidates": list(frame.columns[:21]), **options})


@pytest.mark.slow
def test_half_of_ames_predicts_every_row_of_the_other_half(reference):
    frame = lr.read_table(reference / "textbook" / "ames.csv").frame
    training = frame.sample(frac=0.5, random_state=0)
    test = frame.drop(training.index)
    selection = lr.select_features(training, lr.log("price"), missing="impute", min_level_count=10)
    assert not {"Order", "PID"} & set(selection.candidates)
    errors = np.log(lr.fit_spec(training, selection.spec).predict(test)["prediction"] / test["price"])
    assert errors.notna().all()
    assert np.sqrt(np.mean(errors**2)) < 0.45 * np.log(test["price"]).std()

"""Absorbed effects and two-way clusters, against fixest, sandwich, and statsmodels with a column for each level."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import linreg_core as lr
from linreg_core.inference import sandwich
from linreg_core.linalg import absorption
from tests import support

R_DIRECTORY = Path(__file__).with_name("r")
PANEL = pd.read_csv(R_DIRECTORY / "panel.csv")
R_RESULTS = pd.read_csv(R_DIRECTORY / "panel_results.csv", keep_default_na=False)
TERMS = {"x+z": ["x", "z"], "x*g": ["x", "g", lr.interaction("x", "g")]}
ERRORS = {"iid": {}, "hetero": {"errors": "HC1"}}


def list_r_cases(is_absorbed):
    rows = R_RESULTS[(R_RESULTS["absorb"] != "") == is_absorbed].itertuples(index=False)
    return [pytest.param(row, id="|".join(row[:4])) for row in rows]


def fit_r_case(case):
    options = ERRORS.get(case.errors, {"cluster": case.errors.split()})
    fit = lr.fit(PANEL, "y", TERMS[case.terms], absorb=case.absorb.split(), weights=case.weights or None, **options)
    return fit, np.array(case.values.split(), dtype=float)


def assert_same_covariance(fit, expected):
    expected = expected.reshape(len(fit.terms), -1)
    scales = np.outer(*[np.sqrt(expected.diagonal())] * 2)
    assert_allclose(fit.covariance_matrix / scales, expected / scales, rtol=0, atol=1e-8)


def get_note(fit, kind):
    return support.get_note(fit, kind).parameters


def create_panel(seed=0, worker_count=40, year_count=6):
    rng = np.random.default_rng(seed)
    worker, year = np.divmod(np.arange(worker_count * year_count), year_count)
    x, z, noise = rng.normal(size=(3, len(worker)))
    effects = 3 * rng.normal(size=worker_count)[worker]
    frame = pd.DataFrame({"worker": worker, "year": year, "firm": rng.integers(7, size=len(worker))})
    frame = frame.assign(x=x + effects / 3, z=z, w=rng.uniform(0.5, 3, len(worker)))
    frame["y"] = frame["x"] - z + effects + year / 4 + noise
    return frame[(year < 3) | (rng.random(len(frame)) < 0.7)].reset_index(drop=True)


def fit_dummies(frame, absorb, weights=None, **options):
    formula = "y ~ x + z + " + " + ".join(f"C({name})" for name in absorb)
    return smf.wls(formula, frame, weights=frame[weights] if weights else 1.0).fit(**options)


@pytest.mark.parametrize("case", list_r_cases(is_absorbed=True))
def test_absorbed_fit_agrees_with_fixest(case):
    fit, expected = fit_r_case(case)
    summary, end = fit.summary, 5 + len(fit.terms)
    figures = [summary.n, summary.df_tests, summary.r2, summary.r2_within, summary.adj_r2]
    assert_allclose([*figures, *fit.coefficients], expected[:end], rtol=1e-8)
    assert_same_covariance(fit, expected[end:])


@pytest.mark.parametrize("case", list_r_cases(is_absorbed=False))
def test_two_way_clusters_agree_with_sandwich(case):
    assert_same_covariance(*fit_r_case(case))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("absorb", [["worker"], ["year", "worker"], ["worker", "firm", "year"]])
def test_fit_is_that_of_a_column_for_each_level(absorb, weights):
    frame = create_panel()
    fit, expected = lr.fit(frame, "y", ["x", "z"], absorb=absorb, weights=weights), fit_dummies(frame, absorb, weights)
    assert list(fit.terms["term"]) == ["x", "z"]
    assert_allclose(fit.fitted, expected.fittedvalues, atol=1e-10)
    assert_allclose(fit.leverage, np.square(np.linalg.qr(expected.model.wexog).Q).sum(axis=1), atol=1e-10)
    assert fit.summary.aic == pytest.approx(expected.aic + 2)
    recovered = sum(frame[name].map(fit.fixed_effects[name]) for name in absorb)
    assert_allclose(recovered + frame[["x", "z"]] @ fit.coefficients, expected.fittedvalues, atol=1e-10)

    new = frame.iloc[::9].assign(x=0.5, year=lambda rows: rows["year"].to_numpy()[::-1])
    intervals = expected.get_prediction(new, weights=new[weights] if weights else 1.0).summary_frame()
    assert_allclose(fit.predict(new).iloc[:, :5], intervals.drop(columns="mean_se"), atol=1e-9)

    for options, peer_options in (
        ({"errors": "HC3"}, {"cov_type": "HC3"}),
        ({"errors": "HAC", "lags": 3}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 3, "use_correction": True}}),
    ):
        robust = lr.fit_spec(frame, replace(fit.spec, **options))
        assert_allclose(robust.terms["std_error"], fit_dummies(frame, absorb, weights, **peer_options).bse[["x", "z"]])


def test_predictor_is_at_the_average_effect():
    frame = create_panel()
    fit, dummies = lr.fit(frame, "y", ["x", "z"], absorb="worker"), fit_dummies(frame, ["worker"])
    expected = dummies.t_test(np.append(dummies.model.exog.mean(axis=0)[:-2], [1.0, 2.0]))
    result = fit.predictor.compute_intervals({"x": 1.0, "z": 2.0})
    assert_allclose(np.ravel([result["ci_low"], result["ci_high"]]), expected.conf_int()[0])
    assert [note.kind for note in fit.list_prediction_notes({"x": 1.0, "z": 0.0})] == ["average_effect"]


@pytest.mark.parametrize("move_range", [1, 800], ids=["a chain, by LU", "well mixed, by conjugate gradients"])
def test_large_sparse_panel_agrees_with_dense_least_squares(move_range):
    rng = np.random.default_rng(1)
    worker = np.arange(9_600) // 4
    firm = (worker // 3 + rng.integers(move_range + 1, size=len(worker))) % 801
    frame = pd.DataFrame({"worker": worker, "firm": firm, "x": rng.normal(size=len(worker)) + firm / 100})
    frame = frame.assign(y=frame["x"] + np.sqrt(firm) + rng.normal(size=len(worker)), both=np.sin(worker) + firm)
    fit = lr.fit(frame, "y", ["x", "both"], absorb=["worker", "firm"])
    used = frame.iloc[fit.training_indices]
    columns = pd.concat([used[["y", "x"]], pd.get_dummies(used["firm"], dtype=float)], axis=1)
    within = (columns - columns.groupby(used["worker"]).transform("mean")).to_numpy()
    gram = within.T @ within
    expected = np.linalg.pinv(gram[1:, 1:], rtol=1e-12, hermitian=True) @ gram[1:, 0]
    assert_allclose(fit.residuals[fit.training_indices], within[:, 0] - within[:, 1:] @ expected, atol=1e-8)
    assert get_note(fit, "absorbed_terms")["terms"] == ["both"]


@pytest.mark.parametrize(("scale", "offset"), [(1e-120, 0), (1e120, 0), (1, 1e7)])
def test_units_and_labels_change_no_test(scale, offset):
    frame = create_panel()
    changed = frame.assign(x=frame["x"] * scale + offset, worker="id " + frame["worker"].astype(str))
    fits = [
        lr.fit(item, "y", ["x", "z"], absorb=["worker", "year"], cluster="worker") for item in (frame, changed[::-1])
    ]
    assert_allclose(fits[0].terms["statistic"], fits[1].terms["statistic"], rtol=1e-7)


def test_absorbed_predictors_are_named_with_their_cause():
    frame = create_panel().assign(born=lambda rows: 1950.1 + rows["worker"] / 7)
    frame = frame.assign(age=frame["year"] - frame["born"], shifted=frame["x"] + 1e3 * frame["born"])
    fit = lr.fit(frame, "y", ["born", "x", "age", "shifted"], absorb=["worker", "year"])
    notes = [note.parameters for note in fit.notes if note.kind == "absorbed_terms"]
    assert [(note["terms"], note["names"]) for note in notes] == [(["born"], ["worker"]), (["age"], ["worker", "year"])]
    assert get_note(fit, "collinear")["terms"] == ["shifted"]
    assert fit.coefficients["x"] == pytest.approx(lr.fit(frame, "y", "x", absorb=["worker", "year"]).coefficients["x"])


def test_singletons_are_dropped_until_none_is_left():
    chain = pd.DataFrame({"worker": [100, 100, 101, 101], "firm": [50, 51, 51, 0], "x": 1.0, "y": 2.0})
    frame = pd.concat([create_panel(), chain], ignore_index=True)
    fit = lr.fit(frame, "y", "x", absorb=["worker", "firm"])
    assert get_note(fit, "singletons")["rows"].tolist() == list(range(len(frame) - 3, len(frame) + 1))
    comparison = lr.compare(frame, [lr.Spec("y", ("x",)), fit])
    assert comparison.figures["n"].tolist() == [len(frame) - 4] * 2


def test_unknown_effects_give_no_prediction():
    fit = lr.fit(PANEL, "y", "x", absorb=["worker", "firm"])
    row = PANEL.iloc[fit.training_indices[0]].to_dict()
    for changes, kind in (
        ({"worker": 999}, "unseen_input"),
        ({"worker": None}, "missing_input"),
        ({"firm": 25}, "disconnected_levels"),
    ):
        assert fit.predict(row | changes).iloc[0, :5].isna().all()
        assert [note.kind for note in fit.list_prediction_notes(row | changes)] == [kind]
    as_text = fit.predict(row | {"worker": str(row["worker"]), "firm": float(row["firm"])})
    assert as_text["prediction"][0] == pytest.approx(fit.fitted[fit.training_indices[0]])


def test_test_rows_take_no_part_in_the_effects():
    frame = create_panel(year_count=12)
    fit = lr.fit(frame, "y", ["x", "z"], absorb=["worker", "year"], cluster="worker", holdout=lr.RandomShare(0.15))
    expected = fit_dummies(frame.iloc[fit.training_indices], ["worker", "year"])
    assert len(fit.scored_indices) > 40
    assert_allclose(fit.fitted[fit.scored_indices], expected.predict(frame.iloc[fit.scored_indices]))

    expected_rmse = []
    for training, test in KFold(5, shuffle=True, random_state=0).split(frame):
        predictions = fit_dummies(frame.iloc[training], ["worker", "year"]).predict(frame.iloc[test])
        expected_rmse.append(np.sqrt(np.mean((frame["y"].iloc[test] - predictions) ** 2)))
    assert_allclose(lr.cross_validate(lr.fit_spec(frame, replace(fit.spec, holdout=None)), folds=5), expected_rmse)


def test_nested_models_and_importance_use_the_within_model():
    frame = create_panel()
    fit = lr.fit(frame, "y", ["x", "z"], absorb="worker")
    comparison = lr.compare(frame, [lr.Spec("y", ("x",), absorb=("worker",)), fit])
    assert comparison.figures["statistic"].iloc[1] == pytest.approx(fit_dummies(frame, ["worker"]).tvalues["z"] ** 2)
    assert "no_absorbed_rivals" in [note.kind for note in comparison.validate(rivals=True).notes]
    assert lr.compute_importance(fit)["importance"].sum() == pytest.approx(fit.summary.r2_within)


@pytest.mark.parametrize("year_count", [2, 5])
def test_checks_find_real_faults_and_not_those_of_demeaning(year_count):
    frame = create_panel(worker_count=400, year_count=year_count)

    def run_checks(y):
        return lr.check(lr.fit(frame.assign(y=y), "y", ["x", "z"], absorb=["worker", "year"], time="year"))

    assert not run_checks(frame["y"]).alarms
    assert run_checks(frame["y"] + frame["z"] ** 2)["linearity"].column == "z"
    if year_count > 2:
        drift = pd.Series(np.random.default_rng(2).normal(0, 3, len(frame))).groupby(frame["worker"]).cumsum()
        assert run_checks(frame["y"] + drift)["independence"].fixes[0].spec.cluster == "worker"


def test_sensitivity_analysis_relearns_the_effects():
    frame = create_panel()
    frame.loc[7, ["x", "y"]] = [9, -40]
    fit = lr.fit(frame, "y", ["x", "z"], absorb="worker")
    assert 8 in lr.check(fit)["influence"].rows
    clean = lr.fit(create_panel(worker_count=200), "y", ["x", "z"], absorb="worker")
    widths = lr.robustness(clean, "x").table.eval("ci_high - ci_low")
    assert_allclose(widths, widths["as_fitted"], rtol=0.25)
    reduced = fit.reestimate_terms(np.delete(np.arange(len(frame)), 7))
    assert_allclose(reduced["std_error"][1:], fit_dummies(frame.drop(index=7), ["worker"]).bse[["x", "z"]])


def test_hc3_is_refused_where_leverage_is_approximate(monkeypatch):
    frame = create_panel(worker_count=300)
    exact = lr.fit(frame, "y", "x", absorb=["worker", "firm"]).leverage
    monkeypatch.setattr(absorption, "MAX_EXACT_LEVELS", 3)
    fit = lr.fit(frame, "y", "x", absorb=["worker", "firm"])
    assert_allclose(fit.leverage, exact, rtol=0.02)
    assert get_note(fit, "approximate_leverage")
    with pytest.raises(lr.ModelError, match="HC3"):
        lr.fit_spec(frame, replace(fit.spec, errors="HC3"))


def test_sparse_cluster_sums_agree_with_statsmodels(monkeypatch):
    monkeypatch.setattr(sandwich, "MAX_CLUSTER_CELLS", 2_000)
    frame = create_panel(worker_count=70, year_count=30)
    frame["pair"] = np.random.default_rng(3).integers(700, size=len(frame)).clip(max=650)
    fit = lr.fit(frame, "y", [lr.category("worker"), "x", "z"], cluster="pair")
    expected = fit_dummies(frame, ["worker"], cov_type="cluster", cov_kwds={"groups": frame["pair"]})
    assert_allclose(fit.terms["std_error"], expected.bse)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"absorb": ["worker", "year", "firm", "w"]}, "at most 3"),
        ({"absorb": ["worker", "worker"]}, "twice"),
        ({"absorb": "y"}, "response"),
        ({"absorb": "z"}, "Every row is alone"),
        ({"absorb": np.arange(3)}, "column name"),
        ({"absorb": "worker", "intercept": False}, "intercept"),
        ({"absorb": "worker", "estimator": lr.Lasso()}, "cannot absorb"),
        ({"cluster": ["worker", "year", "firm"]}, "at most 2"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(lr.ModelError, match=message):
        lr.fit(create_panel(), "y", "x", **options)


def test_search_and_calibration_refuse_absorbed_effects():
    with pytest.raises(lr.ModelError, match="fixed effects"):
        lr.select_features(create_panel(), "y", ["x", "z"], absorb="worker")
    with pytest.raises(lr.ModelError, match="fixed effects"):
        lr.inverse_predict(lr.fit(create_panel(), "y", "x", absorb="worker"), [1.0])


def test_jtrain_has_the_errors_of_the_within_estimator(reference):
    frame = pd.read_csv(reference / "textbook" / "jtrain.csv")
    fit = lr.fit(frame, "lscrap", ["grant", "grant_1"], absorb=["fcode", "year"], cluster="fcode")
    assert_allclose(fit.terms["std_error"], [0.143439854155, 0.282460389381], rtol=1e-8)  # from fixest 0.14.2

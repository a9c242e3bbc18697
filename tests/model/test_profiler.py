"""The profiler's curves against statsmodels, and `find_settings` against brute force and analytic optima."""

import itertools
import json

import msgspec
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linreg_core as lr
from linreg_core import cli
from linreg_core.postestimation.profiler import Profiler
from linreg_core.report.profiler import ProfileBuilder
from tests.support import create_noisy_frame, fit_all_columns, get_note, get_note_kinds


def create_frame(seed=0, row_count=200):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": rng.uniform(-2, 2, row_count),
            "b": rng.uniform(1, 9, row_count),
            "c": rng.uniform(-1, 1, row_count),
            "g": rng.choice(list("pqrs"), row_count),
            "flag": rng.random(row_count) < 0.4,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, row_count), "D"),
        }
    )
    return frame.assign(y=np.exp(2 + 0.2 * frame.a + 0.3 * (frame.g == "q") + 0.3 * rng.normal(size=row_count)))


FRAME = create_frame()


def build_profile(fit, **values):
    profiler = Profiler(fit)
    point = {**profiler.default_point, **values}
    return ProfileBuilder(profiler).build_profile(profiler.inputs, point, profiler.create_new_rows(point), point)


def test_curves_match_statsmodels():
    fit = lr.fit(FRAME, lr.log("y"), ["a", lr.log("b"), "g", lr.interaction("a", "g")], errors="HC3", weights="b")
    reference = smf.wls("np.log(y) ~ a * g + np.log(b)", FRAME, weights=FRAME.b).fit(cov_type="HC3", use_t=True)
    for name, panel in build_profile(fit, a=1.5, b=3.0, g=2).panels.items():
        rows = pd.DataFrame({"a": 1.5, "b": 3.0, "g": "r", name: list("pqrs") if name == "g" else panel.x})
        expected = np.exp(reference.get_prediction(rows, weights=1).summary_frame())
        np.testing.assert_allclose(
            np.transpose([panel.prediction, panel.ci_low, panel.ci_high]),
            expected[["mean", "mean_ci_lower", "mean_ci_upper"]],
            rtol=1e-9,
        )


def test_marks_combination_that_data_lacks_and_value_outside_range():
    fit = fit_all_columns(create_noisy_frame(300, 2, correlation=0.97))
    high = fit.ranges["x0"][1]
    panel = build_profile(fit, x0=0.8 * high).panels["x1"]
    expected = fit.predict({"x0": [0.8 * high] * len(panel.x), "x1": panel.x})["extrapolated"]
    assert panel.extrapolated == expected.tolist()
    assert 0 < expected.sum() < len(expected)
    panel = build_profile(fit, x0=high + 1).panels["x0"]
    assert (panel.is_outside, panel.x[-1], panel.extrapolated[-1]) == (True, high + 1, True)


@pytest.mark.parametrize("is_computed", [False, True])
def test_square_and_product_follow_their_factors(is_computed):
    frame = FRAME if is_computed else FRAME.assign(square=FRAME.a**2 / 100, product=FRAME.a * FRAME.b)
    computed = {"square": "[a] * [a] / 100", "product": "[a] * [b]"} if is_computed else {}
    fit = lr.fit(frame, "y", ["square", "a", "b", "product"], computed=computed)
    panels = build_profile(fit, b=2.0).panels
    assert list(panels) == ["a", "b"]
    expected = smf.ols("y ~ a * b + I(a**2)", FRAME).fit().predict(pd.DataFrame({"a": panels["a"].x, "b": 2.0}))
    np.testing.assert_allclose(panels["a"].prediction, expected, rtol=1e-9)
    values = lr.find_settings(fit, "lowest").values
    assert (values["square"], values["product"]) == pytest.approx((values["a"] ** 2 / 100, values["a"] * values["b"]))


def test_formula_reads_pooled_and_missing_levels_of_numeric_category():
    frame = FRAME.assign(k=np.resize([1, 2, 3, np.nan] * 24 + [7, 8, 9, 10], len(FRAME)))
    options = {"computed": {"ak": "[a] * [k]"}, "min_level_count": 5, "missing": "impute"}
    fit = lr.fit(frame, "y", ["a", lr.category("k"), "ak"], **options)
    assert np.isfinite(build_profile(fit).panels["k"].prediction).tolist() == [True] * 5


@pytest.mark.parametrize("terms", [["a", "g_size"], ["a", lr.interaction("a", "g")]])
def test_absorbed_model_has_consistent_curves_and_reaches_target(terms):
    fit = lr.fit(FRAME.assign(g_size=FRAME.groupby("g").y.transform("size")), "y", terms, absorb="g")
    high = FRAME.a.max()
    profile = build_profile(fit, a=high)
    assert profile.panels["a"].prediction[-1] == pytest.approx(profile.prediction)
    if "g_size" in terms:
        expected = smf.ols("y ~ a + g", FRAME).fit().predict(FRAME.assign(a=high)).mean()
        assert (profile.prediction, Profiler(fit).unestimated_inputs) == (pytest.approx(expected), ["g_size"])
    else:
        expected = smf.ols("y ~ a * g", FRAME).fit().predict(pd.DataFrame({"a": high, "g": list("pqrs")}))
        np.testing.assert_allclose(profile.panels["g"].prediction, expected)
    assert fit.predict(lr.find_settings(fit, 9).values)["prediction"].iloc[0] == pytest.approx(9)


def test_inputs_are_ranked_by_their_effect():
    assert Profiler(fit_all_columns(create_noisy_frame(500, 12))).ranked_inputs[:3] == ["x11", "x10", "x9"]


def test_edge_case_has_profile_and_settings_that_bound_its_curves(edge_case_fit):
    fit, profile = edge_case_fit, build_profile(edge_case_fit)
    builder = ProfileBuilder(profiler := Profiler(fit))
    assert all(builder.build_layout(name).step > 0 for name in profiler.inputs)
    assert profile.y_range[0] < profile.y_range[1]
    assert msgspec.json.decode(msgspec.json.encode(profile))["prediction"] is not None
    low, high = (lr.find_settings(fit, goal).prediction["prediction"] for goal in ("lowest", "highest"))
    tolerance = 1e-9 * max(abs(low), abs(high))
    for panel in profile.panels.values():
        assert low - tolerance <= min(panel.prediction) <= max(panel.prediction) <= high + tolerance
    settings = lr.find_settings(fit, target := low / 3 + high * 2 / 3)
    prediction = fit.predict(settings.values)["prediction"].iloc[0]
    assert prediction == pytest.approx(settings.prediction["prediction"])
    assert settings.is_reached == (abs(prediction - target) <= tolerance)


@pytest.mark.parametrize("correlation", [0.3, 0.99])
def test_finds_stationary_point_of_quadratic_surface(correlation):
    optimum, matrix = np.array([0.37, 6.1, -0.52]), correlation + (1 - correlation) * np.eye(3)
    offsets = FRAME[["a", "b", "c"]].to_numpy() - optimum
    frame = FRAME.assign(y=50 - ((offsets @ matrix) * offsets).sum(axis=1))
    terms = [*(lr.poly(name, 2) for name in "abc"), *itertools.starmap(lr.interaction, ["ab", "ac", "bc"])]
    settings = lr.find_settings(lr.fit(frame, "y", terms))
    np.testing.assert_allclose(list(settings.values.values()), optimum, atol=1e-5)
    assert settings.prediction["prediction"] == pytest.approx(50, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_extremes_are_no_worse_than_brute_force(seed):
    frame = create_frame(seed)
    products = [lr.interaction("a", "b"), lr.interaction("a", "g"), lr.interaction("b", "flag")]
    fit = lr.fit(frame, lr.log("y"), [lr.spline("a", 5), lr.poly("b", 3), "c", "g", "flag", *products])
    axes = {name: np.linspace(frame[name].min(), frame[name].max(), 70) for name in "ab"}
    grid = pd.MultiIndex.from_product([*axes.values(), list("pqrs"), [0, 1]], names=[*axes, "g", "flag"])
    predictions = fit.predict(grid.to_frame(index=False).assign(c=0.25))["prediction"]
    for goal, sign in (("highest", 1), ("lowest", -1)):
        settings = lr.find_settings(fit, goal, hold={"C": 0.25})
        assert settings.values["c"] == 0.25
        assert all(axis[0] <= settings.values[name] <= axis[-1] for name, axis in axes.items())
        assert sign * fit.predict(settings.values)["prediction"].iloc[0] >= (sign * predictions).max() - 1e-9


def test_chain_of_interactions_matches_enumeration_of_corners():
    frame = create_noisy_frame(400, 16).assign(y=np.random.default_rng(1).normal(size=400))
    names = list(frame.columns[:-1])
    fit = lr.fit(frame, "y", [*names, *itertools.starmap(lr.interaction, itertools.pairwise(names))])
    corners = pd.MultiIndex.from_product([fit.ranges[name] for name in names], names=names).to_frame(index=False)
    expected = fit.predict(corners)["prediction"].max()
    assert lr.find_settings(fit).prediction["prediction"] == pytest.approx(expected)


def test_target_is_met_exactly_with_whole_days_and_fewest_changed_levels():
    fit = lr.fit(FRAME, lr.log("y"), ["a", "day", "g", "flag"])
    mode, highest = FRAME.g.value_counts().sort_index().idxmax(), lr.find_settings(fit)
    for target in np.linspace(6, highest.prediction["prediction"], 7):
        settings = lr.find_settings(fit, target)
        assert fit.predict(settings.values)["prediction"].iloc[0] == pytest.approx(target, rel=1e-9)
        assert settings.is_reached
        assert settings.values["day"] == settings.values["day"].normalize()
    assert lr.find_settings(fit, 9).values["g"] == mode != lr.find_settings(fit, "lowest").values["g"]


@pytest.mark.parametrize(("target", "goal"), [(1e6, "highest"), (0.01, "lowest"), (0, "lowest"), (-3, "lowest")])
def test_target_out_of_reach_gives_nearest_extreme(target, goal):
    fit = lr.fit(FRAME, lr.log("y"), ["a", "g"])
    settings, extreme = lr.find_settings(fit, target), lr.find_settings(fit, goal)
    assert (settings.is_reached, settings.values) == (False, extreme.values)
    nearest = get_note(settings, "target_out_of_reach").parameters["nearest"]
    assert nearest == pytest.approx(extreme.prediction["prediction"])


def test_target_between_levels_gives_nearest_group_mean():
    means = FRAME.groupby("g").y.mean()
    settings = lr.find_settings(lr.fit(FRAME, "y", "g"), target := means.mean())
    assert settings.values == {"g": (means - target).abs().idxmin()}
    assert (settings.is_reached, get_note_kinds(settings)) == (False, ["target_not_matched"])


def test_extrapolated_optimum_is_marked():
    frame = create_noisy_frame(300, 2, correlation=0.95)
    settings = lr.find_settings(fit_all_columns(frame.assign(y=frame.x0 - frame.x1 + 0.01 * frame.y)))
    assert (settings.is_extrapolated, get_note_kinds(settings)) == (True, ["unusual_combination"])


def test_predictor_that_lasso_drops_stays_at_its_mean():
    frame = create_noisy_frame(200, 3)
    values = lr.find_settings(fit_all_columns(frame, estimator=lr.Lasso(0.5))).values
    assert values == pytest.approx({"x0": frame.x0.mean(), "x1": frame.x1.max(), "x2": frame.x2.max()})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goal": "best"}, "not 'best'"),
        ({"goal": np.nan}, "not nan"),
        ({"hold": ["a"]}, "hold is a dict"),
        ({"hold": {"z": 1}}, 'no predictor named "z"'),
        ({"hold": {"g": "t"}}, 'level named "t"'),
        ({"hold": {"a": "wide"}}, "a finite number"),
        ({"hold": {"day": 3}}, "must hold dates"),
        ({"hold": {"square": 1}}, 'follows from "a"'),
        ({"hold": {"c": 0.5, "b": -1}}, "no prediction at the held values"),
        ({"hold": {"a": 0, "b": 1, "c": 1, "g": "p", "day": "2024-02-01"}}, "Every predictor is held"),
        ({}, "reciprocal has no bound"),
    ],
)
def test_invalid_request_is_refused(arguments, message):
    terms = ["a", "square", lr.log("b"), lr.reciprocal("c"), "g", "day"]
    with pytest.raises(lr.ModelError, match=message):
        lr.find_settings(lr.fit(FRAME.assign(square=FRAME.a**2), "y", terms), **arguments)


def test_command_matches_api(tmp_path, capsys):
    FRAME.to_csv(path := tmp_path / "data.csv", index=False)
    options = "--y y --x a --x g --x day --x flag --hold g=q --hold day=2024-03-01"
    arguments = ["optimize", str(path), *options.split()]
    assert cli.main([*arguments, "--target", "11", "--format", "json"]) == 0
    document = json.loads(capsys.readouterr().out)
    expected = lr.find_settings(lr.fit(FRAME, "y", ["a", "g", "day", "flag"]), 11, {"g": "q", "day": "2024-03-01"})
    values = {record["predictor"]: record["value"] for record in document["settings"]}
    assert values == {"a": pytest.approx(expected.values["a"]), "g": "q", "day": "2024-03-01", "flag": "False"}
    assert (document["reached"], document["prediction"]["prediction"]) == (True, pytest.approx(11))
    assert cli.main([*arguments, "--lowest"]) == 0
    assert f"{FRAME.a.min():.7g}" in capsys.readouterr().out
    assert cli.main([*arguments, "--lowest", "--hold", "a"]) == 1
    assert "COL=VALUE" in capsys.readouterr().err

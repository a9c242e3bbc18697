"""The five estimates of `lr.robustness`, compared with statsmodels and with explicit refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linreg_core as lr
from linreg_core.diagnostics.focal_effect import find_focal_effect, select_coefficient
from linreg_core.diagnostics.influence import compute_deletion
from linreg_core.diagnostics.sensitivity import draw_bootstrap_estimates
from tests.support import create_noisy_frame, fit_all_columns


def compute_example_robustness(name):
    example = lr.EXAMPLES[name]
    return lr.robustness(lr.fit(example.frame(), example.y, example.x), example.x[0])


def test_least_squares_methods_match_statsmodels(tips):
    table = lr.robustness(lr.fit(tips, "tip", ["total_bill", "day"]), "total_bill").table.drop(columns="note")
    formula = "tip ~ total_bill + day"
    classical = smf.ols(formula, tips).fit()
    influential_indices = np.argsort(-np.abs(classical.get_influence().dfbeta[:, -1]))[:3]
    expected_results = {
        "as_fitted": classical,
        "robust": smf.ols(formula, tips).fit(cov_type="HC3", use_t=True),
        "without_influential": smf.ols(formula, tips.drop(influential_indices)).fit(),
    }
    for method, expected in expected_results.items():
        np.testing.assert_allclose(table.loc[method], [expected.params.iloc[-1], *expected.conf_int().iloc[-1]])


@pytest.mark.parametrize("unit_size", [1, 5])
def test_bootstrap_replicate_equals_refit_to_its_resample(unit_size):
    frame = create_noisy_frame(40, 2).assign(w=np.linspace(1, 3, 40))
    unit_codes, unit_count = np.arange(40) // unit_size, 40 // unit_size
    model = {"y": "y", "x": [lr.poly("x0", 2), "x1"], "weights": "w"}
    fit = lr.fit(frame, **model)
    replicates = draw_bootstrap_estimates(fit, select_coefficient(fit, "x0"), unit_codes, 7, lambda _: None)
    draws = np.random.default_rng(7).integers(unit_count, size=(5, unit_count))
    for replicate, drawn_codes in zip(replicates[:5], draws, strict=True):
        resample = pd.concat([frame[unit_codes == code] for code in drawn_codes])
        assert replicate == pytest.approx(lr.fit(resample, **model).terms["estimate"][1])


@pytest.mark.parametrize(("row_count", "predictor_count"), [(20_000, 2), (3_000, 70)])
def test_bootstrap_interval_matches_hc3_width_with_many_rows_or_terms(row_count, predictor_count):
    table = lr.robustness(fit_all_columns(create_noisy_frame(row_count, predictor_count)), "x1").table
    widths = table["ci_high"] - table["ci_low"]
    assert widths["bootstrap"] == pytest.approx(widths["robust"], rel=0.1)


def test_bootstrap_is_seeded_and_resamples_clusters_or_blocks(tips):
    def run_bootstrap(seed=0, **options):
        return lr.robustness(lr.fit(tips, "tip", "total_bill", **options), "total_bill", seed).table.loc["bootstrap"]

    assert run_bootstrap()["ci_low"] == run_bootstrap()["ci_low"] != run_bootstrap(seed=1)["ci_low"]
    assert 'clusters of "size"' in run_bootstrap(cluster="size")["note"]
    assert "blocks of 9 rows" in run_bootstrap(errors="HAC")["note"]


def test_conclusion_reports_whether_methods_agree():
    tips_sentence = compute_example_robustness("tips").sentence
    assert tips_sentence.startswith('The conclusion holds: "total_bill" is clearly positive in all 5')
    assert compute_example_robustness("anscombe_3").sentence.startswith("The direction holds, but not the size")
    assert not compute_example_robustness("anscombe_4").holds
    frame = create_noisy_frame(40, 1)
    frame.loc[0] = [9, 15]
    result = lr.robustness(fit_all_columns(frame), "x0")
    assert not result.holds
    assert "without the most influential rows" in result.sentence


def test_deletion_downdate_equals_refit(tips):
    row_indices = np.array([3, 50, 170])
    fit = lr.fit(tips, "tip", [lr.poly("total_bill", 2), "day"], weights="size")
    deletion = compute_deletion(fit, row_indices)
    focal_row = find_focal_effect(fit).reestimate_in(fit, np.delete(fit.training_indices, row_indices))
    expected = pd.concat([lr.fit_spec(tips.drop(row_indices), fit.spec).terms, focal_row])[["estimate", "std_error"]]
    np.testing.assert_allclose([deletion.estimates, deletion.std_errors], expected.T)


def test_unknown_term_raises_with_nearest_name(tips):
    with pytest.raises(lr.ModelError, match='nearest: "total_bill"'):
        lr.robustness(lr.fit(tips, "tip", "total_bill"), "total bills")

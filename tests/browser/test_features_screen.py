"""The Features screen: ranked candidates, a suggested model and importance."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from playwright.sync_api import expect

import linreg_core as lr
from tests.model_selection.ames_pipeline import predict_with_pipeline
from tests.support import create_noisy_frame


def test_suggested_model_of_half_of_ames_predicts_the_other_half(app, reference):
    ames = pd.read_csv(reference / "textbook" / "ames.csv")
    training = ames.sample(frac=0.5, random_state=0)
    test = ames.drop(training.index)
    app.upload_file("first-half.csv", training)
    app.select_option("Response", "price")
    app.select_option("Taken as", "Log")
    app.open_screen("Features")
    app.click_button("Suggest a model")
    app.expect_text('leave out "Order" and "PID"')
    app.click_button("Use this model")
    app.save_screenshot("features-suggested")
    app.open_screen("Fit")
    app.expect_text("the model came from a search of 79 candidates")
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    app.upload_file("second-half.csv", test.drop(columns="price"), within=app.main)
    predictions = app.download_frame()["prediction"]
    assert predictions.count() == len(test)
    selection = lr.select_features(training, lr.log("price"), method="lasso", missing="impute", min_level_count=10)
    np.testing.assert_allclose(
        predictions, lr.fit_spec(training, selection.spec).predict(test)["prediction"], rtol=1e-6
    )

    # The short model's error against this peer varies with the split: benchmarks/selection.py measures it.
    app.open_screen("Features")
    app.click_text("Suggested model")
    app.click_button("Use the lasso on all candidates")
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    observed = np.log(test["price"].to_numpy())
    errors = np.log(app.download_frame()["prediction"].to_numpy()) - observed
    assert np.linalg.norm(errors) < 1.05 * np.linalg.norm(predict_with_pipeline(training, test) - observed)


def test_candidates_are_ranked_flagged_and_added_from_an_empty_model(app, tips):
    app.upload_file("tips.csv", tips.assign(id=range(1, 245), cents=100 * tips["tip"])[["id", "cents", *tips][::-1]])
    app.select_option("Response", "tip")
    app.click_button("Remove all")
    app.open_screen("Features")
    rows = app.get_table("Candidates").locator("tbody tr")
    expect(rows.filter(has_text="cents")).to_contain_text("Likely a copy of the response")
    expect(rows.filter(has_text="Likely an ID")).to_have_count(1)
    app.click_button("Add to the model: total_bill")
    small, large = (smf.ols(formula, tips).fit() for formula in ("tip ~ total_bill", "tip ~ total_bill + size"))
    expect(rows.filter(has_text="size")).to_contain_text(f"{large.rsquared - small.rsquared:.4f}")
    app.click_button("Add to the model: size")
    app.click_text("Importance")
    shares = lr.compute_importance(lr.fit(tips, "tip", ["total_bill", "size"]))["importance"]
    expect(app.get_table("Importance")).to_contain_text(f"total_bill{shares[0]:.4f}")
    app.expect_text("middle 90% of 100 resamples")
    expect(app.get_chart("Share of R²")).to_be_visible()


def test_search_of_noise_chooses_nothing_and_a_locked_column_stays(app):
    app.upload_file("noise.csv", create_noisy_frame(200, 12).drop(columns="y"))
    app.open_screen("Features")
    app.click_button("Suggest a model")
    app.expect_text("chooses none of 11 candidates")
    app.expect_text("whole search repeated in each fold")
    expect(app.get_button("Use this model")).to_be_disabled()
    app.select_option("Model size", "3 predictors")
    app.click_button("Use this model")
    expect(app.page.get_by_role("list", name="Chosen predictors").locator("li")).to_have_count(3)
    app.click_button("Options")
    app.select_option("Always include", "x5")
    app.click_button("Suggest a model")
    app.expect_text('"x5", of which 1 is locked in')


def test_focus_changes_the_finding_and_ends_with_its_predictor(app):
    app.add_predictor("size")
    app.select_option("Predictor of interest", "size")
    app.expect_text("where size is higher by 1")
    app.remove_predictor("size")
    app.expect_text("Where total_bill is higher by $1")

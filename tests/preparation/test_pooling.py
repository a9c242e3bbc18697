"""`min_level_count`, against scikit-learn's encoder of infrequent categories."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import linreg_core as lr
from linreg_core.model_selection.folds import Splitter
from linreg_core.streaming import files
from tests.support import get_note


def fit_pipeline(training, min_count):
    encoder = OneHotEncoder(min_frequency=min_count, handle_unknown="infrequent_if_exist", sparse_output=False)
    columns = make_column_transformer(("passthrough", ["c"]), (encoder, ["zone"]))
    return make_pipeline(columns, LinearRegression()).fit(training, training["y"])


@pytest.fixture
def complete(frame):
    return frame.dropna(subset="zone").reset_index(drop=True)


def test_rare_and_unseen_levels_share_one_coefficient(complete):
    complete.loc[len(complete) - 1, "zone"] = "only in the test rows"
    fit = lr.fit(complete, "y", ["c", "zone"], min_level_count=10, holdout=lr.LastRows(30))
    pipeline, new = fit_pipeline(complete[:-30], 10), pd.DataFrame({"c": 2.0, "zone": ["new", "p", "n"]})
    assert fit.design_info.categories["zone"].levels == ("e", "n", "s", "w", "(other)")
    np.testing.assert_allclose(fit.fitted, pipeline.predict(complete))
    np.testing.assert_allclose(fit.predict(new)["prediction"], pipeline.predict(new))
    assert fit.list_prediction_notes(new)[-1].parameters["substitute"] == "(other)"
    rare = complete["zone"][:-30].value_counts().loc[lambda counts: counts < 10]
    assert get_note(fit, "pooled_levels").parameters["pools"] == {"zone": ("(other)", len(rare), rare.sum())}


def test_each_fold_pools_by_its_own_counts(complete):
    min_count = complete["zone"].value_counts()[list("nesw")].min() - 10
    fit = lr.fit(complete, "y", ["c", "zone"], min_level_count=min_count)
    labels, expected = Splitter.from_fits([fit], 5, 0).assign_folds(fit.training_indices).labels, []
    for fold in range(5):
        test = complete[labels == fold]
        errors = test["y"] - fit_pipeline(complete[labels != fold], int(min_count)).predict(test)
        expected.append(np.sqrt(np.mean(errors**2)))
    np.testing.assert_allclose(lr.cross_validate(fit, 5), expected)


def test_unseen_level_is_the_commonest_if_none_is_rare(tips):
    fit = lr.fit(tips, "tip", "day", min_level_count=2)
    assert fit.predict({"day": "Mon"})["prediction"][0] == pytest.approx(tips["tip"][tips["day"] == "Sat"].mean())
    (note,) = fit.list_prediction_notes({"day": "Mon"})
    assert (note.parameters["substitute"], note.parameters["is_mode"]) == ("Sat", True)
    assert fit.predict({"day": [None]})["prediction"].isna().all()


def test_added_labels_differ_from_real_levels():
    zones = [*["(other)"] * 3, *["(Missing)"] * 3, *[None] * 3, "(other 2)", "x"]
    data = pd.DataFrame({"zone": zones, "y": [1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 30]})
    fit = lr.fit(data, "y", "zone", min_level_count=3, missing="impute")
    assert fit.design_info.categories["zone"].levels == ("(Missing)", "(other)", "(other 3)", "(missing 2)")
    np.testing.assert_allclose(fit.predict(data)["prediction"], [2, 2, 2, 5, 5, 5, 8, 8, 8, 25, 25])


def test_rare_missing_level_is_pooled():
    data = pd.DataFrame({"zone": [*"aaabbbc", None], "y": [1, 2, 3, 4, 5, 6, 10, 20]})
    fit = lr.fit(data, "y", "zone", min_level_count=3, missing="impute")
    np.testing.assert_allclose(fit.fitted[-2:], 15)


def test_pooled_level_cannot_be_the_reference_by_its_own_name(complete):
    with pytest.raises(lr.ModelError, match=r'"p" .* is pooled'):
        lr.fit(complete, "y", lr.category("zone", "p"), min_level_count=10)
    fit = lr.fit(complete, "y", lr.category("zone", "(other)"), min_level_count=10)
    assert fit.terms["estimate"][0] == pytest.approx(complete["y"][complete["zone"].isin(list("pqr"))].mean())


def test_pooling_brings_many_levels_under_the_limit_in_memory_and_streamed(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    # Each "spread" level has under 4 rows in either file, and is the last level to appear in it.
    halves = [[*(f"{half} {number}" for number in range(4_000)), *["common"] * 50, *["spread"] * 3] for half in "ab"]
    data = pd.DataFrame({"zone": np.concatenate(halves), "y": rng.normal(size=2 * len(halves[0]))})
    for number, part in enumerate((data[: len(halves[0])], data[len(halves[0]) :])):
        part.to_parquet(tmp_path / f"{number}.parquet")
    with pytest.raises(lr.ModelError, match="8,002 different values"):
        lr.fit(data, "y", "zone")
    fit = lr.fit(data, "y", "zone", min_level_count=4)
    means = data["y"].groupby(data["zone"].where(data["zone"].isin(["common", "spread"]), "~")).mean()
    np.testing.assert_allclose(fit.terms["estimate"], [means.iloc[0], *(means.iloc[1:] - means.iloc[0])])
    monkeypatch.setattr(files, "get_memory_limit", lambda: 16)
    streamed = lr.fit_files(tmp_path, "y", "zone", min_level_count=4)
    assert isinstance(streamed, lr.StreamedFit)
    pd.testing.assert_frame_equal(streamed.terms, fit.terms)
    with pytest.raises(lr.LinregError, match="imputation of missing values"):
        lr.fit_files(tmp_path, "y", "zone", missing="impute")

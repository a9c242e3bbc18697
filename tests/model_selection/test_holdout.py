"""Hold-out splits and their scores."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import linreg_core as lr
from tests.support import create_noisy_frame, fit_all_columns, get_note, read_content


def test_diabetes_scores_with_last_30_rows_held_out():
    fit = lr.fit(lr.EXAMPLES["diabetes"].frame(), "progression", ["bmi"], holdout=lr.LastRows(30))
    test = lr.scores(fit).loc["test"]
    assert fit.terms["estimate"][1] == pytest.approx(941.43097333, abs=5e-9)
    assert (round(test["mse"], 2), round(test["r2"], 2)) == (3035.06, 0.41)
    assert "412 training rows" in str(get_note(fit, "holdout"))


def test_boston_test_r2_matches_reference(boston_csv):
    frame = read_content(boston_csv).frame
    fit = lr.fit(frame, "MEDV", frame.columns.drop("MEDV"), holdout=lr.RandomShare(0.7, seed=1))
    assert lr.scores(fit).loc["test", "r2"] == pytest.approx(0.709454060230326, abs=1e-14)


@settings(max_examples=30)
@given(st.integers(30, 200), st.integers(10, 80), st.integers(0, 2**32 - 1))
def test_split_and_scores_match_scikit_learn(n, percent, seed):
    frame = create_noisy_frame(n, 2, seed)
    frame.loc[[2, 5], "x1"] = np.nan
    fit = fit_all_columns(frame, holdout=lr.RandomShare(percent / 100, seed))
    train, test = train_test_split(frame.dropna(), test_size=percent / 100, random_state=seed)
    assert set(frame.index[fit.observations["held_out"]]) == set(test.index)
    reference_fit = LinearRegression().fit(train[["x0", "x1"]], train["y"])
    scorers = [
        metrics.mean_squared_error,
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
        metrics.r2_score,
    ]
    for name, rows in (("train", train), ("test", test)):
        expected = [score(rows["y"], reference_fit.predict(rows[["x0", "x1"]])) for score in scorers]
        assert lr.scores(fit).loc[name].tolist() == pytest.approx([len(rows), *expected])


def test_test_rows_do_not_affect_fit():
    frame = create_noisy_frame(30, 1)
    corrupted_frame = pd.concat([frame, pd.DataFrame({"x0": [1e6, -1e6], "y": 0.1})])
    fit = fit_all_columns(corrupted_frame, degree=2, holdout=lr.LastRows(2))
    pd.testing.assert_frame_equal(fit.terms, fit_all_columns(frame, degree=2).terms, check_exact=True)
    assert fit.predict({"x0": 100})["extrapolated"].item()
    assert np.isnan(lr.scores(fit).loc["test", "r2"])


@pytest.mark.parametrize(
    ("holdout_type", "arguments"), [(lr.RandomShare, [20]), (lr.RandomShare, [0.2, -1]), (lr.LastRows, [0])]
)
def test_invalid_holdout_is_rejected(holdout_type, arguments):
    with pytest.raises(lr.LinregError):
        holdout_type(*arguments)


def test_latest_periods_are_held_out_in_any_row_order():
    frame = lr.EXAMPLES["gapminder"].frame()
    fit = lr.fit(frame, "lifeExp", "gdpPercap", holdout=lr.Latest("Year", 2))
    assert fit.observations["held_out"].equals(frame["year"] >= 2002)
    with pytest.raises(lr.ModelError, match="Hold out fewer"):
        lr.fit(frame, "lifeExp", "gdpPercap", holdout=lr.Latest("year", 12))


def test_random_holdout_keeps_clusters_whole_unless_they_have_a_term():
    frame = lr.EXAMPLES["gapminder"].frame()

    def count_split_clusters(x, holdout):
        is_test = lr.fit(frame, "lifeExp", x, cluster="country", holdout=holdout).observations["held_out"]
        return is_test.groupby(frame["country"]).nunique().gt(1).sum(), frame["country"][is_test].nunique()

    assert count_split_clusters(["year", "continent"], lr.RandomShare(0.2)) == (0, 29)
    assert count_split_clusters(["year", "country"], lr.RandomShare(0.2))[0] > 100
    assert count_split_clusters(["year"], lr.RandomShare(0.2, by_row=True))[0] > 100


def test_last_rows_are_the_latest_by_the_time_column(tips):
    frame = tips.assign(t=np.random.default_rng(0).permutation(244).astype(float))
    frame.loc[frame["t"] == 243, "t"] = np.nan
    fit = lr.fit(frame, "tip", "total_bill", time="t", holdout=lr.LastRows(5))
    assert sorted(frame["t"][fit.observations["held_out"]]) == [238, 239, 240, 241, 242]
    by_row = lr.fit(frame, "tip", "total_bill", time="t", holdout=lr.LastRows(5, by_row=True))
    assert by_row.rows.test.tolist() == [239, 240, 241, 242, 243]


def test_comparison_holds_out_whole_clusters_if_any_model_has_them():
    frame, holdout = lr.EXAMPLES["gapminder"].frame(), lr.RandomShare(0.2)
    clustered = lr.Spec("lifeExp", ("year",), cluster="country", holdout=holdout)
    fits = lr.compare(frame, [lr.Spec("lifeExp", ("pop",)), clustered]).fits
    assert fits["Model 1"].rows.test.tolist() == lr.fit_spec(frame, clustered).rows.test.tolist()

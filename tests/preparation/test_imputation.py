"""`missing="impute"`, against scikit-learn's imputer and statsmodels."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import linreg_core as lr
from linreg_core import charts
from linreg_core.model_selection.folds import Splitter
from tests.support import (
    convert_with_libreoffice,
    create_noisy_frame,
    get_note,
    get_note_kinds,
    read_content,
)

NUMBERS = ["a", "b", "c"]


def create_imputer():
    return SimpleImputer(strategy="median", add_indicator=True)


def create_pipeline():
    encoder = make_pipeline(SimpleImputer(strategy="constant", fill_value="?"), OneHotEncoder(drop="first"))
    columns = make_column_transformer((create_imputer(), NUMBERS), (encoder, ["zone"]), sparse_threshold=0)
    return make_pipeline(columns, LinearRegression())


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["classical", "HC1"]), st.sampled_from([float, "Float64"]))
def test_estimates_and_errors_match_statsmodels(seed, intercept, errors, dtype):
    data = create_noisy_frame(60, 3, seed)
    x = data[["x0", "x1", "x2"]].mask(np.random.default_rng(seed).random((60, 3)) < [0.3, 0, 0.4])
    fit = lr.fit(
        x.astype(dtype).assign(y=data["y"]), "y", list(x), missing="impute", intercept=intercept, errors=errors
    )
    matrix = create_imputer().fit_transform(x)
    model = sm.OLS(data["y"], sm.add_constant(matrix) if intercept else matrix)
    expected = model.fit(cov_type="nonrobust" if errors == "classical" else errors)
    assert list(fit.terms["term"][-2:]) == ["x0[missing]", "x2[missing]"]
    np.testing.assert_allclose(fit.terms[["estimate", "std_error"]].T, [expected.params, expected.bse], rtol=1e-8)


def test_median_precedes_the_transform_and_the_anova_has_each_indicator(frame):
    frame.loc[frame["a"].idxmax(), "a"] = -1  # outside the domain, so it is dropped and not imputed
    fit = lr.fit(frame, "y", [lr.log("a"), "b", "zone"], missing="impute")
    used = frame[frame["a"] != -1]
    filled = used.fillna({"a": used["a"].median(), "b": used["b"].median(), "zone": "?"})
    expected = smf.ols(
        "y ~ np.log(a) + b + zone + no_a + no_b", filled.assign(no_a=used["a"].isna() * 1, no_b=used["b"].isna() * 1)
    ).fit()
    anova = sm.stats.anova_lm(expected, typ=2).loc[["np.log(a)", "b", "zone", "no_a", "no_b"]]
    assert list(fit.anova["term"]) == ["log(a)", "b", "zone", "a[missing]", "b[missing]"]
    np.testing.assert_allclose(fit.anova[["df", "sum_sq", "statistic"]], anova[["df", "sum_sq", "F"]])
    assert fit.coefficients["a[missing]"] == pytest.approx(expected.params["no_a"])
    assert get_note(fit, "imputed").parameters["counts"] == used[["a", "b", "zone"]].isna().sum().to_dict()


def test_test_rows_and_new_rows_take_the_training_medians(frame):
    fit = lr.fit(frame, "y", [*NUMBERS, "zone"], missing="impute", holdout=lr.LastRows(40))
    training, test = frame[:-40], frame[-40:]
    pipeline = create_pipeline().fit(training, training["y"])
    np.testing.assert_allclose(fit.fitted, pipeline.predict(frame))
    new = test.assign(c=test["c"].mask(test.index % 2 == 0))  # complete in training
    np.testing.assert_allclose(fit.predict(new)["prediction"], pipeline.predict(new))
    (note,) = (note for note in fit.list_prediction_notes(new) if note.parameters.get("name") == "c")
    assert (note.kind, note.parameters["has_indicator"]) == ("imputed_input", False)


def test_each_fold_learns_its_own_medians(frame):
    frame["zone"] = frame["zone"].replace(list("pqr"), "n")
    fit = lr.fit(frame, "y", [*NUMBERS, "zone", lr.interaction("a", "c")], missing="impute")
    labels, expected = Splitter.from_fits([fit], 5, 0).assign_folds(fit.training_indices).labels, []
    for fold in range(5):
        training = frame[labels != fold]
        matrix = create_pipeline()[0].fit(training).transform(frame)
        matrix = np.column_stack([matrix, matrix[:, 0] * matrix[:, 2]])
        errors = frame["y"] - LinearRegression().fit(matrix[labels != fold], training["y"]).predict(matrix)
        expected.append(np.sqrt(np.mean(errors[labels == fold] ** 2)))
    np.testing.assert_allclose(lr.cross_validate(fit, 5), expected)


@pytest.mark.parametrize("options", [{"weights": "a"}, {"cluster": "zone"}, {"time": "b"}])
def test_response_weights_clusters_and_times_are_never_imputed(frame, options):
    frame.loc[:9, "y"] = np.nan
    fit = lr.fit(frame, "y", ["a", "b", "zone"], missing="impute", **options)
    assert fit.row_count == len(frame.dropna(subset=["y", *options.values()]))
    assert set(get_note(fit, "imputed").parameters["counts"]) == {"a", "b", "zone"} - set(options.values())


def test_dates_and_yes_no_columns_take_their_medians():
    lines = [
        "2024-01-01,Yes,1",
        "2024-01-03,No,4",
        ",Yes,2",
        "2024-01-09,,8",
        "2024-02-01,No,3",
        "2024-03-01,,9",
        ",No,5",
        "2024-03-05,Yes,7",
    ]
    fit = lr.fit(read_content("\n".join(["day,member,y", *lines])).frame, "y", ["day", "member"], missing="impute")
    assert fit.columns["day"][2] == (pd.Timestamp("2024-01-20 12:00") - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert fit.columns["member"][3] == 0  # the lower of a tie, since 0.5 is neither answer
    assert fit.predict({"day": None, "member": None})["prediction"].notna().all()


def test_spline_of_a_mostly_missing_column_is_the_curve_of_the_complete_rows(frame):
    frame["c"] = frame["c"].mask(frame.index < 160)
    imputed, dropped = (lr.fit(frame, "y", lr.spline("c", 6), missing=missing) for missing in ("impute", "drop"))
    np.testing.assert_allclose(imputed.terms["estimate"][:-1], dropped.terms["estimate"])


def test_reciprocal_is_never_filled_with_zero():
    data = pd.DataFrame({"x": [-2, -1, 1, 4, None, None], "y": [1, 3, 2, 5, 4, 7]})
    assert lr.fit(data, "y", lr.reciprocal("x"), missing="impute").terms["estimate"].notna().all()


def test_columns_missing_in_the_same_rows_raise_no_collinearity_alarm(frame):
    data = frame.assign(kind=np.resize(list("uv"), len(frame)), zone=np.resize(list("nes"), len(frame)))
    data.loc[data["a"].isna(), ["c", "zone", "kind"]] = np.nan
    fit = lr.fit(data, "y", ["a", "c", "zone", "kind"], missing="impute")
    assert get_note(fit, "shared_missingness").parameters["terms"] == ["kind[(missing)]", "a[missing]", "c[missing]"]
    assert "collinear" not in get_note_kinds(fit)
    assert lr.check(fit)["collinearity"].verdict == "ok"
    np.testing.assert_allclose(fit.predict(data)["prediction"], fit.fitted)


def test_importance_counts_an_indicator_with_its_column(frame):
    frame["y"] += 5 * frame["a"].isna()
    fit = lr.fit(frame, "y", ["a", "b"], missing="impute")
    assert [list(indices) for indices in fit.design_info.term_coefficients] == [[1, 3], [2, 4]]

    def compute_r2(names):
        return sm.OLS(frame["y"], sm.add_constant(create_imputer().fit_transform(frame[names]))).fit().rsquared

    first, second, both = map(compute_r2, (["a"], ["b"], ["a", "b"]))
    expected = [(first + both - second) / 2, (second + both - first) / 2]
    np.testing.assert_allclose(lr.compute_importance(fit)["importance"], expected)


def test_plots_set_imputed_rows_apart(frame):
    fit = lr.fit(frame, "y", ["a", "c"], missing="impute")
    for figure in (charts.effect(fit, "a"), charts.plane(fit)):
        rows = {trace.name: set(trace.customdata) for trace in figure.data if trace.customdata is not None}
        assert rows == {
            "Rows": set(frame.index[frame["a"].notna()]),
            "a filled in": set(frame.index[frame["a"].isna()]),
        }


def test_complete_data_gives_the_default_fit(tips):
    imputed, plain = (lr.fit(tips, "tip", ["total_bill", "day"], missing=missing) for missing in ("impute", "drop"))
    pd.testing.assert_frame_equal(imputed.terms, plain.terms)
    assert imputed.notes == plain.notes
    commonest = plain.predict({"total_bill": tips["total_bill"].median(), "day": tips["day"].mode()[0]})
    assert imputed.predict({"total_bill": None, "day": None})["prediction"][0] == pytest.approx(
        commonest["prediction"][0]
    )


def test_calibration_refuses_imputed_standards_and_imputes_no_estimate(frame):
    with pytest.raises(lr.ModelError, match="imputed"):
        lr.detection_limits(lr.fit(frame, "y", "a", missing="impute"))
    imputed, plain = (lr.fit(frame, "y", "c", degree=2, missing=missing) for missing in ("impute", "drop"))
    pd.testing.assert_frame_equal(*(lr.inverse_predict(fit, [-1e6, 18, 1e6]) for fit in (imputed, plain)))


@pytest.mark.slow
def test_empty_calculator_cell_is_a_missing_value(frame, tmp_path):
    fit = lr.fit(frame, "y", [lr.log("a"), "c"], missing="impute")
    book = openpyxl.load_workbook(io.BytesIO(lr.Report(fit, sections=["calculator"]).to_bytes("xlsx")))
    book["Calculator"]["B10"], book["Calculator"]["B11"] = None, 2
    book.save(tmp_path / "in.xlsx")
    convert_with_libreoffice([tmp_path / "in.xlsx"], "xlsx", tmp_path / "out")
    sheet = openpyxl.load_workbook(tmp_path / "out" / "in.xlsx", data_only=True)["Calculator"]
    expected = fit.predict({"a": None, "c": 2}).iloc[0, :5].tolist()
    assert [cell.value for (cell,) in sheet["B2:B6"]] == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "mean"},
        {"missing": None},
        {"min_level_count": 0},
        {"min_level_count": 2.5},
        {"min_level_count": True},
        {"computed": "[a] + 1"},
        {"computed": {"d": 1}},
        {"computed": {"d": "[a] +"}},
        {"search": "forward"},
    ],
)
def test_invalid_option_is_rejected(frame, options):
    with pytest.raises(lr.ModelError):
        lr.fit(frame, "y", "a", **options)

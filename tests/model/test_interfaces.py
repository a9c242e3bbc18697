"""The results interface, other libraries' frames, and an estimator that is defined outside the package."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf

import linreg_core as lr
from linreg_core import charts
from linreg_core.estimators.base import Estimator
from linreg_core.inference.sandwich import estimate_sandwich
from linreg_core.linalg.double_double import DoubleDouble
from linreg_core.linalg.least_squares import solve_least_squares
from linreg_core.notes.model import MODEL_TEMPLATES
from linreg_core.notes.reader import READER_TEMPLATES
from linreg_core.report.report import FORMAT_SUFFIXES
from linreg_core.spec_value import SavedForm, from_json_value
from tests.support import get_note, get_note_kinds


@pytest.mark.parametrize(
    ("options", "peer_options"),
    [
        ({}, {}),
        ({"errors": "HC3"}, {"cov_type": "HC3"}),
        ({"errors": "HAC", "lags": 3}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 3, "use_correction": True}}),
    ],
)
def test_covariance_matrix_matches_statsmodels(tips, options, peer_options):
    fit = lr.fit(tips, "tip", ["day", lr.poly("total_bill", 2)], weights="size", **options)
    formula = "tip ~ C(day, Treatment('Fri'), levels=['Thur', 'Fri', 'Sat', 'Sun']) + total_bill + I(total_bill ** 2)"
    expected = smf.wls(formula, tips, weights=tips["size"]).fit(**peer_options)
    np.testing.assert_allclose(fit.covariance_matrix, expected.cov_params(), rtol=1e-8)
    np.testing.assert_allclose(fit.coefficients, expected.params, rtol=1e-9)
    assert list(fit.covariance_matrix.index) == list(fit.covariance_matrix.columns) == list(fit.terms["term"])
    assert fit.term_slices == [slice(1, 4), slice(4, 6)]


def test_covariance_diagonal_is_squared_standard_errors(edge_case_fit):
    with np.errstate(over="ignore"):
        expected = edge_case_fit.terms["std_error"] ** 2
    np.testing.assert_allclose(np.diagonal(edge_case_fit.covariance_matrix), expected, rtol=1e-12)


def encode_dictionary(frame):
    table = pa.Table.from_pandas(frame)
    return table.set_column(index := table.column_names.index("day"), "day", table.column(index).dictionary_encode())


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pl.from_pandas(frame).cast({"day": pl.Categorical, "date": pl.Date, "size": pl.UInt8}),
        pa.Table.from_pandas,
        encode_dictionary,
        lambda frame: encode_dictionary(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["polars", "lazy", "polars categorical", "arrow", "arrow dictionary", "pandas with an arrow dictionary"],
)
def test_other_frames_give_the_results_of_pandas(tips, convert):
    frame = tips.assign(date=pd.date_range("2024", periods=len(tips)), day=tips["day"].mask(tips.index == 5))
    frame.attrs = {}
    options = {"filters": [lr.Filter("day", "!=", "Thur")], "cluster": "size"}
    expected, fit = (lr.fit(data, "tip", ["day", "date", "total_bill"], **options) for data in (frame, convert(frame)))
    pd.testing.assert_frame_equal(fit.terms, expected.terms)
    pd.testing.assert_frame_equal(fit.predict(convert(frame)), expected.predict(frame))
    pd.testing.assert_frame_equal(lr.compare(convert(frame), [fit]).figures, lr.compare(frame, [expected]).figures)
    assert lr.Report(fit, new_rows=convert(frame)).to_bytes("md") == lr.Report(expected, new_rows=frame).to_bytes("md")
    assert charts.correlation_map(convert(frame), ["tip", "size"]) == charts.correlation_map(frame, ["tip", "size"])


def test_polars_enum_keeps_its_level_order(tips):
    frame = pl.from_pandas(tips).cast({"day": pl.Enum(["Thur", "Fri", "Sat", "Sun"])})
    assert list(lr.fit(frame, "tip", "day").coefficients.index[1:]) == ["day[Fri]", "day[Sat]", "day[Sun]"]


def test_notes_hold_their_parameters():
    frame = pd.DataFrame({"Line 3": [1, 2, None, 4, -5, 6, 7], "y": [2, 1, 4, 3, 6, 5, 9]})
    fit = lr.fit(frame, "y", lr.log("Line 3"), exclude=[1])
    incomplete, outside = (get_note(fit, kind).parameters for kind in ("incomplete_rows", "out_of_reach"))
    assert (list(incomplete["rows"]), incomplete["missing_counts"]) == ([3], {"Line 3": 1})
    assert (list(outside["rows"]), outside["label"], outside["total"]) == ([5], "log(Line 3)", 6)
    assert not MODEL_TEMPLATES.keys() & READER_TEMPLATES.keys()


@dataclass(frozen=True)
class Shrunken(Estimator):
    """Least-squares slopes times `factor`."""

    factor: float

    public_name = "Shrunken"

    class Saved(SavedForm):
        shrunken: float

    def describe_method(self, is_weighted):
        return "shrunken least squares"

    def solve_design(self, design):
        solution = solve_least_squares(design)
        multipliers = solution.multipliers.high.copy()
        multipliers[1:-1] *= self.factor
        residual_norm = design.compute_gradient(multipliers)[1] ** 0.5
        return replace(
            solution, multipliers=DoubleDouble.from_floats(multipliers), computed_residual_norm=residual_norm
        )

    def estimate_covariance(self, solution, covariance_type, keys):
        return estimate_sandwich(solution, covariance_type, keys)


def test_new_estimator_works_or_is_declared_unsupported_everywhere(tips, tmp_path):
    x = ["total_bill", "size"]
    least_squares, fit = lr.fit(tips, "tip", x), lr.fit(tips, "tip", x, estimator=Shrunken(0.5))
    np.testing.assert_allclose(fit.coefficients[x], least_squares.coefficients[x] / 2)
    expected = fit.coefficients.iloc[0] + tips[x] @ fit.coefficients[x]
    np.testing.assert_allclose(fit.predict(tips)["prediction"], expected)
    assert lr.cross_validate(fit).mean() > 1.05 * lr.cross_validate(least_squares).mean()

    assert "no_projection" in get_note_kinds(fit)
    assert np.isnan([fit.summary.r2, fit.summary.aic, *fit.anova["sum_sq"], *fit.observations["cooks_distance"]]).all()
    assert {result.verdict for result in lr.check(fit)} == {"unknown"}
    with pytest.raises(lr.ModelError, match="starts from least squares"):
        lr.robustness(fit, "size")
    tips.to_csv(path := tmp_path / "tips.csv", index=False)
    with pytest.raises(lr.LinregError, match="cannot be done for shrunken least squares"):
        lr.fit_files(path, "tip", x, estimator=Shrunken(0.5), scheduler="unused")

    report = lr.Report(fit)
    assert all(report.to_bytes(file_format) for file_format in FORMAT_SUFFIXES)
    assert "fitted by shrunken least squares" in report.methods
    assert json.loads(report.to_bytes("json"))["finding"].startswith("With the others held fixed, where total_bill")
    saved = lr.SavedAnalysis.of(report)
    assert from_json_value(json.loads(saved.to_bytes())["model"]["estimator"], [Shrunken]) == Shrunken(0.5)
    assert "estimator=lr.Shrunken(0.5)" in lr.script(saved)


@pytest.mark.slow
def test_a_fit_imports_no_slow_library():
    code = (
        "import sys, pandas, linreg_core as lr;"
        "lr.fit(pandas.DataFrame({'x': [1, 2, 4], 'y': [1, 3, 4]}), 'y', 'x').summary;"
        "print(*sorted({'plotly', 'sklearn', 'scipy.stats', 'narwhals', 'docx', 'streamlit'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""

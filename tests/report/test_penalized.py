"""Ridge and lasso in every chart and format, in saved analyses and in the command."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import openpyxl
import plotly.graph_objects as go
import pytest

import linreg_core as lr
from linreg_core import charts, cli
from linreg_core.charts.fit import has_plane
from linreg_core.report import tables
from linreg_core.report.charts import build_chart_factories
from linreg_core.report.comparison import format_comparison_text
from linreg_core.report.finding import describe_finding
from linreg_core.report.overview import build_finding, build_main_chart
from linreg_core.report.predictions import build_new_rows_table
from linreg_core.report.report import FORMAT_SUFFIXES
from linreg_core.report.screen_table import build_screen_table
from tests.support import ROOT, create_noisy_frame, fit_all_columns

INFERENCE_PATTERN = re.compile(r"\bnan\b|Std\. error|std_error|p_value|ci_low|pi_low|\bLL\b|95%|AIC|significant")


def refit_penalized(fit, estimator_type):
    estimator = estimator_type(None if fit.row_count > 1 else 0.1)
    spec = replace(fit.spec, estimator=estimator, errors="classical", absorb=())
    return lr.fit_spec(fit.frame, spec)


@pytest.mark.slow
@pytest.mark.parametrize("estimator_type", [lr.Ridge, lr.Lasso])
def test_edge_cases_survive_every_chart_and_format(edge_case_fit, estimator_type, monkeypatch, capsys):
    fit = refit_penalized(edge_case_fit, estimator_type)
    assert np.isfinite(fit.coefficients).all()
    figures = [draw_figure() for draw_figure in build_chart_factories(lr.check(fit), True).values()]
    figures += [build_main_chart(fit, None, name, False).figure for name in fit.spec.predictors]
    figures += [charts.coefficients(fit), *([charts.plane(fit)] if has_plane(fit) else [])]
    for figure in figures:
        assert go.Figure(figure.to_dict()).data
        assert not re.search("confidence|interval", figure.to_json())

    sections = {"sections": ["finding", "coefficients", "calculator"]} if fit.row_count > 100 else {}
    report = lr.Report(fit, new_rows=fit.frame[:3], **sections)
    files = {file_format: report.to_bytes(file_format) for file_format in FORMAT_SUFFIXES}
    assert all(files.values())
    workbook = openpyxl.load_workbook(io.BytesIO(files["xlsx"]), data_only=True)
    cells = " ".join(str(cell) for sheet in workbook for row in sheet.values for cell in row)
    for text in (cells, *(files[file_format].decode() for file_format in ("text", "csv", "md", "json"))):
        assert not INFERENCE_PATTERN.search(re.sub(r"95% of", "", text))
        assert "penalty" in text
    assert build_finding(fit).metrics[0].label.startswith("Training R²")
    for build_table in (tables.build_coefficient_table, tables.build_standardized_table):
        assert len(build_screen_table(build_table(fit)).columns) == 2
    new_rows_table = build_new_rows_table(fit, fit.frame, fit.predict(fit.frame), 5)
    assert not any("interval" in column.label for column in new_rows_table.columns)

    comparison = lr.compare(fit.frame, [edge_case_fit, fit])
    assert not re.search(r"\bnan\b", format_comparison_text(comparison, comparison.validate(folds=2)))
    saved = lr.SavedAnalysis.of(lr.Report(fit))
    assert lr.SavedAnalysis.load(saved.to_bytes()).spec == fit.spec
    monkeypatch.setattr(lr, "read_table", lambda _: lr.Table(fit.frame))
    exec(lr.script(saved), namespace := {})
    assert namespace["fit"].penalty == fit.penalty


def test_reports_give_the_penalty_and_the_kept_predictors():
    frame = create_noisy_frame(200, 3)
    report = lr.Report(fit_all_columns(frame, estimator=lr.Lasso(0.5)))
    summary = json.loads(report.to_bytes("json"))["summary"]
    assert (summary["penalty"], summary["is_tuned"], summary["kept_predictors"]) == (0.5, False, ["x1", "x2"])
    assert "Kept: x1 and x2. Dropped, with coefficients of zero: x0." in report.methods
    assert describe_finding(report.fit).startswith("The lasso keeps 2 of 3 predictors (x1 and x2)")
    assert "It drops x0" in describe_finding(fit_all_columns(frame, estimator=lr.Lasso(0.5), focus="x0"))
    assert "keeps no predictor" in describe_finding(fit_all_columns(frame, estimator=lr.Lasso(100)))


def test_a_predictor_is_kept_if_only_its_indicator_of_missing_values_is():
    frame = create_noisy_frame(200, 1, noise=0.1)
    frame.loc[:49, ["x0", "y"]] = [np.nan, 9]
    fit = fit_all_columns(frame, missing="impute", estimator=lr.Lasso(0.5))
    assert (fit.coefficients["x0"], lr.list_kept_predictors(fit)) == (0, ["x0"])


def test_calculator_gives_the_prediction_and_no_interval(tips):
    fit = lr.fit(tips, "tip", ["total_bill", "day"], estimator=lr.Ridge())
    content = lr.Report(fit, sections=["calculator"]).to_bytes("xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content), data_only=True)["Calculator"]
    inputs = {"total_bill": sheet["B10"].value, "day": sheet["B11"].value}
    assert sheet["B2"].value == pytest.approx(fit.predict(inputs)["prediction"].item())
    assert "no intervals" in sheet["A3"].value


@pytest.mark.parametrize(("estimator", "expected"), [(lr.Ridge(), {"ridge": None}), (lr.Lasso(2), {"lasso": 2.0})])
def test_saved_form_has_version_4(estimator, expected):
    document = json.loads(lr.SavedAnalysis(lr.Spec("y", ("x",), estimator=estimator)).to_bytes())
    assert (document["version"], document["model"]["estimator"]) == (4, expected)


def test_command_takes_an_estimator_and_a_penalty(capsys):
    path = ROOT / "tests" / "model" / "r" / "data.csv"
    arguments = ["fit", str(path), "--y", "y", "--x", "a", "--x", "g", "--format", "json"]
    for options, estimator in (("--estimator ridge", lr.Ridge()), ("--estimator lasso --penalty 0.2", lr.Lasso(0.2))):
        assert cli.main([*arguments, *options.split()]) == 0
        estimates = [row["estimate"] for row in json.loads(capsys.readouterr().out)["terms"]]
        assert (
            estimates == lr.fit(lr.read_table(path).frame, "y", ["a", "g"], estimator=estimator).coefficients.tolist()
        )
    assert cli.main([*arguments, "--penalty", "1"]) != 0
    assert "--estimator" in capsys.readouterr().err

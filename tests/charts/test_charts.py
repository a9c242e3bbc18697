import html
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import linreg_core as lr
from linreg_core import charts
from linreg_core.charts.curves import has_fit_line
from linreg_core.charts.fit import has_plane
from linreg_core.charts.serialization import serialize_figure
from tests.support import ROOT, create_noisy_frame, fit_all_columns


def get_trace(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


@pytest.mark.slow
def test_charts_of_edge_case_fits_are_small_and_escape_column_names(edge_case_fit):
    figures = [
        charts.residuals(edge_case_fit),
        charts.observed_against_predicted(edge_case_fit),
        charts.coefficients(edge_case_fit),
        *(charts.effect(edge_case_fit, name) for name in edge_case_fit.spec.predictors),
    ]
    if has_fit_line(edge_case_fit):
        figures.append(charts.fit_line(edge_case_fit))
    if has_plane(edge_case_fit):
        figures.append(charts.plane(edge_case_fit))
    for figure in figures:
        assert figure.data
        serialized = str(figure.to_dict())
        assert not any(markup in serialized for markup in ("<b>x</b> &", "$x$", "b %{y}"))
        assert len(figure.to_json()) < 400_000
        assert json.loads(serialize_figure(figure))["data"]
        go.Figure(figure.to_dict())  # raises if Plotly's validation, which `charts` skips, finds an error


def test_fit_line_has_both_bands_the_true_line_and_row_labels():
    truth = lr.Synthetic()
    frame = truth.frame()
    frame.loc[1, "x"] = np.nan
    figure = charts.fit_line(fit_all_columns(frame), truth)
    complete_rows = frame.dropna()
    fitted_line = get_trace(figure, "Fit")
    true_line = get_trace(figure, "True line")
    expected = np.polyval(np.polyfit(complete_rows.x, complete_rows.y, 1), fitted_line.x)
    np.testing.assert_allclose(fitted_line.y, expected)
    np.testing.assert_allclose(true_line.y, 0.5 + 2 * true_line.x)
    assert true_line.line.dash == "dash"
    prediction_band = get_trace(figure, "95% prediction")
    confidence_band = get_trace(figure, "95% confidence")
    assert np.ptp(prediction_band.y) > np.ptp(confidence_band.y) > np.ptp(fitted_line.y)
    assert get_trace(figure, "Rows").text[:2].tolist() == ["Row 1", "Row 3"]


def test_axis_titles_include_units_and_row_labels_include_the_first_column():
    figure = charts.fit_line(lr.fit(lr.EXAMPLES["gapminder"].frame(), "lifeExp", "pop"))
    assert figure.layout.xaxis.title.text == "pop (people)"
    assert figure.layout.yaxis.title.text == "lifeExp (years)"
    assert get_trace(figure, "Rows").text[12] == "Row 13: Albania"


def test_residual_plot_has_a_zero_line_and_distinct_training_and_test_colors():
    figure = charts.residuals(fit_all_columns(create_noisy_frame(40, 2), holdout=lr.LastRows(10)))
    training_trace, test_trace = figure.data
    assert len(training_trace.x) == 30
    assert test_trace.text[0] == "Row 31"
    assert training_trace.marker.color != test_trace.marker.color
    assert training_trace.y.sum() == pytest.approx(0, abs=1e-12)
    assert (figure.layout.shapes[0].y0, figure.layout.shapes[0].y1) == (0, 0)


def test_density_counts_every_row_and_extreme_rows_keep_their_markers():
    frame = create_noisy_frame(200_000, 1)
    frame.loc[123_456] = [0.1, 30]
    figure = charts.fit_line(fit_all_columns(frame))
    assert np.nansum(get_trace(figure, "Rows (density)").z) == len(frame)
    markers = get_trace(figure, "Rows")
    assert len(markers.x) < 500
    assert markers.y[markers.text.tolist().index("Row 123457")] == 30
    assert (markers.x.min(), markers.x.max()) == (frame.x0.min(), frame.x0.max())


def test_plane_and_coefficient_plot_match_the_estimates():
    frame = create_noisy_frame(40, 2) * [1, 100, 1]
    fit = fit_all_columns(frame)
    intercept, x0_slope, x1_slope = fit.terms["estimate"]
    surface = charts.plane(fit).data[0]
    np.testing.assert_allclose(surface.z, intercept + x0_slope * surface.x + x1_slope * surface.y[:, None])
    expected = [x0_slope * frame.x0.std(), x1_slope * frame.x1.std()]
    np.testing.assert_allclose(charts.coefficients(fit).data[0].x, expected)


def test_plane_axis_titles_contain_no_html_tags_or_entities(tips):
    fit = lr.fit(tips.rename(columns={"size": "<b>R&D"}), "tip", ["total_bill", "<b>R&D"])
    scene = charts.plane(fit).layout.scene
    assert scene.yaxis.title.text == "\uff1cb\uff1eR&D"
    assert scene.zaxis.title.text == "tip ($)"


def test_each_group_has_a_separate_curve_on_the_original_scale(tips):
    figure = charts.fit_line(lr.fit(tips, lr.log("tip"), ["sex", "total_bill", lr.interaction("sex", "total_bill")]))
    for sex, rows in tips.groupby("sex"):
        markers, curve = (trace for trace in figure.data if trace.name == sex)
        assert sorted(markers.y) == sorted(rows["tip"])
        assert (curve.x[0], curve.x[-1]) == (rows["total_bill"].min(), rows["total_bill"].max())
        log_coefficients = np.polyfit(rows["total_bill"], np.log(rows["tip"]), 1)
        np.testing.assert_allclose(curve.y, np.exp(np.polyval(log_coefficients, curve.x)))


def test_categorical_predictor_shows_the_mean_of_each_level(tips):
    figure = charts.fit_line(lr.fit(tips, "tip", "day"))
    assert figure.layout.xaxis.ticktext == ("Thur", "Fri", "Sat", "Sun")
    np.testing.assert_allclose(figure.data[-1].y, tips.groupby("day")["tip"].mean()[["Thur", "Fri", "Sat", "Sun"]])


def test_date_predictor_has_a_date_axis(tips):
    figure = charts.fit_line(lr.fit(tips.assign(date=pd.date_range("2024", periods=244)), "tip", "date"))
    assert figure.layout.xaxis.type == "date"
    assert pd.Timestamp(get_trace(figure, "Fit").x[0], unit="ms") == pd.Timestamp("2024")


def test_diagnostic_and_frame_charts_pass_plotly_validation(tips):
    fit = lr.fit(tips, "tip", ["total_bill", "size", "day"])
    card = lr.check(fit)
    figures = [charts.diagnostic(card, check.name) for check in card]
    figures += [plot(tips, ["tip", "size"]) for plot in (charts.correlation_map, charts.scatter_matrix)]
    for figure in [*figures, charts.forest(lr.robustness(fit, "size"))]:
        assert len(go.Figure(figure.to_dict()).data) == len(json.loads(serialize_figure(figure))["data"])


def test_edits_to_a_figure_are_validated_and_expand_shorthands(tips):
    figure = charts.residuals(lr.fit(tips, "tip", "size"))
    figure.update_layout(template="plotly_dark", title="Tips", xaxis_title="Fitted").update_traces(marker_color="red")
    layout = figure.to_dict()["layout"]
    assert (layout["title"], layout["xaxis"]["title"]) == ({"text": "Tips"}, {"text": "Fitted"})
    assert "layout" in layout["template"]
    with pytest.raises(ValueError, match="opacity"):
        figure.data[0].opacity = 2


def test_long_axis_titles_wrap_and_stay_escaped(tips):
    name = "<b>gratuity</b> & service charge, as a % of the bill"
    title = charts.fit_line(lr.fit(tips.rename(columns={"tip": name}), name, "size")).layout.yaxis.title.text
    lines = title.split("<br>")
    assert len(lines) == 2
    assert "<" not in "".join(lines)
    assert html.unescape(" ".join(lines)) == name


@pytest.mark.slow
def test_importing_charts_does_not_import_the_simulation_package():
    code = "import sys, linreg_core.charts; assert 'linreg_core.simulation' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)

"""The cells, sort ranks and marks of the dashboard's tables."""

import io
import statistics

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.formatting import format_rounded_p_value
from linreg_core.report import tables
from linreg_core.report.comparison import build_comparison_table, describe_model
from linreg_core.report.data_tables import build_profile_table
from linreg_core.report.predictions import build_new_rows_table
from linreg_core.report.screen_table import build_frame_table, build_screen_table, format_numbers
from tests.edge_cases import EDGE_CASES


def index_columns(table):
    return {column.label: column for column in table.columns}


def parse_number(cell):
    return float(cell.replace(",", ""))


@pytest.mark.parametrize(
    ("values", "digits", "expected"),
    [
        ([12.3456, 0.5, -0.01234], 4, ["12.3456", "0.5000", "-0.0123"]),
        ([1.5, 2, 0], 6, ["1.5", "2.0", "0.0"]),
        ([123456.789, 1234.5678], 6, ["123,457", "1,235"]),
        ([123456789.1, 0.0012345], 6, ["123,456,789", "0.001234"]),
        ([2.5, 1.234e-9, 3e20, np.nan, np.inf], 4, ["2.5", "1.23e-09", "3e+20", "undefined", "∞"]),
        ([], 4, []),
    ],
)
def test_column_has_consistent_decimals(values, digits, expected):
    assert format_numbers(np.array(values, dtype=float), digits) == expected


@given(st.lists(st.tuples(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300)), min_size=1, max_size=6))
def test_rounding_never_hides_the_precision_of_an_estimate(pairs):
    values, errors = np.array(pairs).T
    for cell, value, error in zip(format_numbers(values, 6, errors), values, errors, strict=True):
        assert abs(parse_number(cell) - value) <= max(error / 100, abs(value) * 1e-13)
        assert np.sign(parse_number(cell)) == np.sign(value)


@pytest.mark.parametrize(
    ("p_value", "expected"),
    [(0, "< 0.001"), (0.00099, "< 0.001"), (0.001, "0.001"), (0.04996, "0.04996"), (1, "1.000")],
)
def test_rounded_p_value_stays_on_its_side_of_the_significance_level(p_value, expected):
    assert format_rounded_p_value(p_value, 1 - 0.95) == expected


def test_coefficients_mark_clear_effects_but_not_the_intercept(tips):
    fit = lr.fit(tips, "tip", ["total_bill", "size", "day"])
    table = build_screen_table(tables.build_coefficient_table(fit))
    p_values = index_columns(table)["p-value"]
    assert fit.terms["p_value"][0] < 0.05
    assert (p_values.clear_rows, p_values.cells[1]) == ([1, 2], "< 0.001")
    assert p_values.ranks == fit.terms["p_value"].argsort().argsort().tolist()
    assert "p < 0.05" in table.legend
    assert not build_screen_table(tables.build_coefficient_table(lr.fit(tips, "tip", "sex"))).legend


@pytest.mark.parametrize("name", EDGE_CASES)
def test_every_table_of_an_edge_case_has_a_cell_for_each_row(name):
    fit = EDGE_CASES[name]()
    builders = [tables.build_coefficient_table, tables.build_standardized_table, tables.build_simple_slopes_table]
    results = [build_table(fit) for build_table in (*builders, tables.build_anova_table)]
    screen_tables = [
        *map(build_screen_table, results),
        build_new_rows_table(fit, fit.frame, fit.predict(fit.frame), 50),
        build_profile_table(lr.Table(fit.frame), list(fit.frame)),
    ]
    for table in screen_tables:
        assert len({len(column.cells) for column in table.columns}) == 1
        assert not {"nan", "inf", "None"} & {cell for column in table.columns for cell in column.cells}
        assert msgspec.json.encode(table)


def test_primary_metrics_have_adjusted_r2_and_f(tips):
    metrics = {metric.label: metric.value for metric in tables.build_primary_metrics(lr.fit(tips, "tip", "total_bill"))}
    assert (metrics["Adjusted R²"], metrics["F(1, 242)"], metrics["Model p-value"]) == ("0.4544", "203.4", "< 0.001")


def test_models_that_differ_in_one_setting_are_told_apart(tips):
    settings = [
        {},
        {"weights": "size"},
        {"errors": "HC3"},
        {"cluster": "day"},
        {"errors": "HAC"},
        {"errors": "HAC", "lags": 2},
    ]
    comparison = lr.compare(tips, [lr.Spec("tip", ("total_bill",), **options) for options in settings])
    assert len(set(map(describe_model, comparison.fits.values()))) == len(settings)
    names, *models = build_screen_table(build_comparison_table(comparison)).columns
    rows = [names.cells.index(label) for label in ("Weights", "Standard errors")]
    assert len({tuple(model.cells[row] for row in rows) for model in models}) == len(settings)
    assert all(model.clear_rows == [1] for model in models)


def test_new_rows_have_labels_and_no_raw_names(tips):
    fit, new_rows = lr.fit(tips, "tip", "total_bill"), pd.DataFrame({"total_bill": [10, np.nan, 500.5]})
    columns = index_columns(build_new_rows_table(fit, new_rows, fit.predict(new_rows), 10))
    assert list(columns) == [
        "Row",
        "Predicted tip",
        "95% confidence interval",
        "95% prediction interval",
        "total_bill",
        "Note",
    ]
    assert columns["total_bill"].cells == ["10.0", "", "500.5"]
    assert columns["Predicted tip"].ranks == [0, -1, 1]


def test_frame_shows_words_dates_and_long_ids_as_read():
    text = "id,ok,day,on,offset\n9007199254740993,Y,Fri,2024-03-01,1000000000.001\n"
    text += "2,N,Mon,,1000000000.002\n3,,Sun,2023-01-31,\n"
    frame = lr.read_table(io.BytesIO(text.encode())).frame
    columns = index_columns(build_frame_table(frame, np.arange(3), 6))
    assert columns["id"].cells[0] == "9007199254740993"
    assert columns["ok"].cells == ["Y", "N", ""]
    assert columns["day"].ranks == [4, 0, 6]
    assert (columns["on"].cells, columns["on"].ranks) == (["2024-03-01", "", "2023-01-31"], [1, -1, 0])
    assert columns["offset"].cells == ["1000000000.001", "1000000000.002", ""]


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_profile_has_mean_sd_and_quartiles(scale):
    values = [1, 2, 4, 8, 16, 33]
    frame = pd.DataFrame({"x": [*np.multiply(values, scale), np.nan], "same": 0.1, "text": "a"})
    columns = index_columns(build_profile_table(lr.Table(frame), list(frame)))
    cells = [columns[label].cells for label in ("Mean", "SD", "Q1", "Median", "Q3")]
    expected = [statistics.mean(values), statistics.stdev(values), *statistics.quantiles(values, method="inclusive")]
    assert [parse_number(row[0]) / scale for row in cells] == pytest.approx(expected, rel=5e-3)
    assert [row[1:] for row in cells[:2]] == [["0.1", ""], ["0.0", ""]]

"""Tests of the finding, the equation, and the text, JSON and CSV formats."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.formatting import format_interval, format_number, format_p_value, format_proportion
from linreg_core.report.equation import format_equation, format_equation_terms
from linreg_core.report.finding import describe_finding
from tests.edge_cases import EDGE_CASES
from tests.support import create_noisy_frame, fit_all_columns


def render_report(fit, file_format):
    return lr.Report(fit).to_bytes(file_format)


def test_the_finding_gives_direction_size_and_uncertainty(tips):
    assert describe_finding(lr.fit(tips, "tip", "total_bill")) == (
        "Where total_bill is higher by $1, tip is on average higher by $0.105 "
        "(95% confidence interval $0.0905 to $0.120)."
    )
    negative_finding = describe_finding(lr.fit(tips.assign(left=-tips["tip"]), "left", ["size", "total_bill"]))
    assert "With the others held fixed, where total_bill" in negative_finding
    assert "lower by 0.0927" in negative_finding


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("zero slope", "no clear relationship"),
        ("saturated", "too few rows"),
        ("perfect", "no scatter"),
        ("constant response", "never varies"),
        ("constant predictor", "No predictor varies"),
    ],
)
def test_the_finding_states_the_limits_of_a_degenerate_fit(name, expected_text):
    assert expected_text in describe_finding(EDGE_CASES[name]())


def test_the_finding_names_no_predictor_of_an_insignificant_model():
    unrelated = create_noisy_frame(200, 40).drop(columns="y").rename(columns={"x0": "y"})
    assert describe_finding(fit_all_columns(unrelated)).endswith("no more than chance could give.")


def test_the_finding_locates_a_minimum_and_reports_no_curve_in_noise():
    frame = create_noisy_frame(200, 1)
    assert "no clear relationship" in describe_finding(fit_all_columns(frame, degree=2))
    quadratic_finding = describe_finding(
        fit_all_columns(frame.assign(y=frame.y + 20 * (frame.x0 - 0.5) ** 2), degree=2)
    )
    assert float(re.search(r"lowest where x0 is about (\S+)", quadratic_finding)[1]) == pytest.approx(0.5, abs=0.05)


def test_the_printed_equation_reproduces_an_ill_conditioned_fit():
    frame = create_noisy_frame(40, 1).assign(x0=np.arange(1980, 2020))
    fit = fit_all_columns(frame, degree=4)
    line = format_equation(fit).removeprefix("y = ").replace(",", "").replace("- ", "+ -")
    printed = [float(part.split(" ×")[0]) for part in line.split(" + ")]
    np.testing.assert_allclose(np.polyval(printed[::-1], frame.x0 * 1.0), fit.fitted, atol=0.05 * fit.summary.sigma)


def test_equation_terms_are_split_between_terms_and_not_within_names():
    frame = pd.DataFrame({"a + b": [0, 1, 2, 3], "c - d": [0, 1, 0, 2]})
    fit = lr.fit(frame.assign(y=-1 + 3 * frame["a + b"] - 2 * frame["c - d"]), "y", ["a + b", "c - d"])
    assert format_equation_terms(fit) == ["y = -1", "+ 3 × a + b", "- 2 × c - d"]
    assert format_equation(fit) == "y = -1 + 3 × a + b - 2 × c - d"


def test_json_and_csv_keep_full_precision(edge_case_fit):
    expected = edge_case_fit.terms.drop(columns="term")
    document = json.loads(render_report(edge_case_fit, "json"))
    table = pd.read_csv(io.BytesIO(render_report(edge_case_fit, "csv")))
    for written in (pd.DataFrame(document["terms"]), table):
        np.testing.assert_array_equal(written[expected.columns].astype(float), expected)
    assert document["notes"] == [str(note) for note in edge_case_fit.notes]
    assert not table["term"].str.startswith("=").any()
    assert not re.search(r"\bnan\b", render_report(edge_case_fit, "text").decode())


@pytest.mark.parametrize("file_format", ["text", "json", "csv"])
def test_plain_formats_disclose_a_holdout(tips, file_format):
    fit = lr.fit(tips, "tip", "size", holdout=lr.RandomShare(0.25, seed=3))
    text = render_report(fit, file_format).decode()
    assert "183 training rows" in text
    assert "a random 25%, seed 3" in text


def test_only_a_non_ascii_csv_has_a_byte_order_mark():
    assert render_report(EDGE_CASES["hostile names"](), "csv").startswith(b"\xef\xbb\xbfterm,")
    assert render_report(EDGE_CASES["plain"](), "csv").startswith(b"term,")


@given(st.floats(-1e300, 1e300), st.integers(1, 15))
def test_a_printed_number_keeps_its_digits(value, digits):
    printed = float(format_number(value, digits).replace(",", ""))
    assert printed == pytest.approx(value, rel=0.6 * 10.0 ** (1 - digits), abs=0)


def test_rounding_never_overstates():
    assert format_p_value(0.0) == "< 1e-300"
    assert float(format_proportion(0.9999996)) < 1
    assert format_interval(1000.001, 1000.002) == "1000.001 to 1000.002"


@pytest.mark.parametrize(
    ("y", "x", "expected_text"),
    [
        (lr.log("y"), ["x"], "Where x is higher by 1, y is higher by 100%"),
        (lr.log("square"), [lr.log("x")], "Where x is 10% higher, square is higher by 21%"),
        (lr.sqrt("square"), ["x"], "Where x is higher by 1, the square root of square is higher by 1,"),
        ("x", ["day"], "Where day is a day later, x is higher by 1,"),
        ("step", ["g"], "Where g is b rather than a (4 and 4 rows), step is higher by 5,"),
        (
            "fan",
            ["x", "g", lr.interaction("x", "g")],
            "average over x: it is higher by 8.20 if x is 2.05",
        ),
    ],
)
def test_the_finding_uses_the_scale_of_each_term(y, x, expected_text):
    values = np.arange(1.0, 9)
    is_level_b = np.arange(8) % 2
    columns = {
        "x": values,
        "y": 2**values,
        "square": values**2,
        "step": 5 * is_level_b,
        "fan": (4 * is_level_b - 1) * values,
    }
    frame = pd.DataFrame(columns).assign(g=list("ab") * 4, day=pd.date_range("2024", periods=8))
    assert expected_text in describe_finding(lr.fit(frame, y, x))


@pytest.mark.parametrize("file_format", ["text", "json", "csv"])
def test_plain_formats_disclose_weights_errors_and_references(tips, file_format):
    text = render_report(lr.fit(tips, "tip", ["sex"], weights="size", cluster="day"), file_format).decode()
    assert all(phrase in text for phrase in ("weighted by", "4 clusters", "Female"))

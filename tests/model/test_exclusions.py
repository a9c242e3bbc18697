"""Rows are excluded by their line number in the file."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.data.numbering import get_row_numbers, set_line_numbers
from linreg_core.formatting import format_ranges
from linreg_core.report import predictions
from tests.support import create_noisy_frame, fit_all_columns, get_note_kinds, read_content

CSV_TEXT = "Spring test\n\nx,y\n1,2.1\n2,NA\n\n3,5.9\n# paused\n4,80\n5,10.2\n6,11.8\n"


def test_row_numbers_are_stable_under_preamble_blank_lines_and_sorting():
    frame = read_content(CSV_TEXT).frame
    for rows in (frame, frame.sort_values("y"), frame[frame["x"] > 1]):
        fit = lr.fit(rows, "y", "x", exclude=9)
        assert fit.terms["estimate"][1] == pytest.approx(2, abs=0.05)
        assert get_note_kinds(fit) == ["incomplete_rows", "excluded"]
        assert [str(note).rpartition(": ")[2] for note in fit.notes] == ["row 5.", "row 9."]
    assert "Row 10" in charts.residuals(fit).data[0].text


@given(st.sets(st.integers(1, 60), min_size=1))
def test_row_numbers_round_trip_through_encoding_and_formatting(numbers):
    frame, sorted_numbers = pd.DataFrame({"x": range(len(numbers))}), sorted(numbers)
    set_line_numbers(frame, np.array(sorted_numbers))
    assert get_row_numbers(frame).tolist() == sorted_numbers
    items = format_ranges("row", sorted_numbers, 99).partition(" ")[2].replace(" and", ",").split(", ")
    assert [
        number for item in items for number in range(int(item.split()[0]), int(item.split()[-1]) + 1)
    ] == sorted_numbers


@pytest.mark.parametrize(
    ("rows", "message"), [([6], "no row 6 to exclude. Its rows run from 4 to 11"), ([1.5], "number")]
)
def test_excluding_nonexistent_row_is_rejected(rows, message):
    with pytest.raises(lr.ModelError, match=message):
        lr.fit(read_content(CSV_TEXT).frame, "y", "x", exclude=rows)


def test_exclusion_does_not_change_holdout_split():
    full_fit, reduced_fit = (
        fit_all_columns(create_noisy_frame(50, 1), holdout=lr.RandomShare(0.3), exclude=rows)
        for rows in ([], range(1, 9))
    )
    assert set(reduced_fit.rows.test) == set(full_fit.rows.test) - set(range(8))


def test_exclusions_appear_in_every_export_and_apply_to_all_compared_models(tips):
    fit = lr.fit(tips, "tip", "total_bill", exclude=[171, 213])
    texts = [
        " ".join(lr.Report(fit).to_bytes(name).decode("utf-8-sig").split())
        for name in ("text", "json", "csv", "md", "tex", "html")
    ]
    texts.append(predictions.encode_predictions_csv(fit, lr.Table(tips[:1]), fit.predict(tips[:1])).decode())
    assert all("rows 171 and 213" in text for text in texts)
    assert lr.compare(tips, [lr.Spec("tip", ("size",)), fit]).figures["n"].tolist() == [242, 242]


def test_chart_shows_line_with_excluded_rows(tips):
    traces = {trace.name: trace for trace in charts.fit_line(lr.fit(tips, "tip", "total_bill", exclude=171)).data}
    full_line = traces["With the excluded rows"]
    np.testing.assert_allclose(full_line.y, np.polyval(np.polyfit(tips["total_bill"], tips["tip"], 1), full_line.x))
    assert (list(traces["Excluded"].x), list(traces["Excluded"].y)) == ([50.81], [10])


def test_lasso_and_box_select_rows_of_density_plot():
    frame = create_noisy_frame(50_000, 1)
    chart, x, y = charts.fit_line(fit_all_columns(frame)), frame["x0"], frame["y"] - 3
    diamond, box = {"x": [-1, 0, 1, 0], "y": [3, 4, 3, 2]}, {"x": [2, 1], "y": [3, 5]}
    assert chart.find_selected_rows({"lasso": [diamond]}).tolist() == frame.index[x.abs() + y.abs() < 1].tolist()
    assert chart.find_selected_rows({"box": [box]}).tolist() == frame.index[x.between(1, 2) & y.between(0, 2)].tolist()

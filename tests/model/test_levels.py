"""The display order of months and weekdays, and the words of yes/no columns."""

import calendar
import io

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.api import get_default_reference, list_level_labels
from linreg_core.report.finding import describe_finding
from linreg_core.report.tables import build_coefficient_table, build_simple_slopes_table

MONTHS, WEEKDAYS = list(calendar.month_name)[1:], list(calendar.day_name)


def create_frame(levels, row_count=240):
    rng = np.random.default_rng(0)
    column = rng.permutation(np.resize(levels, row_count))
    return pd.DataFrame({"when": column, "x": rng.normal(size=row_count), "y": rng.normal(size=row_count)})


def read_frame(frame):
    return lr.read_table(io.BytesIO(frame.to_csv(index=False).encode())).frame


def list_labels(table):
    return [cells[0] for cells in table.text_rows]


@pytest.mark.parametrize(
    "levels",
    [
        MONTHS,
        [month[:3].upper() for month in MONTHS],
        ["june", "july", "aug.", "sept."],
        ["Januar", "März", "Mai", "Oktober", "Dezember"],
        [*MONTHS, "Annual"],
        WEEKDAYS,
        ["tues", "Weds", "THURS", "Sat"],
        ["Mo", "Tu", "We", "Th", "Fr"],
    ],
)
def test_calendar_order_keeps_the_sorted_reference(levels):
    frame = create_frame(levels)
    fit, reference = lr.fit(frame, "y", "when"), min(levels)
    assert list(list_level_labels(frame, "when")) == levels
    assert get_default_reference(frame, "when") == reference
    means = frame.groupby("when")["y"].mean()
    expected = {f"when[{level}]": means[level] - means[reference] for level in levels if level != reference}
    assert list(fit.coefficients.index[1:]) == list(expected)
    assert fit.coefficients.iloc[1:].to_dict() == pytest.approx(expected)
    assert fit.predict({"when": levels})["prediction"].tolist() == pytest.approx(means[levels].tolist())


def test_other_levels_and_declared_orders_are_unchanged():
    assert list(list_level_labels(create_frame(["May", "June", "Bob", "Zoe"]), "when")) == ["Bob", "June", "May", "Zoe"]
    frame = create_frame(WEEKDAYS)
    assert list(list_level_labels(frame.astype({"when": "category"}), "when")) == WEEKDAYS
    declared = [WEEKDAYS[-1], *WEEKDAYS[:-1]]
    assert list(list_level_labels(frame.astype({"when": pd.CategoricalDtype(declared)}), "when")) == declared


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("terms", [["when", "x"], ["quarter", "when"], ["x", "when", lr.interaction("x", "when")]])
def test_coefficients_equal_those_of_the_sorted_order_in_memory_and_streamed(tmp_path, terms, intercept):
    """With the quarter, three months are collinear, and the order of the columns decides which are dropped."""
    frame = create_frame(MONTHS)
    frame["quarter"] = [f"Q{MONTHS.index(month) // 3}" for month in frame["when"]]
    sorted_frame = frame.astype({"when": pd.CategoricalDtype(sorted(MONTHS), ordered=True)})
    expected = lr.fit(sorted_frame, "y", terms, intercept=intercept).coefficients.to_dict()
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for path, part in zip(paths, (frame[frame["when"] > "M"], frame[frame["when"] < "M"]), strict=True):
        part.to_csv(path, index=False)
    fit, streamed = lr.fit(frame, "y", terms, intercept=intercept), lr.fit_files(paths, "y", terms, intercept=intercept)
    assert list(streamed.coefficients.index) == list(fit.coefficients.index)
    for result in (fit, streamed):
        assert result.coefficients.to_dict() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("no", "yes"), [("No", "Yes"), ("N", "Y"), ("FALSE", "TRUE"), ("false", "true"), ("nein", "ja")]
)
def test_yes_no_column_is_shown_in_its_own_words(tmp_path, no, yes):
    source = create_frame([no, yes]).sort_values("when")
    frame = read_frame(source)
    assert list_level_labels(frame, "when") == {"0": no, "1": yes}
    paths = [tmp_path / "no.csv", tmp_path / "yes.csv"]
    for path, (_, part) in zip(paths, source.groupby("when"), strict=True):
        part.to_csv(path, index=False)
    for term, name, word in (
        ("when", "when", yes),
        (lr.category("when"), "when[1]", yes),
        (lr.category("when", yes), "when[0]", no),
    ):
        for fit in (lr.fit(frame, "y", term), lr.fit_files(paths, "y", term)):
            assert fit.terms["term"][1] == name
            assert list_labels(build_coefficient_table(fit))[1] == f"when[{word}]"
            predictions = fit.predict({"when": [no, yes]})["prediction"]
            assert predictions.tolist() == pytest.approx(frame.groupby("when")["y"].mean().tolist())
    assert f"when is {yes} rather than {no}" in describe_finding(lr.fit(frame, "y", "when"))
    slopes = build_simple_slopes_table(lr.fit(frame, "y", ["x", "when", lr.interaction("x", "when")]))
    assert [row["at"] for row in slopes.records] == [no, yes]
    for value in (yes, "yes", 1):
        assert lr.Filter("when", "=", value).match_rows(frame).tolist() == (source["when"] == yes).tolist()


def test_words_do_not_apply_to_other_numbers():
    frame = read_frame(create_frame(["F", "T"]))
    with pytest.raises(lr.ModelError):
        lr.Filter("x", "=", "T").match_rows(frame)
    with pytest.raises(lr.ModelError):
        lr.fit(frame, "y", "x").predict({"x": ["F"]})
    frame["when"] += 1
    assert list_level_labels(frame, "when") == {"1": "1", "2": "2"}

"""The editor's preview, and Cronbach's alpha against its definition."""

import math
import statistics

import pandas as pd
import pytest

from linreg_core.computed.preview import preview_formula
from linreg_core.computed.reliability import compute_reliability

AGREEABLENESS = "mean({}, [A2], [A3], [A4], [A5], min_count=4)"


@pytest.fixture(scope="module")
def bfi(reference):
    return pd.read_csv(reference / "textbook" / "bfi.csv")


def test_alpha_and_rest_correlations_match_their_definitions(bfi):
    items = bfi[["A1", "A2", "A3", "A4", "A5"]].assign(A1=7 - bfi["A1"]).dropna()
    total = items.sum(axis=1)
    expected = 5 / 4 * (1 - sum(statistics.variance(items[name]) for name in items) / statistics.variance(total))
    reliability = compute_reliability(bfi, AGREEABLENESS.format("7 - [A1]"))
    assert (reliability.alpha, reliability.row_count) == (pytest.approx(expected, rel=1e-12), len(items))
    correlations = [statistics.correlation(list(items[name]), list(total - items[name])) for name in items]
    assert [item.rest_correlation for item in reliability.items] == pytest.approx(correlations, rel=1e-12)
    assert reliability.negative_items == []


def test_unreversed_item_is_found(bfi):
    [item] = compute_reliability(bfi, AGREEABLENESS.format("[A1]")).negative_items
    assert (item.formula, item.reversed_formula) == ("[A1]", "7 - [A1]")


@pytest.mark.parametrize("formula", ["sum([a], 0.7 - [a])", "sum([a] * 0, [a] * 0)", "mean([a], log([a] - 0.25))"])
def test_alpha_is_undefined_for_a_constant_total_or_too_few_rows(formula):
    assert math.isnan(compute_reliability(pd.DataFrame({"a": [0.1, 0.2, 0.3, 0.5]}), formula).alpha)


@pytest.mark.parametrize("formula", ["[a] + [a]", "sum([a], 1)", "max([a], [a])"])
def test_other_formulas_have_no_alpha(formula):
    assert compute_reliability(pd.DataFrame({"a": [1, 2, 4]}), formula) is None


def test_preview_counts_missing_results_and_finds_text_that_matches_no_row():
    frame = pd.DataFrame({"Result": [1, 0, None, 4], "t": ["north", "south", "north", "north"], "unused": 0})
    preview = preview_formula(frame, 'log([result]) + ([t] = "North") + recode([t], "suoth", 1, 0)')
    assert list(preview.first_rows) == ["= Result", "Result", "t"]
    assert (preview.profile.missing_count, preview.undefined_count) == (2, 1)
    assert [(unmatched.text, unmatched.source) for unmatched in preview.unmatched_texts] == [("suoth", "[t]")]

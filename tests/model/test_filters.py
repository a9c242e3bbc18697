"""Row filters, and the lookup of column names."""

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.spec.filters import apply_filters, parse_filter
from tests.support import get_note

FRAME = pd.DataFrame(
    {
        "n": [1, 2, np.nan, 4],
        "shop": ["North", "South", None, "East"],
        "when": pd.to_datetime(["2024-01-01 00:00", "2024-01-02 15:30", None, "2024-01-03 09:00"]),
        "a<b": [1, 0, 1, 0],
    }
)


@pytest.mark.parametrize(
    ("text", "expected_rows"),
    [
        ("n>=2", [1, 3]),
        (" N < 2", [0]),
        ("n!=2", [0, 3]),
        ("n==1|4", [0, 3]),
        ("shop=north|East", [0, 3]),
        ("shop!=North", [1, 3]),
        ("when<=2024-01-02", [0, 1]),
        ("when>2024-01-02 12:00", [1, 3]),
        ("when=2024-01-03", [3]),
        ("a<b=yes", [0, 2]),
    ],
)
def test_filter_selects_rows(text, expected_rows):
    assert np.flatnonzero(apply_filters(FRAME, [parse_filter(text, FRAME)])).tolist() == expected_rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n", "not a filter"),
        ("n>many", "needs a number"),
        ("when>03/04/2024", "needs a date"),
        ("shop>A", "no order"),
        ("shop=Nroth", 'nearest: "North"'),
        ("shp=A", 'nearest: "shop"'),
    ],
)
def test_invalid_filter_error_names_cause(text, message):
    with pytest.raises(lr.ModelError, match=message):
        apply_filters(FRAME, [parse_filter(text, FRAME)])


def test_filtered_fit_equals_fit_of_selected_rows_and_has_note(tips):
    fit = lr.fit(tips, "tip", "total_bill", filters=[lr.Filter("day", "=", ["Sat", "Sun"]), lr.Filter("size", "<", 4)])
    rows = tips.query("day in ('Sat', 'Sun') and size < 4")
    np.testing.assert_allclose(fit.terms["estimate"], np.polyfit(rows["total_bill"], rows["tip"], 1)[::-1])
    assert fit.observations["fitted"].dropna().index.equals(rows.index)
    assert str(get_note(fit, "filter")) == (
        f'The filter keeps {len(rows)} of 244 rows: those where "day" is "Sat" or "Sun" and "size" is below 4.'
    )
    with pytest.raises(lr.ModelError, match="keeps 0 of 244"):
        lr.fit(tips, "tip", "total_bill", filters=[lr.Filter("size", ">", 9)])


def test_unique_name_matches_despite_case_and_spacing(tips):
    fit = lr.fit(tips, " TIP", ["Total_Bill "])
    assert (fit.spec.y, fit.terms["term"][1]) == ("tip", "total_bill")
    with pytest.raises(lr.ModelError, match='could mean "tip" and "Tip"'):
        lr.fit(tips.assign(Tip=1), "TIP", "size")

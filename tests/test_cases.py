"""Small files that each reproduce a known pitfall, with the expected results in cases.json."""

import json
from pathlib import Path

import numpy as np
import pytest

import linreg_core as lr

CASES = [
    pytest.param(directory, case, id=case["file"])
    for directory in (Path(__file__).parent / "cases", Path(__file__).parent / "reader_cases")
    for case in json.loads((directory / "cases.json").read_text(encoding="utf-8"))
]
TERM_COLUMNS = {"estimates": "estimate", "std_errors": "std_error", "p_values": "p_value"}


def assert_close(value, expected):
    """An `expected` of None means NaN, and "any" means that the value is unspecified."""
    if expected != "any":
        np.testing.assert_allclose(value, np.nan if expected is None else expected, rtol=1e-6)


def fit_case(directory, case):
    """Return the fit, and the notes of the reader and of the fit."""
    x = [lr.category(name) if name in case.get("categories", ()) else name for name in case["x"]]
    options = {**case.get("options", {}), "filters": [lr.Filter(*arguments) for arguments in case.get("filters", ())]}
    if "more_files" in case:
        fit = lr.fit_files([directory / name for name in (case["file"], *case["more_files"])], case["y"], x, **options)
        return fit, fit.notes
    table = lr.read_table(directory / case["file"])
    fit = lr.fit(table.frame, case["y"], x, **options)
    return fit, (*table.notes, *fit.notes)


@pytest.mark.parametrize(("directory", "case"), CASES)
def test_case_gives_expected_fit_or_error(directory, case):
    expected = case["expect"]
    try:
        fit, notes = fit_case(directory, case)
    except lr.LinregError as error:
        accepts_note_or_error = directory.name == "reader_cases" and expected.keys() == {"says"}
        if not (expected.get("refused") or accepts_note_or_error):
            raise
        message = str(error)
    else:
        assert not expected.get("refused")
        message = " ".join(map(str, notes))
        for name in expected.keys() & {"n", "df_resid", "r2", "sigma"}:
            assert_close(getattr(fit.summary, name), expected[name])
        for name in expected.keys() & TERM_COLUMNS:
            for value, expected_value in zip(fit.terms[TERM_COLUMNS[name]], expected[name], strict=True):
                assert_close(value, expected_value)
        if "new_rows" in case:
            new_rows = lr.read_new_rows(fit, directory / case["new_rows"]).frame
            np.testing.assert_allclose(fit.predict(new_rows)["prediction"], expected["predictions"], rtol=1e-6)
    for expected_text in expected.get("says", []):
        assert expected_text in message

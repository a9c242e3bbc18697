"""Irregular public files, each read with the default options."""

import json

import numpy as np
import pytest

import linreg_core as lr
from tests.support import REFERENCE_DIRECTORY

MANIFEST = REFERENCE_DIRECTORY / "real" / "manifest.json"
ENTRIES = json.loads(MANIFEST.read_text(encoding="utf-8")) if MANIFEST.exists() else [{"file": "absent"}]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_real_file_gives_expected_coefficients(reference, entry):
    frame = lr.read_table(reference / "real" / entry["file"]).frame
    y, *x = (frame.columns[index] for index in (entry["y_index"], *entry["x_index"]))
    for name, expected_name in zip([y, *x], [entry["y"], *entry["x"]], strict=True):
        assert expected_name in (name, None)
    fit = lr.fit(frame, y, x)
    assert fit.summary.n == entry["n"]
    np.testing.assert_allclose(fit.terms["estimate"], entry["coef"], rtol=1e-8)

"""The main workflow on unmodified public files: upload, select predictors, view the plots, download."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("name", ["bls_cpi.xlsx", "sao_paulo_beer.csv"])
def test_real_file_gives_expected_coefficients(app, reference, name):
    manifest = json.loads((reference / "real" / "manifest.json").read_text(encoding="utf-8"))
    entry = next(entry for entry in manifest if entry["file"] == name)
    app.upload_file(name, (reference / "real" / name).read_bytes())
    app.select_option("Response", entry["y"])
    app.click_button("Remove all")
    for predictor in entry["x"]:
        app.add_predictor(predictor)
    app.expect_text(f"Fitted on {entry['n']} rows")
    expect(app.get_chart("Data and fit" if len(entry["x"]) == 1 else "Observed against predicted")).to_be_visible()
    assert entry["n"] in [trace["n"] for trace in app.get_traces("Residuals").values()]
    app.save_screenshot(name)
    report = app.download_frame()
    assert report["term"].tolist() == ["(Intercept)", *entry["x"]]
    np.testing.assert_allclose(report["estimate"], entry["coef"], rtol=1e-8)

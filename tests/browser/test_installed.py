"""The installed package works outside the checkout."""

import json
import subprocess
import zipfile

import pytest

import linreg_core as lr
from tests.browser.driver import install_package
from tests.support import ROOT, skip_or_fail


def test_wheel_contains_dashboard_and_only_package_files(wheel_path):
    with zipfile.ZipFile(wheel_path) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    for name in ("app.py", "pages/fit.py", "pages/components/logo.svg", ".streamlit/config.toml"):
        assert f"linreg_core/dashboard/{name}" in names
    assert all(
        name.startswith("linreg_core/")
        and name.endswith((".py", ".pyi", ".svg", ".js", ".css", "config.toml", ".typed"))
        for name in names
    )


def test_git_installation_runs_command_and_dashboard(open_app, tmp_path):
    if not (ROOT / ".git").exists():
        skip_or_fail("This copy of the project is not a git repository.")
    (frame := lr.EXAMPLES["ten_points"].frame()).to_csv(tmp_path / "ten.csv", index=False)
    with install_package(f"git+{ROOT.as_uri()}", tmp_path) as installation:
        command = [installation.command, "fit", "ten.csv", "--y", "y", "--x", "x", "--format", "json"]
        document = json.loads(subprocess.check_output(command, **installation.process_options))
        assert document["terms"][1]["estimate"] == pytest.approx(3890 / 33)
        app = open_app(installation.url)
        app.upload_file("ten.csv", frame)
        assert app.download_frame()["estimate"][1] == pytest.approx(3890 / 33)
        app.page.goto("about:blank")

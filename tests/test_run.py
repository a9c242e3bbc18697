"""run.py checks the Python version, and can do so on an older Python."""

import ast
import runpy
import shutil
import sys
import tomllib
import venv

import pytest

from tests.support import ROOT


def test_older_python_exits_with_required_version(monkeypatch):
    version = (ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == f">={version}"
    ast.parse((ROOT / "run.py").read_text(), feature_version=(3, 7))
    main = runpy.run_path(str(ROOT / "run.py"))["main"]
    monkeypatch.setattr(sys, "version_info", (3, 14, 9))
    with pytest.raises(SystemExit, match=f"needs Python {version} or later"):
        main([])


def test_venv_of_older_python_is_reported_and_not_deleted(tmp_path):
    for name in ("requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    venv.create(tmp_path / ".venv")
    ensure_installed = runpy.run_path(shutil.copy(ROOT / "run.py", tmp_path))["ensure_installed"]
    ensure_installed.__globals__["MIN_PYTHON"] = (sys.version_info.major, sys.version_info.minor + 1)
    with pytest.raises(SystemExit, match="created with an older Python"):
        ensure_installed("")
    assert (tmp_path / ".venv" / "pyvenv.cfg").exists()

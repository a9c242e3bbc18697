"""Starts the dashboard. This is the package's only use of Streamlit."""

from collections.abc import Sequence
from pathlib import Path

lazy from streamlit.web import cli


def open_dashboard(streamlit_flags: Sequence[str]) -> None:
    """Run the app that the wheel installs inside the package, or else that of the source checkout."""
    package_directory = Path(__file__).parent
    installed_app = package_directory / "dashboard" / "app.py"
    app = installed_app if installed_app.exists() else package_directory.parent / "app.py"
    cli.main(["run", str(app), *streamlit_flags], prog_name="linreg")

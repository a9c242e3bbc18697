"""Installs Linreg in .venv, then opens the dashboard or runs the tests. Needs only Python 3.15 or later.

python run.py [STREAMLIT FLAGS]
python run.py test [PYTEST ARGUMENTS]
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
MIN_PYTHON = (3, 15)


def ensure_installed(extras: str) -> None:
    """Install the project with `extras`, unless .venv was built for the same dependencies, extras and `ROOT`."""
    dependencies = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    digest = hashlib.sha256(dependencies + bytes(ROOT) + extras.encode()).hexdigest()
    marker_path = VENV_DIRECTORY / f"installed-{digest[:16]}"
    if marker_path.exists():
        return
    python = SCRIPTS_DIRECTORY / ("python.exe" if os.name == "nt" else "python")
    if python.exists() and subprocess.call([python, "-c", f"import sys; sys.exit(sys.version_info < {MIN_PYTHON})"]):
        sys.exit("The .venv directory was created with an older Python. Delete it, and run this again.")
    print("Installing Linreg into .venv. This takes a minute or two, the first time only.", flush=True)
    subprocess.run([sys.executable, "-m", "venv", VENV_DIRECTORY], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-e", f".{extras}"], check=True, cwd=ROOT)
    marker_path.touch()


def main(arguments: "list[str]") -> int:
    if sys.version_info < MIN_PYTHON:
        sys.exit("Linreg needs Python 3.15 or later. Install it from python.org, and run this again.")
    is_test_run = arguments[:1] == ["test"]
    try:
        ensure_installed("[test]" if is_test_run else "")
    except subprocess.CalledProcessError:
        sys.exit("The installation failed with the error above. Correct it, and run this again.")
    if is_test_run:
        os.chdir(ROOT)
        command = [str(SCRIPTS_DIRECTORY / "pytest"), *arguments[1:]]
    else:
        command = [str(SCRIPTS_DIRECTORY / "linreg"), *arguments]
    if os.name != "nt":
        os.execv(command[0], command)  # so that stopping this process stops the server
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""The `linreg` command. Results go to standard output, and notes and errors to standard error."""

import gc
import sys
from collections.abc import Sequence

lazy from linreg_core.cli.command import run_command
lazy from linreg_core.launch import open_dashboard


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand in `argv`, or open the dashboard if there is none. Return the exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not arguments or _is_streamlit_flag(arguments[0]):
        open_dashboard(arguments)
        return 0
    # Garbage collection of the imported objects, during the import and again at exit, is a quarter of a small run.
    gc.disable()
    try:
        imported_command = run_command  # the first use of the lazy name performs the import
    finally:
        gc.enable()
    if argv is None:
        gc.freeze()
    return imported_command(arguments)


def _is_streamlit_flag(argument: str) -> bool:
    """Return whether `argument` has the form --section.option, as all of Streamlit's flags do."""
    return argument.startswith("--") and "." in argument.partition("=")[0]

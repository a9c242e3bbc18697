"""Runs a function in a child process, because a damaged file can crash a native library or exhaust its memory.

The child imports only the function's own module, so that module must not import NumPy, pandas or polars eagerly.
"""

import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from linreg_core.data.reader import limits
from linreg_core.errors import ReadError

_PACKAGE_PARENT = str(Path(__file__).parents[4])
_CHILD_PROGRAM = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import serve_request; serve_request()"
_SIGKILL = 9


def run_isolated[**Parameters, Result](
    file_kind: str, function: Callable[Parameters, Result], *arguments: Parameters.args, **keywords: Parameters.kwargs
) -> Result:
    """Return `function(*arguments, **keywords)`. A crash of the child counts as damage to the `file_kind`."""
    command = [sys.executable, "-P", "-c", _CHILD_PROGRAM, _PACKAGE_PARENT]
    child = subprocess.run(
        command, input=pickle.dumps((function, arguments, keywords)), capture_output=True, check=False
    )
    if child.returncode == 1:  # an uncaught exception outside `function`
        raise RuntimeError(f"The child process failed:\n{child.stderr.decode(errors='replace')}")
    if child.returncode:
        is_out_of_memory = child.returncode == -_SIGKILL or b"memory" in child.stderr
        raise create_size_error(file_kind) if is_out_of_memory else create_damage_error(file_kind)
    result: Result | Exception = pickle.loads(child.stdout)
    if isinstance(result, Exception):
        raise create_size_error(file_kind) if isinstance(result, MemoryError) else result
    return result


def serve_request() -> None:
    """Answer the pickled call on standard input with its pickled result or exception on standard output."""
    function, arguments, keywords = pickle.load(sys.stdin.buffer)
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        result = function(*arguments, **keywords)
    except (ReadError, MemoryError) as error:
        result = error
    except Exception:
        result = RuntimeError(f"The child process raised:\n{traceback.format_exc()}")
    pickle.dump(result, output)
    output.flush()


def create_damage_error(file_kind: str) -> ReadError:
    return ReadError(
        f"The file is a damaged {file_kind}, and cannot be opened. Save it again, or save the table as CSV."
    )


def create_size_error(file_kind: str) -> ReadError:
    return ReadError(
        f"The {file_kind} spans more than the limit of {limits.MAX_SHEET_CELLS:,} cells, or than memory can hold. "
        "Clear any stray cells far from the table, or save it as CSV."
    )

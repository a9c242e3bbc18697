"""Atomic file output."""

import os
import shutil
from pathlib import Path

from linreg_core.errors import LinregError
from linreg_core.formatting import quote_text


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` to a temporary file and rename it to `path`, so that a failure leaves any earlier file intact."""
    target = Path(path).expanduser().resolve()
    temporary_path = target.with_name(f".linreg-{os.urandom(6).hex()}.part")
    try:
        try:
            temporary_path.write_bytes(content)
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise LinregError(f"{quote_text(path)} cannot be written ({error.strerror}). Choose another path.") from error

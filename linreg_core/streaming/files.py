"""Which files a directory or a pattern means, and whether they fit in memory."""

import filecmp
import glob
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
lazy import resource

from linreg_core.data.read import get_display_names, get_partition_keys, report_read_errors
from linreg_core.data.reader.limits import MAX_BYTES
from linreg_core.errors import ReadError
from linreg_core.formatting import quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
lazy from linreg_core.data.reader.formats.parquet import ParquetSource

Files = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_DATA_FILE_NAME = re.compile(r"(?i).*\.(csv|tsv|parquet|pq)(\.gz)?")
_COMPARED_BYTES = 2**16


@dataclass(frozen=True)
class FileSelection:
    """The files of a job, and notes on those that are skipped or repeated."""

    paths: list[Path]
    notes: list[Note]


def select_files(files: Files) -> FileSelection:
    """Expand directories and patterns, each in natural order. A directory means its CSV, TSV and Parquet files."""
    paths, skipped = list[Path](), list[str]()
    for given in [files] if isinstance(files, str | os.PathLike) else files:
        if (path := Path(given).expanduser()).is_dir():
            members = [
                member for member in path.rglob("*") if member.is_file() and not _is_hidden(member.relative_to(path))
            ]
            matches = [member for member in members if _DATA_FILE_NAME.fullmatch(member.name)]
            skipped += sorted(str(member.relative_to(path)) for member in set(members) - set(matches))
        elif not path.exists() and re.search(r"[*?[]", str(path)):
            matches = [match for name in glob.glob(str(path), recursive=True) if (match := Path(name)).is_file()]  # noqa: PTH207
        else:
            matches = [path]
        if not matches:
            raise ReadError(f"{quote_text(given)} holds or matches no CSV or Parquet file. Check the path.")
        paths += sorted(matches, key=_get_natural_key)
    if not paths:
        raise ReadError("No file is given.")
    unique_paths, repeated = dict[Path, Path](), list[str]()
    for path in paths:
        if (resolved := path.resolve()) in unique_paths:
            repeated.append(path.name)
        unique_paths.setdefault(resolved, path)
    paths = list(unique_paths.values())
    kinds = [
        ("skipped_files", skipped),
        ("repeated_files", repeated),
        *(("identical_files", names) for names in _find_copies(paths)),
    ]
    return FileSelection(paths, [create_note(kind, names=names) for kind, names in kinds if names])


def estimate_size(paths: Sequence[Path]) -> int:
    """Return the bytes that the files take in memory. A file that cannot be opened counts 0, and fails when read."""
    return sum(map(_estimate_file_size, paths))


def is_large(size: int) -> bool:
    return size > min(MAX_BYTES, get_memory_limit() // 16)


def is_within_memory(size: int) -> bool:
    return size <= get_memory_limit() // 4


def is_parquet(path: Path) -> bool:
    return _read_start(path, 4) == b"PAR1"


def _read_start(path: Path, byte_count: int) -> bytes:
    """Return the first bytes of a regular file, or none. Reading a pipe would consume it."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(byte_count)
    return b""


def _is_hidden(relative_path: Path) -> bool:
    return any(part[0] in "._" for part in relative_path.parts)


def _find_copies(paths: Sequence[Path]) -> list[list[str]]:
    """Return the names in each group of files that have the same content and the same partition keys."""
    groups = dict[object, list[tuple[Path, str]]]()
    for path, name in zip(paths, get_display_names(paths), strict=True) if len(paths) > 1 else ():
        if start := _read_start(path, _COMPARED_BYTES):
            key = path.stat().st_size, hash(start), *get_partition_keys(path).items()
            groups.setdefault(key, []).append((path, name))
    copies = (
        [name for path, name in group if path is group[0][0] or filecmp.cmp(group[0][0], path, shallow=False)]
        for group in groups.values()
    )
    return [names for names in copies if len(names) > 1]


def _estimate_file_size(path: Path) -> int:
    if is_parquet(path):
        with report_read_errors(path.name):
            metadata = ParquetSource(path).metadata
        return int(8 * metadata.num_rows * metadata.num_columns)
    return path.stat().st_size * (4 if path.suffix.lower() in (".gz", ".zip") else 1) if path.is_file() else 0


def get_memory_limit() -> int:
    """Return the machine's memory in bytes, or the lower limit of this process or container. Windows counts 16 GiB."""
    if not hasattr(os, "sysconf"):
        return 2**34
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def _get_natural_key(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]

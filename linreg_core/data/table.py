"""`Table`: a frame with the identity of its files and a record of how they were read."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from linreg_core.data.numbering import are_values_equal
from linreg_core.data.schema import ReadSchema
from linreg_core.notes.note import Note


@dataclass(frozen=True, eq=False)
class FileIdentity:
    """The name of a file and the digest of its bytes. `compute_digest` is called at most once, on first use."""

    name: str
    compute_digest: Callable[[], str | None] = field(repr=False)

    @cached_property
    def digest(self) -> str | None:
        """The SHA-256 in hexadecimal, or None if the file has changed on disk since `from_path`."""
        return self.compute_digest()

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> FileIdentity:
        """Hash `content` immediately, so that the result holds no reference to it."""
        digest = hashlib.sha256(content).hexdigest()
        return cls(name, lambda: digest)

    @classmethod
    def from_path(cls, path: Path) -> FileIdentity:
        """Defer the hashing of a large file, which takes as long as reading it."""
        return cls(path.name, partial(_hash_unchanged_file, path, _get_file_version(path.stat())))


@dataclass(frozen=True)
class Line:
    """A line of a file.

    Attributes:
        number: The line number, from 1. A line break inside a quoted cell starts no new line.
        text: The line as it is displayed.
        role: What the reader took the line for, such as "header", "data" or "total".
    """

    number: int
    text: str
    role: str = ""


@dataclass
class Receipt:
    """What the reader detected, under the names of the keywords that override it. `lines` is an excerpt of the file.

    Each stage fills in its own fields, so the receipt of a failed read has those of the completed stages.
    """

    format: str = ""
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    lines: tuple[Line, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """A frame with its provenance.

    Attributes:
        frame: The data.
        notes: The reader's decisions and omissions.
        receipt: What the reader detected.
        files: The files that were read.
        schema: How they were read.
        built_in: For an example or synthetic data, the parameters that recreate it.
        description: For an example or synthetic data, a sentence that names it.
        read_source_text: For new rows only, a function that returns the cells of `frame` as the file spells them.
        original: A shallow copy of `frame`, which edits in place and `dataclasses.replace` leave as it was.
    """

    frame: pd.DataFrame
    notes: tuple[Note, ...] = ()
    receipt: Receipt = field(default_factory=Receipt)
    files: tuple[FileIdentity, ...] = ()
    schema: ReadSchema = field(default_factory=ReadSchema)
    built_in: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    read_source_text: Callable[[], pd.DataFrame] | None = None
    original: pd.DataFrame | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.original is None:
            object.__setattr__(self, "original", self.frame.copy(deep=False))

    def is_source_of(self, frame: pd.DataFrame, columns: Iterable[str]) -> bool:
        """Return whether `frame` has `columns` exactly as they were read: every row, in order, of the same type."""
        original = self.original
        assert original is not None
        return all(
            name in original
            and frame[name].dtype == original[name].dtype
            and are_values_equal(frame[name], original[name])
            for name in columns
        )

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords of `read_table` that the table was read with."""
        return self.schema.options

    def get_notes_for(self, columns: Iterable[str]) -> list[Note]:
        return select_notes(self.notes, columns)


def select_notes(notes: Iterable[Note], columns: Iterable[str]) -> list[Note]:
    """Return the notes that concern the whole table or any of `columns`."""
    names = set(columns)
    return [note for note in notes if not note.columns or not names.isdisjoint(note.columns)]


def _get_file_version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _hash_unchanged_file(path: Path, expected_version: tuple[int, ...]) -> str | None:
    """Return the SHA-256 of `path`, or None if it is unreadable or no longer has `expected_version`."""
    try:
        with path.open("rb") as file:
            if _get_file_version(os.fstat(file.fileno())) != expected_version:
                return None
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None

"""A file's bytes: unpacked, with their format, and for text as UTF-8. The content decides, never the name."""

import gzip
import io
import logging
import mmap
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

import numpy as np
lazy from bs4 import UnicodeDammit  # its import takes a tenth of a small fit, and ASCII does not need it

from linreg_core.data.lookup import find_name
from linreg_core.data.reader import limits
from linreg_core.data.table import Receipt
from linreg_core.errors import ReadError
from linreg_core.formatting import quote_text
from linreg_core.threads import map_in_threads

type Source = str | os.PathLike[str] | BinaryIO
type Content = bytes | MappedFile

TEXT, WORKBOOK, PARQUET, SPSS, STATA = "text", "workbook", "Parquet", "SPSS", "Stata"

_SIGNATURES = {
    WORKBOOK: rb"\xd0\xcf\x11\xe0|PK\x03\x04",
    PARQUET: rb"PAR1[\x00-\x08\x15-\x1f]",
    SPSS: rb"\$FL[23]@",
    STATA: rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",  # an older file's fourth byte is unused, and can be anything
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml", "encrypted-package"}
_DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".dat", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".sav", ".dta"}
_BLOCK_BYTES = 2**24
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19]")
_DOCUMENT_START = re.compile(rb'(?i)\s*(?:%PDF|<!doctype|<html|<\?xml|<table|\{\\rtf|\[?\s*\{\s*")')

# Without a handler, its warning about a binary file would reach the terminal ahead of our own message.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class MappedFile(mmap.mmap):
    """A large file mapped into memory, since copying it would take a fifth of the whole read."""

    path: Path


def read_content(source: Source) -> Content:
    if isinstance(source, str | os.PathLike):
        try:
            path = Path(source).expanduser()
            limits.check_file_size(size := path.stat().st_size)
            with path.open("rb") as file:
                if size < _BLOCK_BYTES:  # a pipe has no size
                    return read_content(file)
                mapped = MappedFile(file.fileno(), 0, access=mmap.ACCESS_READ)
                mapped.path = path.resolve()
                return mapped
        except OSError as error:
            raise ReadError(f"{quote_text(source)} cannot be opened ({error.strerror}). Check the path.") from error
    if not (hasattr(source, "read") and isinstance(source.read(0), bytes)):
        raise ReadError("The source must be a path, or a file opened in binary mode.")
    # Requesting the limit in one call would allocate that much memory.
    content = (
        source.read() if isinstance(source, io.BytesIO) else b"".join(_read_blocks(source, limits.check_file_size))
    )
    limits.check_file_size(len(content))
    return content


def unpack_content(content: Content, member: str | None, default_member: str | None, receipt: Receipt) -> Content:
    """Return what a gzip or zip file holds, and set `receipt.format`.

    An archive's files are chosen as a workbook's sheets are: `member` must exist, and `default_member` need not.
    """
    if content[:2] == b"\x1f\x8b":
        with _translate_archive_errors():
            content = _decompress_stream(gzip.GzipFile(fileobj=io.BytesIO(content)))
    if (archive := _open_archive(content)) and _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
        chosen = _choose_member(archive, member, default_member, receipt)
        with _translate_archive_errors():
            content = _decompress_stream(archive.open(chosen))
        archive = _open_archive(content)
    if archive:  # a workbook, which is measured here because the sizes that it declares can be false
        limits.check_unpacked_size(sum(info.file_size for info in archive.infolist()))
        for info in archive.infolist():
            with _translate_archive_errors():
                for _ in _read_blocks(archive.open(info)):
                    pass
    receipt.format = next((name for name, signature in _SIGNATURES.items() if re.match(signature, content)), TEXT)
    return content


def decode_text(content: Content, encoding: str | None, default_encoding: str | None, receipt: Receipt) -> Content:
    """Return `content` as UTF-8. `default_encoding` is an earlier file's, and applies if `content` is not UTF-8."""
    receipt.encoding = encoding or "utf-8"
    if encoding:
        try:
            content = str(content, encoding).removeprefix("\ufeff").encode()
        except (LookupError, ValueError) as error:
            raise ReadError(f"The file cannot be read as {quote_text(encoding)}. Choose another encoding.") from error
    elif not _is_ascii(content):  # ASCII is UTF-8 already
        decoded = UnicodeDammit(content[:], user_encodings=["utf-8", default_encoding or "cp1252", "cp1252", "latin-1"])
        receipt.encoding = decoded.original_encoding
        content = decoded.markup if receipt.encoding == "utf-8" else (decoded.unicode_markup or "").encode()
    start = content[:8192]
    if _DOCUMENT_START.match(start):
        raise ReadError("The file is a web page, a PDF or a JSON or XML document. Save its table as CSV or .xlsx.")
    if 50 * len(_CONTROL_CHARACTER.findall(start)) > len(start):
        raise ReadError("The file holds binary data that Linreg does not read. Save it as CSV, or choose its encoding.")
    return content[:].replace(b"\0", b"") if b"\0" in start else content  # fixed-width exports pad text with NUL


def _is_ascii(content: Content) -> bool:
    halves = np.array_split(np.frombuffer(content, np.uint8), 2)
    return all(map_in_threads(lambda half: half.max(initial=0) < 128, halves, len(content) // 10))


@contextmanager
def _translate_archive_errors() -> Iterator[None]:
    """Report what gzip and zipfile raise for a bad file. It must enclose nothing but their reads."""
    try:
        yield
    except (OSError, EOFError, ValueError, NotImplementedError, zlib.error, zipfile.BadZipFile) as error:
        raise ReadError(
            "The file is a workbook or an archive, but is damaged or cut short. "
            "Save or download it again, or save the table as CSV."
        ) from error


def _open_archive(content: Content) -> zipfile.ZipFile | None:
    if content[:4] not in (b"PK\x03\x04", b"PK\x05\x06"):
        return None
    with _translate_archive_errors():
        archive = zipfile.ZipFile(io.BytesIO(content))
    if any(info.flag_bits & 1 for info in archive.infolist()):
        raise ReadError("The archive is locked with a password. Unpack it, and choose the file inside.")
    # Python puts no bound on what one read of the other methods expands to.
    if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in archive.infolist()):
        raise ReadError("The archive uses an unusual kind of compression. Unpack it, and choose the file inside.")
    return archive


def _choose_member(
    archive: zipfile.ZipFile, given: str | None, default: str | None, receipt: Receipt
) -> zipfile.ZipInfo:
    members = {
        info.filename: info
        for info in archive.infolist()
        if info.file_size and not PurePosixPath(info.filename).name.startswith(".")
    }
    if not members or "[Content_Types].xml" in members:
        raise ReadError("The file holds no table. Choose a CSV file, a workbook, or an archive with one in it.")
    name = max(
        members,
        key=lambda name: (name == default, Path(name).suffix.lower() in _DATA_SUFFIXES, members[name].file_size),
    )
    if len(members) > 1:
        receipt.sheets = tuple(members)
        receipt.sheet = name = name if given is None else find_name(given, members, ReadError, "file")
    limits.check_unpacked_size(members[name].file_size)
    return members[name]


def _read_blocks(
    stream: IO[bytes] | gzip.GzipFile, check_size: Callable[[int], None] = limits.check_unpacked_size
) -> Iterator[bytes]:
    size = 0
    while block := stream.read(_BLOCK_BYTES):
        check_size(size := size + len(block))
        yield block


def _decompress_stream(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """Decompress while holding at most a quarter of the limit, until the whole is known to be within it."""
    buffer, size = io.BytesIO(), 0
    for block in _read_blocks(stream):
        if (size := size + len(block)) <= limits.MAX_BYTES // 4:
            buffer.write(block)
    if size > buffer.tell():
        stream.seek(buffer.tell())
        buffer.writelines(_read_blocks(stream))
    return buffer.getvalue()

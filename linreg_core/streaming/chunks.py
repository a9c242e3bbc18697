"""Cuts files into parts that can each be read alone, on any machine that sees the same paths."""

import mmap
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from linreg_core.data.read import get_partition_keys, report_read_errors
from linreg_core.data.reader.cells import CellTable
from linreg_core.data.reader.document import Document, add_constant_columns
from linreg_core.data.reader.formats.parquet import ParquetSource
from linreg_core.data.reader.formats.source import TEXT, read_content
from linreg_core.data.reader.layout.extraction import Block, TableLayout
from linreg_core.data.reader.reconcile import ReadPlan
from linreg_core.data.schema import ReadSchema
from linreg_core.data.table import Receipt
from linreg_core.errors import ReadError
from linreg_core.streaming.files import is_parquet

BLOCK_BYTES = 32 * 2**20
PREVIEW_ROWS = 100

_PROBE_BYTES = 2**20
_MAX_QUOTED_BYTES = 100_000
_SPLITTABLE_TEXT = re.compile(rb"(?!PK\x03\x04|\x1f\x8b|BZh|\xfd7zXZ|\xd0\xcf|\$FL|<stata)[^\x00]*")


@dataclass(frozen=True)
class Chunk:
    """A whole file. `name` is the file's name in messages."""

    path: Path
    name: str

    def iterate_cells(self, plan: ReadPlan, columns: Sequence[str]) -> Iterator[CellTable]:
        """Yield consecutive rows that have at least `columns`, with the partition keys of the path."""
        for table in self._iterate_stored_cells(plan, columns):
            yield add_constant_columns(table, get_partition_keys(self.path))

    def _iterate_stored_cells(self, plan: ReadPlan, columns: Sequence[str]) -> Iterator[CellTable]:
        yield Document(read_content(self.path), plan.base, Receipt()).read_cells(plan.schema)


@dataclass(frozen=True)
class TextChunk(Chunk):
    """The bytes in `byte_range` of a text file, read below `top`, the bytes above the file's first row of data."""

    top: bytes
    byte_range: tuple[int, int]
    separator: str | None
    layout: TableLayout | None
    block: Block

    def _iterate_stored_cells(self, plan: ReadPlan, columns: Sequence[str]) -> Iterator[CellTable]:
        with _open_mapped(self.path) as content:
            text = self.top + content[slice(*self.byte_range)]
        yield Document(text, plan.base, Receipt(separator=self.separator), self.layout, self.block).read_cells(
            plan.schema
        )


@dataclass(frozen=True)
class ParquetChunk(Chunk):
    """Consecutive row groups, whose first row has the number `first_row`. With no `columns`, it gives a preview."""

    row_groups: tuple[int, ...]
    first_row: int

    def _iterate_stored_cells(self, plan: ReadPlan, columns: Sequence[str]) -> Iterator[CellTable]:
        source = ParquetSource(self.path)
        names = [name for name in source.fields if name in columns] or list(source.fields)
        max_rows = BLOCK_BYTES // (8 * len(names)) if columns else PREVIEW_ROWS
        with source.file:
            yield from source.iterate_cells(names, self.row_groups, self.first_row, max_rows, BLOCK_BYTES)


def cut_file(path: Path, name: str, base: ReadSchema) -> list[Chunk]:
    """Return the parts of a file. A Parquet file without rows has none."""
    path = path.absolute()
    with report_read_errors(name):
        if is_parquet(path):
            return list(_cut_row_groups(path, name))
        if not path.is_file() or path.stat().st_size < 2 * BLOCK_BYTES:
            return [Chunk(path, name)]
        with _open_mapped(path) as content:
            is_splittable = _SPLITTABLE_TEXT.fullmatch(content[:4_096]) and content.find(b"\n", 0, _PROBE_BYTES) >= 0
            return _cut_lines(path, name, base, content) if is_splittable else [Chunk(path, name)]


@contextmanager
def _open_mapped(path: Path) -> Iterator[mmap.mmap]:
    try:
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise ReadError(f"The file cannot be opened ({error.strerror}). Check the path.") from error
    with content:
        yield content


def _cut_row_groups(path: Path, name: str) -> Iterator[ParquetChunk]:
    metadata, row_groups, row_count, first_row = ParquetSource(path).metadata, list[int](), 0, 1
    for index in range(metadata.num_row_groups):
        row_groups.append(index)
        row_count += metadata.row_group(index).num_rows
        if row_count and (8 * row_count * metadata.num_columns >= BLOCK_BYTES or index == metadata.num_row_groups - 1):
            yield ParquetChunk(path, name, tuple(row_groups), first_row)
            row_groups, row_count, first_row = [], 0, first_row + row_count


def _cut_lines(path: Path, name: str, base: ReadSchema, content: mmap.mmap) -> list[Chunk]:
    """Cut a text file at line ends. Its start gives the layout of every part."""
    if "last_line" in base.options:
        raise ReadError("A last line cannot be given for a file that is streamed. Filter its rows instead.")
    receipt = Receipt()
    probe = Document(
        content[: _find_line_end(content, 0, min(_PROBE_BYTES, BLOCK_BYTES))], base, receipt, block=Block(is_last=False)
    )
    probe.read_cells()
    if receipt.format != TEXT or receipt.first_line is None:
        return [Chunk(path, name)]
    start = 0
    for _ in range(receipt.first_line - 1):
        start = _find_line_end(content, start, start)
    chunks, top, line_offset = list[Chunk](), content[:start], 0
    while start < len(content):
        is_last = len(content) - start < 1.5 * BLOCK_BYTES
        end = len(content) if is_last else _find_line_end(content, start, start + BLOCK_BYTES)
        block = Block(line_offset, end == len(content), probe.column_positions)
        chunks.append(TextChunk(path, name, top, (start, end), probe.separator, probe.layout, block))
        line_offset, start = line_offset + content[start:end].count(b"\n"), end
        if hasattr(mmap, "MADV_DONTNEED"):
            content.madvise(mmap.MADV_DONTNEED)
    return chunks


def _find_line_end(content: mmap.mmap, start: int, minimum: int) -> int:
    """Return the offset after the first line break from `minimum` on that is outside the quotes opened since `start`.

    A quote that does not close within `_MAX_QUOTED_BYTES` is an inch mark.
    """
    first_end = end = content.find(b"\n", minimum) + 1 or len(content)
    quote_count = content[start:end].count(b'"')
    while quote_count % 2 and end < min(len(content), first_end + _MAX_QUOTED_BYTES):
        start, end = end, content.find(b"\n", end) + 1 or len(content)
        quote_count += content[start:end].count(b'"')
    return first_end if quote_count % 2 else end

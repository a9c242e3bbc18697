"""From one file or several to a `Table` in memory. The stages are in reader/."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np
import pandas as pd
import polars as pl

from linreg_core.data.attributes import LABELS, SCHEMA, UNITS, UTC_OFFSETS, encode_utc_offsets, get_local_times
from linreg_core.data.lookup import find_name
from linreg_core.data.numbering import get_row_numbers
from linreg_core.data.options import COLUMN_KEYWORDS, ReadOptions, merge_keywords
from linreg_core.data.reader.assembly import scan_and_convert
from linreg_core.data.reader.columns.conversion import to_pandas_text
from linreg_core.data.reader.columns.parsing import format_cells
from linreg_core.data.reader.document import Document, add_constant_columns
from linreg_core.data.reader.formats.source import Content, MappedFile, Source, read_content
from linreg_core.data.reader.layout.extraction import Block
from linreg_core.data.reader.reconcile import PartSummary, ReadPlan, Reconciliation, reconcile_parts
from linreg_core.data.schema import ReadSchema
from linreg_core.data.table import FileIdentity, Receipt, Table
from linreg_core.errors import InternalReadError, LinregError, ReadError
from linreg_core.formatting import quote_items, quote_text

type Progress = Callable[[float, str], object]

STAGES = ("Opening the file", "Splitting it into cells", "Reading each column")

_PARTITION = re.compile(r"([^=]+)=(.*)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class InputFile:
    """A file's bytes. The caller keeps `receipt`, and so has what was detected even if the read fails."""

    content: Content
    origin: FileIdentity
    receipt: Receipt = field(default_factory=Receipt)
    name: str = ""  # in messages, where a job has several files
    partition_keys: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def from_source(cls, source: Source) -> InputFile:
        content = read_content(source)
        if isinstance(content, MappedFile):
            return cls(content, FileIdentity.from_path(content.path))
        name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "a stream")
        return cls(content, FileIdentity.from_bytes(Path(str(name)).name, content))


def read_table(
    source: Source, *, schema: ReadSchema | None = None, progress: Progress | None = None, **options: Any
) -> Table:
    """Read a path or a binary file: delimited or aligned text, a workbook, Parquet, SPSS or Stata, packed or not.

    Args:
        schema: An earlier `Table.schema`. The file is read with its types, conventions, sheet and options.
        progress: Called with the share done and the name of the stage that starts.
        options: Override what would be detected: sheet, encoding, separator, header, header_line, first_line,
            last_line, keep_totals, decimal, day_first, first_year, missing, missing_codes and types.
    """
    base = make_base_schema(schema, options)
    return read_inputs([InputFile.from_source(source)], base, options, progress)


def open_paths(paths: Sequence[Path]) -> list[InputFile]:
    files = []
    for path, name in zip(paths, get_display_names(paths), strict=True):
        with report_read_errors(name if len(paths) > 1 else None):
            files.append(replace(InputFile.from_source(path), name=name, partition_keys=get_partition_keys(path)))
    return files


def make_base_schema(schema: ReadSchema | None, options: Mapping[str, Any]) -> ReadSchema:
    """Return what an earlier file's `schema` says about a later file, with the validated `options` on top."""
    if not isinstance(schema, ReadSchema | None):
        raise ReadError(f"schema is a ReadSchema, such as table.schema, not {type(schema).__name__}.")
    return with_options(schema.for_next_file() if schema else ReadSchema(), options)


def with_options(schema: ReadSchema, options: Mapping[str, Any]) -> ReadSchema:
    keywords = ReadOptions(**merge_keywords(schema.options, options)).to_keywords()
    encoding = keywords.get("encoding", schema.encoding)
    is_code_page = encoding and not encoding.lower().startswith("utf")  # any bytes would pass for UTF-16
    return msgspec.structs.replace(schema, encoding=encoding if is_code_page else None, options=keywords)


def read_inputs(
    files: Sequence[InputFile],
    base: ReadSchema,
    given_options: Mapping[str, Any],
    progress: Progress | None = None,
    keep_source_text: bool = False,
) -> Table:
    """Read `files` as one table. The columns that `given_options` names must exist, unlike those of `base`."""
    documents: dict[InputFile, Document] = {}
    column_names: dict[str, list[str]] = {}
    is_single = len(files) == 1

    def report_stage(file_index: int, stage: int) -> None:
        if progress:
            progress((file_index + stage / len(STAGES)) / len(files), STAGES[stage])

    def read_parts(parts: Sequence[tuple[InputFile, ReadPlan]]) -> Iterator[tuple[PartSummary, pd.DataFrame]]:
        for file, plan in parts:
            with report_read_errors(None if is_single else file.name):
                cells = add_constant_columns(documents[file].read_cells(plan.schema), file.partition_keys)
                # A single file's own scan gives the final schema, also once its totals are left out.
                result = scan_and_convert(cells, replace(plan, schema=None) if is_single else plan)
            yield result

    for index, file in enumerate(files):
        report_stage(index, 0)
        with report_read_errors(None if is_single else file.name):
            documents[file] = Document(file.content, base, file.receipt, block=Block(is_whole_job=is_single))
        report_stage(index, 1)
        with report_read_errors(None if is_single else file.name):
            column_names[file.name] = [*documents[file].read_cells().frame.columns, *file.partition_keys]
    check_same_columns(column_names)
    check_named_columns(given_options, column_names[files[0].name])
    report_stage(len(files) - 1, 2)
    with report_read_errors():
        result = reconcile_parts([(file.name, [file]) for file in files], read_parts, base)
        table = _create_table(result, base)
    if not keep_source_text:
        return table
    return replace(table, read_source_text=cache(partial(_read_source_text, documents[files[0]], result.parts[0].plan)))


@contextmanager
def report_read_errors(file_name: str | None = None) -> Iterator[None]:
    """Prefix a `ReadError` with `file_name`, and log any unexpected exception and report it as Linreg's fault."""
    try:
        yield
    except ReadError as error:
        if file_name is None or error.names_file:
            raise
        named = type(error)(f"{quote_text(file_name)}: {error}")
        named.names_file = True
        raise named from error
    except LinregError, MemoryError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        logger.exception("The reader raised an unexpected exception.")
        raise InternalReadError(
            f"Linreg failed while reading {'the file' if file_name is None else quote_text(file_name)} "
            f"({type(error).__name__}). This is a bug in Linreg, not a fault in the file. Please report it with the "
            "traceback that is in the log."
        ) from error


def get_display_names(paths: Sequence[Path]) -> list[str]:
    """Return the name of each file, with as many directories as it takes to tell the files apart."""
    if len({path.name for path in paths}) == len(paths):
        return [path.name for path in paths]
    absolute_paths = [path.absolute() for path in paths]
    if len(set(absolute_paths)) < len(paths):
        return [f"{path.name} (file {number})" for number, path in enumerate(paths, 1)]
    common = os.path.commonpath(absolute_paths) if len({path.anchor for path in absolute_paths}) == 1 else None
    return [str(path.relative_to(common) if common else path) for path in absolute_paths]


def get_partition_keys(path: Path) -> dict[str, str | None]:
    """Return the Hive partition columns of a file, from the directories such as year=2024 directly above it."""
    matches = takewhile(bool, (_PARTITION.fullmatch(parent.name) for parent in path.absolute().parents))
    pairs = [(unquote(match[1]), unquote(match[2])) for match in matches if match]
    return {name: None if value == _NULL_PARTITION else value for name, value in reversed(pairs)}


def check_same_columns(names_by_file: Mapping[str, Iterable[str]]) -> None:
    """Refuse a file whose columns differ from those of most files."""
    columns = {file_name: frozenset(names) for file_name, names in names_by_file.items()}
    usual = Counter(columns.values()).most_common(1)[0][0]
    if (differing := next((name for name in columns if columns[name] != usual), None)) is not None:
        other = next(name for name in columns if columns[name] == usual)
        raise ReadError(
            f"{quote_text(differing)} and {quote_text(other)} differ in their columns: only one has "
            f"{quote_items(sorted(columns[differing] ^ usual))}. Give all files the same header."
        )


def check_named_columns(options: Mapping[str, Any], names: Sequence[str]) -> None:
    for keyword in COLUMN_KEYWORDS:
        for name in options.get(keyword, ()):
            find_name(name, names, ReadError)


def _create_table(result: Reconciliation[InputFile, pd.DataFrame], base: ReadSchema) -> Table:
    first, is_single = result.parts[0], len(result.parts) == 1
    receipt = first.part.receipt
    has_inherited_sheet = len(receipt.sheets) > 1 and receipt.sheet == base.sheet
    has_inherited_encoding = "encoding" not in base.options and base.encoding is not None
    is_inherited = result.schema.is_inherited or has_inherited_sheet or has_inherited_encoding
    schema = msgspec.structs.replace(result.schema, sheet=receipt.sheet, is_inherited=is_inherited)
    frame = first.result if is_single else _concatenate_frames([state.result for state in result.parts])
    frame.attrs[SCHEMA] = schema.to_json()
    if not is_single:
        receipt = Receipt()
    elif total_lines := set(first.plan.total_lines):
        receipt.lines = tuple(
            replace(line, role="total") if line.number in total_lines else line for line in receipt.lines
        )
        receipt.last_line = int(get_row_numbers(frame)[-1])
    receipt.types = {name: str(column.type) for name, column in schema.columns.items()}
    return Table(frame, tuple(result.notes), receipt, tuple(state.part.origin for state in result.parts), schema)


def _read_source_text(document: Document, plan: ReadPlan) -> pd.DataFrame:
    with report_read_errors():
        cells = document.read_text().drop_lines(plan.total_lines)
        return pd.DataFrame({column.name: to_pandas_text(format_cells(column)) for column in cells.frame})


def _concatenate_frames(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat(frames, ignore_index=True)
    attributes = {
        key: {name: value for part in frames for name, value in part.attrs.get(key, {}).items()}
        for key in (UNITS, LABELS, UTC_OFFSETS)
    }
    for name in attributes[UTC_OFFSETS]:
        offsets = np.concatenate(
            [((get_local_times(part[name]) - part[name]).dt.total_seconds() // 60).fillna(0) for part in frames]
        )
        attributes[UTC_OFFSETS][name] = encode_utc_offsets(frame[name].to_numpy(), offsets)
    frame.attrs = {key: by_name for key, by_name in attributes.items() if by_name}
    return frame

"""The cells of a Parquet file, whole or a batch at a time."""

import io
import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from linreg_core.arrays import Values
from linreg_core.data.reader import limits
from linreg_core.data.reader.cells import CellTable, make_names_unique
from linreg_core.data.reader.formats.isolation import create_damage_error
from linreg_core.data.reader.formats.stored import check_has_rows, normalize_numbers, to_declared_levels
from linreg_core.notes.rendering import create_note

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_PERIOD, _INTERVAL, _UUID = "pandas.period", "pandas.interval", "arrow.uuid"
_INTERVAL_BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}


class ParquetSource:
    """An open file. `fields` has the Arrow field of each data column, by its name in the table."""

    def __init__(self, source: bytes | Path) -> None:
        def open_file(**keywords: Any) -> Any:
            return pq.ParquetFile(io.BytesIO(source) if isinstance(source, bytes) else source, **keywords)

        with translate_parquet_errors(), open_file() as file:
            self.schema, self.metadata = file.schema_arrow, file.metadata
            # Reading text as a dictionary holds a long value once, however many rows share it.
            text_paths = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
            self.file = open_file(buffer_size=2**20, pre_buffer=False, read_dictionary=text_paths)
        fields = [field for field in self.schema if not _UNNAMED_INDEX.fullmatch(field.name) or _is_date_field(field)]
        names, self.notes = make_names_unique(
            ["index" if _UNNAMED_INDEX.fullmatch(field.name) else field.name.strip() for field in fields]
        )
        self.fields = dict(zip(names, fields, strict=True))

    def read_cells(self) -> CellTable:
        limits.check_shape(self.metadata.num_rows, self.metadata.num_columns)
        # The metadata of a column chunk is never touched, since pyarrow aborts the process if that is damaged.
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        limits.check_unpacked_size(sum(group.total_byte_size for group in groups))
        with translate_parquet_errors():
            table = self.file.read(self._get_stored_names(self.fields))
            table.validate(full=True)
        limits.check_unpacked_size(_measure_text(table))
        return self._convert_table(table, list(self.fields), 1)

    def iterate_cells(
        self, names: Sequence[str], row_groups: Sequence[int], first_row: int, max_rows: int, max_bytes: int
    ) -> Iterator[CellTable]:
        """Yield the columns `names` of `row_groups` in batches of at most `max_rows`, and about `max_bytes` of text."""
        batches = self.file.iter_batches(max_rows, row_groups, self._get_stored_names(names))
        while True:
            with translate_parquet_errors():
                if (batch := next(batches, None)) is None:
                    return
            table = pa.Table.from_batches([batch])
            step = -(-len(table) // (1 + _measure_text(table) // max_bytes))
            for start in range(0, len(table), step):
                yield self._convert_table(table.slice(start, step), names, first_row + start)
            first_row += len(table)

    def _get_stored_names(self, names: Iterable[str]) -> list[str]:
        """Return the file's own names of the columns to read. A list can hold any number of values, and is not read."""
        return list(dict.fromkeys(self.fields[name].name for name in names if not _is_structure(self.fields[name])))

    def _convert_table(self, table: pa.Table, names: Sequence[str], first_row: int) -> CellTable:
        columns, unsupported, units, utc_offsets, repeats = [], [], {}, {}, dict[str, int]()
        for name in names:
            if _is_structure(field := self.fields[name]):
                unsupported.append(name)
                continue
            repeats[field.name] = repeats.get(field.name, -1) + 1
            array = table.column(table.schema.get_all_field_indices(field.name)[repeats[field.name]])
            try:
                column = _convert_array(array, field, self._has_declared_order(field))
                if pa.types.is_timestamp(array.type) and array.type.tz:
                    utc_offsets[name] = _get_utc_offsets(array)
            except pa.ArrowException, pl.exceptions.PolarsError, ValueError:  # a value that its type does not allow
                column = None
            if column is None:
                unsupported.append(name)
                continue
            columns.append(column.alias(name))
            if pa.types.is_duration(array.type) or pa.types.is_time(array.type):
                units[name] = "s"
        check_has_rows(columns)
        notes = [*self.notes, *([create_note("nested_columns", names=unsupported)] if unsupported else [])]
        offsets = {name: offsets for name, offsets in utc_offsets.items() if offsets.any()}
        lines = np.arange(first_row, first_row + len(table))
        return CellTable(pl.DataFrame(columns), lines, notes, units=units, utc_offsets=offsets)

    def _has_declared_order(self, field: pa.Field) -> bool:
        """Return whether a dictionary's order is the author's, as for a pandas category or an R factor."""
        is_dictionary, writers = pa.types.is_dictionary(field.type), self.schema.metadata or {}
        return bool(is_dictionary and (field.type.ordered or b"pandas" in writers or b"r" in writers))


@contextmanager
def translate_parquet_errors() -> Iterator[None]:
    """Report what pyarrow raises for a bad file. It must enclose nothing but calls that parse the file."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, UnicodeError, json.JSONDecodeError, pa.ArrowException) as error:
        raise create_damage_error("Parquet file") from error


def _get_extension(field: pa.Field) -> tuple[str, dict[str, Any]]:
    """Return the name and the parameters of an extension type, whether or not it is registered."""
    if isinstance(field.type, pa.BaseExtensionType):
        parameters = {key: getattr(field.type, key) for key in ("freq", "closed") if hasattr(field.type, key)}
        return field.type.extension_name, parameters
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode(errors="replace")
    with translate_parquet_errors():
        return name, json.loads(metadata.get(b"ARROW:extension:metadata", "{}")) if name in (_PERIOD, _INTERVAL) else {}


def _is_structure(field: pa.Field) -> bool:
    stored_type = getattr(field.type, "storage_type", field.type)
    return bool(pa.types.is_nested(stored_type)) and _get_extension(field)[0] != _INTERVAL


def _is_date_field(field: pa.Field) -> bool:
    return bool(
        pa.types.is_timestamp(field.type) or pa.types.is_date(field.type) or _get_extension(field)[0] == _PERIOD
    )


def _measure_text(table: pa.Table) -> int:
    """Return the bytes that the dictionary columns take once each row has its own copy."""
    chunks = [chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks]
    return sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py() for chunk in chunks)


def _convert_array(array: pa.ChunkedArray, field: pa.Field, has_declared_order: bool) -> pl.Series | None:
    """Return `array` in one of the types of `CellTable.frame`, or None for binary data."""
    extension, parameters = _get_extension(field)
    if isinstance(array.type, pa.BaseExtensionType):
        array = pa.chunked_array([chunk.storage for chunk in array.chunks], array.type.storage_type)
    if extension == _PERIOD:
        ordinals = array.fill_null(np.iinfo(np.int64).min).to_numpy()
        return pl.Series(
            pd.PeriodIndex.from_ordinals(ordinals, freq=parameters["freq"]).to_timestamp().as_unit("us").to_numpy()
        )
    if extension == _INTERVAL:
        return _convert_intervals(pl.Series(array), _INTERVAL_BRACKETS[parameters["closed"]])
    if extension == _UUID:
        return pl.Series([value and str(uuid.UUID(bytes=value)) for value in array.to_pylist()], dtype=pl.String)
    kind = array.type
    if pa.types.is_dictionary(kind):
        text = pl.Series(array.cast(kind.value_type).cast(pa.large_string()))
        if has_declared_order:
            levels = [level for chunk in array.chunks for level in chunk.dictionary.cast(pa.string()).to_pylist()]
            return to_declared_levels(text, levels)
        return text.cast(pl.Categorical) if pa.types.is_dictionary(field.type) else text
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return pl.Series(array.cast(pa.timestamp("us"), safe=False))
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        ticks = array.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
        return pl.Series(ticks).cast(pl.Float64) / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
    if pa.types.is_boolean(kind):
        return pl.Series(array)
    if pa.types.is_fixed_size_binary(kind):
        return None
    if pa.types.is_decimal256(kind):
        return pl.Series(array.cast(pa.large_string()))
    column = pl.Series(array.cast(pa.float32()) if pa.types.is_float16(kind) else array)
    return normalize_numbers(column) if column.dtype.is_numeric() or column.dtype == pl.Null else column.cast(pl.String)


def _convert_intervals(intervals: pl.Series, brackets: str) -> pl.Series:
    """Return intervals as levels such as (0, 5], in ascending order."""
    bounds = (pl.first().struct.field(name).cast(pl.String).str.strip_suffix(".0") for name in ("left", "right"))
    label = pl.format(f"{brackets[0]}{{}}, {{}}{brackets[1]}", *bounds)
    labels, levels = (
        frame.select(label).to_series() for frame in (intervals.to_frame(), intervals.unique().sort().to_frame())
    )
    return to_declared_levels(labels, levels.to_list())


def _get_utc_offsets(times: pa.ChunkedArray) -> Values:
    """Return each time's offset from UTC in minutes."""
    local, utc = (
        array.cast(pa.timestamp("us"), safe=False).cast(pa.int64()) for array in (pc.local_timestamp(times), times)
    )
    offsets: Values = pc.subtract(local, utc).fill_null(0).to_numpy() // 60_000_000
    return offsets

"""Opens an SPSS or Stata file with pyreadstat. This module runs in the child process of `isolation`."""

import codecs
import io
from dataclasses import dataclass
from typing import Any

lazy import polars as pl
lazy import pyreadstat

from linreg_core.data.reader import limits
from linreg_core.data.reader.formats.isolation import create_damage_error
from linreg_core.errors import ReadError

_ICONV_NAMES = {"mac-roman": "macintosh", "shift_jis": "shift-jis", "euc_jp": "euc-jp", "euc_kr": "euc-kr"}


@dataclass(frozen=True)
class StatisticsFile:
    """The stored values, with dates as numbers. The dicts are by column name."""

    frame: pl.DataFrame
    labels: dict[str, str | None]
    value_labels: dict[str, dict[Any, str]]
    display_formats: dict[str, str]
    storage_types: dict[str, str]


def open_statistics_file(content: bytes, file_format: str, encoding: str | None) -> StatisticsFile:
    """`file_format` is "SPSS" or "Stata", and `encoding` one of Python's names."""
    try:
        codec = encoding and codecs.lookup(encoding).name
    except LookupError as error:
        raise ReadError(f"There is no encoding named {encoding!r}. Choose another encoding.") from error
    read: Any = pyreadstat.read_sav if file_format == "SPSS" else pyreadstat.read_dta

    def read_file(**keywords: Any) -> Any:
        try:
            return read(io.BytesIO(content), encoding=codec and _ICONV_NAMES.get(codec, codec), **keywords)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            if isinstance(error, UnicodeError) or any(word in str(error) for word in ("encoding", "character set")):
                raise ReadError(
                    f"The text in the {file_format} file is in another encoding. Choose its encoding."
                ) from error
            raise create_damage_error(f"{file_format} file") from error

    metadata = read_file(metadataonly=True, output_format="dict")[1]
    limits.check_shape(metadata.number_rows or 0, metadata.number_columns, limits.MAX_SHEET_CELLS)
    frame, metadata = read_file(output_format="polars", disable_datetime_conversion=True)
    return StatisticsFile(
        frame,
        metadata.column_names_to_labels,
        metadata.variable_value_labels,
        metadata.original_variable_types,
        metadata.readstat_variable_types,
    )

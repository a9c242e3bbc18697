"""Reads a file of rows to predict for, with the schema of the fitted file."""

import dataclasses
from typing import Any

from msgspec.structs import replace

from linreg_core.data.attributes import get_schema, get_unit
from linreg_core.data.lookup import normalize_name
from linreg_core.data.options import NUMBER, YES_NO
from linreg_core.data.profile import get_column_type
from linreg_core.data.read import InputFile, Progress, read_inputs, with_options
from linreg_core.data.reader.columns.affixes import normalize_unit
from linreg_core.data.reader.formats.source import Source
from linreg_core.data.schema import ColumnSchema, ReadSchema
from linreg_core.data.series import resolve_column_name
from linreg_core.data.table import Table
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.results.fit import Fit


def read_new_rows(fit: Fit, source: Source, *, progress: Progress | None = None, **options: Any) -> Table:
    """Read as `read_table` does, with the types and conventions of the fitted file, which a few rows may not show.

    The result also has the computed columns that a prediction reads.
    """
    base = with_options(_get_fitted_schema(fit), options)
    table = read_inputs([InputFile.from_source(source)], base, options, progress, keep_source_text=True)
    table = dataclasses.replace(table, frame=fit.complete_new_rows(table.frame))
    for name in fit.spec.list_source_columns(fit.frame.columns, fit.spec.predictors):
        if name not in fit.spec.predictors and normalize_name(name) not in map(normalize_name, table.frame.columns):
            continue  # the file gives the computed column itself
        fitted, new = get_unit(fit.frame, name), get_unit(table.frame, resolve_column_name(table.frame, name))
        if fitted and new and normalize_unit(fitted) != normalize_unit(new):
            raise ModelError(
                f"{quote_text(name)} is in {quote_text(new)} here, but in {quote_text(fitted)} in the fit. Convert it."
            )
    return table


def _get_fitted_schema(fit: Fit) -> ReadSchema:
    """Return the schema of the columns that a prediction reads. A column that was not read so has only its type."""
    schema, columns = get_schema(fit.frame).for_new_rows(), {}
    names = fit.spec.prediction_columns
    for name in [*names, *fit.spec.list_source_columns(fit.frame.columns, names)]:
        column, column_type = schema.columns.get(name, ColumnSchema()), get_column_type(fit.frame[name])
        is_unchanged = column.type == column_type or (column.type, column_type) == (YES_NO, NUMBER)
        columns[name] = column if is_unchanged else ColumnSchema(column_type, missing_codes=())
    return replace(schema, columns=columns)

"""Describes how a file was read and how a model was fitted, in enough detail to repeat both."""

from collections.abc import Iterator, Sequence

from linreg_core.data.options import SEPARATORS
from linreg_core.data.reader.formats.source import TEXT, WORKBOOK
from linreg_core.data.table import Table
from linreg_core.formatting import format_count, format_percent, join_items, quote_text
from linreg_core.notes.note import Note
from linreg_core.report.comparison import describe_terms
from linreg_core.report.penalized import describe_objective
from linreg_core.results.fit import Fit
from linreg_core.version import __version__


def describe_receipt(table: Table) -> str:
    """Return one sentence with the table's size and the format that the reader detected."""
    receipt = table.receipt
    row_count, column_count = table.frame.shape
    size = f"{format_count(row_count, 'row')} and {format_count(column_count, 'column')}"
    if receipt.format == TEXT:
        source = f"{(receipt.encoding or '').upper()} text"
        if separator := SEPARATORS.get(receipt.separator or ""):
            source += f" with {separator}s between the cells"
    elif receipt.format == WORKBOOK:
        source = f"the sheet {quote_text(receipt.sheet)}"
    else:
        return f"{size}, from a file in {receipt.format} format." if receipt.format else f"{size}."
    header = f"the header on line {receipt.header_line:,}" if receipt.header_line else "no header"
    return f"{size}, from {source}, and {header}."


def describe_methods(fit: Fit, table: Table | None, notes: Sequence[Note], is_data_changed: bool) -> str:
    """Return the methods paragraph. `notes`, from the reader and the fit, state which rows were omitted and why.

    `is_data_changed` says that the fit's frame is a subset or an edited copy of `table`.
    """
    sentences = [*_describe_changed_source(table)] if table and is_data_changed else [*_describe_source(table)]
    row_count = fit.row_count
    sentences.append(
        f"Of {format_count(len(fit.frame), 'row')}, {row_count:,} {'was' if row_count == 1 else 'were'} used."
    )
    sentences += [*_describe_estimation(fit), *map(str, notes)]
    return " ".join([*sentences, f"The analysis used Linreg {__version__}."])


def _describe_changed_source(table: Table) -> Iterator[str]:
    if table.files:
        names = join_items([quote_text(file.name) for file in table.files], limit=20)
        yield f"The data was derived from {names}."
    if table.description:
        yield table.description
    yield "Rows were selected or reordered, or columns changed, after loading. This report does not record how."


def _describe_source(table: Table | None) -> Iterator[str]:
    if table and table.files:
        files = [
            f"{quote_text(file.name)} (SHA-256 {file.digest or 'unknown: it has since changed'})"
            for file in table.files
        ]
        yield f"The data came from {join_items(files, limit=20)}."
    if table and table.description:
        yield table.description


def _describe_estimation(fit: Fit) -> Iterator[str]:
    spec, encoders = fit.spec, fit.design_info.encoders
    yield f"The model is {describe_terms(fit)}, fitted by {spec.estimator.describe_method(spec.weights is not None)}."
    if fit.is_penalized:
        yield from describe_objective(fit)
    if "log" in (spec.transform, *(encoder.variable.transform_name for encoder in encoders)):
        yield "Logarithms are natural."
    yield from filter(None, (encoder.method_description for encoder in encoders))
    if fit.is_penalized:
        return
    if not fit.spec.covariance_type.is_robust:
        yield "The standard errors are classical."
    if spec.absorb:
        yield (
            "Checks and effect plots are those of the within model. Singletons and degrees of freedom follow the "
            "defaults of the R package fixest."
        )
    yield f"Tests are two-sided, and intervals are at {format_percent(fit.spec.level)}."

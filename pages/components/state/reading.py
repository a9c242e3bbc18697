"""Turns a file, an example or the simulator's settings into a `Dataset`."""

import hashlib
from dataclasses import dataclass, replace

import linreg_core as lr
from linreg_core.api import (
    FAULT_KINDS,
    FileIdentity,
    InputFile,
    Progress,
    Receipt,
    SimulatorSettings,
    classify_columns,
    guess_model,
    load_built_in_table,
    read_inputs,
    with_options,
)
from linreg_core.report.provenance import describe_receipt
from linreg_core.report.simulator import describe_truth
from pages.components.state.analysis_state import AnalysisState, FileReference, LastRead
from pages.components.state.derived import Dataset


@dataclass(frozen=True, eq=False)
class Failure:
    """A file that gave no model, with as much as was read of it."""

    file: FileReference
    message: str
    receipt: Receipt
    table: lr.Table | None


class UnusableFileError(lr.ReadError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def read_file(file: FileReference, content: bytes, progress: Progress | None = None) -> Dataset:
    """Read an upload with its own options and inherited schema. Raises UnusableFileError."""
    receipt, table = Receipt(), None
    try:
        source = InputFile(content, FileIdentity(file.name, lambda: file.digest), receipt)
        table = read_inputs([source], with_options(file.inherited, file.options), {}, progress)
        roles = classify_columns(table.frame)
        preset = guess_model(table.frame, roles)
    except lr.LinregError as error:
        raise UnusableFileError(Failure(file, str(error), receipt, table)) from error
    # A corrected or later file has the same columns, and so the same scope and model.
    scope = hashlib.sha256(repr(sorted(table.frame.columns)).encode()).hexdigest()[:20]
    return Dataset(file.name, scope, table, roles, preset, describe_receipt(table), file=file)


def read_new_upload(file: FileReference, content: bytes, state: AnalysisState, progress: Progress | None) -> Dataset:
    """Read an upload with the schema of an earlier one that has the same columns, if there is one."""

    def read_in_scope(scope: str, last_read: LastRead) -> Dataset | None:
        schema = last_read.schema
        if last_read.digest != file.digest:
            schema = schema.for_next_file()
            schema.options.pop("sheet", None)  # `schema.sheet` still applies, if the new workbook has that sheet
        try:
            dataset = read_file(file.with_schema(schema), content, progress)
        except UnusableFileError:
            return None
        return dataset if dataset.scope == scope else None

    # The current upload's options are tried first, since they can be what gives the file its columns.
    current = state.get_choices(state.upload_scope).last_read
    if current and current.has_layout_choices and (dataset := read_in_scope(state.upload_scope, current)):
        return dataset
    dataset = read_file(file, content, progress)
    earlier = state.get_choices(dataset.scope).last_read
    if earlier and _changes_reading(earlier.schema, dataset.table):
        return read_in_scope(dataset.scope, earlier) or dataset
    return dataset


def describe_last_read(file: FileReference, table: lr.Table) -> LastRead:
    has_layout_choices = bool(table.options or table.schema.encoding or len(table.receipt.sheets) > 1)
    return LastRead(file.digest, _get_lasting_schema(table), has_layout_choices)


def read_example(file: FileReference) -> Dataset:
    """Return the example `file.example`. It goes through the reader only if `file` changes its reading."""
    assert file.example
    example, table = lr.EXAMPLES[file.example], load_built_in_table({"example": file.example})
    if file.options:
        # The reader leaves a categorical as text.
        text_dtypes: dict[str, str] = dict.fromkeys(table.frame.select_dtypes("str"), "category")
        retyped = read_file(file, table.frame.astype(text_dtypes).to_parquet(index=False)).table
        retyped.frame.attrs = table.frame.attrs
        receipt = Receipt(types=retyped.receipt.types)
        table = replace(
            table, frame=retyped.frame, notes=retyped.notes, receipt=receipt, schema=retyped.schema, original=None
        )
    caption, preset = f"{example.story} Source: {example.credit}", lr.Spec(example.y, example.x)
    return Dataset(example.title, file.example, table, classify_columns(table.frame), preset, caption, file=file)


def draw_synthetic(truth: lr.Synthetic) -> Dataset:
    table = load_built_in_table({"synthetic": SimulatorSettings(truth).to_query_parameters()})
    scope = " ".join(["synthetic", *table.frame.columns])
    preset = lr.Spec(truth.y, truth.x, time=truth.x[0] if truth.autocorrelation else None)
    return Dataset("Synthetic data", scope, table, classify_columns(table.frame), preset, describe_truth(truth), truth)


def _changes_reading(schema: lr.ReadSchema, table: lr.Table) -> bool:
    """Return whether `schema` has anything that reading `table` by itself did not find too."""
    has_doubts = any(note.kind in ("doubtful_number", "doubtful_date") for note in table.notes)
    return has_doubts or schema.to_dict() != _get_lasting_schema(table).to_dict()


def _get_lasting_schema(table: lr.Table) -> lr.ReadSchema:
    """Return what a corrected file keeps: the options, the conventions, and which columns are labels.

    Other types are inferred again, since the correction may be what changes them.
    """
    faulty = {name for note in table.notes if note.kind in FAULT_KINDS for name in note.columns}
    schema = table.schema.for_next_file().without_types(except_text=table.schema.columns.keys() - faulty)
    return with_options(schema, table.options)

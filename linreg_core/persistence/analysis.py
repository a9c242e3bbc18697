"""Every choice behind a report, without the data."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from linreg_core.computed.columns import get_source_columns
from linreg_core.data.numbering import get_row_numbers
from linreg_core.data.options import TEXT, ReadOptions
from linreg_core.data.read import InputFile, Progress, open_paths, read_inputs, with_options
from linreg_core.data.reader.formats.source import Source
from linreg_core.data.schema import ReadSchema
from linreg_core.data.series import resolve_column_name
from linreg_core.data.table import Table
from linreg_core.datasets.examples import EXAMPLES
from linreg_core.errors import LinregError, ModelError, ReadError
from linreg_core.files import write_atomically
from linreg_core.fitting import fit_spec
from linreg_core.formatting import quote_text
from linreg_core.notes.rendering import create_note
from linreg_core.persistence.migration import migrate_holdout, migrate_version_1, with_implied_holdout
from linreg_core.persistence.saved_format import (
    BASE_VERSION,
    FORMAT,
    LATEST_VERSION,
    SavedData,
    SavedDocument,
    SavedFile,
    SavedReport,
    decode_spec,
    encode_model,
    encode_shared_options,
    get_required_version,
)
from linreg_core.postestimation.requests import EFFECTS_FORMAT_VERSION
from linreg_core.report.report import DIGIT_RANGE, Report
from linreg_core.report.sections import SECTIONS
from linreg_core.simulation.settings import SimulatorSettings
from linreg_core.spec.spec import Spec
from linreg_core.spec_value import to_json_value
from linreg_core.version import __version__
lazy from linreg_core.report.simulator import describe_truth

MAX_BYTES = 20_000_000


@dataclass(frozen=True)
class SavedAnalysis:
    """The current model `spec` and the pinned `models`, with how their data is read and reported.

    reading: keywords of `read_table`.
    files: each file's name and digest.
    report_options: keywords of `Report`.
    built_in: {"example": name} or {"synthetic": settings} for data that no file holds.
    schema: the sheet, and the types and conventions of the models' columns.
    version: the format that the analysis was loaded from.
    """

    spec: Spec
    models: Mapping[str, Spec] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[tuple[str, str | None]] = ()
    report_options: Mapping[str, Any] = field(default_factory=dict)
    built_in: Mapping[str, Any] = field(default_factory=dict)
    schema: ReadSchema = field(default_factory=ReadSchema)
    version: int = BASE_VERSION

    @classmethod
    def of(cls, report: Report) -> Self:
        """Return the choices of `report`. If its data was changed after reading, the result names no source."""
        spec, frame = report.fit.spec, report.fit.frame
        table = report.table if report.table and not report.is_data_changed else Table(frame)
        if report.is_data_changed and spec.exclude:
            positions = np.flatnonzero(np.isin(get_row_numbers(frame), spec.exclude))
            spec = replace(spec, exclude=tuple((positions + 2).tolist()))  # the lines in a CSV file of `frame`
        files = [(file.name, file.digest) for file in table.files]
        report_options = {name: getattr(report, name) for name in SavedReport.__struct_fields__}
        if effects := [result.request for result in report.effect_results]:
            report_options["effects"] = effects
        else:
            del report_options["effects"]
        names = [name for model in (spec, *report.models.values()) for name in model.columns]
        columns = set(spec.list_source_columns(table.frame.columns, names))
        schema = msgspec.structs.replace(table.schema.for_next_file(columns), options={})
        return cls(spec, report.models, table.options, files, report_options, table.built_in, schema)

    @classmethod
    def load(cls, source: str | os.PathLike[str] | bytes) -> Self:
        """Load from a path, or from a file's content."""
        name = "This file" if isinstance(source, bytes) else quote_text(source)
        try:
            if not isinstance(source, bytes):
                with Path(source).expanduser().open("rb") as file:
                    source = file.read(MAX_BYTES + 1)
            document = json.loads(source) if len(source) <= MAX_BYTES else None
        except OSError as error:
            raise ReadError(f"{name} cannot be opened ({error.strerror}). Check the path.") from error
        except (ValueError, RecursionError) as error:
            raise ReadError(f"{name} is not a saved analysis, or is damaged: it is not whole JSON.") from error
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ReadError(f"{name} is not a saved analysis. Choose a file that Linreg saved as one.")
        if isinstance(version := document.get("version"), int) and version > LATEST_VERSION:
            raise ReadError(
                f"{name} is in format {version}, from a newer Linreg. "
                f"This one reads up to {LATEST_VERSION}: upgrade it."
            )
        try:
            return cls._from_document(msgspec.convert(document, SavedDocument))
        except (LinregError, RecursionError, TypeError, ValueError) as error:
            cause = str(error).rstrip(".")
            raise ReadError(f"{name} is a damaged analysis: {cause}. Correct that, or save it again.") from error

    def to_bytes(self) -> bytes:
        """Return the JSON in the earliest format version that holds it, so that older releases can open it."""
        files = [SavedFile(name, digest) for name, digest in self.files]
        version = max(self.version, *map(get_required_version, (self.spec, *self.models.values())))
        if self.report_options.get("effects"):
            version = max(version, EFFECTS_FORMAT_VERSION)
        document = SavedDocument(
            format=FORMAT,
            version=version,
            saved_by=f"Linreg {__version__}",
            data=SavedData(**self.built_in, files=files),
            reading={name: to_json_value(value) for name, value in self.reading.items()},
            schema=self.schema.to_dict(),
            rows=encode_shared_options(with_implied_holdout(self.spec, version)),
            model=encode_model(self.spec),
            pinned={name: encode_model(spec) for name, spec in self.models.items()},
            report=SavedReport(**{name: to_json_value(value) for name, value in self.report_options.items()}),
        )
        text = json.dumps(msgspec.to_builtins(document), indent=2, ensure_ascii=False)
        return f"{text}\n".encode(errors="backslashreplace")

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_bytes())

    def run(self, *sources: Source, **reading: Any) -> Report:
        """Rerun on one source or several paths. Keywords of `read_table` override those that were saved."""
        spec, models, table = self.apply_to_table(self.read(sources, **reading))
        return Report(fit_spec(table.frame, spec), table, models=models, **self.report_options)

    def read(self, sources: Sequence[Any], progress: Progress | None = None, **reading: Any) -> Table:
        """Read the data as it was read when the analysis was saved, with the keywords `reading` on top."""
        if not sources and self.built_in:
            table = load_built_in_table(self.built_in)
            return replace(table, frame=table.frame.astype(self.text_dtypes), original=None)
        if not sources:
            raise ReadError("An analysis holds no data. Give it a file.")
        are_paths = len(sources) > 1 or isinstance(sources[0], str | os.PathLike)
        files = open_paths(list(map(Path, sources))) if are_paths else [InputFile.from_source(sources[0])]
        base = self.get_base_schema([file.origin.digest for file in files])
        return read_inputs(files, with_options(base, reading), reading, progress)

    @property
    def text_dtypes(self) -> dict[str, str]:
        """The argument of `astype` that gives built-in data the columns which the user set to text."""
        return {name: "str" for name, column_type in self.reading.get("types", {}).items() if column_type == TEXT}

    def get_base_schema(self, digests: Sequence[str | None] = ()) -> ReadSchema:
        """Return the schema to read the files with these digests with. A last line applies only to its own file."""
        if not self.has_digests(digests):
            return with_options(self.schema, self.reading).for_next_file()
        # The same file is inferred again, so that it has the notes that it had.
        return with_options(self.schema if self.schema.is_inherited else ReadSchema(), self.reading)

    def has_digests(self, digests: Sequence[str | None]) -> bool:
        """Return whether the analysis was made on exactly the files with these digests."""
        return bool(digests) and None not in digests and list(digests) == [digest for _, digest in self.files]

    def apply_to_table(self, table: Table, is_preview: bool = False) -> tuple[Spec, dict[str, Spec], Table]:
        """Return the models in the table's spelling, and the table with a note on what applies to another file only.

        `is_preview` says that `table` has only the first rows of a stream.
        """
        try:
            spec, *models = (model.resolve_names(table.frame.columns) for model in (self.spec, *self.models.values()))
            for name in get_source_columns(
                spec.computed, (name for model in (spec, *models) for name in model.columns)
            ):
                resolve_column_name(table.frame, name)
            if self.version == 1:
                spec, *models = (migrate_version_1(model, table, is_preview) for model in (spec, *models))
        except ModelError as error:
            raise ModelError(f"The analysis does not suit this data. {error}") from error
        is_same_data = self.has_digests([file.digest for file in table.files])
        is_same_data |= bool(self.built_in) and self.built_in == table.built_in
        if not is_same_data and (spec.exclude or "last_line" in self.reading):
            note = create_note("other_file", excluded_rows=spec.exclude, last_line=self.reading.get("last_line"))
            table, spec = replace(table, notes=(*table.notes, note)), replace(spec, exclude=())
        pinned = {name: replace(model, exclude=spec.exclude) for name, model in zip(self.models, models, strict=True)}
        return spec, pinned, table

    @classmethod
    def _from_document(cls, document: SavedDocument) -> Self:
        if document.version < 1:
            raise ValueError(f"there is no version {document.version}")
        report_options = msgspec.to_builtins(document.report)
        if report_options.get("digits", 3) not in DIGIT_RANGE or not set(report_options.get("sections", ())) <= set(
            SECTIONS
        ):
            raise ValueError("the report's digits or sections are unknown")
        if "effects" in report_options:
            report_options["effects"] = document.report.effects
        ReadOptions(**document.reading)
        built_in = {name: value for name, value in msgspec.to_builtins(document.data).items() if name != "files"}
        if (
            built_in.get("example", "tips") not in EXAMPLES
            or SimulatorSettings().apply_changes(built_in.get("synthetic", {}))[1]
        ):
            raise ValueError("its example or synthetic data is unknown")
        specs = [decode_spec(model, document.rows) for model in (document.model, *document.pinned.values())]
        spec, *pinned = migrate_holdout(specs, document.version)
        return cls(
            spec,
            dict(zip(document.pinned, pinned, strict=True)),
            document.reading,
            [(file.name, file.sha256) for file in document.data.files],
            report_options,
            built_in,
            ReadSchema.from_dict(document.schema),
            document.version,
        )


def load_built_in_table(built_in: Mapping[str, Any]) -> Table:
    """Return the data for {"example": name} or {"synthetic": settings}."""
    if "example" in built_in:
        example = EXAMPLES[built_in["example"]]
        frame, description = example.frame(), f"The data is the example {example.title}. Source: {example.credit}"
    else:
        truth = SimulatorSettings().apply_changes(built_in["synthetic"])[0].truth
        frame, description = truth.frame(), f"The data is synthetic. {describe_truth(truth)}"
    return Table(frame, built_in=built_in, description=description)

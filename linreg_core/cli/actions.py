"""The action of each subcommand. It takes a report on the model in the options, and returns the output's bytes."""

import argparse
import codecs
from dataclasses import asdict, replace
from typing import Any

from linreg_core.cli.effects import EFFECT_COMMANDS
from linreg_core.cli.model_options import apply_row_options, build_spec
from linreg_core.cli.reading import get_read_keywords, print_notes, read_input_table, show_progress
from linreg_core.data.read import with_options
from linreg_core.data.readings import AmbiguousSamplesError, Sample, parse_readings
from linreg_core.data.schema import ReadSchema
from linreg_core.data.table import Table
from linreg_core.diagnostics.sensitivity import robustness
from linreg_core.errors import LinregError, ReadError
from linreg_core.fitting import fit_spec
from linreg_core.formatting import quote_text
from linreg_core.model_selection.comparison import compare
from linreg_core.notes.rendering import update_note
from linreg_core.persistence.analysis import SavedAnalysis
from linreg_core.postestimation.calibration import detection_limits, inverse_predict, lack_of_fit
from linreg_core.postestimation.importance import compute_importance
from linreg_core.postestimation.new_rows import read_new_rows
from linreg_core.report.calibration import build_sample_table, encode_samples_csv, summarize_calibration
from linreg_core.report.checks import build_robustness_table, describe_robustness_methods
from linreg_core.report.comparison import format_comparison_json, format_comparison_text
from linreg_core.report.content import ReportContent
from linreg_core.report.effects import build_effect_result
from linreg_core.report.equation import format_equation
from linreg_core.report.penalized import omit_inference_columns
from linreg_core.report.predictions import collect_prediction_notes, encode_predictions_csv
from linreg_core.report.report import DOCUMENT_FORMATS, Report
from linreg_core.report.result_table import format_metrics
from linreg_core.report.sections.effects import format_effect_text
from linreg_core.report.selection import build_importance_table, describe_importance
from linreg_core.report.serialization import format_json
from linreg_core.report.writers.plain import PLAIN_FORMATS, render_plain
from linreg_core.spec.spec import Spec
lazy from linreg_core.streaming.stream import Stream, list_unstreamable_options, should_stream

_REPORT_OPTIONS = ("sections", "digits", "title", "decimal_comma")


def build_report(options: argparse.Namespace, saved: SavedAnalysis | None) -> Report:
    """Read the files and fit the model. The reader's notes are printed before any error, which they often explain."""
    table = read_input_table(options, saved)
    notes = table.get_notes_for(())
    try:
        if saved:
            spec, models, table = saved.apply_to_table(table)
            spec = apply_row_options(table.frame, spec, options)
        else:
            spec, models = _build_specs(table, options)
        specs = (spec, *models.values())
        notes = table.get_notes_for(name for model in specs for name in model.list_source_columns(table.frame.columns))
    finally:
        print_notes(notes)
    report = Report(fit_spec(table.frame, spec), table, models=models, **get_report_keywords(options, saved))
    if options.command != "compare":  # which prints the comparison's notes instead
        print_notes(report.fit.notes)
    return report


def get_report_keywords(options: argparse.Namespace, saved: SavedAnalysis | None) -> dict[str, Any]:
    keywords = dict(saved.report_options) if saved else {}
    if command := EFFECT_COMMANDS.get(options.command):
        request = command.build_request(options)
        keywords["effects"] = [*(item for item in keywords.get("effects", ()) if item != request), request]
    return keywords | {name: getattr(options, name) for name in _REPORT_OPTIONS if name in options}


def run_fit(report: Report, options: argparse.Namespace) -> bytes:
    if options.format in PLAIN_FORMATS:
        return _render_plain_fit(report, options)
    return report.to_bytes(options.format)


def run_streamed_fit(options: argparse.Namespace, saved: SavedAnalysis | None) -> bytes | None:
    """Fit files that are too large for memory, or on a cluster.

    Return None for a job that cannot be streamed but fits in memory.
    """
    scheduler = getattr(options, "scheduler", None)
    unsupported = _list_unstreamable_requests(options, saved)
    if unsupported and not should_stream(options.files, scheduler, unsupported):
        return None
    keywords = get_read_keywords(options)
    schema = with_options(saved.get_base_schema() if saved else ReadSchema(), keywords)
    stream = Stream.from_files(options.selection, schema, keywords)
    if saved:
        spec, _, preview = saved.apply_to_table(stream.preview, is_preview=True)
        spec = apply_row_options(preview.frame, spec, options)
        print_notes(preview.get_notes_for(()))
    else:
        spec = build_spec(stream.preview.frame, options, options)
    if not should_stream(options.files, scheduler, list_unstreamable_options(spec)):
        return None
    with show_progress() as progress:
        fit = stream.fit(spec, scheduler, progress)
    print_notes(fit.notes)
    return _render_plain_fit(ReportContent(fit, decimal_comma="decimal_comma" in options), options)


def run_robustness(report: Report, options: argparse.Namespace) -> bytes:
    result = robustness(report.fit, options.term, options.seed)
    table = build_robustness_table(result)
    if options.format == "json":
        entries = {name: getattr(result, name) for name in ("term", "level", "holds", "sentence")}
        return _render_json(report, **entries, methods=table.records)
    return _render_text(
        report, options, result.sentence, table.to_text(), "\n".join(describe_robustness_methods(result))
    )


def run_importance(report: Report, options: argparse.Namespace) -> bytes:
    with show_progress() as progress:
        shares = compute_importance(
            report.fit, options.seed, options.resamples, lambda fraction: progress(fraction, "Resampling")
        )
    table = build_importance_table(shares)
    if options.format == "json":
        return _render_json(report, importance=table.records)
    return _render_text(report, options, table.to_text(), describe_importance(report.fit, options.resamples))


def run_effect(report: Report, options: argparse.Namespace) -> bytes:
    """The subcommand's own request is the last of the report's. It is an error if that does not suit the model."""
    result = build_effect_result(report.fit, report.effects[-1])
    if options.format in DOCUMENT_FORMATS:
        return report.to_bytes(options.format)
    if options.format == "json":
        entries = result.to_json()
        notes = [*map(str, report.notes), *entries["notes"]]
        return format_json({**entries, "level": report.fit.spec.level, "notes": notes}).encode()
    return _render_text(report, options, format_effect_text(result))


def run_predict(report: Report, options: argparse.Namespace) -> bytes:
    fit = report.fit
    try:
        new_table = read_new_rows(fit, options.new)
    except LinregError as error:
        raise LinregError(f"{quote_text(options.new)}: {error}") from error
    # The reading options apply only to the fitted file, so these notes offer no alternative.
    notes = new_table.get_notes_for(fit.spec.list_source_columns(new_table.frame.columns, fit.spec.predictors))
    print_notes(replace(update_note(note, file=options.new), alternative=None) for note in notes)
    report = replace(report, new_rows=new_table)
    predictions = report.predictions
    assert predictions is not None
    print_notes(collect_prediction_notes(new_table.frame, predictions))
    if options.format in DOCUMENT_FORMATS:
        return report.to_bytes(options.format)
    if options.format == "json":
        return _render_json(
            report, level=fit.spec.level, predictions=omit_inference_columns(fit, predictions).to_dict("records")
        )
    return encode_predictions_csv(fit, new_table, predictions, report.decimal_comma)


def run_calibrate(report: Report, options: argparse.Namespace) -> bytes:
    fit = report.fit
    readings = _parse_reading_options(options)
    samples = inverse_predict(fit, readings, replicates=options.replicates, weight=options.reading_weight)
    if options.format in DOCUMENT_FORMATS:
        report = replace(
            report, readings=readings, replicates=options.replicates, reading_weight=options.reading_weight
        )
        return report.to_bytes(options.format)
    if options.format == "csv":
        return encode_samples_csv(fit, samples, report.decimal_comma)
    table = build_sample_table(fit, samples)
    if options.format == "json":
        return _render_json(
            report,
            level=fit.spec.level,
            samples=table.records,
            lack_of_fit=asdict(lack_of_fit(fit)),
            limits=asdict(detection_limits(fit)),
        )
    metrics, sentences = summarize_calibration(fit)
    parts = [format_equation(fit)]
    if table.records:
        parts.append(table.to_text())
    return _render_text(report, options, *parts, format_metrics(metrics), "\n".join(sentences))


def run_compare(report: Report, options: argparse.Namespace) -> bytes:
    comparison = report.comparison or compare(report.fit.frame, [report.fit])
    validation = comparison.validate(options.folds, options.seed, options.rivals)
    model_notes = [*comparison.notes, *validation.notes]
    print_notes(model_notes)
    columns = (name for fit in comparison.fits.values() for name in fit.source_columns)
    read_notes = report.table.get_notes_for(columns) if report.table else []
    if options.format == "json":
        return format_comparison_json(comparison, validation, read_notes).encode()
    text = format_comparison_text(comparison, validation)
    if options.output:
        text += "".join(f"\nNote: {note}" for note in (*read_notes, *model_notes))
    return text.encode()


def _parse_reading_options(options: argparse.Namespace) -> list[Sample]:
    """Return the samples of --readings, or of each --reading. Several values of one --reading are its cells."""
    text = "\n".join("\t".join(cells) for cells in options.reading)
    if options.readings:
        try:
            content = options.readings.expanduser().read_bytes()
            is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
        except OSError as error:
            raise ReadError(
                f"{quote_text(options.readings)} cannot be opened ({error.strerror}). Check the path."
            ) from error
        except UnicodeError as error:
            raise ReadError(f"{quote_text(options.readings)} is not UTF-8 text. Save it as that.") from error
    try:
        return parse_readings(text, options.sample_names, allow_header=bool(options.readings))
    except AmbiguousSamplesError as error:
        raise ReadError(f"{error.cause} Add --sample-names or --no-sample-names.") from error


def _build_specs(table: Table, options: argparse.Namespace) -> tuple[Spec, dict[str, Spec]]:
    """Return the model to fit, and the models to compare by name. Of several --model options, the last is fitted."""
    if options.command != "compare":
        return build_spec(table.frame, options, options), {}
    specs = [build_spec(table.frame, options, model_options) for model_options in options.model]
    return specs[-1], {f"Model {number}": spec for number, spec in enumerate(specs, 1)}


def _list_unstreamable_requests(options: argparse.Namespace, saved: SavedAnalysis | None) -> list[str]:
    requests = []
    if options.command != "fit":
        requests.append(f"linreg {options.command}")
    elif options.format not in PLAIN_FORMATS:
        requests.append(f"a report in {options.format}")
    if options.save_analysis:
        requests.append("saving an analysis")
    if saved and saved.models:
        requests.append("pinned models")
    if saved and saved.report_options.get("effects"):
        requests.append("the analysis's effects")
    return requests


def _render_plain_fit(content: ReportContent, options: argparse.Namespace) -> bytes:
    """Text on a terminal omits the methods, since their notes are already on standard error."""
    return render_plain(content, options.format, with_methods=bool(options.output))


def _render_json(report: Report, **entries: object) -> bytes:
    return format_json({**entries, "notes": [str(note) for note in report.notes]}).encode()


def _render_text(report: Report, options: argparse.Namespace, *parts: str) -> bytes:
    """Join `parts`. A file also gets the notes, which a terminal already has on standard error."""
    notes = [f"Note: {note}" for note in report.notes] if options.output else []
    return ("\n\n".join([*parts, *notes]) + "\n").encode()

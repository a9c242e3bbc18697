"""`linreg select`: searches among candidates, and writes the search or a report of the chosen model."""

import argparse
from dataclasses import replace

import pandas as pd

from linreg_core.cli.actions import get_report_keywords
from linreg_core.cli.model_options import apply_row_options, build_spec, parse_definitions
from linreg_core.cli.output import write_output
from linreg_core.cli.reading import print_notes, read_input_table, show_progress
from linreg_core.data.lookup import find_name
from linreg_core.errors import ModelError
from linreg_core.fitting import fit_spec
from linreg_core.model_selection.search.candidates import split_model_fields
from linreg_core.model_selection.search.screening import suggest_candidates
from linreg_core.model_selection.search.selection import search_spec
from linreg_core.notes.note import Note
from linreg_core.persistence.analysis import SavedAnalysis
from linreg_core.report.report import DOCUMENT_FORMATS, Report
from linreg_core.report.selection import describe_selection, format_selection_json, format_selection_text
from linreg_core.spec.search import CRITERION_LABELS, METHOD_LABELS
from linreg_core.spec.spec import Spec
from linreg_core.spec_value import get_columns
from linreg_core.terms.base import TermLike, get_parts


def add_search_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("search", "Each --x is a candidate. Without any, every usable column is one.")
    add_option = group.add_argument
    add_option("--method", choices=METHOD_LABELS, default="forward", help="default: forward")
    add_option("--criterion", choices=CRITERION_LABELS, default="cv", help="what chooses the size (default: cv)")
    add_option("--lock", action="append", default=[], metavar="COL", help="keep a predictor in every model")
    add_option("--folds", type=int, default=10, metavar="K", help="for cross-validation (default 10)")


def run_selection(options: argparse.Namespace, saved: SavedAnalysis | None) -> None:
    """Search, and write every output. The candidates of a `saved` analysis are its model's terms."""
    table = read_input_table(options, saved)
    read_notes, candidate_notes = table.get_notes_for(()), tuple[Note, ...]()
    try:
        if saved:
            spec, _, table = saved.apply_to_table(table)
            spec = apply_row_options(table.frame, spec, options)
        else:
            spec, candidate_notes = _build_candidate_spec(table.frame, options)
        read_notes = table.get_notes_for(spec.columns)
    finally:
        print_notes(read_notes)
    locked = [_find_main_effect(spec, name) for name in options.lock]
    is_document = options.format in DOCUMENT_FORMATS
    with show_progress() as progress:
        settings = options.method, options.criterion, locked, options.folds, options.seed
        selection = search_spec(table.frame, spec, *settings, lambda done: progress(done, "Searching"), candidate_notes)
        notes = list(selection.notes)
        if not is_document:
            validation = selection.validate(lambda done: progress(done, "Repeating in each fold"))
            notes += [note for note in validation.notes if note not in notes]
    print_notes(notes)
    if options.format == "json":
        write_output(format_selection_json(selection, [*read_notes, *notes]).encode(), options.output)
    elif not is_document:
        footer = "".join(f"\nNote: {note}\n" for note in (*read_notes, *notes)) if options.output else ""
        write_output((format_selection_text(selection) + footer).encode(), options.output)
    if not (is_document or options.save_analysis):
        return
    if selection.spec is None:
        raise ModelError(f"{describe_selection(selection)} So there is no model to save or report.")
    report = Report(fit_spec(table.frame, selection.spec), table, **get_report_keywords(options, saved))
    if is_document:
        write_output(report.to_bytes(options.format), options.output)
    if options.save_analysis:
        SavedAnalysis.of(report).save(options.save_analysis)


def _build_candidate_spec(frame: pd.DataFrame, options: argparse.Namespace) -> tuple[Spec, tuple[Note, ...]]:
    """Return the model with every candidate, and the notes on the columns that the default list leaves out."""
    columns = dict.fromkeys([*frame.columns, *dict(parse_definitions(options))])
    locked = [find_name(name, columns, ModelError) for name in options.lock]
    names = [find_name(name, columns, ModelError) for name in options.x]
    response = find_name(options.y, columns, ModelError)
    every_name = names or [name for name in columns if name != response]
    model_options = argparse.Namespace(**{**vars(options), "x": list(dict.fromkeys([*locked, *every_name]))})
    spec = build_spec(frame, options, model_options)
    if names:
        return spec, ()
    # A column that an option names, as in --log or --lock, is a candidate whatever it looks like.
    named = [term for term in spec.x if not isinstance(term, str) or term in (*locked, spec.focus)]
    mains = [term for term in named if len(get_parts(term)) == 1]
    suggestion = suggest_candidates(frame, {**split_model_fields(spec)[0], "x": mains})
    suggestion.require_candidates(named)
    terms = (*mains, *suggestion.candidates, *(term for term in named if term not in mains))
    return replace(spec, x=terms), suggestion.notes


def _find_main_effect(spec: Spec, name: str) -> TermLike:
    main_effects = {get_columns(term)[0]: term for term in spec.x if len(get_parts(term)) == 1}
    return main_effects[find_name(name, main_effects, ModelError, "candidate")]

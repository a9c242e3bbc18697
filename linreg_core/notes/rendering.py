"""Creates notes from a kind and parameters, and merges them. No code parses a note's sentence."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from linreg_core.formatting import format_count, join_items, quote_items, quote_text
from linreg_core.notes.effects import EFFECT_TEMPLATES
from linreg_core.notes.model import MODEL_TEMPLATES
from linreg_core.notes.note import Alternative, Note
from linreg_core.notes.optimization import OPTIMIZATION_TEMPLATES
from linreg_core.notes.penalized import PENALIZED_TEMPLATES
from linreg_core.notes.reader import READER_TEMPLATES
from linreg_core.notes.samples import SAMPLE_TEMPLATES
from linreg_core.notes.selection import SELECTION_TEMPLATES

# Unlike a dict display, `dict()` raises TypeError if two modules define the same kind.
_TEMPLATES = dict(
    **READER_TEMPLATES,
    **SELECTION_TEMPLATES,
    **MODEL_TEMPLATES,
    **SAMPLE_TEMPLATES,
    **PENALIZED_TEMPLATES,
    **OPTIMIZATION_TEMPLATES,
    **EFFECT_TEMPLATES,
)
_MAX_NOTES_PER_KIND = 3  # of several files


def create_note(
    kind: str, columns: Iterable[str] = (), options: Mapping[str, Any] | None = None, /, **parameters: Any
) -> Note:
    """Create a note on `columns`, or on the whole table. `options` are the `read_table` keywords of the alternative.

    A reader's kind takes `is_certain`, which makes it routine, and `file` with `more_files`, which name its file.
    A model's kind takes `models`, the names of the compared models that it is about.
    """
    template, columns = _TEMPLATES[kind], tuple(columns)
    keywords = {**parameters, "columns": quote_items(columns) if columns else "", "options": options}
    text = template.render(**keywords)
    if "file" in parameters:
        more = (
            f" The like holds for {format_count(number, 'more file')}."
            if (number := parameters.get("more_files"))
            else ""
        )
        text = f"{quote_text(parameters['file'])}: {text}{more}"
    if "models" in parameters:
        text = f"{join_items(parameters['models'], limit=9)}: {text}"
    label = template.label if isinstance(template.label, str) or options is None else template.label(**keywords)
    alternative = None if options is None else Alternative(str(label), options)
    return Note(
        kind, text, columns, template.is_routine or parameters.get("is_certain", False), alternative, parameters
    )


def update_note(note: Note, columns: Iterable[str] | None = None, /, **changes: Any) -> Note:
    options = note.alternative.options if note.alternative else None
    return create_note(
        note.kind, note.columns if columns is None else columns, options, **{**note.parameters, **changes}
    )


def group_notes(notes: Iterable[Note]) -> list[Note]:
    """Join the notes that say the same of several columns, and put them after the others."""
    separate, groups = list[Note](), dict[tuple[object, ...], list[Note]]()
    for note in notes:
        if (shared_by := _TEMPLATES[note.kind].shared_by) is None:
            separate.append(note)
        else:
            groups.setdefault((note.kind, *map(note.parameters.get, (*shared_by, "file"))), []).append(note)
    for group in groups.values():
        marks = [mark for note in group for mark in note.parameters.get("marks", ())]
        columns = dict.fromkeys(column for note in group for column in note.columns)
        separate.append(update_note(group[0], columns, **({"marks": list(dict.fromkeys(marks))} if marks else {})))
    return separate


def merge_part_notes(first_notes: Sequence[Note], next_notes: Sequence[Note]) -> list[Note]:
    """Merge the notes on the layout of two consecutive parts of a file, each of which repeats those on the header."""
    merged = {(note.kind, note.columns): note for note in first_notes}
    for note in next_notes:
        first = merged.setdefault((note.kind, note.columns), note)
        if first != note and "lines" in note.parameters:
            merged[note.kind, note.columns] = update_note(
                first, lines=[*first.parameters["lines"], *note.parameters["lines"]]
            )
    return list(merged.values())


def merge_file_notes(notes_by_file: Iterable[tuple[str, Sequence[Note]]]) -> list[Note]:
    """Name the file in each note that is about particular lines or cells, and cap the repeats of a kind."""
    general, groups = list[Note](), dict[tuple[str, tuple[str, ...]], list[Note]]()
    for file_name, notes in notes_by_file:
        for note in notes:
            if _TEMPLATES[note.kind].shared_by is not None:
                general.append(note)
            else:
                groups.setdefault((note.kind, note.columns), []).append(update_note(note, file=file_name))
    merged = []
    for group in groups.values():
        *first, last = group[:_MAX_NOTES_PER_KIND]
        merged += [*first, update_note(last, more_files=len(group) - len(first) - 1)]
    return [*merged, *general]

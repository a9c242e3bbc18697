"""Adds computed columns to a frame, and follows the dependencies between their definitions."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from linreg_core.computed.evaluation import evaluate_tree
from linreg_core.computed.parser import Node, list_references, parse_formula
from linreg_core.computed.tokens import FormulaError, format_reference
from linreg_core.computed.values import to_column_array
from linreg_core.data.lookup import normalize_name
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text, to_single_line

COMPUTED = "linreg_computed"  # the key in `frame.attrs` of each computed column's formula by name, as JSON
MAX_COMPUTED_COLUMNS = 200
MAX_NAME_LENGTH = 200

type Definition = tuple[str, str]  # a name and its formula


def add_computed_columns(frame: pd.DataFrame, computed: Sequence[Definition]) -> pd.DataFrame:
    """Return `frame` with a column for each definition, which may use those before it. No input is copied or changed.

    `frame` may be an earlier result, or some rows or columns of one. A column of that result is evaluated again, so
    that it follows an edit to its formula or its inputs. It is kept as it is if `frame` no longer has those inputs.
    """
    if not computed:
        return frame
    trees = _parse_definitions(computed)
    recorded = get_computed_formulas(frame)
    labels = {normalize_name(label): label for label in frame.columns}
    result, changed_keys = frame.copy(deep=False), set[str]()
    for (name, formula), tree in zip(computed, trees, strict=True):
        key = normalize_name(name)
        if key in labels and labels[key] not in recorded:
            raise ModelError(
                f"The data already has a column named {quote_text(labels[key])}. Give the computed column another name."
            )
        input_keys = {normalize_name(reference.column) for reference in list_references(tree)}
        if recorded.get(name) != formula or input_keys & changed_keys:
            changed_keys.add(key)
        elif not input_keys <= labels.keys():
            continue
        with _name_errors(name):
            cells = to_column_array(evaluate_tree(tree, result).value, len(result))
        if labels.get(key, name) != name:
            del result[labels[key]], recorded[labels[key]]
        column = pd.Series(cells, result.index, copy=False)
        if name not in result.columns:
            result = _append_column(result, name, column)
        elif key in changed_keys or not column.equals(result[name]):
            result[name] = column
        labels[key], recorded[name] = name, formula
    result.attrs[COMPUTED] = json.dumps(recorded)
    return result


def get_computed_formulas(frame: pd.DataFrame) -> dict[str, str]:
    """Return the formula of each column that `add_computed_columns` added to `frame`, by name."""
    formulas: dict[str, str] = json.loads(frame.attrs.get(COMPUTED, "{}"))
    return {name: formula for name, formula in formulas.items() if name in frame.columns}


def get_source_columns(computed: Sequence[Definition], names: Iterable[str]) -> list[str]:
    """Return the file's columns that `names` need, in order of first use. A name with no definition is its own."""
    sources: dict[str, list[str]] = {}

    def expand_names(columns: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(source for name in columns for source in sources.get(normalize_name(name), [name])))

    names = list(names)
    for name, formula in select_required(computed, names):
        sources[normalize_name(name)] = expand_names(list_inputs(formula))
    return expand_names(names)


def select_required(computed: Sequence[Definition], names: Iterable[str]) -> tuple[Definition, ...]:
    """Return the definitions that `names` need, directly or through others, in their order."""
    required_keys, required = set(map(normalize_name, names)), []
    for name, formula in reversed(computed):
        if normalize_name(name) in required_keys:
            required.append((name, formula))
            with _name_errors(name):
                required_keys.update(map(normalize_name, list_inputs(formula)))
    return tuple(reversed(required))


def list_inputs(text: str) -> list[str]:
    """Return the columns that the formula `text` mentions, as it spells them, in order of first use."""
    return list(dict.fromkeys(reference.column for reference in list_references(parse_formula(text))))


def rename_sources(text: str, rename: Callable[[str], str]) -> str:
    """Return the formula `text` with `rename` applied to each column that it mentions, and all else as it is."""
    for reference in reversed(list_references(parse_formula(text))):
        if (name := rename(reference.column)) != reference.column:
            text = text[: reference.span.start] + format_reference(str(name)) + text[reference.span.end :]
    return text


def check_formula(text: str) -> None:
    """Raise FormulaError unless `text` has valid syntax. Its columns and types are checked against data only."""
    parse_formula(text)


def check_definitions(computed: Sequence[Definition]) -> None:
    """Raise ModelError for an invalid or repeated name, invalid syntax, or a use of a later column."""
    _parse_definitions(computed)


def _parse_definitions(computed: Sequence[Definition]) -> list[Node]:
    if len(computed) > MAX_COMPUTED_COLUMNS:
        raise ModelError(
            f"There are {len(computed):,} computed columns, and the limit is {MAX_COMPUTED_COLUMNS}. Remove some."
        )
    undefined_keys = set()
    for name, _ in computed:
        _check_name(name)
        if normalize_name(name) in undefined_keys:
            raise ModelError(f"Two computed columns are named {quote_text(name)}. Give each its own name.")
        undefined_keys.add(normalize_name(name))
    trees = []
    for name, formula in computed:
        with _name_errors(name):
            trees.append(parse_formula(formula))
            for reference in list_references(trees[-1]):
                if (key := normalize_name(reference.column)) == normalize_name(name):
                    raise FormulaError("A column cannot use itself. Give the new column another name.", reference.span)
                if key in undefined_keys:
                    reason = f"{quote_text(reference.column)} is defined after this column. Define it first."
                    raise FormulaError(reason, reference.span)
        undefined_keys.remove(normalize_name(name))
    return trees


def _check_name(name: str) -> None:
    if not (isinstance(name, str) and name.strip()):
        raise ModelError(f'A computed column needs a name, such as "ratio", not {name!r}.')
    if len(name) > MAX_NAME_LENGTH or to_single_line(name) != name:
        raise ModelError(
            f"The name {quote_text(name)} must be one line of at most {MAX_NAME_LENGTH} characters. Shorten it."
        )


def _append_column(frame: pd.DataFrame, name: str, column: pd.Series) -> pd.DataFrame:
    """Unlike an assignment, `concat` does not warn about a frame of over 100 blocks."""
    result = pd.concat([frame, column.to_frame(name)], axis=1)
    result.attrs = frame.attrs
    return result


@contextmanager
def _name_errors(name: str) -> Iterator[None]:
    """Add the name of the computed column to a FormulaError."""
    try:
        yield
    except FormulaError as error:
        raise FormulaError(error.reason, error.span, name) from None

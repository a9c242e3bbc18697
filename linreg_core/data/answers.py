"""The words of a yes/no column, which the reader stores as 1 and 0."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from linreg_core.data.attributes import SCHEMA, get_schema

type Answers = tuple[str, str]  # the words for 0 and 1

ANSWER_PAIRS = (
    ({"yes", "y"}, {"no", "n"}),
    ({"true", "t"}, {"false", "f"}),
    ({"ja"}, {"nein", "nee", "nej"}),
    ({"oui"}, {"non"}),
    ({"sí", "si", "sì", "sim"}, {"no", "não"}),
    ({"wahr", "vrai", "verdadero"}, {"falsch", "faux", "falso"}),
)
YES_WORDS, NO_WORDS = (frozenset[str]().union(*words) for words in zip(*ANSWER_PAIRS, strict=True))

_UNAMBIGUOUS_CODES = {"yes": 1, "true": 1, "no": 0, "false": 0}
_OPPOSITES = {"yes": "no", "y": "n", "true": "false", "t": "f"}
_OPPOSITES |= {opposite: word for word, opposite in _OPPOSITES.items()}


def choose_answers(cells: Collection[str]) -> Answers | None:
    """Return the first of `cells` that means no and the first that means yes, or None if neither occurs.

    If only one occurs, the other is its English opposite in the same letter case.
    """
    no, yes = (next((cell for cell in cells if cell.lower() in words), "") for words in (NO_WORDS, YES_WORDS))
    return (no or _get_opposite(yes, "no"), yes or _get_opposite(no, "yes")) if no or yes else None


def get_answers(source: pd.DataFrame | pd.Series, columns: Iterable[pd.Series]) -> dict[str, Answers]:
    """Return the words of each yes/no or boolean column among `columns`, by name. `source` has their schema.

    A column that has been assigned values other than 0 and 1 since it was read has none.
    """
    # The substring test skips the decoding for a frame with no such column.
    schemas = get_schema(source).columns if '"answers"' in source.attrs.get(SCHEMA, "") else {}
    answers = {}
    for column in columns:
        name, kind = str(column.name), column.dtype.kind
        if kind == "b":
            answers[name] = ("False", "True")
        elif kind in "fiu" and name in schemas and (words := schemas[name].answers):
            values = column.to_numpy(np.float64, na_value=np.nan)
            if ((values == 0) | (values == 1) | np.isnan(values)).all():
                answers[name] = words
    return answers


def get_column_answers(column: pd.Series) -> Answers | None:
    """Return the words of `column`, or None unless it is a yes/no or boolean column."""
    return get_answers(column, [column]).get(str(column.name))


def get_answer_codes(answers: Answers | None) -> dict[str, int]:
    """Return 0 or 1 by lower-case word: yes, no, true and false in any numeric column, and a column's own `answers`."""
    return _UNAMBIGUOUS_CODES | {word.lower(): code for code, word in enumerate(answers or ())}


def _get_opposite(word: str, default: str) -> str:
    opposite = _OPPOSITES.get(word.lower(), default)
    if word.isupper():
        return opposite.upper()
    return opposite.title() if word.istitle() else opposite

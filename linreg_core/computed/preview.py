"""What an editor shows about a formula before it is saved."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.computed.evaluation import evaluate_tree
from linreg_core.computed.parser import Call, Literal, Node, list_references, parse_formula, walk_tree
from linreg_core.computed.reliability import Reliability, compute_reliability
from linreg_core.computed.values import Texts, to_column_array
from linreg_core.data.lookup import normalize_name
from linreg_core.data.profile import ColumnProfile, compute_profile
from linreg_core.data.series import resolve_column_name

_PREVIEW_ROW_COUNT = 6


@dataclass(frozen=True)
class UnmatchedText:
    """A `text` in quotes that is compared with `source`, which has `levels`, and equals none of them."""

    text: str
    source: str
    levels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class FormulaPreview:
    """The result of a formula on a frame.

    Attributes:
        first_rows: The result and then its inputs, for the first rows.
        profile: The summary of the result on all rows.
        undefined_count: The rows whose result is missing although they have every input.
    """

    first_rows: pd.DataFrame
    profile: ColumnProfile
    undefined_count: int
    unmatched_texts: tuple[UnmatchedText, ...]
    reliability: Reliability | None


def preview_formula(frame: pd.DataFrame, formula: str) -> FormulaPreview:
    """Evaluate `formula` on all rows of `frame`. Raises FormulaError."""
    root = parse_formula(formula)
    result = evaluate_tree(root, frame)
    column = pd.Series(to_column_array(result.value, len(frame)), frame.index, copy=False)
    references = {resolve_column_name(frame, reference.column): reference for reference in list_references(root)}
    is_undefined = column.isna().to_numpy()
    for reference in references.values():
        is_undefined = is_undefined & ~evaluate_tree(reference, frame).is_missing
    first_rows = frame.iloc[:_PREVIEW_ROW_COUNT][list(references)]
    label = "Result"
    while label in references:
        label = f"= {label}"
    first_rows.insert(0, label, column.array[:_PREVIEW_ROW_COUNT])
    return FormulaPreview(
        first_rows,
        compute_profile(column),
        int(np.count_nonzero(is_undefined)),
        tuple(dict.fromkeys(_find_unmatched_texts(root, frame))),
        compute_reliability(frame, formula),
    )


def _find_unmatched_texts(root: Node, frame: pd.DataFrame) -> Iterator[UnmatchedText]:
    """A misspelt level is no error, since other rows may have it, but it silently matches nothing."""
    for call in walk_tree(root):
        if not (isinstance(call, Call) and call.operation in ("=", "!=", "exact", "recode")):
            continue
        source, *others = (call.arguments[0], *call.arguments[1:-1:2]) if call.operation == "recode" else call.arguments
        if isinstance(source, Literal):
            source, others = others[0], [source]
        texts = [other.value for other in others if isinstance(other, Literal) and isinstance(other.value, str)]
        if texts and isinstance(value := evaluate_tree(source, frame).value, Texts):
            get_key = str if call.operation == "exact" else normalize_name
            keys = set(map(get_key, value.levels))
            yield from (
                UnmatchedText(text, str(source.span), tuple(value.levels))
                for text in texts
                if get_key(text) not in keys
            )

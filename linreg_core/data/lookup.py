"""Matches a name as the user typed it to the name of a column, a level or a sheet."""

import difflib
import unicodedata
from collections.abc import Collection

from linreg_core.errors import LinregError
from linreg_core.formatting import quote_items, quote_text


def find_name(query: str, names: Collection[str], error_type: type[LinregError], noun: str = "column") -> str:
    """Return `query` if it is in `names`, or else the only name that equals it after `normalize_name`.

    Raises `error_type` if no name or several match. The message calls a name a `noun`, and suggests similar names.
    """
    if query in names:
        return query
    names_by_key: dict[str, list[str]] = {}
    for name in names:
        names_by_key.setdefault(normalize_name(name), []).append(name)
    query_key = normalize_name(query)
    matches = names_by_key.get(query_key, [])
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise error_type(f"{quote_text(query)} could mean {quote_items(matches)}. Type one exactly.")
    if similar_keys := difflib.get_close_matches(query_key, names_by_key, n=3, cutoff=0.5):
        hint = f"The nearest: {quote_items(name for key in similar_keys for name in names_by_key[key])}."
    else:
        hint = f"The {noun}s: {quote_items(names, limit=12) if len(names) else 'none'}."
    raise error_type(f"There is no {noun} named {quote_text(query)}. {hint}")


def normalize_name(name: object) -> str:
    """Return `name` in NFKC form, case-folded and single-spaced, without the "# " that NumPy puts before a header."""
    words = unicodedata.normalize("NFKC", str(name)).casefold().split()
    return " ".join(words).removeprefix("# ")

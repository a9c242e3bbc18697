"""A note records a decision or an omission made for the user, as a kind and parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Alternative:
    """Another way to read a file: a button's label, and the keywords of `read_table` that give it."""

    label: str
    options: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True)
class Note:
    """`kind` is a short name for programs to match on; `str(note)` is a sentence for people.

    `columns` is empty where the note concerns them all. A routine note records a decision that leaves no doubt.
    `parameters` has the values from which the sentence is rendered.
    """

    kind: str
    text: str
    columns: tuple[str, ...] = ()
    routine: bool = False
    alternative: Alternative | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Template:
    """How to render a kind of note. Each function takes the note's parameters as keywords, and `columns` as text.

    A routine kind leaves no doubt. `shared_by` names the parameters that must be equal for the notes of several
    columns to be joined; None means that they never are.
    """

    render: Callable[..., str]
    label: str | Callable[..., str] = ""
    is_routine: bool = False
    shared_by: tuple[str, ...] | None = None

"""The products of the columns of two to four variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from linreg_core.errors import ModelError
from linreg_core.spec_value import SavedForm, format_call, get_columns, rename_columns
from linreg_core.terms.base import Part, Term


@dataclass(frozen=True)
class Interaction(Term):
    """A plain name among `factors` stands for that column as the model's other terms treat it."""

    factors: tuple[Part, ...]

    class Saved(SavedForm):
        interaction: list[str | dict[str, Any]]

    def __post_init__(self) -> None:
        is_nested = any(isinstance(factor, Interaction) for factor in self.factors)
        if is_nested or not 2 <= len(set(self.factors)) == len(self.factors) <= 4:
            raise ModelError("An interaction joins two, three or four different predictors.")

    def __str__(self) -> str:
        return " × ".join(map(str, self.factors))

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.factors

    @property
    def columns(self) -> Sequence[str]:
        return get_columns(self.factors)

    def rename_columns(self, rename: Callable[[str], str]) -> Self:
        return type(self)(rename_columns(self.factors, rename))

    @classmethod
    def from_saved(cls, saved: Saved, parse_nested: Callable[[Any], Any]) -> Self:
        return cls(parse_nested(saved.interaction))

    def to_source(self) -> str:
        return format_call("interaction", *self.factors)


def interaction(*parts: Part) -> Interaction:
    """Return the term for the products of `parts`. It does not add the main effects."""
    return Interaction(parts)

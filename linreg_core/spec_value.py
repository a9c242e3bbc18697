"""The base of every object that a `Spec` holds: a term, a filter, a hold-out, inverse weights or an estimator.

Such an object knows its columns, its form in a saved analysis and its source code in a script.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from linreg_core.data.series import format_level


class SavedForm(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A JSON object in a saved analysis. Its field names are the file format, so they never change.

    The first field's name tells this type from the others that the same entry can hold.
    """


@dataclass(frozen=True)
class SpecValue:
    """A subclass is a frozen dataclass with a nested class `Saved`, whose fields match its own in order.

    public_name: the name in `linreg_core` that a script calls, with the fields as arguments.
    format_version: the first version of the saved format that has this type.
    """

    Saved: ClassVar[type[SavedForm]]
    public_name: ClassVar[str]
    format_version: ClassVar[int] = 1

    @property
    def columns(self) -> Sequence[str]:
        return ()

    def rename_columns(self, rename: Callable[[str], str]) -> Self:
        return self

    def to_saved(self) -> SavedForm:
        return self.Saved(*self._arguments)

    @classmethod
    def from_saved(cls, saved: Any, parse_nested: Callable[[Any], Any]) -> Self:
        """Invert `to_saved`. `parse_nested` parses a JSON value that holds another value of the same family."""
        return cls(*msgspec.structs.astuple(saved))

    def to_source(self) -> str:
        return format_call(self.public_name, *self._arguments)

    @property
    def _arguments(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]


@dataclass(frozen=True)
class ColumnValue(SpecValue):
    """A value that refers to one column."""

    column: str

    @property
    def columns(self) -> Sequence[str]:
        return (self.column,)

    def rename_columns(self, rename: Callable[[str], str]) -> Self:
        return replace(self, column=rename(self.column))


def get_columns(value: Any) -> Sequence[str]:
    """Return the columns that a column name, a `SpecValue`, a tuple of those or None refers to."""
    if isinstance(value, SpecValue):
        return value.columns
    if isinstance(value, tuple):
        return [name for item in value for name in get_columns(item)]
    return () if value is None else (value,)


def get_column_name(value: str | ColumnValue) -> str:
    return value.column if isinstance(value, ColumnValue) else value


def rename_columns(value: Any, rename: Callable[[str], str]) -> Any:
    """Return a value that `get_columns` takes, with each column name passed through `rename`."""
    if isinstance(value, SpecValue):
        return value.rename_columns(rename)
    if isinstance(value, tuple):
        return tuple(rename_columns(item, rename) for item in value)
    return None if value is None else rename(value)


def to_json_value(value: Any) -> Any:
    """Return `value` in the types that `json` writes."""
    if isinstance(value, SpecValue):
        return msgspec.to_builtins(value.Saved(*map(to_json_value, msgspec.structs.astuple(value.to_saved()))))
    if isinstance(value, tuple | list | set):
        return [to_json_value(item) for item in value]
    if isinstance(value, date | np.datetime64):
        return format_level(value)
    return value.item() if isinstance(value, np.generic) else value


def from_json_value(value: Any, types: Sequence[type[SpecValue]]) -> Any:
    """Invert `to_json_value`. A JSON object becomes the first of `types` whose identifying key it has.

    Raises `msgspec.ValidationError` for an object of the wrong shape.
    """
    if isinstance(value, list):
        return tuple(from_json_value(item, types) for item in value)
    if not isinstance(value, dict):
        return value
    for value_type in types:
        if value_type.Saved.__struct_fields__[0] in value:
            saved = msgspec.convert(value, value_type.Saved)
            return value_type.from_saved(saved, lambda nested: from_json_value(nested, types))
    keys = " or ".join(f"`{value_type.Saved.__struct_fields__[0]}`" for value_type in types)
    raise msgspec.ValidationError(f"Expected an object with the key {keys}")


def format_source(value: Any) -> str:
    """Return a Python expression for `value`, given `import linreg_core as lr`. Text enters only through `repr`."""
    if isinstance(value, SpecValue):
        return value.to_source()
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(format_source, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(to_json_value(value))


def format_call(public_name: str, /, *arguments: Any, **keywords: Any) -> str:
    items = [*map(format_source, arguments), *(f"{name}={format_source(value)}" for name, value in keywords.items())]
    return f"lr.{public_name}({', '.join(items)})"

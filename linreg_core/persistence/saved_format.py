"""The JSON of a saved analysis, which docs/reports.md describes. No key in it ever changes."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from linreg_core.postestimation.requests import Effect
from linreg_core.spec.spec import OPTIONS, JsonObject, Spec, get_changed_fields
from linreg_core.spec_value import SavedForm, from_json_value, to_json_value
from linreg_core.terms.base import Term, get_parts

FORMAT = "linreg analysis"
BASE_VERSION = 2  # of an analysis that holds no newer type of value
STRUCTURED_HOLDOUT_VERSION = 4  # before it, a hold-out ignored the clusters and the time column
TWO_WAY_CLUSTER_VERSION = 4
LATEST_VERSION = max(
    *(option.format_version for option in OPTIONS.values()),
    *(item.format_version for option in OPTIONS.values() for item in option.value_types),
)
SHARED_FIELDS = [name for name, option in OPTIONS.items() if option.is_shared]


class SavedFile(msgspec.Struct):
    name: str
    sha256: str | None


class SavedData(msgspec.Struct):
    example: str | UnsetType = UNSET
    synthetic: JsonObject | UnsetType = UNSET
    files: list[SavedFile] = []


class SavedReport(SavedForm):
    """The keys are keywords of `Report`."""

    sections: list[str] | UnsetType = UNSET
    digits: int | UnsetType = UNSET
    title: str | UnsetType = UNSET
    decimal_comma: bool | UnsetType = UNSET
    equation_on_charts: bool | UnsetType = UNSET
    effects: list[Effect] | UnsetType = UNSET


class SavedDocument(msgspec.Struct, kw_only=True):
    """`rows` has the options of `Spec` that all models share. `model` and each of `pinned` have the others."""

    format: str
    version: int
    saved_by: Any = ""
    data: SavedData = msgspec.field(default_factory=SavedData)
    reading: JsonObject = {}
    schema: JsonObject = {}
    rows: JsonObject = {}
    model: JsonObject
    pinned: dict[str, JsonObject] = {}
    report: SavedReport = msgspec.field(default_factory=SavedReport)


def encode_model(spec: Spec) -> JsonObject:
    """Return the options that are neither shared nor at their default."""
    changed = get_changed_fields(spec).items()
    return encode_spec_fields({name: value for name, value in changed if name not in SHARED_FIELDS})


def encode_shared_options(spec: Spec) -> JsonObject:
    """An option that is newer than `BASE_VERSION` is omitted at its default, so that older releases open the file."""
    changed = get_changed_fields(spec)
    names = (name for name in SHARED_FIELDS if name in changed or OPTIONS[name].format_version <= BASE_VERSION)
    return encode_spec_fields({name: getattr(spec, name) for name in names})


def decode_spec(model: JsonObject, shared_options: JsonObject) -> Spec:
    """Invert the two encoders. Raises `msgspec.ValidationError` for a wrong shape, and ModelError for a wrong value."""
    saved = msgspec.convert(model | shared_options, _SavedSpec)
    values = {name: value for name in OPTIONS if (value := getattr(saved, name)) not in (UNSET, None)}
    return Spec(**{name: from_json_value(value, OPTIONS[name].value_types) for name, value in values.items()})


def encode_spec_fields(values: Mapping[str, Any]) -> JsonObject:
    """Return some keywords of `Spec` in their saved form. They need not make a valid `Spec`."""
    return {OPTIONS[name].key: to_json_value(value) for name, value in values.items()}


def decode_spec_fields(saved: JsonObject) -> dict[str, Any]:
    """Invert `encode_spec_fields`."""
    options = ((name, option) for name, option in OPTIONS.items() if option.key in saved)
    return {name: from_json_value(saved[option.key], option.value_types) for name, option in options}


def get_required_version(spec: Spec) -> int:
    """Return the first format version that has every term and option of `spec`, with the meaning that it has now."""
    terms = [part for term in spec.x for part in get_parts(term) if isinstance(part, Term)]
    versions = [value.format_version for value in (spec.estimator, *terms)]
    versions += [OPTIONS[name].format_version for name in get_changed_fields(spec)]
    if spec.holdout and spec.holdout.get_structure_column(spec.first_cluster, spec.time) is not None:
        versions.append(STRUCTURED_HOLDOUT_VERSION)
    if len(spec.cluster_columns) > 1:
        versions.append(TWO_WAY_CLUSTER_VERSION)
    return max(versions)


def _declare_saved_field(name: str, is_required: bool) -> tuple[str, Any, Any]:
    option = OPTIONS[name]
    if is_required:
        return name, option.saved_type, msgspec.field(name=option.key)
    return name, option.saved_type | UnsetType | None, msgspec.field(name=option.key, default=UNSET)


_SavedSpec = msgspec.defstruct(
    "model", [_declare_saved_field(field.name, field.default is MISSING) for field in fields(Spec)], bases=(SavedForm,)
)

"""`AnalysisState`: every choice that the user has made, as one immutable value that is stored, restored and undone."""

import base64
import zlib
from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

import linreg_core as lr
from linreg_core.api import (
    Effect,
    SimulatorSettings,
    decode_spec_fields,
    encode_spec_fields,
    get_changed_fields,
    merge_keywords,
)

type Source = Literal["example", "synthetic", "upload"]
type ModelFields = Mapping[str, Any]
"""Keywords of `Spec`. Unlike a `Spec`, they can be incomplete: with no predictor, for example."""

_MAX_DECODED_BYTES = 100_000_000


class FileReference(Struct, frozen=True):
    """A file and how to read it, without its content.

    digest: the SHA-256 of the content. It is empty for an example, which is a file so that its types can change.
    options: the user's keywords of `read_table`.
    inherited: the conventions from an earlier file or a saved analysis.
    """

    name: str
    digest: str = ""
    size: int = 0
    example: str | None = None
    options: Mapping[str, Any] = {}
    inherited: lr.ReadSchema = field(default_factory=lr.ReadSchema)

    def with_schema(self, schema: lr.ReadSchema) -> FileReference:
        """Return it with the options of `schema` as the user's, and the rest of `schema` as inherited."""
        return replace(self, options=schema.options, inherited=replace(schema, options={}))

    def with_options(self, changes: Mapping[str, Any]) -> FileReference:
        """Return it with `changes` to the options. An empty value leaves that option to the reader."""
        options = merge_keywords(self.options, changes)
        if changes.get("header_line"):
            options["header"] = None
        elif changes.get("header") is False:
            options["header_line"] = None
        return replace(
            self, options={name: value for name, value in options.items() if value not in (None, "", {}, [])}
        )


class LastRead(Struct, frozen=True):
    """How the latest upload of a scope was read. With `has_layout_choices`, its options may determine its columns."""

    digest: str
    schema: lr.ReadSchema
    has_layout_choices: bool


class Choices(Struct, frozen=True):
    """The choices for one scope: all data with the same columns.

    model: the model as it was edited, without `exclude`. `model.resolve_model` gives what applies to a given file.
    models_by_response: the fields that each earlier response had when it was replaced.
    exclusions: row numbers, by `Dataset.origin`.
    prediction_inputs: typed values, by a key that has the column and its type.
    search_prepares: whether a search imputes and pools. None leaves that to the number of missing values.
    effects: what is set up on the Effects screen, which the report includes.
    is_hypothesis_finished: whether the next edit on the Hypothesis tab starts another test.
    report_options: the other keywords of `Report`.
    """

    model: ModelFields = {}
    models_by_response: Mapping[str, ModelFields] = {}
    pinned: Mapping[str, Any] = {}  # a Spec by name; msgspec cannot validate a Spec
    exclusions: Mapping[str, tuple[int, ...]] = {}
    last_read: LastRead | None = None
    prediction_inputs: Mapping[str, float | str | None] = {}
    new_rows: FileReference | None = None
    readings: str = ""
    replicate_count: int = 1
    reading_weight: float | None = None
    fold_count: int = 10
    fold_seed: int = 0
    has_rivals: bool = False
    search_method: Literal["forward", "backward", "best_subset", "lasso"] = "lasso"
    search_criterion: Literal["cv", "aic", "bic"] = "cv"
    search_prepares: bool | None = None
    locked_columns: tuple[str, ...] = ()
    barred_columns: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    is_hypothesis_finished: bool = False
    report_options: Mapping[str, Any] = {}


class AnalysisState(Struct, frozen=True):
    """`source` says which of `example`, `simulator` and `upload` is in use. `choices` is by scope."""

    source: Source = "example"
    example: str = "tips"
    example_files: Mapping[str, FileReference] = {}  # of the examples whose reading the user has changed
    simulator: Any = field(default_factory=SimulatorSettings)
    upload: FileReference | None = None
    upload_scope: str = ""
    choices: Mapping[str, Choices] = {}

    def get_choices(self, scope: str) -> Choices:
        return self.choices.get(scope) or Choices()

    def with_choices(self, scope: str, **changes: Any) -> AnalysisState:
        return replace(self, choices={**self.choices, scope: replace(self.get_choices(scope), **changes)})

    def get_example_file(self, example: str) -> FileReference:
        return self.example_files.get(example) or FileReference(lr.EXAMPLES[example].title, example=example)


def encode_state(state: AnalysisState) -> str:
    """Return `state` as compressed JSON in base64. Models are in the form that a saved analysis has."""
    choices = {
        scope: _convert_models(choices, encode_spec_fields, lambda spec: encode_spec_fields(get_changed_fields(spec)))
        for scope, choices in state.choices.items()
    }
    document = replace(state, simulator=state.simulator.to_query_parameters(), choices=choices)
    return base64.b64encode(zlib.compress(msgspec.json.encode(document), level=1)).decode()


def decode_state(text: str) -> AnalysisState:
    """Invert `encode_state`. Raises ReadError if `text` is not its result."""
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_DECODED_BYTES)
        document = msgspec.json.decode(content, type=AnalysisState)
        choices = {
            scope: _convert_models(choices, decode_spec_fields, lambda saved: lr.Spec(**decode_spec_fields(saved)))
            for scope, choices in document.choices.items()
        }
        simulator, _ = SimulatorSettings().apply_changes(document.simulator)
        document.get_example_file(document.example)
    except (lr.LinregError, zlib.error, AttributeError, KeyError, TypeError, ValueError) as error:
        raise lr.ReadError(f"The analysis that this tab stored cannot be read ({error}).") from error
    return replace(document, simulator=simulator, choices=choices)


def _convert_models(
    choices: Choices, convert_fields: Callable[[Any], Any], convert_spec: Callable[[Any], Any]
) -> Choices:
    return replace(
        choices,
        model=convert_fields(choices.model),
        models_by_response={name: convert_fields(model) for name, model in choices.models_by_response.items()},
        pinned={name: convert_spec(spec) for name, spec in choices.pinned.items()},
    )

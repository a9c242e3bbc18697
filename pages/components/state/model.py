"""The sidebar's logic: edits to a model's fields, and which of them apply to a data set."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any

from msgspec import structs

import linreg_core as lr
from linreg_core.api import (
    DATE,
    MAX_ABSORBED,
    OPTIONS,
    TEXT,
    Category,
    Definition,
    Interaction,
    Numeric,
    TermLike,
    Variable,
    add_computed_columns,
    check_definitions,
    format_level,
    get_changed_fields,
    get_column_type,
    get_columns,
    get_source_columns,
    join_items,
    list_inputs,
    list_level_labels,
    quote_text,
    select_required,
)
from pages.components.state.analysis_state import Choices, ModelFields
from pages.components.state.derived import Dataset

UNCHOSEN = ""  # as `weights` or `cluster`: the user has asked for a column, and not yet named it
MIN_OFFERED_LEVELS = 30  # with fewer, a category's coefficients still fit on a screen

_DEFAULTS = {field.name: field.default for field in fields(lr.Spec) if field.default is not MISSING}
_COLUMN_FIELDS = [name for name, option in OPTIONS.items() if option.has_columns]
_RESPONSE_FIELDS = ("x", "transform", "weights", "cluster", "time", "search", "absorb")
_UNCHOSEN_MESSAGES = {"weights": "The weights need a column.", "cluster": "Clustered errors need a column."}


@dataclass(frozen=True)
class ResolvedModel:
    """Every keyword of `Spec` as it is in force, and a sentence on each choice that the data cannot take."""

    fields: ModelFields
    notes: tuple[str, ...]

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(get_columns(self.fields["x"])))

    @property
    def main_terms(self) -> dict[str, TermLike]:
        """The first term of each column alone."""
        terms: dict[str, TermLike] = {}
        for term in self.fields["x"]:
            if not isinstance(term, Interaction):
                terms.setdefault(get_columns(term)[0], term)
        return terms

    @property
    def further_terms(self) -> list[TermLike]:
        """The interactions, and any second form of a column, which only a saved analysis can have."""
        main_terms = set(self.main_terms.values())
        return [term for term in self.fields["x"] if term not in main_terms]

    def to_spec(self, exclude: tuple[int, ...] = ()) -> lr.Spec:
        """Raises ModelError if the model is incomplete."""
        return lr.Spec(**self.get_complete_fields(exclude))

    def get_complete_fields(self, exclude: tuple[int, ...]) -> ModelFields:
        """Return keywords that lack at most a predictor. Raises ModelError if an option lacks its column."""
        for name, message in _UNCHOSEN_MESSAGES.items():
            if self.fields[name] == UNCHOSEN:
                raise lr.ModelError(f'{message} Choose one in the sidebar, under "Weights and standard errors".')
        return {**self.fields, "exclude": exclude}


def get_model_fields(spec: lr.Spec) -> ModelFields:
    return {name: value for name, value in get_changed_fields(spec).items() if name != "exclude"}


def resolve_model(choices: Choices, dataset: Dataset) -> ResolvedModel:
    """Return the model that applies to `dataset`. What it cannot take stays in `choices`, for data that can."""
    model = {**_DEFAULTS, **(choices.model or get_model_fields(dataset.preset))}
    notes = [
        f"The computed column {quote_text(name)} is suspended. {reason}" for name, reason in dataset.suspended.items()
    ]
    model["computed"] = tuple(item for item in get_definitions(choices, dataset) if item[0] not in dataset.suspended)
    if model["y"] not in dataset.roles.responses:
        notes.append(f"{quote_text(model['y'])} has no numbers here, so it is not the response.")
        model["y"] = dataset.preset.y if dataset.preset.y in dataset.roles.responses else dataset.roles.responses[-1]
    columns = dataset.table.frame.columns.drop(model["y"])
    notes += [
        f"{quote_text(name)} cannot be absorbed here, so it is left out."
        for name in model["absorb"]
        if name not in columns
    ]
    model["absorb"] = tuple(name for name in model["absorb"] if name in columns)
    usable = set(dataset.roles.predictors) - {model["y"]}
    unusable = [name for name in dict.fromkeys(get_columns(model["x"])) if name not in usable]
    notes += [f"{quote_text(name)} cannot be a predictor here, so it is left out." for name in unusable]
    resolved = [_resolve_term(term, dataset) for term in _remove_columns(model["x"], unusable)]
    model["x"] = tuple(dict.fromkeys(term for term, _ in resolved))
    if model["focus"] not in get_columns(model["x"]):
        model["focus"] = None
    return ResolvedModel(model, (*notes, *(note for _, note in resolved if note)))


def get_definitions(choices: Choices, dataset: Dataset) -> tuple[Definition, ...]:
    """Return those of every computed column. The resolved model has only those that are not suspended."""
    definitions: tuple[Definition, ...] = (
        choices.model.get("computed", ()) if choices.model else dataset.preset.computed
    )
    return definitions


def create_first_model(dataset: Dataset, previous_model: ModelFields) -> ModelFields:
    """Return the model for a file with new columns. It keeps the computed columns if it is related to the previous."""
    model, definitions = get_model_fields(dataset.preset), previous_model.get("computed", ())
    if not definitions:
        return model
    sources = get_source_columns(definitions, [previous_model["y"], *dict(definitions)])
    return {**model, "computed": definitions} if dataset.table.frame.columns.isin(sources).any() else model


def replace_definition(
    previous_name: str | None, definition: Definition, choices: Choices, dataset: Dataset
) -> tuple[Definition, ...]:
    """Return the definitions with `definition` in place of `previous_name`, or last. Raises ModelError if invalid."""
    if not definition[0]:
        raise lr.ModelError("The column has no name. Type one under Name.")
    current = get_definitions(choices, dataset)
    if previous_name is None:
        definitions = (*current, definition)
    else:
        definitions = tuple(definition if other[0] == previous_name else other for other in current)
        if definition[0] != previous_name:
            check_removable(previous_name, choices, dataset, "renamed")
    check_definitions(definitions)
    add_computed_columns(dataset.table.frame.iloc[:0], [definition])  # refuses a name that the file has
    return definitions


def check_removable(name: str, choices: Choices, dataset: Dataset, action: str = "deleted") -> None:
    """Raise ModelError if a formula or a model uses the computed column `name`. `action` completes "cannot be"."""
    formulas, model = dict(get_definitions(choices, dataset)), resolve_model(choices, dataset).fields
    columns_by_user = {f"the formula of {quote_text(other)}": list_inputs(text) for other, text in formulas.items()}
    columns_by_user["the model"] = list(get_columns(tuple(model[field] for field in _COLUMN_FIELDS)))
    columns_by_user |= {f"the pinned {label}": spec.columns for label, spec in choices.pinned.items()}
    users = [user for user, columns in columns_by_user.items() if select_required([(name, formulas[name])], columns)]
    if users:
        verb = "uses" if len(users) == 1 else "use"
        raise lr.ModelError(
            f"{quote_text(name)} cannot be {action}, because {join_items(users)} {verb} it. Remove it there first."
        )


def list_levels(dataset: Dataset, column: str) -> dict[str, str]:
    """Return the label of each level of `column`, by the name that `Category.reference` takes."""
    return dataset.cache.get_or_compute((list_levels, column), lambda: list_level_labels(dataset.table.frame, column))


def change_fields(choices: Choices, dataset: Dataset, **changes: Any) -> Choices:
    """Return `choices` with `changes` to the model. A changed field no longer returns with an earlier response."""
    if "x" in changes and not changes["x"]:  # whatever is added next does not come from the search
        changes["search"] = None
    dropped = {*changes, "search"} if "x" in changes else set(changes)
    models_by_response = {
        response: {name: value for name, value in model.items() if name not in dropped}
        for response, model in choices.models_by_response.items()
    }
    return structs.replace(
        choices, model=_merge_fields(choices, dataset, changes), models_by_response=models_by_response
    )


def change_response(choices: Choices, dataset: Dataset, response: str) -> Choices:
    """Return `choices` for another response, which swaps with the current one if it is a predictor.

    A response that was in use before gets back the fields that have not been edited since.
    """
    current = resolve_model(choices, dataset).fields
    previous = current["y"]
    if response == previous:
        return choices
    swapped = [previous if _is_main_term(term, response) else term for term in current["x"]]
    changes: dict[str, Any] = {"y": response, "x": tuple(dict.fromkeys(_remove_columns(swapped, [response])))}
    changes |= {name: None for name in ("weights", "cluster", "time") if current[name] == response}
    if isinstance(current["cluster"], tuple) and response in current["cluster"]:
        changes["cluster"] = next(name for name in current["cluster"] if name != response)
    changes |= {"search": None, "absorb": tuple(name for name in current["absorb"] if name != response)}
    restored = dict(choices.models_by_response.get(response, {}))
    if current["errors"] not in ("classical", "HC1"):  # which cannot be clustered
        restored.pop("cluster", None)
    changes |= restored
    models_by_response = {**choices.models_by_response, previous: {name: current[name] for name in _RESPONSE_FIELDS}}
    return structs.replace(
        choices, model=_merge_fields(choices, dataset, changes), models_by_response=models_by_response
    )


def add_predictors(model: ResolvedModel, columns: Iterable[str]) -> tuple[TermLike, ...]:
    """Return the terms with each of `columns` that has no term of its own."""
    main_terms = model.main_terms
    added = [name for name in dict.fromkeys(columns) if name not in main_terms and name != model.fields["y"]]
    return (*main_terms.values(), *added, *model.further_terms)


def remove_predictors(model: ResolvedModel, columns: Collection[str]) -> tuple[TermLike, ...]:
    return _remove_columns(model.fields["x"], columns)


def absorb_columns(model: ResolvedModel, columns: Sequence[str]) -> ModelFields:
    """Return the changes that absorb exactly `columns`. A new one loses its own term, and keeps its interactions."""
    replaced = [
        term for name, term in model.main_terms.items() if name in columns and name not in model.fields["absorb"]
    ]
    changes: dict[str, Any] = {"absorb": tuple(columns)}
    if replaced:
        # A plain name in an interaction stands for the column as its own term treats it.
        parts = {term.column: term for term in replaced if isinstance(term, Variable)}
        changes["x"] = tuple(
            Interaction(tuple(parts.get(part, part) if isinstance(part, str) else part for part in term.factors))
            if isinstance(term, Interaction)
            else term
            for term in model.fields["x"]
            if term not in replaced
        )
    return {**changes, "intercept": True} if columns else changes


def find_absorbable(model: ResolvedModel, dataset: Dataset) -> tuple[str, int] | None:
    """Return the category with the most levels and their count, if it has many and is only a control."""
    fields, frame = model.fields, dataset.table.frame
    if fields["estimator"].is_penalized or fields["min_level_count"] or len(fields["absorb"]) >= MAX_ABSORBED:
        return None
    required = {fields["focus"], *get_columns(tuple(model.further_terms))}
    counts = {
        name: dataset.cache.get_or_compute((find_absorbable, name), frame[name].nunique)
        for name, term in model.main_terms.items()
        if name not in required
        and (isinstance(term, Category) or name not in (*dataset.roles.numeric, *dataset.roles.dates))
    }
    offers = [(name, count) for name, count in counts.items() if MIN_OFFERED_LEVELS <= count <= len(frame) / 2]
    return max(offers, key=lambda offer: offer[1]) if offers and len(model.predictors) > 1 else None


def replace_main_term(model: ResolvedModel, variable: Variable) -> tuple[TermLike, ...]:
    """Return the terms with `variable` in place of its column's term."""
    previous = model.main_terms[variable.column]
    new_term = variable.column if variable == Numeric(variable.column) else variable
    return tuple(dict.fromkeys(new_term if term == previous else term for term in model.fields["x"]))


def _merge_fields(choices: Choices, dataset: Dataset, changes: ModelFields) -> ModelFields:
    """Return the model with `changes`, and with no field that is at its default."""
    model = {**(choices.model or get_model_fields(dataset.preset)), **changes}
    return {name: value for name, value in model.items() if value != _DEFAULTS.get(name, MISSING)}


def _is_main_term(term: TermLike, column: str) -> bool:
    return not isinstance(term, Interaction) and column in get_columns(term)


def _remove_columns(terms: Iterable[TermLike], columns: Collection[str]) -> tuple[TermLike, ...]:
    removed = set(columns)
    return tuple(term for term in terms if removed.isdisjoint(get_columns(term)))


def _resolve_term(term: TermLike, dataset: Dataset) -> tuple[TermLike, str]:
    """Return the nearest term that the column's type and levels allow, and a sentence if that is another."""
    if not isinstance(term, Variable):
        return term, ""
    name = quote_text(term.column)
    if isinstance(term, Category):
        if term.reference is None:
            return term, ""
        levels, reference = list_levels(dataset, term.column), format_level(term.reference)
        matches = [level for level in levels if reference.casefold() in (level.casefold(), levels[level].casefold())]
        if reference in levels or len(matches) == 1:
            return replace(term, reference=reference if reference in levels else matches[0]), ""
        return replace(term, reference=None), f"{name} has no level {quote_text(reference)} here to be its reference."
    column_type = get_column_type(dataset.table.frame[term.column])
    if column_type == TEXT or (column_type == DATE and term.transform_name):
        return term.column, f"{name} has the type {column_type} here, so it is taken as it is."
    return term, ""

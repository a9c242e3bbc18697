"""Defines the options that describe a model, and builds its `Spec`. A column name is never parsed as a formula."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from linreg_core.computed.columns import Definition, add_computed_columns
from linreg_core.data.series import resolve_column_name
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Estimator
from linreg_core.estimators.penalized import Lasso, Ridge
from linreg_core.formatting import quote_text
from linreg_core.inference.covariance_types import COVARIANCE_TYPES
from linreg_core.spec.filters import parse_filter
from linreg_core.spec.holdout import Holdout, LastRows, Latest, RandomShare
from linreg_core.spec.spec import MISSING_STRATEGIES, Inverse, Spec
from linreg_core.terms.base import Part, Variable
from linreg_core.terms.categorical import Category
from linreg_core.terms.interaction import Interaction
from linreg_core.terms.numeric import Numeric, split_response
from linreg_core.terms.spline import Spline

# For each option, the fields of `Numeric` that it sets, and its help text.
_NUMERIC_OPTIONS: dict[str, tuple[dict[str, str], str]] = {
    "log": ({"transform": "log"}, "take the natural log of a predictor or the response"),
    "sqrt": ({"transform": "sqrt"}, "take the square root of a predictor or the response"),
    "reciprocal": ({"transform": "reciprocal"}, "take 1 over a predictor"),
    "centre": ({"scaling": "centred"}, "subtract a predictor's mean"),
    "standardize": ({"scaling": "standardized"}, "also divide by its standard deviation"),
}
_PENALIZED_ESTIMATORS = {"ridge": Ridge, "lasso": Lasso}


class MissingAction(argparse.Action):
    """`--missing impute` chooses imputation. Any other value is appended, as a mark for a missing value in the file."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        if value == "impute":
            options.missing_strategy = value
        else:
            setattr(options, self.dest, [*getattr(options, self.dest, ()), value])


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that all the models of a comparison share."""
    add_option = parser.add_argument
    add_option(
        "--analysis", type=Path, metavar="FILE", help="take the reading, the rows and the models from a saved analysis"
    )
    parser.set_defaults(missing_strategy=None)  # which `MissingAction` sets
    add_option("--y", metavar="COL", help="the response")
    add_option(
        "--compute",
        action="append",
        default=[],
        metavar="NAME=FORMULA",
        help='add a column such as "ratio=[rooms]/[area]", which any other option can name',
    )
    add_option(
        "--where", action="append", default=[], metavar="TEST", help='use only rows such as "price<10" or "shop=A|B"'
    )
    add_option("--exclude", type=int, nargs="+", action="extend", default=[], metavar="ROW", help="by line in the file")
    add_option("--time", metavar="COL", help="the column that orders a series, if the rows do not")
    add_option("--level", type=float, help="confidence level (default 0.95)")
    add_holdout = parser.add_mutually_exclusive_group().add_argument
    add_holdout("--test-share", type=float, metavar="SHARE", help="hold out a random share of the rows, such as 0.2")
    add_holdout("--test-last", type=int, metavar="K", help="hold out the last K rows")
    add_holdout("--test-latest", metavar="COL=K", help="hold out the rows of the K latest values, such as month=6")
    add_option("--test-by-row", action="store_true", help="hold out rows whatever the clusters or the time column")
    add_option("--seed", type=int, default=0, help="for random splits (default 0)")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that can differ between the models of a comparison."""
    group = parser.add_argument_group("model", "Options that name a column can be repeated.")
    add_option = group.add_argument

    def add_repeatable(flag: str, help_text: str, metavar: str = "COL", **settings: Any) -> None:
        add_option(flag, action="append", default=[], metavar=metavar, help=help_text, **settings)

    add_repeatable("--x", "a predictor")
    for name, (_, help_text) in _NUMERIC_OPTIONS.items():
        add_repeatable(f"--{name}", help_text)
    add_repeatable("--poly", "use a predictor's powers up to K", "COL=K")
    add_repeatable("--spline", "use a natural cubic spline in a predictor (default 4 df)", "COL[=DF]")
    add_repeatable("--category", "treat a predictor's numbers as levels")
    add_repeatable("--reference", "the level that a category's others are compared with", "COL=LEVEL")
    add_repeatable("--interact", "add the interaction of two or more predictors", nargs="+")
    add_option("--focus", metavar="COL", help="the predictor of interest (default: the largest share of R^2)")
    add_option("--degree", type=int, default=1, metavar="K", help="use each predictor's powers up to K (default 1)")
    add_option("--no-intercept", dest="intercept", action="store_false", help="fit through the origin")
    add_option(
        "--min-level-count", type=int, metavar="N", help="pool the levels with fewer than N rows, and unseen ones"
    )
    add_weights = group.add_mutually_exclusive_group().add_argument
    add_weights("--weights", metavar="COL", help="a column of weights")
    add_weights("--weights-inverse", dest="weights", type=Inverse, metavar="COL", help="weights of 1/COL")
    add_weights(
        "--weights-inverse-square", dest="weights", type=lambda name: Inverse(name, 2), metavar="COL", help="of 1/COL^2"
    )
    add_option("--errors", choices=COVARIANCE_TYPES, default="classical", help="the standard errors; HAC is Newey-West")
    add_repeatable("--cluster", "cluster the errors by a column, or by two")
    add_repeatable("--absorb", "absorb the fixed effects of a column, or of up to three")
    add_option("--lags", type=int, metavar="L", help="for HAC")
    add_option("--estimator", choices=["ols", *_PENALIZED_ESTIMATORS], default="ols", help="default: least squares")
    add_option("--penalty", type=float, metavar="X", help="for ridge or lasso (default: by cross-validation)")


def add_missing_strategy_option(parser: argparse.ArgumentParser) -> None:
    """Add `--missing` to the parser of one compared model, which has no reading option of that name."""
    parser.add_argument("--missing", dest="missing_strategy", choices=MISSING_STRATEGIES)


def has_model_options(options: argparse.Namespace) -> bool:
    """Return whether any option that describes a model differs from its default."""
    parser = argparse.ArgumentParser()
    add_model_options(parser)
    defaults: dict[str, Any] = {**vars(parser.parse_args([])), "y": None, "model": [], "time": None}
    defaults["missing_strategy"] = None
    return any(getattr(options, name, default) != default for name, default in defaults.items())


def build_spec(frame: pd.DataFrame, data_options: argparse.Namespace, model_options: argparse.Namespace) -> Spec:
    """Return the `Spec` that the options describe, with each name spelled as in `frame`."""
    computed = parse_definitions(data_options)
    frame = add_computed_columns(frame, computed)
    response = resolve_column_name(frame, data_options.y)
    predictors = [resolve_column_name(frame, name) for name in model_options.x]
    terms: dict[str, Part] = {name: name for name in (*predictors, response)}
    for name, term_type, fields in _iterate_term_options(frame, model_options):
        _update_term(terms, resolve_column_name(frame, name), term_type, fields)
    interactions = [Interaction(tuple(names)) for names in model_options.interact]
    return Spec(
        response,
        (*(terms[name] for name in predictors), *interactions),
        intercept=model_options.intercept,
        degree=model_options.degree,
        level=0.95 if data_options.level is None else data_options.level,
        holdout=_parse_holdout(frame, data_options),
        filters=tuple(parse_filter(text, frame) for text in data_options.where),
        transform=split_response(terms[response])[1],
        weights=model_options.weights,
        errors=model_options.errors,
        cluster=tuple(model_options.cluster),
        absorb=tuple(model_options.absorb),
        lags=model_options.lags,
        time=data_options.time,
        exclude=tuple(data_options.exclude),
        estimator=_parse_estimator(model_options),
        focus=model_options.focus,
        missing=model_options.missing_strategy or data_options.missing_strategy or Spec.missing,
        min_level_count=model_options.min_level_count,
        computed=computed,
    ).resolve_names(frame.columns)


def apply_row_options(frame: pd.DataFrame, spec: Spec, options: argparse.Namespace) -> Spec:
    """Return a saved `spec` with the computed columns, filters and exclusions of `options` added.

    A level or a hold-out in `options` replaces the saved one.
    """
    spec = replace(spec, computed=(*spec.computed, *parse_definitions(options)))
    if options.compute or options.where or options.test_latest:
        frame = add_computed_columns(frame, spec.computed)
    return replace(
        spec,
        filters=(*spec.filters, *(parse_filter(text, frame) for text in options.where)),
        exclude=(*spec.exclude, *options.exclude),
        level=spec.level if options.level is None else options.level,
        holdout=_parse_holdout(frame, options) or spec.holdout,
    )


def _iterate_term_options(
    frame: pd.DataFrame, options: argparse.Namespace
) -> Iterator[tuple[str, type[Variable], dict[str, Any]]]:
    """Yield the column name, the term type and the term's fields for each option that modifies a term."""
    for option, (fields, _) in _NUMERIC_OPTIONS.items():
        for name in getattr(options, option):
            yield name, Numeric, fields
    for text in options.poly:
        name, degree = _split_assignment(frame, text, "--poly x=2")
        yield name, Numeric, {"degree": int(degree) if degree.isdecimal() else degree}
    for text in options.spline:
        name, df = (
            (text, "4") if text in frame.columns or "=" not in text else _split_assignment(frame, text, "--spline x=4")
        )
        yield name, Spline, {"df": int(df) if df.isdecimal() else df}
    for name in options.category:
        yield name, Category, {}
    for text in options.reference:
        name, level = _split_assignment(frame, text, "--reference region=North")
        yield name, Category, {"reference": level}


def _update_term(terms: dict[str, Part], name: str, term_type: type[Variable], fields: dict[str, Any]) -> None:
    """Set `fields` on `terms[name]`, unless an earlier option gave it another type or other values."""
    if name not in terms:
        raise ModelError(f"{quote_text(name)} is not in the model. Add it with --x.")
    term = term_type(name, **fields) if terms[name] == name else terms[name]
    if not isinstance(term, term_type) or any(getattr(term, key) not in (None, value) for key, value in fields.items()):
        raise ModelError(f"Two options treat {quote_text(name)} in different ways. Leave one out.")
    terms[name] = replace(term, **fields)


def _split_assignment(frame: pd.DataFrame, text: str, example: str) -> tuple[str, str]:
    """Split "COL=VALUE" at the first "=" that follows a column name. Either side may contain "=" itself."""
    indices = [index for index, char in enumerate(text) if char == "="]
    if not indices:
        raise ModelError(f"{quote_text(text)} lacks its value. Write it as in {example}.")
    split_index = next((index for index in indices if text[:index] in frame.columns), indices[0])
    return text[:split_index], text[split_index + 1 :]


def parse_definitions(options: argparse.Namespace) -> tuple[Definition, ...]:
    definitions = []
    for text in options.compute:
        name, separator, formula = text.partition("=")
        if not separator or name.lstrip().startswith("["):
            raise ModelError(f'{quote_text(text)} lacks a plain name. Write it as in --compute "ratio=[rooms]/[area]".')
        definitions.append((name.strip(), formula.strip()))
    return tuple(definitions)


def _parse_estimator(options: argparse.Namespace) -> Estimator:
    if options.estimator in _PENALIZED_ESTIMATORS:
        return _PENALIZED_ESTIMATORS[options.estimator](options.penalty)
    if options.penalty is not None:
        raise ModelError("--penalty belongs to ridge and lasso. Add --estimator ridge or lasso, or leave it out.")
    return Spec.estimator


def _parse_holdout(frame: pd.DataFrame, options: argparse.Namespace) -> Holdout | None:
    if options.test_latest is not None:
        name, count = _split_assignment(frame, options.test_latest, "--test-latest month=6")
        # `Latest` rejects a count that is not an integer, and names it in the error.
        return Latest(resolve_column_name(frame, name), int(count) if count.isdecimal() else count)  # type: ignore[arg-type]
    if options.test_share is not None:
        return RandomShare(options.test_share, options.seed, options.test_by_row)
    return None if options.test_last is None else LastRows(options.test_last, options.test_by_row)

"""Every choice about a model, as one frozen value.

The fields of `Spec` are listed only in its class. The keywords of `fit`, renaming, refitting, comparison, the saved
analysis and the script all derive from their declarations.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from linreg_core.arrays import Values, Vector
from linreg_core.computed.columns import Definition, check_definitions, get_source_columns, select_required
from linreg_core.data.lookup import find_name, normalize_name
from linreg_core.errors import ModelError
from linreg_core.estimators import ESTIMATOR_TYPES
from linreg_core.estimators.base import Estimator
from linreg_core.estimators.ols import LeastSquares
from linreg_core.formatting import quote_items, quote_text
from linreg_core.inference.covariance_types import COVARIANCE_TYPES, Clustered, CovarianceType
from linreg_core.spec.filters import Filter
from linreg_core.spec.holdout import HOLDOUT_TYPES, Holdout
from linreg_core.spec.search import FeatureSearch
from linreg_core.spec_value import ColumnValue, SavedForm, SpecValue, get_columns, rename_columns
from linreg_core.terms import TERM_TYPES
from linreg_core.terms.base import Term, TermLike
from linreg_core.terms.numeric import TRANSFORMS, apply_transform, check_degree, format_transformed, split_response

MAX_TERMS = 2_000
MAX_ABSORBED = 3
MAX_CLUSTER_COLUMNS = 2
MISSING_STRATEGIES = ("drop", "impute")

_NO_NAMES = ()

type JsonObject = dict[str, Any]


@dataclass(frozen=True)
class Inverse(ColumnValue):
    """Weights of 1 / `column`^`power`."""

    power: int = 1

    public_name = "Inverse"

    class Saved(SavedForm):
        inverse: str
        power: int | float

    def __post_init__(self) -> None:
        if self.power not in (1, 2):
            raise ModelError(f"Inverse weights have a power of 1 or 2, not {self.power!r}.")

    def __str__(self) -> str:
        return f"1/{self.column}²" if self.power == 2 else f"1/{self.column}"


@dataclass(frozen=True)
class Option:
    """What other modules need to know about a field of `Spec`.

    key: its key in a saved analysis and its keyword in a script. It never changes.
    saved_type: the type that the saved JSON must have.
    value_types: the classes that a JSON object in it can stand for.
    has_columns: its strings and values name columns.
    is_shared: all models of one analysis have the same value.
    is_kept_in_refit: false if it only selects rows, adds columns to the frame, or changes standard errors or words.
    format_version: the first version of the saved format that has it.
    """

    key: str
    saved_type: Any
    value_types: Sequence[type[SpecValue]] = ()
    has_columns: bool = False
    is_shared: bool = False
    is_kept_in_refit: bool = True
    format_version: int = 1


def _declare_option(key: str, saved_type: Any, default: Any = MISSING, **properties: Any) -> Any:
    return field(default=default, metadata={Option: Option(key, saved_type, **properties)})


def _declare_row_option(key: str, saved_type: Any, default: Any, **properties: Any) -> Any:
    return _declare_option(key, saved_type, default, is_shared=True, is_kept_in_refit=False, **properties)


def _declare_error_option(key: str, saved_type: Any, default: Any, **properties: Any) -> Any:
    return _declare_option(key, saved_type, default, is_kept_in_refit=False, **properties)


@dataclass(frozen=True)
class Spec:
    """A model of the column `y`, after `transform`, on the terms `x`. docs/api.md describes the other fields."""

    y: str = _declare_option("y", str, has_columns=True)
    x: tuple[TermLike, ...] = _declare_option("x", list[str | JsonObject], value_types=TERM_TYPES, has_columns=True)
    intercept: bool = _declare_option("intercept", bool, True)
    degree: int = _declare_option("degree", int, 1)
    level: float = _declare_option("level", float, 0.95, is_shared=True)
    holdout: Holdout | None = _declare_row_option(
        "holdout", JsonObject | None, None, value_types=HOLDOUT_TYPES, has_columns=True
    )
    filters: tuple[Filter, ...] = _declare_row_option(
        "filters", list[JsonObject], (), value_types=[Filter], has_columns=True
    )
    transform: str | None = _declare_option("transform", str | None, None)
    weights: str | Inverse | None = _declare_option(
        "weights", str | JsonObject | None, None, value_types=[Inverse], has_columns=True
    )
    errors: str = _declare_error_option("errors", str, "classical")
    cluster: str | tuple[str, ...] | None = _declare_error_option(
        "cluster", str | list[str] | None, None, has_columns=True
    )
    lags: int | None = _declare_error_option("lags", int | None, None)
    time: str | None = _declare_error_option("time", str | None, None, has_columns=True)
    exclude: tuple[int, ...] = _declare_row_option("exclude", list[int], ())
    estimator: Estimator = _declare_option("estimator", JsonObject, LeastSquares(), value_types=ESTIMATOR_TYPES)
    focus: str | None = _declare_option(
        "focus", str | None, None, has_columns=True, is_kept_in_refit=False, format_version=4
    )
    missing: str = _declare_option("missing", str, "drop", format_version=4)
    min_level_count: int | None = _declare_option("min_level_count", int | None, None, format_version=4)
    computed: tuple[Definition, ...] = _declare_row_option("computed", list[tuple[str, str]], (), format_version=4)
    search: FeatureSearch | None = _declare_option(
        "search", JsonObject | None, None, value_types=[FeatureSearch], is_kept_in_refit=False, format_version=4
    )
    absorb: tuple[str, ...] = _declare_option("absorb", list[str], _NO_NAMES, has_columns=True, format_version=4)

    def __post_init__(self) -> None:
        self._normalize_groups()
        self._check_columns()
        self._check_errors()
        self._check_preparation()
        check_degree(self.degree)
        check_coefficient_count(self.intercept + len(self.x))
        if not (isinstance(self.level, float | Real) and 0 < float(self.level) < 1):
            raise ModelError(f"The level must lie between 0 and 1, such as 0.95, not {self.level!r}.")
        if self.holdout is not None and not isinstance(self.holdout, Holdout):
            raise ModelError(
                f"A hold-out is RandomShare(share, seed), LastRows(k) or Latest(column, k), not {self.holdout!r}."
            )
        if not all(isinstance(condition, Filter) for condition in self.filters):
            raise ModelError('Each filter must be a Filter, such as Filter("price", "<", 10).')
        if not isinstance(self.estimator, Estimator):
            raise ModelError(f"{self.estimator!r} is not an estimator. Use Ridge() or Lasso(), or leave it out.")
        if self.estimator.is_penalized and self.errors != "classical":
            raise ModelError(
                f"{self.estimator.public_name} regression has no standard errors, so they cannot be {self.errors}. "
                "Leave out the choice of errors, or use least squares."
            )
        self._check_absorbed()
        if not all(isinstance(row, Integral) and not isinstance(row, bool) for row in self.exclude):
            raise ModelError("Rows are excluded by their number in the file, such as exclude=[7, 12].")
        object.__setattr__(self, "exclude", tuple(sorted(set(map(int, self.exclude)))))

    @property
    def response(self) -> str:
        """The label of what is fitted, such as log(price)."""
        return format_transformed(self.y, self.transform)

    @cached_property
    def predictors(self) -> list[str]:
        """The columns of the terms, in order of first use."""
        return list(dict.fromkeys(get_columns(tuple(self.x))))

    @property
    def columns(self) -> list[str]:
        """Every column that the model reads."""
        others = tuple(getattr(self, name) for name in _COLUMN_FIELDS if name not in ("y", "x"))
        return list(dict.fromkeys([self.y, *self.predictors, *get_columns(others)]))

    @property
    def prediction_columns(self) -> list[str]:
        """The predictors, the absorbed columns, and any column of the weights, which a prediction interval needs."""
        return list(dict.fromkeys([*self.predictors, *self.absorb, *get_columns(self.weights)]))

    @property
    def cluster_columns(self) -> tuple[str, ...]:
        return tuple(get_columns(self.cluster))

    @property
    def first_cluster(self) -> str | None:
        """The cluster column that hold-outs, folds and resampling follow."""
        return self.cluster[0] if isinstance(self.cluster, tuple) else self.cluster

    @property
    def imputable_predictors(self) -> list[str]:
        """The predictors that `missing="impute"` fills: all but those that also give weights, groups or times."""
        others = get_columns((self.weights, self.cluster, self.time, self.absorb))
        return [name for name in self.predictors if name not in others]

    @property
    def covariance_type(self) -> CovarianceType:
        covariance_type = COVARIANCE_TYPES[self.errors] if self.cluster is None else Clustered
        return covariance_type(self.cluster_columns, self.lags, self.time)

    def rename_columns(self, rename: Callable[[str], str]) -> Spec:
        if all(rename(name) == name for name in self.columns):
            return self
        return replace(self, **{name: rename_columns(getattr(self, name), rename) for name in _COLUMN_FIELDS})

    def resolve_names(self, available: Collection[str]) -> Spec:
        """Return the model with each column in the spelling of `available`, or of its computed column."""
        names = dict.fromkeys([*available, *dict(self.computed)])
        return self.rename_columns(lambda name: find_name(name, names, ModelError))

    def select_definitions(self, names: Iterable[str]) -> tuple[Definition, ...]:
        """Return the computed columns that the columns `names` are or depend on."""
        return select_required(self.computed, names) if self.computed else ()

    def list_source_columns(self, available: Collection[str], names: Sequence[str] | None = None) -> list[str]:
        """Return those of `available` that `names`, by default `columns`, are or are computed from."""
        names = self.columns if names is None else names
        if not self.computed and all(name in available for name in names):
            return list(names)
        keys = {normalize_name(name) for name in get_source_columns(self.computed, names)}
        return [name for name in available if normalize_name(name) in keys]

    def for_refit(self) -> Spec:
        """Return the model with only the choices that determine the fitted values on given rows."""
        return Spec(**{name: getattr(self, name) for name, option in OPTIONS.items() if option.is_kept_in_refit})

    def with_shared_options(self, source: Spec) -> Spec:
        return replace(self, **{name: getattr(source, name) for name, option in OPTIONS.items() if option.is_shared})

    def compute_weights(self, column: Values) -> Vector:
        """Return the weights from the values of their column. Inverse weights are NaN unless positive."""
        column = column.astype(np.float64, copy=False)
        if not isinstance(self.weights, Inverse):
            return column
        with np.errstate(over="ignore"):
            weights = apply_transform(column**self.weights.power, "reciprocal")
        return np.where(weights > 0, weights, np.nan)

    def _normalize_groups(self) -> None:
        """Make `absorb` a tuple, and `cluster` one only if it has two columns."""
        if self.absorb is not _NO_NAMES:
            object.__setattr__(self, "absorb", _to_names(self.absorb, "absorb", MAX_ABSORBED))
        if self.cluster is not None:
            names = _to_names(self.cluster, "cluster", MAX_CLUSTER_COLUMNS)
            object.__setattr__(self, "cluster", names if len(names) > 1 else next(iter(names), None))

    def _check_absorbed(self) -> None:
        if not self.absorb:
            return
        if self.y in self.absorb:
            raise ModelError(f"{quote_text(self.y)} is the response, so it cannot be absorbed. Choose another column.")
        if not self.intercept:
            raise ModelError(
                f"The fixed effects of {quote_items(self.absorb)} include a constant, so the intercept cannot be "
                "left out. Keep the intercept: the table shows none."
            )
        if not isinstance(self.estimator, LeastSquares):
            raise ModelError(
                f"{self.estimator.public_name} regression cannot absorb the fixed effects of "
                f"{quote_items(self.absorb)}. Use least squares, or add them as categories."
            )

    def _check_columns(self) -> None:
        if isinstance(self.filters, list):
            object.__setattr__(self, "filters", tuple(self.filters))
        object.__setattr__(self, "x", tuple(self.x))
        try:
            hash((self.y, self.weights, self.cluster, self.time, self.focus))
            distinct_terms = set(self.x)
        except TypeError as error:
            raise ModelError(
                "The response, predictors, weights, cluster and focus go by column name. Put any values in the table."
            ) from error
        if not self.x:
            raise ModelError(f"No predictor is chosen. Choose at least one column to explain {quote_text(self.y)}.")
        if self.y in self.predictors:
            raise ModelError(f"{quote_text(self.y)} is the response, so it cannot be a predictor too. Remove it.")
        if len(distinct_terms) < len(self.x):
            repeated = Counter(self.x).most_common(1)[0][0]
            raise ModelError(f"{quote_text(repeated)} is chosen twice. Name each predictor once.")
        if self.transform is not None and not (self.transform in TRANSFORMS and TRANSFORMS[self.transform].inverse):
            raise ModelError("The response can be taken as it is, or as its log or its square root.")

    def _check_preparation(self) -> None:
        if not (isinstance(self.missing, str) and self.missing in MISSING_STRATEGIES):
            raise ModelError(f'`missing` is "drop" or "impute", not {self.missing!r}.')
        count = self.min_level_count
        if count is not None and (isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1):
            raise ModelError(f"The minimum rows of a level must be a whole number, 1 or more, not {count!r}.")
        if self.search is not None and not isinstance(self.search, FeatureSearch):
            raise ModelError(f"`search` is a FeatureSearch, as select_features sets it, not {self.search!r}.")
        object.__setattr__(self, "computed", _to_definitions(self.computed))

    def _check_errors(self) -> None:
        if self.errors not in list(COVARIANCE_TYPES):
            raise ModelError(
                f"The errors are one of {', '.join(COVARIANCE_TYPES)}, not {self.errors!r}. "
                "To cluster, name a cluster column."
            )
        if self.cluster is not None and self.errors not in ("classical", "HC1"):
            raise ModelError(
                f"Errors clustered by {quote_items(self.cluster_columns)} cannot also be {self.errors}. Choose one."
            )
        if self.lags is None:
            return
        if self.errors != "HAC":
            raise ModelError("Lags belong to Newey–West errors. Choose HAC errors, or leave out the lags.")
        if isinstance(self.lags, bool) or not isinstance(self.lags, Integral) or int(self.lags) < 0:
            raise ModelError(f"The lags must be a whole number, 0 or more, not {self.lags!r}.")


OPTIONS: dict[str, Option] = {spec_field.name: spec_field.metadata[Option] for spec_field in fields(Spec)}

_COLUMN_FIELDS = sorted(
    (name for name, option in OPTIONS.items() if option.has_columns), key=lambda name: OPTIONS[name].is_shared
)


def create_spec(y: TermLike, x: TermLike | Iterable[TermLike], **options: Any) -> Spec:
    """Return the `Spec` for the arguments of `fit`, which may be any iterables, one term or one excluded row."""
    column, transform = split_response(y)
    if "intercept" in options:
        options["intercept"] = bool(options["intercept"])
    if "filters" in options:
        options["filters"] = tuple(options["filters"])
    if "exclude" in options:
        options["exclude"] = tuple(rows) if isinstance(rows := options["exclude"], Iterable) else (rows,)
    return Spec(column, (x,) if isinstance(x, str | Term | int) else tuple(x), transform=transform, **options)


def _to_names(value: Any, keyword: str, limit: int) -> tuple[str, ...]:
    """Return None, a column name or a list of those as a tuple of at most `limit` distinct names."""
    names = () if value is None else tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(name, str | int) for name in names):
        raise ModelError(f"`{keyword}` takes a column name, or a list of up to {limit}. Put any values in the table.")
    if len(names) > limit:
        raise ModelError(f"`{keyword}` takes at most {limit} columns, not {quote_items(names)}. Remove the others.")
    if len(set(names)) < len(names):
        raise ModelError(f"`{keyword}` has {quote_text(Counter(names).most_common(1)[0][0])} twice. Name it once.")
    return names


def _to_definitions(computed: Any) -> tuple[Definition, ...]:
    """Return a mapping, or a sequence of pairs, as valid pairs of a name and a formula."""
    pairs = list(computed.items()) if isinstance(computed, Mapping) else () if computed is None else computed
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    ):
        raise ModelError('`computed` gives a formula for each name, such as {"ratio": "[rooms] / [area]"}.')
    definitions = tuple((name, formula) for name, formula in pairs)
    check_definitions(definitions)
    return definitions


def get_changed_fields(value: Any) -> dict[str, Any]:
    """Return the fields of the dataclass instance `value` that are not at their default."""
    values = ((value_field, getattr(value, value_field.name)) for value_field in fields(value))
    return {value_field.name: item for value_field, item in values if item != value_field.default}


def check_coefficient_count(count: int) -> None:
    if count > MAX_TERMS:
        raise ModelError(
            f"This model has {count:,} terms, and the limit is {MAX_TERMS:,}. "
            "Choose fewer predictors or interactions, or a lower degree."
        )

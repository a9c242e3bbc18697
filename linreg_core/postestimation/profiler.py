"""A model as a function of the predictors that can be set independently: its inputs.

A predictor that is computed from other predictors, or is their product, follows from them and is no input.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Values, Vector, compute_root_mean_square
from linreg_core.computed.columns import get_source_columns
from linreg_core.data.answers import get_answer_codes
from linreg_core.data.lookup import find_name, normalize_name
from linreg_core.data.series import encode_levels, format_level, require_numbers, to_dates, to_days
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_items, quote_text
from linreg_core.postestimation.effects import count_value_rows, is_transformed
from linreg_core.postestimation.structure import find_products
from linreg_core.results.fit import Fit
from linreg_core.results.new_inputs import list_computable
from linreg_core.results.prediction import Points
from linreg_core.terms.numeric import apply_transform

type Point = Mapping[str, float]  # by input, a number, days or a level code

_CURVE_POINTS = 61
_SAMPLE_ROWS = 1_000
_MINUTE, _MILLISECOND = 1 / 1440, 1 / 86_400_000  # in days


class Profiler:
    """Evaluates `fit` at values of its inputs. What it needs of the training rows is read once, on first use.

    inputs: the predictors that can be set, in the model's order.
    sources: for each other predictor, the inputs that it follows from.
    other_columns: the columns that a prediction can use but that the inputs do not give: weights and absorbed ones.
    """

    def __init__(self, fit: Fit) -> None:
        self.fit, predictors = fit, fit.spec.predictors
        self._definitions = list_computable(fit.spec.computed, predictors)
        self._computed = [name for name, _ in self._definitions if name in predictors]
        self._products = _order_products(find_products(fit), self._computed)
        self.inputs = [name for name in predictors if name not in self._computed and name not in self._products]
        given = {*predictors, *dict(self._definitions)}
        self.other_columns = [name for name in fit.spec.prediction_columns if name not in given]
        self.sources: dict[str, list[str]] = {}
        self._formula_columns: set[str] = set()
        for name, factors in self._products.items():
            self.sources[name] = self._expand_sources(factors)
        by_key = {normalize_name(name): name for name in predictors}
        for name in self._computed:
            columns = [by_key[normalize_name(column)] for column in get_source_columns(self._definitions, [name])]
            self.sources[name] = self._expand_sources(columns)
            self._formula_columns.update(columns)

    @property
    def averages_effects(self) -> bool:
        """Whether the model has fixed effects, and the inputs do not say which apply."""
        return any(name in self.other_columns for name in self.fit.spec.absorb)

    @cached_property
    def default_point(self) -> Point:
        """Each input's mean or commonest level, and the latest value of a date."""
        fit = self.fit
        return {
            name: self.round_date(name, fit.ranges[name][1]) if self.is_date(name) else fit.typical_values[name]
            for name in self.inputs
        }

    @cached_property
    def level_counts(self) -> dict[str, int]:
        """By input that takes only the values 0, 1, ..., their count. Those are categories and 0/1 columns."""
        fit, counts = self.fit, {}
        for name in self.inputs:
            if category := fit.design_info.categories.get(name):
                counts[name] = len(category.levels)
            elif fit.ranges[name] == (0, 1) and not self.is_date(name) and len(count_value_rows(fit, name)) == 2:
                counts[name] = 2
        return counts

    @cached_property
    def sample_indices(self) -> Indices:
        """At most 1,000 training rows."""
        rows = self.fit.training_indices
        return rows if len(rows) <= _SAMPLE_ROWS else np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False)

    @cached_property
    def term_inputs(self) -> list[list[str]]:
        """The inputs that each term depends on."""
        return [self._expand_sources(columns) for columns in self.fit.design_info.term_columns]

    @cached_property
    def unestimated_inputs(self) -> list[str]:
        """The inputs whose every coefficient is dropped, as collinear with other terms or with the fixed effects."""
        terms = zip(self.term_inputs, self.fit.term_slices, strict=True)
        estimated = {name for names, term in terms if self.fit.is_estimated[term].any() for name in names}
        return [name for name in self.inputs if name not in estimated]

    @cached_property
    def ranked_inputs(self) -> list[str]:
        """The inputs, by descending standard deviation of their terms' contribution to the fitted values."""
        fit = self.fit
        points = {name: fit.columns[name][self.sample_indices] for name in fit.spec.predictors}
        columns = fit.predictor.compute_centered_columns(fit.predictor.transform_points(points))
        coefficients = fit.predictor.centered_equation.coefficients
        contributions = {name: np.zeros(len(columns)) for name in self.inputs}
        for names, term in zip(self.term_inputs, fit.term_slices, strict=True):
            for name in names:
                contributions[name] += columns[:, term] @ coefficients[term]
        spreads = {name: compute_root_mean_square(values - values.mean()) for name, values in contributions.items()}
        return sorted(self.inputs, key=lambda name: -spreads[name])

    def is_date(self, name: str) -> bool:
        return name in self.fit.date_columns and name in self.fit.ranges

    def get_date_step(self, name: str) -> float:
        """Return the resolution of a date input in days: a day, a minute, or under two hours a millisecond."""
        low, high = self.fit.ranges[name]
        if not (low % 1 or high % 1):
            return 1.0
        return _MINUTE if high - low >= 120 * _MINUTE else _MILLISECOND

    def round_date(self, name: str, days: float) -> float:
        """Return the multiple of `get_date_step` that is nearest to `days` within the training range."""
        step, (low, high) = self.get_date_step(name), self.fit.ranges[name]
        count = min(max(round(days / step), math.ceil(low / step - 1e-6)), math.floor(high / step + 1e-6))
        return min(max(count * step, low), high)

    def create_grid(self, name: str, included_value: float | None = None) -> Vector:
        """Return the level codes of the input `name`, or ascending values over its range and `included_value`."""
        if name in self.level_counts:
            return np.arange(self.level_counts[name], dtype=np.float64)
        bounds = self.fit.ranges[name]
        extent = bounds if included_value is None else (*bounds, included_value)
        low, high = min(extent), max(extent)
        grids = [np.linspace(low, high, _CURVE_POINTS), np.array(extent)]
        if low > 0 and is_transformed(self.fit, name):  # such a curve bends most near zero
            grids.append(np.geomspace(low, high, _CURVE_POINTS // 2)[1:-1])
        grid = np.concatenate(grids)
        return np.unique(np.round(grid) if self.is_date(name) and self.get_date_step(name) == 1 else grid)

    def encode_value(self, name: str, value: Any) -> float:
        """Return the number, days or level code of `value`. Raises ModelError unless the input `name` can take it."""
        info = self.fit.design_info
        if category := info.categories.get(name):
            if (code := category.match_levels(pd.Index([value]), is_lenient=True)[0]) >= 0:
                return float(code)
            codes = category.index_levels()
            return codes[find_name(format_level(value), codes, ModelError, f"{quote_text(name)} level")]
        if self.is_date(name):
            number = float(to_days(pd.Series([value], name=name))[0])
        else:
            try:
                number = float(get_answer_codes(info.answers.get(name)).get(str(value).lower(), value))
            except TypeError, ValueError:
                number = math.nan
        if not math.isfinite(number):
            expected = "a date" if self.is_date(name) else "a finite number"
            if answers := info.answers.get(name):
                expected = " or ".join(map(quote_text, answers))
            raise ModelError(f"{quote_text(name)} cannot be {quote_text(value)}. Give {expected}.")
        return number

    def decode_value(self, name: str, value: float) -> Any:
        """Return the level's label, the yes/no word, the timestamp or the number for a predictor's `value`."""
        info = self.fit.design_info
        if category := info.categories.get(name):
            return category.levels[int(value)] if value >= 0 else None
        if self.is_date(name):
            return pd.Timestamp(to_dates(np.array([value]))[0])
        return info.answers[name][int(value)] if name in info.answers and value in (0, 1) else float(value)

    def resolve_input_name(self, name: str) -> str:
        name = find_name(name, self.fit.spec.predictors, ModelError, "predictor")
        if name in self.sources:
            raise ModelError(f"{quote_text(name)} follows from {quote_items(self.sources[name])}. Set that instead.")
        return name

    def complete_points(self, points: Points) -> dict[str, Values]:
        """Return every predictor's values, shape (n,), given those of the inputs. An unknown level has the code -1."""
        columns = self._add_products(points)
        if not self._computed:
            return columns
        frame = self.fit.complete_new_rows(self._create_frame(columns))
        for name in self._computed:
            if category := self.fit.design_info.categories.get(name):
                columns[name] = category.recode_column(encode_levels(frame[name]))
            else:
                columns[name] = (
                    to_days(frame[name]) if self.is_date(name) else require_numbers(frame[name], "a predictor")
                )
        return columns

    def create_new_rows(self, points: Points) -> pd.DataFrame:
        """Return `points` as rows for `Fit.predict`, which adds the computed columns."""
        return self._create_frame(self._add_products(points))

    def compute_means(self, points: Points) -> Vector:
        """Return the mean on the model's scale, with NaN where a term is undefined."""
        fit, columns = self.fit, self.complete_points(points)
        with np.errstate(all="ignore"):
            if fit.spec.absorb and not self.averages_effects:  # only `Fit.predict` adds the effect of a level
                means = apply_transform(
                    fit.predict(self.create_new_rows(points))["prediction"].to_numpy(), fit.spec.transform
                )
            else:
                means = fit.predictor.compute_means(columns)
        is_unknown_level = [columns[name] < 0 for name in self._computed if name in fit.design_info.categories]
        return np.where(np.any(is_unknown_level, axis=0) | ~np.isfinite(means), np.nan, means)

    def compute_curves(self, point: Point, grids: Mapping[str, Vector]) -> dict[str, dict[str, Values]]:
        """Return, by input of `grids`, prediction, ci_low, ci_high and extrapolated with the others at `point`."""
        fit, edges = self.fit, np.cumsum([0, *map(len, grids.values())])
        slices = dict(zip(grids, starmap(slice, pairwise(edges)), strict=True))
        points = {name: np.full(edges[-1], point[name], dtype=np.float64) for name in self.inputs}
        for name, rows in slices.items():
            points[name][rows] = grids[name]
        predictions = fit.predict(self.create_new_rows(points))
        table = {key: predictions[key].to_numpy() for key in ("prediction", "ci_low", "ci_high", "extrapolated")}
        return {name: {key: values[rows] for key, values in table.items()} for name, rows in slices.items()}

    @cached_property
    def _product_scales(self) -> dict[str, float]:
        """The constant by which each product column differs from the product of its factors."""
        scales = {}
        for name, factors in self._products.items():
            column, first, second = map(self.fit.get_training_values, (name, *factors))
            row = np.abs(column).argmax()
            scales[name] = float(column[row] / first[row] / second[row])
        return scales

    def _expand_sources(self, columns: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(source for name in columns for source in self.sources.get(name, [name])))

    def _add_products(self, points: Points) -> dict[str, Values]:
        categories = self.fit.design_info.categories
        arrays = (
            np.array(points[name], np.intp if name in categories else np.float64, ndmin=1) for name in self.inputs
        )
        columns = dict(zip(self.inputs, np.broadcast_arrays(*arrays), strict=True))
        for name, (first, second) in self._products.items():
            with np.errstate(over="ignore"):
                values = self._product_scales[name] * columns[first] * columns[second]
            clipped = np.clip(values, *self.fit.ranges[name])  # the file's column may be rounded
            columns[name] = np.where(np.isclose(values, clipped, rtol=1e-6, atol=0), clipped, values)
        return columns

    def _create_frame(self, columns: Mapping[str, Values]) -> pd.DataFrame:
        cells: dict[str, Any] = {}
        for name, values in columns.items():
            if category := self.fit.design_info.categories.get(name):
                labels, pooling = list[str | None](category.levels), category.pooling
                if name in self._formula_columns:  # a formula needs values that the file has
                    if pooling.pooled_code is not None and pooling.rare_names:
                        labels[pooling.pooled_code] = min(pooling.rare_names)
                    if pooling.missing_level_code is not None:
                        labels[pooling.missing_level_code] = None
                cells[name] = pd.array(labels, dtype="str").take(values)
            else:
                cells[name] = to_dates(values) if self.is_date(name) else values
        return pd.DataFrame(cells)


def _order_products(products: Mapping[str, tuple[str, str]], computed: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return `products` with each after its factors, less those that involve `computed` or depend on themselves."""
    pending = {name: factors for name, factors in products.items() if {name, *factors}.isdisjoint(computed)}
    ordered: dict[str, tuple[str, str]] = {}
    while ready := [name for name, factors in pending.items() if pending.keys().isdisjoint(factors)]:
        ordered |= {name: pending.pop(name) for name in ready}
    return ordered

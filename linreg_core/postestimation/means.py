"""Estimated marginal means of a factor's levels, and comparisons between them."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Vector
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_items, quote_text
from linreg_core.inference import multiple_comparisons
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation import reference_grid as grid
from linreg_core.postestimation.effects import format_predictor_value, list_moderators
from linreg_core.results.fit import Fit
from linreg_core.results.linear_functions import Estimands

ADJUSTMENT_LABELS = {"tukey": "Tukey", "holm": "Holm", "none": "None"}
MAX_COMPARISONS = 20_000  # all pairs of 200 levels

_CHUNK_SIZE = 2_000


@dataclass(frozen=True)
class _Cells:
    """The mean of each level within each group, the level varying fastest. Without `by`, `groups` is [""]."""

    fit: Fit
    predictor: str
    by: str | None
    levels: list[str]
    groups: list[str]
    means: Estimands

    def build_table(self, key: str, labels: list[str], columns: dict[str, Vector], notes: list[Note]) -> pd.DataFrame:
        """Return `columns` after the column `key`, which has `labels` for each group."""
        table = pd.DataFrame({key: labels * len(self.groups), **columns})
        row_labels = labels
        if self.by is not None:
            table.insert(0, "by", [group for group in self.groups for _ in labels])
            row_labels = [f"{label} where {self.by} is {group}" for group in self.groups for label in labels]
        return grid.attach_notes(table, [*notes, *grid.describe_undefined(row_labels, columns)])


def compute_marginal_means(fit: Fit, predictor: str, by: str | None = None) -> pd.DataFrame:
    """Return level, estimate, std_error, ci_low and ci_high of each level of `predictor`, on the reference grid.

    With `by`, there is a row for each of its levels or representative values too, in a first column `by`.
    The values are on the response's original scale. `attrs["notes"]` has the conventions and the reasons for NaN.
    """
    cells = _estimate_cells(fit, predictor, by)
    fit = cells.fit
    tests, offset = fit.linear_functions.test_each(cells.means, fit.spec.level), fit.predictor.centered_equation.offset
    columns = {name: fit.to_original_scale(tests[name] + offset) for name in ("estimate", "ci_low", "ci_high")}
    estimates = columns.pop("estimate")
    columns = {
        "estimate": estimates,
        "std_error": tests["std_error"] * _differentiate_inverse(fit, estimates),
    } | columns
    notes = grid.describe_grid(fit, [name for name in fit.spec.predictors if name not in (cells.predictor, cells.by)])
    notes += grid.describe_derived_predictors(fit, cells.predictor)
    if fit.spec.absorb:
        notes.append(create_note("means_at_average_effect", names=fit.spec.absorb))
    if fit.spec.transform:
        notes.append(create_note("back_transformed_means", name=fit.spec.y, transform=fit.spec.transform))
    if moderators := grid.list_other_moderators(fit, cells.predictor, cells.by):
        notes.append(create_note("means_hide_interaction", name=cells.predictor, moderators=moderators))
    if cells.by is not None and cells.by not in list_moderators(fit, cells.predictor):
        notes.append(create_note("no_interaction", name=cells.predictor, by=cells.by))
    return cells.build_table("level", cells.levels, columns, notes)


def compare_levels(
    fit: Fit, predictor: str, adjust: str | None = None, *, by: str | None = None, control: Hashable | None = None
) -> pd.DataFrame:
    """Return contrast, estimate, std_error, statistic, p_value, ci_low and ci_high for each pair of marginal means.

    With `control`, each other level is compared with that one. `adjust` is "tukey", "holm" or "none": by default
    Tukey for all pairs and Holm against a control. It applies to the p-values and intervals within each level of `by`.
    For a log response the estimates are ratios. `attrs["notes"]` has the conventions and the reasons for NaN.
    """
    adjust = resolve_adjustment(adjust, control)
    cells = _estimate_cells(fit, predictor, by)
    fit, levels = cells.fit, cells.levels
    if len(levels) < 2:
        raise ModelError(f"{quote_text(cells.predictor)} has one level in the rows used. Choose a column with more.")
    if control is None:
        first, second = np.triu_indices(len(levels), 1)
    else:
        control_index = grid.find_level_index(fit, cells.predictor, control)
        first, second = np.delete(np.arange(len(levels)), control_index), np.full(len(levels) - 1, control_index)
    if (count := len(first) * len(cells.groups)) > MAX_COMPARISONS:
        raise ComparisonLimitError(
            f"{quote_text(cells.predictor)} gives {count:,} pairs, and the limit is {MAX_COMPARISONS:,}. "
            "Compare with a control level, or pool the rare levels."
        )
    families = [_test_family(cells, index * len(levels), first, second, adjust) for index in range(len(cells.groups))]
    columns = {name: np.concatenate([family[name] for family in families]) for name in families[0]}
    notes = []
    if len(first) > 1:
        parameters = {"count": len(first), "mean_count": len(levels), "has_control": control is not None}
        notes.append(create_note("adjusted_comparisons", adjust=adjust, by=cells.by, **parameters))
    if fit.spec.transform:
        notes.append(create_note("transformed_comparisons", name=fit.spec.y, transform=fit.spec.transform))
    if is_ratio := fit.spec.transform == "log":
        columns |= {name: fit.to_original_scale(columns[name]) for name in ("estimate", "ci_low", "ci_high")}
        columns["std_error"] = columns["std_error"] * columns["estimate"]
    operands = [f"({level})" if " - " in level or " / " in level else level for level in levels]
    operator = "/" if is_ratio else "-"
    labels = [f"{operands[left]} {operator} {operands[right]}" for left, right in zip(first, second, strict=True)]
    return cells.build_table("contrast", labels, columns, notes)


class ComparisonLimitError(ModelError):
    """There are over `MAX_COMPARISONS` pairs."""


def resolve_adjustment(adjust: str | None, control: Hashable | None) -> str:
    if adjust is None:
        return "tukey" if control is None else "holm"
    if not isinstance(adjust, str) or adjust.lower() not in ADJUSTMENT_LABELS:
        raise ModelError(f"There is no adjustment {adjust!r}. The adjustments: {quote_items(ADJUSTMENT_LABELS)}.")
    return adjust.lower()


def _estimate_cells(fit: Fit, predictor: str, by: str | None) -> _Cells:
    grid.require_inference(fit, "Marginal means")
    fit, predictor, by = grid.resolve_grid_model(fit, predictor, by)
    factors = grid.find_factors(fit)
    if predictor not in factors:
        remedy = f"Choose among {quote_items(factors)}, or make" if factors else "Make"
        raise ModelError(
            f"{quote_text(predictor)} is a number in this model, so it has no levels. {remedy} it a category."
        )
    if by == predictor:
        raise ModelError(f"{quote_text(predictor)} cannot be compared within itself. Choose another predictor for by.")
    points, groups = {predictor: factors[predictor]}, [""]
    if by is not None:
        by_values = grid.list_grid_values(fit, by)
        grid.check_grid_size(len(by_values) * len(factors[predictor]), predictor, by)
        groups = [format_predictor_value(fit, by, value) for value in by_values]
        points = {predictor: np.tile(factors[predictor], len(groups)), by: by_values.repeat(len(factors[predictor]))}
    means = fit.linear_functions.evaluate_rows(grid.build_grid_rows(fit, points))
    return _Cells(fit, predictor, by, grid.list_levels(fit, predictor), groups, means)


def _test_family(cells: _Cells, offset: int, first: Indices, second: Indices, adjust: str) -> dict[str, Vector]:
    """Test the levels `first` against `second` in the group whose means start at `offset`.

    A comparison that has no test does not count towards the adjustment.
    """
    functions, level = cells.fit.linear_functions, cells.fit.spec.level
    chunks = [
        functions.test_each(cells.means.subtract_pairs(offset + first[rows], offset + second[rows]), level)
        for rows in (slice(start, start + _CHUNK_SIZE) for start in range(0, len(first), _CHUNK_SIZE))
    ]
    columns = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    is_tested = ~np.isnan(columns["p_value"])
    if adjust == "none" or is_tested.sum() < 2:
        return columns
    if adjust == "tukey":
        mean_count, statistics = len(np.union1d(first[is_tested], second[is_tested])), columns["statistic"][is_tested]
        columns["p_value"][is_tested] = multiple_comparisons.compute_tukey_p_values(
            statistics, mean_count, functions.df
        )
        critical_value = multiple_comparisons.compute_critical_tukey(mean_count, functions.df, level)
    else:
        columns["p_value"][is_tested] = multiple_comparisons.compute_holm_p_values(columns["p_value"][is_tested])
        critical_value = multiple_comparisons.compute_critical_bonferroni(int(is_tested.sum()), functions.df, level)
    margins = critical_value * columns["std_error"]
    return columns | {"ci_low": columns["estimate"] - margins, "ci_high": columns["estimate"] + margins}


def _differentiate_inverse(fit: Fit, estimates: Vector) -> Vector | float:
    """Return the derivative of the back-transformation where it gives `estimates`, for the delta method."""
    if fit.spec.transform is None:
        return 1.0
    return estimates if fit.spec.transform == "log" else 2 * np.sqrt(estimates)

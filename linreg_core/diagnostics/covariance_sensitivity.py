"""How another type of standard error would change the confidence interval of the focal effect."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.arrays import Mask, Vector, divide_or_nan
from linreg_core.diagnostics.focal_effect import find_focal_effect, get_reportable_mask
from linreg_core.formatting import format_number, quote_items
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec

MIN_WIDTH_FACTOR = 1.15  # a smaller change in an interval's width is ignored
_CAVEAT_WIDTH_FACTOR = 1.25  # a 95% interval that is too narrow by this factor covers 88%
_PROBLEM_WIDTH_RATIO = 2.0  # and by this factor only 67%


@dataclass(frozen=True)
class IntervalChange:
    """The change in the confidence interval of the effect `label`.

    `width_ratio` is the new width divided by the old, and `is_significant` is by the new interval. `other_terms` are
    the other coefficients whose significance changes.
    """

    label: str
    width_ratio: float
    changes_significance: bool
    is_significant: bool
    other_terms: tuple[str, ...]

    @property
    def width_factor(self) -> float:
        """The factor by which the interval widens or narrows, at least 1."""
        return max(self.width_ratio, 1 / self.width_ratio)

    @property
    def changes_conclusion(self) -> bool:
        return self.changes_significance or self.width_ratio >= _PROBLEM_WIDTH_RATIO

    @property
    def caveat(self) -> str:
        """A sentence on what is wrong with the present interval, or "" if that is immaterial."""
        if self.width_factor < _CAVEAT_WIDTH_FACTOR and not self.changes_significance:
            return ""
        direction = "narrow" if self.width_ratio > 1 else "wide"
        text = f"The interval for {self.label} is about {format_number(self.width_factor, 2)} times too {direction}"
        if self.changes_significance:
            text += f", and should {'exclude' if self.is_significant else 'include'} zero"
        return f"{text}."

    def describe_effect(self, errors_label: str) -> str:
        """Return sentences whose subject is `errors_label`, such as "Robust errors"."""
        if self.width_factor < MIN_WIDTH_FACTOR:
            text = f"{errors_label} would leave the interval for {self.label} much as it is."
        else:
            change = f"{format_number(self.width_ratio, 2)} times as wide"
            if self.changes_significance:
                change += f", so that it {'excludes' if self.is_significant else 'includes'} zero"
            text = f"{errors_label} would make the interval for {self.label} {change}."
        if self.other_terms:
            text += f" They would change the significance of {quote_items(self.other_terms, 3)}."
        return text


def compute_interval_change(fit: Fit, spec: Spec) -> IntervalChange:
    """Return the change under the standard errors of `spec`. An interval that either kind lacks is unchanged."""
    effect = find_focal_effect(fit)
    is_other = get_reportable_mask(fit)
    if effect.coefficient_index is not None:
        is_other[effect.coefficient_index] = False
    before, after = (
        pd.concat([effect.estimate_in(model), model.design_terms[is_other]]) for model in (fit, fit.with_errors(spec))
    )
    ratios = np.nan_to_num(divide_or_nan(_compute_widths(after), _compute_widths(before)), nan=1.0).clip(1e-9)
    is_significant = _is_significant(after, spec.level)
    is_material = np.maximum(ratios, 1 / ratios) >= MIN_WIDTH_FACTOR
    changes_significance = (_is_significant(before, spec.level) != is_significant) & is_material
    other_terms = tuple(fit.design_terms["term"][is_other][changes_significance[1:]])
    return IntervalChange(
        effect.label, float(ratios[0]), bool(changes_significance[0]), bool(is_significant[0]), other_terms
    )


def _compute_widths(terms: pd.DataFrame) -> Vector:
    return (terms["ci_high"] - terms["ci_low"]).to_numpy()


def _is_significant(terms: pd.DataFrame, level: float) -> Mask:
    return (terms["p_value"] < 1 - level).to_numpy()

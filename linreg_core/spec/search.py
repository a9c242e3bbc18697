"""The record that a model's predictors were chosen by a search of the data."""

from dataclasses import dataclass
from numbers import Integral

from linreg_core.errors import ModelError
from linreg_core.spec_value import SavedForm, SpecValue

METHOD_LABELS = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "best_subset": "best subset selection",
    "lasso": "the lasso",
}
CRITERION_LABELS = {"cv": "cross-validation", "aic": "AIC", "bic": "BIC"}


@dataclass(frozen=True)
class FeatureSearch(SpecValue):
    """`method` and `criterion` are those of `select_features`. It changes no estimate, and adds a note to the fit."""

    method: str
    criterion: str
    candidate_count: int

    public_name = "FeatureSearch"
    format_version = 4

    class Saved(SavedForm):
        method: str
        criterion: str
        candidate_count: int

    def __post_init__(self) -> None:
        for noun, value, labels in (
            ("method", self.method, METHOD_LABELS),
            ("criterion", self.criterion, CRITERION_LABELS),
        ):
            if value not in list(labels):
                raise ModelError(f"A search's {noun} is one of {', '.join(labels)}, not {value!r}.")
        count = self.candidate_count
        if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1:
            raise ModelError(f"A search's candidate_count must be a whole number, 1 or more, not {count!r}.")

    def __str__(self) -> str:
        return f"{METHOD_LABELS[self.method]} with {CRITERION_LABELS[self.criterion]}"

"""The types that the checks share: the rows that a check reads, and the result that it returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices
from linreg_core.fitting import try_fit_all_rows
from linreg_core.formatting import count_required_digits, format_number, quote_text
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec

OK, WARNING, PROBLEM, UNKNOWN = "ok", "warning", "problem", "unknown"

CHECK_TITLES = {
    "linearity": "Linearity",
    "constant_variance": "Constant variance",
    "independence": "Independence",
    "normality": "Normality of residuals",
    "collinearity": "Collinearity",
    "influence": "Influence",
}

MIN_DF_TO_TEST = 5  # with fewer residual degrees of freedom, no test is run
MIN_DF_TO_PASS = 12  # with fewer, a test has too little power for a non-significant result to mean OK
CONFIRMATION_ALPHA = 0.05  # the significance level at which a violation must persist without the outliers
MIN_CONFIRMED_FRACTION = 0.4  # and the fraction of its size that must remain

# A subsample of this size detects far smaller effects than any that raises an alarm.
SUBSAMPLE_ROWS = 10_000
_SUBSAMPLE_ROWS_PER_COEFFICIENT = 10


@dataclass(frozen=True)
class Fix:
    """A changed model that addresses a violated assumption."""

    label: str
    spec: Spec


@dataclass(frozen=True, eq=False)
class Check:
    """The result of checking one assumption.

    Attributes:
        name: A key of `CHECK_TITLES`.
        verdict: `OK`, `WARNING`, `PROBLEM` or `UNKNOWN`.
        seen: Sentences that describe the evidence.
        consequence: Sentences that describe its effect on the results.
        summary_clause: The violation as a noun phrase, for the card's summary.
        caveat: A sentence on how it affects the focal estimate or its interval, or "" if that is immaterial.
        side_effect: A sentence on what else it affects.
        column: The column that the violation is associated with.
        group_column: The column among whose groups the slope of `column` differs.
        lag: The length of the residuals' season, in time steps.
        rows: The rows that it is associated with, by their row number in the file.
        answered: Whether the model's standard errors already allow for it.
        compute_statistics: Called on first access to `statistics`.
        find_fixes: Called on first access to `fixes`.
    """

    name: str
    verdict: str
    seen: str
    consequence: str
    summary_clause: str = ""
    caveat: str = ""
    side_effect: str = ""
    column: str | None = None
    group_column: str | None = None
    lag: int | None = None
    rows: tuple[int, ...] = ()
    answered: bool = False
    compute_statistics: Callable[[], Mapping[str, float]] = field(default=dict, repr=False)
    find_fixes: Callable[[], Iterable[Fix]] = field(default=tuple, repr=False)

    @property
    def title(self) -> str:
        return CHECK_TITLES[self.name]

    @property
    def is_alarm(self) -> bool:
        return self.verdict in (WARNING, PROBLEM)

    @cached_property
    def statistics(self) -> dict[str, float]:
        """The textbook statistics on all training rows, as docs/checks.md defines them. They decide no verdict."""
        return {name: float(value) for name, value in self.compute_statistics().items()}

    @cached_property
    def fixes(self) -> tuple[Fix, ...]:
        """The suggested fixes, best first."""
        return tuple(self.find_fixes())


@dataclass(frozen=True, eq=False)
class Subsample:
    """The rows on which linearity, variance and normality are tested, and on which fixes are evaluated.

    They are all training rows of `full_fit`, or a seeded random sample if there are many. `outlier_indices` are the
    input indices of any isolated outliers. A violation that disappears without those rows is attributed to them.
    """

    full_fit: Fit
    outlier_indices: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    trial_scores: dict[Spec, tuple[float, int]] = field(default_factory=dict, init=False)  # cached by `fixes`

    @cached_property
    def row_indices(self) -> Indices:
        """The input indices of the sampled rows, ascending."""
        train_indices = self.full_fit.training_indices
        max_rows = max(SUBSAMPLE_ROWS, _SUBSAMPLE_ROWS_PER_COEFFICIENT * self.full_fit.design_info.coefficient_count)
        if len(train_indices) <= max_rows:
            return train_indices
        fit = self.full_fit
        level_counts = fit.absorbed_level_counts
        if level_counts and level_counts[name := max(level_counts, key=level_counts.__getitem__)] > max_rows / 10:
            # Rows drawn one by one would be nearly alone in their levels, so whole levels are drawn.
            units = fit.absorbed_columns[name]
            is_drawn = np.random.default_rng(0).random(len(units.levels)) < max_rows / len(train_indices)
            return np.asarray(train_indices[is_drawn[units.codes[train_indices]]])
        return np.sort(np.random.default_rng(0).choice(train_indices, max_rows, replace=False))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The sampled rows of the model's columns."""
        frame, names = self.full_fit.frame, self.full_fit.spec.for_refit().columns
        # Selecting the columns first copies all their rows, and selecting the rows first copies all columns.
        if len(self.row_indices) * frame.shape[1] < len(frame) * len(names):
            return frame.iloc[self.row_indices][names]
        return frame[names].iloc[self.row_indices]

    @cached_property
    def fit(self) -> Fit:
        """The model fitted to the sampled rows, or `full_fit` if they cannot support it."""
        if len(self.row_indices) == self.full_fit.row_count:
            return self.full_fit
        return try_fit_all_rows(self.frame, self.full_fit.spec) or self.full_fit

    @cached_property
    def fit_without_outliers(self) -> Fit | None:
        """The same without the outliers. None if no outlier was sampled, or the other rows cannot support the model."""
        is_outlier = np.isin(self.row_indices, self.outlier_indices)
        return try_fit_all_rows(self.frame[~is_outlier], self.full_fit.spec) if is_outlier.any() else None


def make_unknown_check(name: str, reason: str, summary_clause: str = "") -> Check:
    """Return the result of a check that does not apply."""
    return Check(name, UNKNOWN, reason, "This check says nothing either way.", summary_clause)


def make_too_few_rows_check(name: str) -> Check:
    consequence = "A fault could go unseen, so rely on what you know of how the data arose."
    return Check(name, UNKNOWN, "There are too few rows to tell.", consequence, "there are too few rows")


def format_change(before: float, after: float) -> str:
    """Return "before to after", with enough digits to distinguish the two."""
    digits = count_required_digits(before, abs(after - before))
    return f"{format_number(before, digits)} to {format_number(after, digits)}"


def format_regressor(column: str | None) -> str:
    """Return the quoted `column`, or "the fitted values" for None."""
    return "the fitted values" if column is None else quote_text(column)

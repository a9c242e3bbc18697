"""The report card, which runs the six checks and summarizes their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import overload

import numpy as np

from linreg_core.diagnostics.base import (
    CHECK_TITLES,
    MIN_DF_TO_TEST,
    OK,
    PROBLEM,
    UNKNOWN,
    WARNING,
    Check,
    Subsample,
    make_too_few_rows_check,
    make_unknown_check,
)
from linreg_core.diagnostics.collinearity import check_collinearity
from linreg_core.diagnostics.independence import check_independence
from linreg_core.diagnostics.influence import MAX_ISOLATED_OUTLIERS, adjust_for_heavy_tail, check_influence
from linreg_core.diagnostics.linearity import check_linearity, check_saturation
from linreg_core.diagnostics.normality import check_normality
from linreg_core.diagnostics.variance import check_variance
from linreg_core.display import NotebookDisplay
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.fitting import fit_spec
from linreg_core.formatting import format_count, join_items, to_upper_initial
from linreg_core.results.fit import Fit

_MAX_SUMMARY_LENGTH = 115  # in characters, to fit one line of the Fit screen

# The checks whose violation can trigger other alarms, in order of precedence: its label, and those other checks.
_ROOT_CAUSES = {
    "linearity": ("The nonlinearity", ("constant_variance", "independence", "normality", "influence")),
    "constant_variance": ("Heteroscedasticity", ("normality", "influence")),
}


@dataclass(frozen=True, eq=False, repr=False)
class Card(Sequence[Check], NotebookDisplay):
    """The checks of `fit` in the order of `CHECK_TITLES`, indexed by position or by name."""

    fit: Fit
    checks: tuple[Check, ...]

    @overload
    def __getitem__(self, key: int | str) -> Check: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Check]: ...
    def __getitem__(self, key: int | str | slice) -> Check | Sequence[Check]:
        if isinstance(key, str):
            return {result.name: result for result in self.checks}[key]
        return self.checks[key]

    def __len__(self) -> int:
        return len(self.checks)

    def __repr__(self) -> str:
        return f"<Card: {self.summary}>"

    @property
    def alarms(self) -> list[Check]:
        """The warnings and problems: root causes first, then problems, then warnings, and answered ones last."""
        return sorted((result for result in self if result.is_alarm), key=_rank_alarm)

    @property
    def verdict(self) -> str:
        """The worst verdict. It is unknown if the residuals cannot be tested, not if one check does not apply."""
        if self.alarms:
            return PROBLEM if any(result.verdict == PROBLEM for result in self) else WARNING
        return UNKNOWN if self["constant_variance"].verdict == UNKNOWN else OK

    @property
    def caveat(self) -> str:
        """A sentence on how the focal estimate or its interval is affected, or "" if neither is materially."""
        return self._leading_alarms[0].caveat if self.alarms else ""

    @property
    def diagnosis(self) -> str:
        """What the checks find. If there is no `caveat`, it starts with the figures that are affected instead."""
        if not self.alarms:
            return self._describe_passing_checks()
        alarms = self._leading_alarms
        clauses = [alarm.summary_clause for alarm in alarms]
        opening = alarms[0].caveat or alarms[0].side_effect
        if len(clauses) > 2 or len(opening) + sum(map(len, clauses)) > _MAX_SUMMARY_LENGTH:
            clauses[1:] = [format_count(len(clauses) - 1, "other fault")] if clauses[1:] else []
        finding = f"The checks{self._scope} find {join_items(clauses)}."
        return finding if self.caveat else f"{opening} {finding}"

    @property
    def summary(self) -> str:
        """Which figure is affected and how, and what the checks find."""
        return f"{self.caveat} {self.diagnosis}".lstrip()

    @property
    def _scope(self) -> str:
        return " of the within model" if self.fit.spec.absorb else ""

    @property
    def _leading_alarms(self) -> list[Check]:
        """`alarms`, but with those that affect the focal effect first, and of each kind the problems first."""
        return sorted(self.alarms, key=lambda alarm: (not alarm.caveat, alarm.verdict != PROBLEM))

    def _describe_passing_checks(self) -> str:
        if not self.fit.has_capability(Capability.PROJECTION):
            return "The checks apply to least squares only, so they are left out."
        unknown_titles = [result.title.lower() for result in self if result.verdict == UNKNOWN]
        is_answered = any(result.answered for result in self)
        opening = f"No check{self._scope} finds a fault"
        if is_answered:
            opening += " beyond what the standard errors allow for"
        if not unknown_titles:
            return f"{opening}." if is_answered else f"All six checks{self._scope} pass."
        titles = join_items(unknown_titles, limit=6)
        if self.verdict == UNKNOWN:
            return f"{to_upper_initial(self['constant_variance'].summary_clause)} to check {titles}."
        return f"{opening}, though {titles} could not be checked."


def check(fit: Fit, time: str | None = None) -> Card:
    """Check the assumptions of `fit`. `time` names the column that orders a series, and refits the model if new."""
    if not (isinstance(fit, Fit) and fit.has_rows):
        raise ModelError(f"check takes the result of fit, with its rows in memory, not {type(fit).__name__}.")
    if time is not None and time != fit.spec.time:
        fit = fit_spec(fit.frame, replace(fit.spec, time=time))
    if not fit.has_capability(Capability.PROJECTION):
        reason = "The checks apply to least squares only."
        return Card(fit, tuple(make_unknown_check(name, reason, "it takes least squares") for name in CHECK_TITLES))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        results = {result.name: result for result in (*_check_residuals(fit), check_collinearity(fit))}
    # A linear probability model is heteroscedastic whatever its shape, and its other faults have other causes.
    checks = (results[name] for name in CHECK_TITLES)
    return Card(
        fit, tuple(checks if fit.is_linear_probability else (_add_root_cause(item, results) for item in checks))
    )


def _check_residuals(fit: Fit) -> list[Check]:
    """Run the five checks that need residuals."""
    names = [name for name in CHECK_TITLES if name != "collinearity"]
    if fit.df_resid and not fit.has_residuals:
        reason = "The model gives the response exactly, so there are no residuals to look at."
        return [make_unknown_check(name, reason, "the fit is exact, and leaves no residuals") for name in names]
    if fit.df_resid < MIN_DF_TO_TEST:
        return [check_saturation(fit) or make_too_few_rows_check(names[0]), *map(make_too_few_rows_check, names[1:])]
    influence, influential_indices = check_influence(fit)
    has_isolated_outliers = 0 < len(influential_indices) <= MAX_ISOLATED_OUTLIERS
    subsample = Subsample(fit, influential_indices) if has_isolated_outliers else Subsample(fit)
    normality = check_normality(subsample)
    if normality.is_alarm and influence.is_alarm:
        influence = adjust_for_heavy_tail(influence, fit, influential_indices)
    return [check_linearity(subsample), check_variance(subsample), check_independence(fit), normality, influence]


def _add_root_cause(result: Check, results: Mapping[str, Check]) -> Check:
    """Return `result`, with the first unanswered alarm in `results` that can explain it added to its consequence."""
    for name, (label, affected_names) in _ROOT_CAUSES.items():
        cause = results[name]
        if result.is_alarm and result.name in affected_names and cause.is_alarm and not cause.answered:
            return replace(result, consequence=f"{result.consequence} {label} can cause this, so fix that first.")
    return result


def _rank_alarm(alarm: Check) -> tuple[bool, int]:
    if alarm.name in _ROOT_CAUSES:
        return alarm.answered, 0
    return alarm.answered, 1 if alarm.verdict == PROBLEM else 2

"""The effects that a report is asked to include. The field names are keys in a saved analysis, so they never change."""

from msgspec import Struct
from msgspec.structs import force_setattr

from linreg_core.data.series import format_level
from linreg_core.errors import ModelError
from linreg_core.postestimation.hypothesis import normalize_restrictions

EFFECTS_FORMAT_VERSION = 4


class _Request(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True):
    pass


class MarginalMeans(_Request, frozen=True, tag="means"):
    """The results of `compute_marginal_means` and `compare_levels` with these arguments."""

    predictor: str
    by: str | None = None
    control: str | None = None
    adjust: str | None = None

    def __post_init__(self) -> None:
        if self.control is not None:
            force_setattr(self, "control", format_level(self.control))


class Slopes(_Request, frozen=True, tag="slopes"):
    """The average slope; and with `by`, the simple slopes and any Johnson–Neyman bounds."""

    predictor: str
    by: str | None = None
    at: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.at is not None:
            try:
                force_setattr(self, "at", tuple(map(float, self.at)))
            except (TypeError, ValueError) as error:
                raise ModelError(f"A moderator's values must be a list of numbers, not {self.at!r}.") from error


class Hypothesis(_Request, frozen=True, tag="hypothesis"):
    """The result of `run_wald_test` with these arguments."""

    restrictions: tuple[dict[str, float], ...]
    values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        values = None if isinstance(self.values, tuple) and not self.values else self.values
        restrictions, values = normalize_restrictions(self.restrictions, values)
        force_setattr(self, "restrictions", restrictions)
        force_setattr(self, "values", values)


class Anova(_Request, frozen=True, tag="anova"):
    """The result of `compute_anova`."""

    ss_type: int = 2


type Effect = MarginalMeans | Slopes | Hypothesis | Anova

EFFECT_TYPES = (MarginalMeans, Slopes, Hypothesis, Anova)

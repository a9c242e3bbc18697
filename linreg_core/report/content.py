"""The inputs of a report and the results derived from them, which sections and writers read."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import pandas as pd

from linreg_core.data.numbering import has_line_numbers
from linreg_core.data.series import Frame, require_frame
from linreg_core.data.table import Table
from linreg_core.diagnostics.card import Card, check
from linreg_core.model_selection.comparison import Comparison, compare, with_current_model
from linreg_core.notes.note import Note
from linreg_core.postestimation.calibration import Readings
from linreg_core.postestimation.requests import Effect
from linreg_core.report.effects import EffectResult, try_effect_result
from linreg_core.report.provenance import describe_methods
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec


@dataclass(frozen=True, eq=False)
class ReportContent:
    """Each derived result is computed once, on first access.

    `table` is the source of the fit's rows. `models` are compared with the fit. `new_rows` are predicted for, and
    `readings`, `replicates` and `reading_weight` are the arguments of `inverse_predict`. `cached_card` is the result
    of `check(fit)`, if the caller has it already. Of `effects`, one that does not suit the fit is left out with a note.
    """

    fit: Fit
    table: Table | None = None
    _: KW_ONLY
    models: Mapping[str, Spec] = field(default_factory=dict)
    digits: int = 3
    title: str = ""
    decimal_comma: bool = False
    equation_on_charts: bool = False
    new_rows: Frame | Table | None = None
    readings: Readings = ()
    replicates: int = 1
    reading_weight: float | None = None
    effects: Sequence[Effect] = ()
    cached_card: Card | None = field(default=None, repr=False)

    @property
    def has_rows(self) -> bool:
        """Whether `fit` has its rows in memory. A streamed fit has only `terms`, `summary`, `anova` and `notes`."""
        return isinstance(self.fit, Fit) and self.fit.has_rows

    @cached_property
    def is_data_changed(self) -> bool:
        """Whether the models' rows, columns or excluded row numbers differ from those of `table` as it was read."""
        if self.table is None:
            return False
        frame, specs = self.fit.frame, (self.fit.spec, *self.models.values())
        if self.fit.spec.exclude and has_line_numbers(frame) != has_line_numbers(self.table.frame):
            return True
        names = [name for spec in specs for name in spec.columns]
        return not self.table.is_source_of(frame, self.fit.spec.list_source_columns(frame.columns, names))

    @cached_property
    def card(self) -> Card:
        return self.cached_card or check(self.fit)

    @cached_property
    def comparison(self) -> Comparison | None:
        """The fit and `models` on their common rows, or None if there is no other model."""
        models = with_current_model(self.models, self.fit.spec)
        return compare(self.fit.frame, models) if len(models) > 1 else None

    @cached_property
    def new_table(self) -> Table | None:
        return self.new_rows if isinstance(self.new_rows, Table | None) else Table(require_frame(self.new_rows))

    @cached_property
    def predictions(self) -> pd.DataFrame | None:
        return self.fit.predict(self.new_table.frame) if self.new_table else None

    @property
    def effect_results(self) -> list[EffectResult]:
        return [outcome for outcome in self._effect_outcomes if isinstance(outcome, EffectResult)]

    @property
    def omitted_effect_notes(self) -> list[Note]:
        return [outcome for outcome in self._effect_outcomes if isinstance(outcome, Note)]

    @cached_property
    def _effect_outcomes(self) -> list[EffectResult | Note]:
        return [try_effect_result(self.fit, request) for request in self.effects]

    @cached_property
    def notes(self) -> list[Note]:
        """The reader's notes on the model's columns, and then the fit's notes."""
        read_notes = self.table.get_notes_for(self.fit.source_columns) if self.table else ()
        return [*read_notes, *self.fit.notes]

    @cached_property
    def methods(self) -> str:
        return describe_methods(self.fit, self.table, self.notes, self.is_data_changed)

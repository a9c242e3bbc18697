"""The registry of report sections, in document order. To add one, subclass `base.Section` and list it here."""

from collections.abc import Collection

from linreg_core.report.sections.base import Section
from linreg_core.report.sections.calculator import CalculatorSection
from linreg_core.report.sections.charts import ChartsSection
from linreg_core.report.sections.checks import ChecksSection
from linreg_core.report.sections.coefficients import CoefficientsSection
from linreg_core.report.sections.effects import EffectsSection
from linreg_core.report.sections.finding import FindingSection
from linreg_core.report.sections.fit import FitSection
from linreg_core.report.sections.holdout import HoldoutSection
from linreg_core.report.sections.methods import MethodsSection
from linreg_core.report.sections.models import ModelsSection
from linreg_core.report.sections.observations import ObservationsSection
from linreg_core.report.sections.predictions import PredictionsSection

SECTIONS: dict[str, Section] = {
    section.name: section
    for section in (
        FindingSection(),
        CoefficientsSection(),
        ModelsSection(),
        FitSection(),
        HoldoutSection(),
        PredictionsSection(),
        ChecksSection(),
        ChartsSection(),
        MethodsSection(),
        CalculatorSection(),
        ObservationsSection(),
    )
}


def select_sections(names: Collection[str]) -> list[Section]:
    """Return the sections `names` in document order. The effects follow the fit, and are chosen by `effects` alone."""
    sections: list[Section] = []
    for name, section in SECTIONS.items():
        if name in names:
            sections.append(section)
        if name == FitSection.name:
            sections.append(EffectsSection())
    return sections

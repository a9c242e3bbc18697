"""The Simulate screen's sidebar. Every tab has a slider for each violation that affects it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import streamlit as st

import linreg_core as lr
from linreg_core.api import LESSONS, MAX_DEGREE, PARAMETER_RANGES, SimulatorSettings
from pages.components.state.actions import set_simulator_settings
from pages.components.state.session import get_session
from pages.components.views.simulate.url import register_query
from pages.components.widgets.inputs import show_select
from pages.components.widgets.live_sliders import Slider, SliderGroup, create_stops, show_live_sliders

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_MANTISSAS = (10, 12, 15, 18, 20, 25, 30, 35, 40, 50, 60, 70, 80, 90)
_SAMPLE_SIZES = [*range(3, 10), *(mantissa * 10**power for power in range(5) for mantissa in _MANTISSAS), 1_000_000]
_GROWTH_FACTORS = [*(mantissa / 10 for mantissa in _MANTISSAS), *_MANTISSAS, 100]
_COEFFICIENTS = create_stops(-5, 5, 0.05)
_MANUAL_COEFFICIENTS = create_stops(-10, 10, 0.02)
_FRACTIONS = create_stops(0, 1, 0.01)

_MODEL_SLIDERS = (
    Slider("noise", "Noise", "The standard deviation of the noise added to y.", create_stops(0, 5, 0.05)),
    Slider("n", "Sample size", "The number of rows.", _SAMPLE_SIZES),
    Slider("slope", "Slope", "How much y truly rises as x goes from 0 to 1.", _COEFFICIENTS),
    Slider("intercept", "Intercept", "The constant term of the true equation.", _COEFFICIENTS),
)
_VIOLATION_SLIDERS = tuple(
    Slider(name, label, help_text, stops, neutral_value=getattr(lr.Synthetic, name))
    for name, label, help_text, stops in (
        ("curvature", "Curvature", "Nonlinearity: adds a quadratic term to the true model.", create_stops(-4, 4, 0.05)),
        ("growth", "Growing noise", "Heteroskedasticity: the noise's SD at x = 1 over that at 0.", _GROWTH_FACTORS),
        (
            "autocorrelation",
            "Autocorrelation",
            "Makes x a time, and correlates each error with the last.",
            _FRACTIONS[:96],
        ),
        ("tails", "Heavy tails", "Kurtosis: makes extreme errors more common.", _FRACTIONS),
        ("skew", "Skew", "Skewness: gives the errors a long upper tail.", _FRACTIONS),
        (
            "outliers",
            "Outliers",
            "The share of rows, all at high x, that lie far too low.",
            create_stops(0, 0.2, 0.005),
        ),
        ("correlation", "Correlated predictor", "Collinearity: adds a predictor correlated with x.", _FRACTIONS[:100]),
        ("confounder", "Omitted confounder", "The effect of an omitted variable correlated with x.", _COEFFICIENTS),
    )
)
_MANUAL_FIT_SLIDERS = (
    Slider("my_slope", "Your slope", "The change in your line as x goes from 0 to 1.", _MANUAL_COEFFICIENTS),
    Slider("my_intercept", "Your intercept", "The value of your line at x = 0.", _MANUAL_COEFFICIENTS),
)
_OVERFITTING_SLIDERS = (
    Slider("degree", "Degree", "The highest power of x in the model.", range(1, MAX_DEGREE + 1)),
    Slider(
        "training",
        "Training rows",
        "The rows that the curve is fitted on.",
        range(int(PARAMETER_RANGES["training"][0]), 201),
    ),
)


def show_controls(settings: SimulatorSettings) -> None:
    lessons = {key: lesson.title for key, lesson in LESSONS.items()}
    show_select(
        "Lesson", lessons, settings.lesson, start_lesson, placeholder="Start a lesson", label_visibility="collapsed"
    )
    query = settings.to_query_parameters()
    register_query(query)
    show_live_sliders(
        "simulator_sliders",
        list_slider_groups(settings),
        settings.parameters,
        change_parameters,
        _SCRIPT,
        query=query,
        receivedQuery=st.query_params.to_dict(),  # so that the script runs again after a link has cleared the URL
    )
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Restore every assumption", on_click=_restore_assumptions, disabled=not settings.truth.violations)
        defaults = SimulatorSettings(tab=settings.tab)
        st.button("Reset all", on_click=set_simulator_settings, args=(defaults,), disabled=settings == defaults)


def list_slider_groups(settings: SimulatorSettings) -> list[SliderGroup]:
    """Return the sliders of `settings.tab`. The violations are unfolded whenever one of them is in force."""
    # The last two experiments fit x alone, so a correlated predictor changes nothing there.
    unused_names = {"hand": ("correlation",), "overfit": ("correlation", "n")}.get(settings.tab, ())

    def select_used(sliders: Sequence[Slider]) -> list[Slider]:
        return [slider for slider in sliders if slider.name not in unused_names]

    is_open = settings.tab in ("break", "repeat", "overfit") or bool(settings.truth.violations)
    model = SliderGroup("True model", select_used(_MODEL_SLIDERS))
    violations = SliderGroup("Assumptions to break", select_used(_VIOLATION_SLIDERS), is_open)
    return {
        "break": [violations, model],
        "hand": [SliderGroup("Your line", _MANUAL_FIT_SLIDERS), model, violations],
        "overfit": [SliderGroup("Polynomial", _OVERFITTING_SLIDERS), model, violations],
    }.get(settings.tab, [model, violations])


def change_parameters(changes: Mapping[str, object]) -> None:
    """Apply `changes` as one undo step. The axes stay fixed."""
    set_simulator_settings(get_session().state.simulator.apply_with_fixed_axes(changes))


def start_lesson(lesson: str | None) -> None:
    set_simulator_settings(SimulatorSettings.from_lesson(lesson) if lesson else SimulatorSettings())


def _restore_assumptions() -> None:
    change_parameters({slider.name: slider.neutral_value for slider in _VIOLATION_SLIDERS})

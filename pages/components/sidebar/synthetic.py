"""The sidebar's controls for the synthetic source. They hold the same settings as the Simulate screen."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from linreg_core.api import MAX_COEFFICIENT, MAX_PREDICTORS, MAX_SEED
from pages.components.state.actions import set_simulator_settings
from pages.components.state.session import get_session
from pages.components.widgets.inputs import OnChange, show_decimal_input, show_integer_input
from pages.components.widgets.live_sliders import Slider, SliderGroup, create_stops, show_live_sliders

_SAMPLE_SIZES = [3, 5, *(step * 10**power for power in range(1, 6) for step in (1, 2, 3, 5)), 1_000_000]
_SLIDERS = (
    Slider("noise", "Noise", "The standard deviation of the noise added to y.", create_stops(0, 10, 0.1)),
    Slider("n", "Sample size", "The number of rows.", _SAMPLE_SIZES),
)
_DEFAULT_OTHER_SLOPES = (-1.0, 0.5, 3.0, -2.0, 1.0, 0.0, -0.5, 1.5, -3.0)


def show_synthetic_controls() -> None:
    truth = get_session().state.simulator.truth
    slope, *other_slopes = truth.slopes
    show_live_sliders("synthetic_sliders", [SliderGroup("", _SLIDERS)], vars(truth), _set_parameters)
    expander = st.expander("True line and seed", key="section true line", on_change="rerun")
    if expander.open:
        with expander:
            _show_coefficient("True intercept", truth.intercept, partial(_set_parameter, "intercept"))
            show_integer_input("Number of predictors", len(truth.slopes), _set_predictor_count, 1, MAX_PREDICTORS)
            _show_coefficient(
                "True slope of x1" if other_slopes else "True slope", slope, partial(_set_parameter, "slope")
            )
            for index, value in enumerate(other_slopes):
                _show_coefficient(f"True slope of x{index + 2}", value, partial(_set_other_slope, index))
            show_integer_input("Seed", truth.seed, partial(_set_parameter, "seed"), 0, MAX_SEED)


def _show_coefficient(label: str, value: float, on_change: OnChange) -> None:
    show_decimal_input(label, value, on_change, -MAX_COEFFICIENT, MAX_COEFFICIENT)


def _set_parameter(name: str, value: object) -> None:
    _set_parameters({name: value})


def _set_parameters(changes: Mapping[str, object]) -> None:
    settings, _ = get_session().state.simulator.apply_changes(changes)
    set_simulator_settings(settings)


def _set_predictor_count(count: int) -> None:
    others = get_session().state.simulator.truth.slopes[1:]
    _set_parameter("others", (*others, *_DEFAULT_OTHER_SLOPES[len(others) :])[: count - 1])


def _set_other_slope(index: int, value: float) -> None:
    others = get_session().state.simulator.truth.slopes[1:]
    _set_parameter("others", (*others[:index], value, *others[index + 1 :]))

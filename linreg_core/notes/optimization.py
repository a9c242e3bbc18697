"""The sentences of the notes on a search for settings, by kind."""

from typing import Any

from linreg_core.formatting import count_required_digits, format_interval, format_number
from linreg_core.notes.note import Template


def _render_out_of_reach(target: float, low: float, high: float, has_held: bool, **_: Any) -> str:
    scope = "Within the data's range, and with the held values," if has_held else "Within the data's range,"
    bound = low if target < low else high
    digits = count_required_digits(bound, abs(target - bound), 4)
    return (
        f"The target {target:,.15g} is out of reach. {scope} predictions run from "
        f"{format_interval(low, high, digits)}. These settings come nearest."
    )


def _render_not_matched(target: float, nearest: float, **_: Any) -> str:
    text = format_number(nearest, count_required_digits(nearest, abs(target - nearest), 4))
    return (
        f"No settings were found that give exactly {target:,.15g}, because the prediction changes in steps. "
        f"The nearest found is {text}."
    )


OPTIMIZATION_TEMPLATES = {
    "target_out_of_reach": Template(_render_out_of_reach),
    "target_not_matched": Template(_render_not_matched),
}

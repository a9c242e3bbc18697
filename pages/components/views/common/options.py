"""The controls that appear in more than one location."""

from typing import Any

from linreg_core.api import format_percent
from pages.components.state.actions import set_report_option, update_model
from pages.components.state.session import get_session
from pages.components.widgets.inputs import show_select, show_toggle

_LEVELS = (0.8, 0.9, 0.95, 0.99, 0.999)


def show_level_select(label: str, **options: Any) -> None:
    current = get_session().model.fields["level"]
    labels = {level: format_percent(level) for level in sorted({*_LEVELS, current})}
    show_select(label, labels, current, lambda level: update_model("Change the level", level=level), **options)


def show_time_select(label: str, **options: Any) -> None:
    session = get_session()
    roles, fields = session.current_dataset.roles, session.model.fields
    names = [name for name in (*roles.dates, *roles.numeric) if name != fields["y"]]
    labels = {"": "Their order in the file"} | {name: name for name in (*names, fields["time"]) if name}
    show_select(
        label,
        labels,
        fields["time"] or "",
        lambda name: update_model("Change the time column", time=name or None),
        **options,
    )


def show_equation_toggle() -> bool:
    """Return whether charts show the equation."""
    is_shown = bool(get_session().choices.report_options.get("equation_on_charts"))
    label = "Show the equation and R² on the chart"
    show_toggle(label, is_shown, lambda value: set_report_option("equation_on_charts", value))
    return is_shown

"""The simulator's settings as one value that converts to and from URL query parameters."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from linreg_core.datasets.synthetic import VIOLATION_RANGES, Synthetic
from linreg_core.formatting import quote_text
from linreg_core.simulation.experiments import AxisLimits, compute_axis_limits
from linreg_core.simulation.lessons import LESSONS
from linreg_core.spec.holdout import MAX_SEED
from linreg_core.terms.numeric import MAX_DEGREE

TABS = {
    "line": "Noise and sample size",
    "break": "Break an assumption",
    "repeat": "Repeat it 1,000 times",
    "hand": "Fit it yourself",
    "overfit": "Overfitting",
}
MAX_COEFFICIENT = 1e9
MAX_PREDICTORS = 10

PARAMETER_RANGES: Mapping[str, tuple[float, float]] = {
    "n": (3, 1_000_000),
    "noise": (0, 10),
    "seed": (0, MAX_SEED),
    **dict.fromkeys(("slope", "intercept", "others", "my_slope", "my_intercept"), (-MAX_COEFFICIENT, MAX_COEFFICIENT)),
    **VIOLATION_RANGES,
    "axes": (-100 * MAX_COEFFICIENT, 100 * MAX_COEFFICIENT),
    "degree": (1, MAX_DEGREE),
    "training": (MAX_DEGREE + 2, 500),
}
INTEGER_PARAMETERS = ("n", "seed", "degree", "training")
_ALWAYS_SERIALIZED = ("n", "noise", "seed")
_CHOICES: Mapping[str, Collection[str]] = {"tab": TABS, "lesson": LESSONS}
_MIN_AXIS_SPAN = 0.01


@dataclass(frozen=True)
class SimulatorSettings:
    """The true model, the open tab, and the settings of the experiments. The field names are query parameters.

    `my_slope` and `my_intercept` are the manually fitted line. `degree` and `training`, the number of training rows,
    belong to the overfitting experiment. `axes` is None if the limits are those computed from `truth`. `lesson` is a
    key of `LESSONS`, or empty.
    """

    truth: Synthetic = Synthetic()  # noqa: RUF009
    tab: str = "line"
    my_slope: float = 0.0
    my_intercept: float = 1.0
    degree: int = 1
    training: int = 25
    axes: AxisLimits | None = None
    lesson: str = ""

    @classmethod
    def from_lesson(cls, lesson: str) -> SimulatorSettings:
        """Return the initial settings of the lesson whose key in `LESSONS` is `lesson`."""
        settings, _ = cls().apply_changes(LESSONS[lesson].changes)
        return replace(settings, lesson=lesson)

    @classmethod
    def from_query_parameters(cls, query: Mapping[str, str]) -> tuple[SimulatorSettings, list[str]]:
        """Return the settings of a URL, and a message for each invalid parameter. `lesson` alone starts that lesson."""
        if query.keys() == {"lesson"} and query["lesson"] in LESSONS:
            return cls.from_lesson(query["lesson"]), []
        return cls().apply_changes(query)

    @property
    def parameters(self) -> dict[str, Any]:
        """All settings as a flat dict, in which the true slopes are split into `slope` and the tuple `others`."""
        experiment_fields = asdict(self)
        truth_fields = experiment_fields.pop("truth")
        slope, *others = truth_fields.pop("slopes")
        return {**truth_fields, "slope": slope, "others": tuple(others), **experiment_fields}

    @property
    def axis_limits(self) -> AxisLimits:
        return self.axes or compute_axis_limits(self.truth)

    def apply_changes(self, changes: Mapping[str, object]) -> tuple[SimulatorSettings, list[str]]:
        """Return a copy with `changes` to its `parameters`, and a message for each change that is invalid and ignored.

        A value may be a string, as in a URL. The lesson ends if its advice no longer applies.
        """
        parameters = self.parameters
        messages = []
        for name, value in changes.items():
            if name not in parameters:
                messages.append(f"There is no setting named {quote_text(name)}, so it is ignored.")
                continue
            try:
                parameters[name] = _parse_parameter(name, value)
            except TypeError, ValueError:
                current = _format_parameter(parameters[name]) or "not set"
                messages.append(f"{name} cannot be {quote_text(value)}, so it is {current}. {_describe_range(name)}")
        if parameters["lesson"] and not _matches_lesson(parameters):
            parameters["lesson"] = ""
        slopes = (parameters.pop("slope"), *parameters.pop("others"))
        truth_fields = {name: parameters.pop(name) for name in ("intercept", "noise", "n", "seed", *VIOLATION_RANGES)}
        truth = Synthetic(slopes=slopes, **truth_fields)
        if parameters["axes"] and parameters["axes"] == compute_axis_limits(truth):
            parameters["axes"] = None
        return replace(self, truth=truth, **parameters), messages

    def apply_with_fixed_axes(self, changes: Mapping[str, object]) -> SimulatorSettings:
        """Return a copy with the valid `changes` and the current `axis_limits`, so that only the points move."""
        settings, _ = self.apply_changes({"axes": self.axis_limits, **changes})
        return settings

    def to_query_parameters(self) -> dict[str, str]:
        """Return `n`, `noise`, `seed` and each parameter that differs from its default, as strings."""
        parameters = self.parameters
        defaults = SimulatorSettings().parameters
        changed_names = [name for name in parameters if parameters[name] != defaults[name]]
        return {name: _format_parameter(parameters[name]) for name in (*_ALWAYS_SERIALIZED, *changed_names)}


def _matches_lesson(parameters: Mapping[str, Any]) -> bool:
    """Return whether `parameters` differ from their lesson's only where its advice allows."""
    lesson = LESSONS[parameters["lesson"]]
    initial = {**SimulatorSettings().parameters, **lesson.changes}
    fixed_names = initial.keys() - {"lesson", "seed", "axes", *lesson.adjustable}
    return all(parameters[name] == initial[name] for name in fixed_names)


def _parse_parameter(name: str, value: Any) -> object:
    """Convert `value` to the type of the parameter `name`. Raise `ValueError` or `TypeError` if it is invalid."""
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise ValueError(value)
        return value
    if name == "others":
        slopes = _parse_numbers(name, value)
        if len(slopes) >= MAX_PREDICTORS:
            raise ValueError(value)
        return slopes
    if name == "axes":
        limits = AxisLimits(*_parse_numbers(name, value))
        if min(limits.y_max - limits.y_min, limits.max_residual) < _MIN_AXIS_SPAN:
            raise ValueError(value)
        return limits
    return _parse_number(name, value)


def _parse_numbers(name: str, value: Any) -> tuple[float, ...]:
    """Convert a sequence, or a string with commas between its numbers."""
    items = [text for text in value.split(",") if text] if isinstance(value, str) else value
    return tuple(_parse_number(name, item) for item in items)


def _parse_number(name: str, value: Any) -> float:
    number = float(value)
    low, high = PARAMETER_RANGES[name]
    is_integer = name in INTEGER_PARAMETERS
    if not low <= number <= high or (is_integer and not number.is_integer()):
        raise ValueError(value)
    return int(number) if is_integer else number


def _describe_range(name: str) -> str:
    if name in _CHOICES:
        return f"It is one of {', '.join(_CHOICES[name])}."
    if name == "axes":
        return "It is the lowest y, the highest y and the largest residual, as in -5,8,5."
    low, high = PARAMETER_RANGES[name]
    return f"It runs from {low:,.10g} to {high:,.10g}."


def _format_parameter(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_format_parameter, value))
    return "" if value is None else str(value).removesuffix(".0")

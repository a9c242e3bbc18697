"""The simulator's lessons. Each seed gives a typical sample, which shows what the advice says."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Lesson:
    """A preset: the `changes` to the default parameters, and the `advice` that is shown with them.

    The advice still applies after a change to a parameter in `adjustable`, to the seed or to the axes.
    """

    title: str
    advice: str
    changes: Mapping[str, object]
    adjustable: tuple[str, ...]


LESSONS = {  # by the value of the query parameter `lesson`
    "sample-size": Lesson(
        "Sample size and precision",
        "Drag the sample size up. The band closes in on the true line, but the points scatter as widely as before.",
        {"n": 10, "noise": 2, "seed": 2},
        ("n", "noise", "slope", "intercept"),
    ),
    "coverage": Lesson(
        "What 95% means",
        "Each sample gives its own interval, and about one in twenty misses the true slope.",
        {"n": 30, "seed": 103, "tab": "repeat"},
        ("n", "noise", "slope", "intercept"),
    ),
    "robust-errors": Lesson(
        "Why robust errors",
        "The noise grows with x. Classical intervals miss too often, and robust ones miss about 5% of the time.",
        {"n": 200, "growth": 50, "tab": "repeat"},
        ("noise", "slope", "intercept"),
    ),
    "curvature": Lesson(
        "A line through a curve",
        "Curvature shows in the residuals, not in the slope. Lower it until the check no longer detects it.",
        {"curvature": 2, "tab": "break"},
        ("curvature", "n", "noise", "slope", "intercept"),
    ),
    "confounder": Lesson(
        "An omitted confounder",
        "x has no effect, yet its slope is clear, and no check can tell. Analyse this data, and add the confounder.",
        {"n": 500, "slope": 0, "confounder": 4, "tab": "break"},
        ("intercept",),
    ),
    "overfitting": Lesson(
        "Too many terms",
        "Raise the degree. The error on the training rows only falls, while that on the test rows turns up.",
        {"curvature": 2, "degree": 2, "tab": "overfit"},
        ("degree", "slope", "intercept"),
    ),
}

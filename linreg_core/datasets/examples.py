"""Small data sets that need no download, each with a description, a source and an initial model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
lazy import plotly.data
lazy from sklearn.datasets import load_diabetes

from linreg_core.data.attributes import UNITS


@dataclass(frozen=True, eq=False)
class Example:
    """A data set with its description (`story`), its source (`credit`), and the columns of its initial model."""

    title: str
    story: str
    credit: str
    y: str
    x: tuple[str, ...]
    load: Callable[[], pd.DataFrame]
    units: Mapping[str, str] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """Return a new frame of the data, with `units` in its `attrs`."""
        frame = self.load()
        frame.attrs[UNITS] = dict(self.units)
        return frame


def _create_ten_points() -> pd.DataFrame:
    return pd.DataFrame({"x": range(10), "y": [100, 300, 350, 500, 750, 800, 850, 900, 1050, 1250]})


def _load_diabetes_frame() -> pd.DataFrame:
    frame: pd.DataFrame = load_diabetes(as_frame=True).frame
    return frame.rename(columns={"target": "progression"})


def _load_plotly_dataset(name: str) -> pd.DataFrame:
    return pd.DataFrame(getattr(plotly.data, name)())


_ANSCOMBE_X = [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5]
_ANSCOMBE_QUARTET = [
    (
        "I",
        "an honest straight line",
        _ANSCOMBE_X,
        [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68],
    ),
    (
        "II",
        "a curve, which degree 2 fits",
        _ANSCOMBE_X,
        [9.14, 8.14, 8.74, 8.77, 9.26, 8.10, 6.13, 3.10, 9.13, 7.26, 4.74],
    ),
    (
        "III",
        "a tight line, tilted by one outlier",
        _ANSCOMBE_X,
        [7.46, 6.77, 12.74, 7.11, 7.81, 8.84, 6.08, 5.39, 8.15, 6.42, 5.73],
    ),
    (
        "IV",
        "a slope that rests on a single point",
        [8, 8, 8, 8, 8, 8, 8, 19, 8, 8, 8],
        [6.58, 5.76, 7.71, 8.84, 8.47, 7.04, 5.25, 12.50, 5.56, 7.91, 6.89],
    ),
]

EXAMPLES: Mapping[str, Example] = {
    "tips": Example(
        "Restaurant tips",
        "One waiter wrote down 244 tips. Do larger bills come with larger tips?",
        "Bryant and Smith (1995), Practical Data Analysis, as shipped with Plotly.",
        "tip",
        ("total_bill",),
        partial(_load_plotly_dataset, "tips"),
        {"tip": "$", "total_bill": "$"},
    ),
    "ten_points": Example(
        "Ten points",
        "Ten points near a line: few enough to check the working by hand.",
        "Made-up teaching data.",
        "y",
        ("x",),
        _create_ten_points,
    ),
    "diabetes": Example(
        "Diabetes",
        "Does body mass index go with how far diabetes has progressed a year later, in 442 patients?",
        "Efron, Hastie, Johnstone and Tibshirani (2004), with predictors scaled as scikit-learn ships them.",
        "progression",
        ("bmi",),
        _load_diabetes_frame,
        dict.fromkeys(["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"], "scaled units"),
    ),
    "gapminder": Example(
        "Gapminder",
        "Life expectancy against income in 142 countries, 1952 to 2007. Is a straight line enough?",
        "Gapminder.org (CC BY), as shipped with Plotly.",
        "lifeExp",
        ("gdpPercap",),
        partial(_load_plotly_dataset, "gapminder"),
        {"lifeExp": "years", "gdpPercap": "$", "pop": "people"},
    ),
    **{
        f"anscombe_{number}": Example(
            f"Anscombe's quartet {numeral}",
            f"Four sets share one fitted line and one R². This one is {description}.",
            "Anscombe (1973), Graphs in Statistical Analysis.",
            "y",
            ("x",),
            partial(pd.DataFrame, {"x": x, "y": y}),
        )
        for number, (numeral, description, x, y) in enumerate(_ANSCOMBE_QUARTET, 1)
    },
}

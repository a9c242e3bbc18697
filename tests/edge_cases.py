"""Edge-case fits that every table, sentence, chart and file format must handle.

Each value of `EDGE_CASES` is a function that returns the fit, so that importing this module fits nothing.
"""

import numpy as np
import pandas as pd

import linreg_core as lr
from tests.support import HOSTILE_NAMES, create_noisy_frame, fit_all_columns


def _defer_fit(columns, **options):
    return lambda: fit_all_columns(pd.DataFrame(columns), **options)


SMALL, LARGE = create_noisy_frame(30, 2), create_noisy_frame(20_000, 2)
X, Y = SMALL["x1"], SMALL["y"]
MIXED = pd.DataFrame(
    {"x": X, "w": np.exp(SMALL["x0"]), "y": Y, "one": "only", "rare": ["usual"] * 29 + ["odd"]}
).assign(g=list("abc") * 10, h=list("uv") * 15, many=list("abcdefghijklmno") * 2, day=pd.date_range("2024", periods=30))


def _defer_mixed_fit(x, y="y", **options):
    return lambda: lr.fit(MIXED, y, x, **options)


INCOMPLETE = MIXED.assign(
    **{name: MIXED[name].mask(MIXED.index % 5 == 1) for name in ("x", "g", "h")},
    w=MIXED["w"].mask(MIXED.index % 4 == 2),
    day=MIXED["day"].mask(MIXED.index % 9 == 4),
    flag=(X > 0).astype("Int8").mask(MIXED.index % 7 == 0),
    lone=X.mask(MIXED.index == 3),
    empty=np.nan,
    skewed=[*"aaaaaaaaaabbbbbbbbbbccccdde", "(other)", None, "f"],
)


def _defer_imputed_fit(x, y="y", **options):
    return lambda: lr.fit(INCOMPLETE, y, x, missing="impute", **options)


EDGE_CASES = {
    "plain": _defer_fit({"x": X, "y": Y}),
    "two predictors": _defer_fit(SMALL),
    "two curves": _defer_fit(SMALL, degree=3),
    "no intercept": _defer_fit(SMALL, intercept=False),
    "perfect": _defer_fit({"x": X, "y": 0.1 + 0.3 * X}),
    "perfect curve": _defer_fit({"x": X, "y": X**2}, degree=2),
    "saturated": _defer_fit({"x": [1, 2], "y": [3, 1]}),
    "saturated curve": _defer_fit({"x": [1, 2, 4], "y": [3, 1, 5]}, degree=2),
    "one row": _defer_fit({"x": [2], "y": [3]}, intercept=False),
    "one spare row": _defer_fit({"x": [1, 2, 4], "y": [3, 1, 5]}),
    "constant response": _defer_fit({"x": X, "y": 0.1}),
    "zero response": _defer_fit({"x": X, "y": 0.0}, intercept=False),
    "constant predictor": _defer_fit({"x": 0.1, "y": Y}),
    "constant predictor, no intercept": _defer_fit({"x": 0.1, "y": Y}, intercept=False, degree=2),
    "nothing to estimate": _defer_fit({"x": 0.0, "z": 0.0, "y": Y}, intercept=False),
    "collinear": _defer_fit({"c": X, "f": 1.8 * X + 32, "y": Y}),
    "squared switch": _defer_fit({"x": X > 0, "y": Y}, degree=2),
    "zero slope": _defer_fit({"x": [-1, 0, 1, -1, 0, 1], "y": [1, 0, 1, 2, 1, 2]}),
    "leverage one": _defer_fit({"x": [8] * 9 + [19], "y": Y[:10]}),
    "gaps": _defer_fit({"x": X.mask(X > 1, np.inf), "z": SMALL["x0"].astype("Float64").mask(X < -1), "y": Y}),
    "timestamps": _defer_fit({"x": 1_700_000_000_000 + np.arange(30), "y": Y}),
    "tiny and huge": _defer_fit({"x": X * 1e-100, "z": SMALL["x0"] * 1e100, "y": Y * 1e40}),
    "beyond squaring": _defer_fit({"x": X * 1e200, "y": Y * 1e200}, holdout=lr.LastRows(5)),
    "one test row": _defer_fit(SMALL, holdout=lr.LastRows(1)),
    "curve with far test rows": _defer_fit({"x": [*range(10), 1e6], "y": Y[:11]}, degree=2, holdout=lr.LastRows(1)),
    "dense": _defer_fit(LARGE, holdout=lr.RandomShare(0.5)),
    "dense and flat": _defer_fit({"x": 1.0, "y": LARGE["y"] > 99}),
    "groups": _defer_mixed_fit(["x", "g"]),
    "a category alone": _defer_mixed_fit(["g"]),
    "two categories": _defer_mixed_fit(["g", "h", lr.interaction("g", "h")]),
    "slopes by group, held out": _defer_mixed_fit(["x", "g", lr.interaction("x", "g")], holdout=lr.LastRows(6)),
    "curves by number": _defer_mixed_fit(["x", "w", lr.interaction("x", "w")], degree=2),
    "product alone": _defer_mixed_fit([lr.interaction("x", "g")], intercept=False),
    "empty cell": _defer_mixed_fit(["h", "rare", lr.interaction("h", "rare")]),
    "slope of one row": _defer_mixed_fit(["x", "rare", lr.interaction("x", "rare")], errors="HC1"),
    "one level": _defer_mixed_fit(["one"]),
    "level of one row": _defer_mixed_fit(["x", "rare"], errors="HC3"),
    "unseen test level": _defer_mixed_fit(["x", "rare"], holdout=lr.LastRows(1)),
    "many levels": _defer_mixed_fit(["x", "many"], cluster="many"),
    "latest periods": _defer_mixed_fit(["x", "g"], holdout=lr.Latest("day", 6)),
    "clustered funnel": lambda: lr.fit(MIXED.assign(y=Y * MIXED["w"] ** 3), "y", "w", cluster="many"),
    "excluded level": _defer_mixed_fit(["x", "rare"], exclude=[1, 30], time="day"),
    "two clusters": _defer_mixed_fit(["x", "w", "g"], cluster="h"),
    "dates": _defer_mixed_fit(["day", "h"], errors="HAC"),
    "logs": _defer_mixed_fit([lr.log("x"), lr.reciprocal("w")], y=lr.log("y")),
    "roots": _defer_mixed_fit([lr.sqrt("w")], y=lr.sqrt("y"), weights=lr.Inverse("w", 2)),
    "weights": _defer_mixed_fit([lr.standardized("x")], weights="w", holdout=lr.LastRows(5)),
    "perfect and robust": lambda: lr.fit(MIXED.assign(y=2 * X), "y", ["x", "g"], errors="HC3"),
    "dense groups": lambda: lr.fit(LARGE.assign(g=(LARGE["x0"] > 0).astype(str)), "y", ["x1", "g"]),
    "hostile levels": lambda: lr.fit(
        MIXED.assign(g=np.resize(HOSTILE_NAMES, 30)), "y", ["x", "g", lr.interaction("x", "g")]
    ),
    "line breaks and control codes": lambda: lr.fit(
        MIXED.assign(
            **{"1. a\nb\x00": np.resize(["it's\r\n\\end{document}", "A", "a", "*?~_x000D_", "Ж --> </script>"], 30)}
        ),
        "y",
        ["x", "1. a\nb\x00"],
    ),
    "spline": _defer_mixed_fit([lr.spline("x")], holdout=lr.LastRows(4)),
    "splines by group": _defer_mixed_fit([lr.spline("day", 2), "h", lr.interaction("day", "h")], errors="HC3"),
    "spline by spline": _defer_mixed_fit(
        [lr.spline("x", 3), lr.spline("w", 2), lr.interaction("x", "w")], y=lr.log("y"), intercept=False
    ),
    "spline of few values": lambda: lr.fit(MIXED.assign(x=np.resize([0, 0, 1, 2, 5], 30)), "y", lr.spline("x", 6)),
    "dense spline": lambda: lr.fit(LARGE, "y", ["x0", lr.spline("x1", 15)]),
    "imputed line": _defer_imputed_fit(["x"]),
    "imputed plane": _defer_imputed_fit(["x", lr.log("w")], holdout=lr.LastRows(5)),
    "imputed in the same rows": _defer_imputed_fit(["x", "g", "h"], errors="HC1"),
    "imputed category": _defer_imputed_fit(["h"]),
    "imputed date and flag": _defer_imputed_fit(["day", "flag"]),
    "imputed product": _defer_imputed_fit([lr.spline("x", 2), "w", lr.interaction("x", "w")], intercept=False),
    "imputed product alone": _defer_imputed_fit([lr.interaction("w", "g")]),
    "imputed once": _defer_imputed_fit(["lone"], errors="HC3", degree=2),
    "imputed everywhere": _defer_imputed_fit(["w", "empty"]),
    "dense and imputed": lambda: lr.fit(
        LARGE.assign(x1=LARGE["x1"].mask(LARGE["x0"] > 0)), "y", "x1", missing="impute"
    ),
    "pooled levels": _defer_imputed_fit(["w", "skewed"], min_level_count=3, exclude=[2]),
    "every level pooled": _defer_mixed_fit(["many", "x"], min_level_count=5),
    "pooled by an exclusion": _defer_mixed_fit(["x", "g"], min_level_count=10, exclude=[1]),
    "computed columns": _defer_mixed_fit(
        ["x", "ratio", "side"],
        y="total",
        weights="size",
        computed={"ratio": "[x] / [w]", "total": "[y] + [ratio]", "size": "[w] + 1", "side": 'if([g] = "a", "A", "B")'},
    ),
    "absorbed line": _defer_mixed_fit(["x"], absorb="many"),
    "absorbed plane": _defer_mixed_fit(["x", "w"], absorb=["many", "h"], cluster=["many", "h"], exclude=[2]),
    "absorbed and held out": _defer_mixed_fit(
        ["x", "h", lr.interaction("x", "h")], y=lr.log("w"), absorb="g", holdout=lr.RandomShare(0.2), errors="HC3"
    ),
    "absorbed predictor": _defer_mixed_fit(
        ["g", "x", lr.interaction("x", "g")], absorb=["many", "h", "rare"], weights="w"
    ),
    "every predictor absorbed": _defer_mixed_fit(["g"], absorb="many", cluster="many"),
    "absorbed response": lambda: lr.fit(MIXED.assign(y=np.resize([0.1, 0.7, 0.3], 30)), "y", "x", absorb="g"),
    "absorbed and perfect": lambda: lr.fit(MIXED.assign(y=0.3 * X + MIXED.index % 3), "y", "x", absorb=["g", "h"]),
    "absorbed and imputed": _defer_imputed_fit([lr.spline("x", 2), "w"], absorb="g", errors="HAC", time="day"),
    "dense and absorbed": lambda: lr.fit(LARGE.assign(unit=LARGE.index // 4), "y", ["x0", "x1"], absorb="unit"),
    "two-way clusters": _defer_mixed_fit(["x", "w", "g"], cluster=["many", "h"]),
    "searched": _defer_mixed_fit(["x", "g"], search=lr.FeatureSearch("forward", "cv", 6)),
    "cubic in the year": lambda: lr.fit(MIXED.assign(x=np.arange(1995, 2025)), "y", "x", degree=3),
    "hostile names": lambda: lr.fit(
        create_noisy_frame(30, len(HOSTILE_NAMES) - 1).set_axis(HOSTILE_NAMES, axis=1),
        HOSTILE_NAMES[-1],
        HOSTILE_NAMES[:-1],
    ),
}

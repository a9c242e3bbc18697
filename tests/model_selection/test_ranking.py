"""`rank_candidates` against statsmodels' nested F tests, and the flags of `suggest_candidates`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linreg_core as lr
from tests.support import create_noisy_frame, get_note, get_note_kinds


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = create_noisy_frame(120, 4, noise=4, correlation=0.4)
    frame = frame.assign(g=rng.choice(list("abcd"), 120), h=rng.choice(list("pq"), 120), w=rng.uniform(1, 3, 120))
    frame.loc[:9, "x1"] = frame.loc[5:29, "x2"] = np.nan
    frame.loc[100:, "g"] = None
    return frame


def get_rows(ranking):
    return {str(row.candidate): row for row in ranking.table.itertuples()}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("current", [(), ("x1",), ("x1", "x3", "g", "h")])
def test_tests_agree_with_statsmodels(frame, current, intercept, weights):
    names, model = ["x0", "x1", "x2", "x3", "g", "h"], {"y": "y", "intercept": intercept, "weights": weights}
    for name, row in get_rows(lr.rank_candidates(frame, {**model, "x": current}, names)).items():
        others = [other for other in current if other != name]
        used = frame.dropna(subset=[*others, name])
        assert (row.in_model, row.n) == (name in current, len(used))
        assert row.rows_lost == len(frame.dropna(subset=others)) - len(used)
        if not (intercept or others):
            continue
        small, large = (
            smf.wls(
                f"y ~ {' + '.join([str(int(intercept)), *terms])}",
                used,
                weights=used["w"].to_numpy() if weights else 1.0,
            ).fit()
            for terms in (others, [*others, name])
        )
        total = large.centered_tss if intercept else large.uncentered_tss
        assert (row.statistic, row.p_value, row.df) == pytest.approx(large.compare_f_test(small), rel=1e-7)
        assert row.r2_change == pytest.approx((small.ssr - large.ssr) / total, rel=1e-7)


def test_interaction_enters_with_its_parts_and_leaves_with_either(frame):
    frame, product = frame.dropna(), lr.interaction("x3", "h")
    small, large = (smf.ols(formula, frame).fit() for formula in ("y ~ x3", "y ~ x3 * h"))
    added = get_rows(lr.rank_candidates(frame, lr.Spec("y", ("x3",)), [product]))["x3 × h"]
    removed = get_rows(lr.rank_candidates(frame, lr.Spec("y", ("x3", "h", product)), ["h"]))["h"]
    for row in (added, removed):
        assert (row.statistic, row.p_value, row.df) == pytest.approx(large.compare_f_test(small))


def test_name_stands_for_its_transformed_term(frame):
    spec = lr.Spec("y", (lr.spline("x3", 3), "x0"))
    row = get_rows(lr.rank_candidates(frame, spec))["x3"]
    expected = lr.fit_spec(frame, spec).anova.iloc[0]
    assert (row.in_model, row.df, row.statistic) == (True, 3, pytest.approx(expected["statistic"]))


def test_imputed_candidate_loses_no_row(frame):
    rows = get_rows(lr.rank_candidates(frame, {"y": "y", "x": ["x1"], "missing": "impute"}, ["x1", "x2", "g"]))
    small, large = (lr.fit(frame, "y", terms, missing="impute") for terms in (["x1"], ["x1", "x2"]))
    assert [(row.rows_lost, row.n) for row in rows.values()] == [(0, 120)] * 3
    assert (rows["x2"].df, rows["x2"].statistic) == (2, pytest.approx(large.test_nested(small).statistic))
    assert rows["x1"].r2_change == pytest.approx(small.summary.r2)


def test_awkward_columns_are_listed_without_a_test(frame):
    frame = frame.assign(twin=2 * frame.x3, flat=1, empty=np.nan, name=[f"n{i}" for i in range(120)])
    rows = get_rows(lr.rank_candidates(frame.assign(span=pd.Timedelta(1)), lr.Spec("y", ("x3",), errors="HC3")))
    flags = {"twin": "", "flat": "constant", "empty": "constant", "name": "id", "span": "unusable"}
    assert {name: (rows[name].flag, rows[name].df) for name in flags} == {name: (flags[name], 0) for name in flags}
    assert rows["empty"].rows_lost == 120
    assert "classical_ranking" in get_note_kinds(lr.rank_candidates(frame, lr.Spec("y", ("x3",), errors="HC3")))


def test_large_table_is_sampled_by_seed():
    frame = create_noisy_frame(30_000, 3)
    frame.loc[:99, "x1"] = np.nan
    first, second, other = (lr.rank_candidates(frame, {"y": "y"}, seed=seed) for seed in (0, 0, 1))
    assert get_note(first, "ranking_sample").parameters == {"count": 20_000, "total": 30_000, "seed": 0}
    assert first.table["candidate"].tolist() == ["x2", "x1", "x0"]
    assert first.table["rows_lost"].tolist() == [0, 100, 0]
    assert first.table.equals(second.table)
    assert not first.table.equals(other.table)


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_the_response_are_told_from_strong_predictors(seed):
    rng = np.random.default_rng(seed)
    y = pd.Series(rng.lognormal(5, 0.5, 300))
    copies = {
        "thousands": y / 1000,
        "logged": np.log(y),
        "inverse": 1 / y,
        "rounded": y.round(-1),
        "taxed": y * rng.normal(1.2, 0.01, 300),
        "band": pd.qcut(y, 4, labels=["low", "fair", "high", "top"]).astype(str),
        "is_dear": y > y.median(),
        "partial": y.where(rng.random(300) < 0.9),
    }
    others = {"strong": y * rng.lognormal(0, 0.15, 300), "noise": rng.normal(size=300), "rare": y == y.max()}
    suggestion = lr.suggest_candidates(pd.DataFrame({"y": y, **copies, **others}), {"y": lr.log("y")})
    assert suggestion.reasons == dict.fromkeys(copies, "copy")
    assert suggestion.candidates == list(others)


def test_separated_groups_and_trends_are_not_copies():
    rng = np.random.default_rng(0)
    dose, year = np.repeat([1, 2, 5, 10], 15), np.arange(1960, 2020)
    for values, y in (
        (dose, dose + rng.normal(0, 0.1, 60)),
        (dose > 2, 8 * (dose > 2) + rng.normal(size=60)),
        (year, 1.02**year),
    ):
        assert lr.suggest_candidates(pd.DataFrame({"level": values, "y": y}), {"y": "y"}).candidates == ["level"]


def test_column_computed_from_the_response_is_a_copy(frame):
    computed = {"per_unit": "[y] / [w]", "shifted": "[per_unit] + [x0]", "product": "[x0] * [x3]"}
    suggestion = lr.suggest_candidates(frame[["y", "x0", "x3", "w"]], {"y": "y", "computed": computed})
    assert suggestion.reasons == {"per_unit": "copy", "shifted": "copy"}
    assert suggestion.candidates == ["x0", "x3", "w", "product"]


def test_default_candidates_have_reasons(frame):
    frame = frame.assign(id=np.arange(120), name=[f"n{i}" for i in range(120)], flat="same")
    suggestion = lr.suggest_candidates(frame, {"y": "y", "weights": "w", "cluster": "h"})
    assert suggestion.candidates == ["x0", "x1", "x3", "g"]
    assert suggestion.reasons == {"x2": "sparse", "id": "id", "name": "id", "flat": "constant"}
    assert "x2" in lr.suggest_candidates(frame, {"y": "y", "missing": "impute"}).candidates
    with pytest.raises(lr.ModelError, match="No column is a candidate"):
        lr.select_features(frame[["y", "id", "flat"]], "y")

"""Shapley shares of R², against an enumeration of least-squares fits."""

import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.charts.thumbnails import build_thumbnails
from linreg_core.cli import main
from linreg_core.postestimation.focus import find_focus


def enumerate_shares(y, columns_by_factors, names, weights):
    """`columns_by_factors` has each term's matrix, by the tuple of its predictors."""

    def compute_rss(subset):
        blocks = [block for factors, block in columns_by_factors.items() if set(factors) <= set(subset)]
        matrix = np.column_stack([np.ones(len(y)), *blocks]) * np.sqrt(weights)[:, None]
        response = y * np.sqrt(weights)
        return np.square(response - matrix @ np.linalg.lstsq(matrix, response, rcond=1e-10)[0]).sum()

    return [
        sum(
            (compute_rss(subset) - compute_rss((*subset, name))) / math.comb(len(names) - 1, size)
            for size in range(len(names))
            for subset in combinations([other for other in names if other != name], size)
        )
        / len(names)
        / compute_rss(())
        for name in names
    ]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_shares_equal_the_enumeration(seed, has_interaction, has_copy):
    rng = np.random.default_rng(seed)
    a, b, c, weights = rng.normal(size=40), rng.normal(size=40), rng.normal(size=40), rng.uniform(1, 3, 40)
    levels = rng.permutation(np.arange(40) % 3)
    frame = pd.DataFrame({"a": a, "b": a + b, "c": 2 * a if has_copy else c, "g": levels, "w": weights})
    frame["y"] = a + b + levels * a + rng.normal(size=40)
    indicators = np.eye(3)[levels]
    blocks = {("a",): a, ("b",): np.column_stack([a + b, (a + b) ** 2]), ("c",): frame["c"], ("g",): indicators}
    terms = ["a", lr.poly("b", 2), "c", lr.category("g")]
    if has_interaction:
        blocks["a", "g"] = indicators * a[:, None]
        terms.append(lr.interaction("a", "g"))
    table = lr.compute_importance(lr.fit(frame, "y", terms, weights="w"))
    assert table["term"].tolist() == list("abcg")
    expected = enumerate_shares(frame["y"].to_numpy(), blocks, list("abcg"), weights)
    np.testing.assert_allclose(table["importance"], expected, atol=1e-8)


def test_sampled_shares_are_seeded_and_near_the_exact_ones():
    rng = np.random.default_rng(0)
    # The five columns are orthogonal to the other fifteen, so their shares are those of a model of their own.
    basis = np.linalg.qr(np.column_stack([np.ones(300), rng.normal(size=(300, 21))])).Q[:, 1:]
    frame = pd.DataFrame(np.column_stack([basis[:, :5] @ rng.uniform(size=(5, 5)), basis[:, 5:20]])).add_prefix("x")
    frame["y"] = basis @ rng.uniform(size=21)
    fit = lr.fit(frame, "y", frame.columns[:20])
    shares = lr.compute_importance(fit)["importance"]
    assert shares.sum() == pytest.approx(fit.summary.r2)
    assert shares.equals(lr.compute_importance(fit)["importance"])
    assert not shares.equals(lr.compute_importance(fit, seed=1)["importance"])
    exact = lr.compute_importance(lr.fit(frame, "y", frame.columns[:5]))["importance"]
    np.testing.assert_allclose(shares[:5], exact, atol=0.003)


def test_shares_of_every_edge_case_add_up_to_r2(edge_case_fit):
    shares = lr.compute_importance(edge_case_fit)["importance"]
    assert shares.sum(skipna=False) == pytest.approx(edge_case_fit.summary.r2, nan_ok=True, abs=1e-12)


def test_default_focus_shares_credit_between_correlated_predictors():
    rng = np.random.default_rng(0)
    cause, other = rng.normal(size=(2, 500))
    frame = pd.DataFrame({"other": other, "cause": cause, "proxy": cause + 0.2 * rng.normal(size=500)})
    fit = lr.fit(frame.assign(y=3 * cause + other + rng.normal(size=500)), "y", frame.columns)
    assert (fit.anova["unique_r2"].idxmax(), find_focus(fit)) == (0, "cause")


def test_focus_must_be_a_predictor(tips):
    assert lr.fit(tips, "tip", ["total_bill", "size"], focus="Size").spec.focus == "size"
    with pytest.raises(lr.ModelError, match='focus "day" is not in this model'):
        lr.fit(tips, "tip", "total_bill", focus="day")


def test_spread_matches_that_of_new_samples():
    def draw_fit(seed):
        a, b, noise = np.random.default_rng(seed).normal(size=(3, 400))
        return lr.fit(pd.DataFrame({"a": a, "b": a + b, "y": 2 * a + b + 2 * noise}), "y", ["a", "b"])

    table = lr.compute_importance(draw_fit(0), resamples=150)
    low, high = np.quantile(
        [lr.compute_importance(draw_fit(seed))["importance"] for seed in range(150)], [0.05, 0.95], 0
    )
    np.testing.assert_allclose(table["high"] - table["low"], high - low, rtol=0.25)
    assert table["importance"].between(table["low"], table["high"]).all()


def test_command_gives_the_shares(tips, tmp_path, capsys):
    tips.to_csv(path := tmp_path / "tips.csv", index=False)
    main(
        [
            "importance",
            str(path),
            *["--y", "tip", "--x", "total_bill", "--x", "day", "--resamples", "20", "--format", "json"],
        ]
    )
    expected = lr.compute_importance(lr.fit(tips, "tip", ["total_bill", "day"]), resamples=20)
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(capsys.readouterr().out)["importance"]), expected)


def test_thumbnails_of_every_edge_case_are_within_their_box(edge_case_fit):
    thumbnails = build_thumbnails(edge_case_fit.frame, edge_case_fit.spec, edge_case_fit.spec.predictors)
    assert all(0 <= value <= 100 for points in thumbnails.values() for value in points)
    assert list(thumbnails) == edge_case_fit.spec.predictors

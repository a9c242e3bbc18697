"""Column profiles and pairwise correlations."""

import numpy as np
import pandas as pd

from linreg_core import charts
from linreg_core.data.profile import compute_correlations, compute_profile
from tests.support import create_noisy_frame


def test_correlations_match_pandas_with_missing_values_offsets_and_constants():
    frame = create_noisy_frame(40_000, 3, correlation=0.5)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2).assign(flat=0.1, empty=np.nan)
    expected = frame.corr()
    frame["x0"], frame["x1"] = frame["x0"] + 1e7, frame["x1"] * 1e200
    np.testing.assert_allclose(compute_correlations(frame, list(frame)), expected, atol=1e-9)


def test_profile_counts_every_row():
    values = np.random.default_rng(0).normal(size=1_000)
    profile = compute_profile(pd.Series([*values, np.nan, np.inf]))
    assert (profile.missing_count, profile.bin_counts) == (2, np.histogram(values, 16)[0].tolist())
    assert compute_profile(pd.Series([1, 1, 3])).bin_counts == [2, 0, 1]
    assert compute_profile(pd.Series(["b", "a", "b", None])).range_text == "2 values: b and a"
    dates = pd.Series(pd.to_datetime(["2024-03-01", None, "2023-01-31"]))
    assert compute_profile(dates).range_text == "2023-01-31 to 2024-03-01"
    assert compute_profile(pd.Series([np.nan])).range_text == "empty"


def test_sampled_scatter_matrix_includes_extremes():
    frame = create_noisy_frame(50_000, 1)
    for dimension, name in zip(charts.scatter_matrix(frame, list(frame)).data[0].dimensions, frame, strict=True):
        assert len(dimension.values) < 2_100
        assert (dimension.values.min(), dimension.values.max()) == (frame[name].min(), frame[name].max())

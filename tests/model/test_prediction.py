"""Prediction, inverse prediction and detection limits."""

import io

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from tests.support import create_noisy_frame

DOSES = np.repeat([1.0, 2, 5, 10, 20, 50], 2)
NOISE_SD = {"none": lambda x: 1 + 0 * x, "1/x": lambda x: 0.3 * np.sqrt(x), "1/x²": lambda x: 0.08 * x}
WEIGHTS = {"none": None, "1/x": lr.Inverse("x"), "1/x²": lr.Inverse("x", 2)}


@pytest.mark.slow
@pytest.mark.parametrize("weights", WEIGHTS)
def test_intervals_have_nominal_coverage(weights):
    """With 1,500 fits, each evaluated at five values of x, each coverage has a standard error of about 0.4%."""
    rng, x = np.random.default_rng(0), np.array([1.5, 4, 12, 25, 45])

    def simulate_readings(doses, replicates=1):
        return 3 + 2 * doses + NOISE_SD[weights](doses) * rng.normal(size=len(doses)) / replicates**0.5

    def is_covered(values, low, high):
        return (low - values) * (high - values) < 0

    coverage_flags = []
    for trial in range(1_500):
        fit = lr.fit(pd.DataFrame({"x": DOSES, "y": simulate_readings(DOSES)}), "y", "x", weights=WEIGHTS[weights])
        predictions = fit.predict({"x": x})
        new_readings = simulate_readings(x)
        replicates = 3 if trial % 2 else 1
        inverse = lr.inverse_predict(fit, simulate_readings(x, replicates), replicates=replicates)
        coverage_flags.append(
            [
                is_covered(3 + 2 * x, predictions["ci_low"], predictions["ci_high"]),
                is_covered(new_readings, predictions["pi_low"], predictions["pi_high"]),
                is_covered(x, inverse["low"], inverse["high"]),
            ]
        )
    np.testing.assert_allclose(np.mean(coverage_flags, axis=(0, 2)), 0.95, atol=0.01)


def test_prediction_interval_requires_weight_of_new_row():
    fit = lr.fit(create_noisy_frame(30, 1).assign(w=np.arange(1, 31)), "y", "x0", weights="w")
    unweighted, weighted = fit.predict({"x0": 0}).iloc[0], fit.predict({"x0": 0, "w": [4, 0]})
    assert np.isfinite(unweighted["ci_low"])
    assert np.isnan(unweighted["pi_low"])
    assert "own weight" in unweighted["note"]
    assert weighted["pi_low"].isna().tolist() == [False, True]


def test_each_row_gets_prediction_or_reason(tips):
    fit = lr.fit(tips, lr.log("tip"), [lr.log("total_bill"), "day"])
    predictions = fit.predict(
        {"Total_Bill": [20, 20, 20, -1, 20, 90], "day": ["Sun", "sun ", "Mon", "Sun", None, "Sun"]}
    )
    assert predictions["prediction"].notna().tolist() == [True, True, False, False, False, True]
    assert predictions["prediction"][0] == predictions["prediction"][1]
    assert set(predictions["kind"]) == {"median"}
    assert predictions["note"].tolist()[1:] == [
        "",
        'The fit has not seen "Mon" in "day".',
        '"total_bill" must be above zero.',
        '"day" is missing.',
        '"total_bill" is outside the range of the data.',
    ]
    with pytest.raises(lr.ModelError, match='no column named "day"'):
        fit.predict({"total_bill": 20})


@pytest.mark.parametrize("extra_predictors", [[], ["rare"], ["sum"]])
def test_unusual_combination_is_extrapolated_and_training_rows_are_not(extra_predictors):
    frame = create_noisy_frame(200, 2, correlation=0.98).assign(
        rare=["a"] + ["b"] * 199, sum=lambda rows: rows["x0"] + rows["x1"]
    )
    fit = lr.fit(frame, "y", ["x0", "x1", *extra_predictors])
    predictions = fit.predict({"x0": [1, 1], "x1": [1, -1], "rare": "b", "sum": [2, 0]})
    assert predictions["extrapolated"].tolist() == [False, True]
    assert "combination" in predictions["note"][1]
    assert not fit.predict(frame)["extrapolated"].any()


def test_unobserved_pair_of_levels_is_extrapolated(tips):
    fit = lr.fit(tips, "tip", ["day", "time", lr.interaction("day", "time")])
    assert fit.predict({"day": "Sun", "time": ["Dinner", "Lunch"]})["extrapolated"].tolist() == [False, True]


def test_new_rows_are_read_with_types_of_fit():
    frame = create_noisy_frame(12, 1).assign(code=["7", "x", "yes"] * 4, day=pd.date_range("2024-01-01", periods=12))
    frame.attrs["units"] = {"x0": "kg"}
    fit = lr.fit(frame, "y", ["x0", "code", "day"])
    new_rows = lr.read_new_rows(fit, io.BytesIO(b"Day;code;x0\n13.01.2024;7;0,5 kg\n"))
    expected = fit.predict({"day": "2024-01-13", "code": "7", "x0": 0.5})
    pd.testing.assert_frame_equal(fit.predict(new_rows.frame), expected)
    with pytest.raises(lr.ModelError, match='in "g" here, but in "kg"'):
        lr.read_new_rows(fit, io.BytesIO(b"day,code,x0\n2024-01-13,7,500 g\n"))


@pytest.mark.parametrize(
    ("y", "x"), [("y", "x"), (lr.log("y"), lr.log("x")), ("y", lr.poly("x", 2)), (lr.sqrt("y"), lr.sqrt("x"))]
)
def test_inverse_interval_bounds_are_where_prediction_band_equals_reading(y, x):
    noise = np.random.default_rng(0).normal(size=len(DOSES))
    fit = lr.fit(pd.DataFrame({"x": DOSES, "y": 3 * DOSES - 0.01 * DOSES**2 + 0.2 * noise}), y, x)
    inverse = lr.inverse_predict(fit, 40).iloc[0]
    predictions = fit.predict({"x": [inverse["estimate"], inverse["low"], inverse["high"]]})
    np.testing.assert_allclose(
        [predictions["prediction"][0], predictions["pi_high"][1], predictions["pi_low"][2]], 40, rtol=1e-10
    )


@pytest.mark.parametrize(
    ("means", "options", "reading", "message"),
    [
        (2 * DOSES, {}, 500, "outside the range"),
        (0 * DOSES, {}, 0.1, "too flat"),
        ((DOSES - 20) ** 2, {"degree": 2}, 100, "more than one"),
        ((DOSES - 20) ** 2, {"degree": 2}, -50, "never"),
        (2 * DOSES, {"weights": "w"}, 20, "own weight"),
    ],
)
def test_reading_without_unique_estimate_gets_reason(means, options, reading, message):
    frame = pd.DataFrame({"x": DOSES, "y": means + np.random.default_rng(0).normal(size=12), "w": 2})
    assert message in lr.inverse_predict(lr.fit(frame, "y", "x", **options), reading)["note"][0]


def test_detection_limits_are_invariant_to_scale_of_weights():
    frame = pd.DataFrame({"x": DOSES, "y": 2 * DOSES + np.random.default_rng(0).normal(size=12), "w": 400})
    (slope, _), (residual_sum_sq,), *_ = np.polyfit(frame["x"], frame["y"], 1, full=True)
    for weights in (None, "w"):
        limits = lr.detection_limits(lr.fit(frame, "y", "x", weights=weights))
        np.testing.assert_allclose(
            [limits.detection, limits.quantitation], np.array([3.3, 10]) * (residual_sum_sq / 10) ** 0.5 / slope
        )
    assert "straight line" in lr.detection_limits(lr.fit(frame, "y", "x", degree=2)).definition
    assert "No value" in lr.lack_of_fit(lr.fit(frame[::2], "y", "x")).reason


def test_yes_no_column_accepts_words_in_prediction():
    fit = lr.fit(lr.read_table(io.BytesIO(b"member,y\nyes,5\nno,1\nyes,7\nno,2\n")).frame, "y", "member")
    assert fit.predict({"member": ["Yes", "no"]})["prediction"].tolist() == [6, 1.5]

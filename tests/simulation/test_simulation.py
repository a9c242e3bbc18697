import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import linreg_core as lr
from linreg_core.datasets.synthetic import VIOLATION_RANGES, RandomStreams
from linreg_core.postestimation.teaching import compute_true_coefficients
from linreg_core.simulation.experiments import create_manual_fit_exercise, fit_polynomials
from linreg_core.simulation.repeats import compute_power

VIOLATIONS = {"curvature": 1, "growth": 5, "autocorrelation": 0.6, "tails": 0.5, "skew": 0.3, "outliers": 0.05}


def generate_errors(**violations):
    """Return a large sample whose true line is zero, so that the column y holds the errors."""
    return lr.Synthetic(intercept=0, slopes=(0,), noise=1, n=400_000, **violations).frame()


def assert_repeat_matches_fit(repeats, index, covariance_type):
    row = repeats.table.iloc[index]
    terms = lr.fit(repeats.sample(index), "y", repeats.truth.x, errors=covariance_type).terms
    expected = terms.loc[1, ["estimate", "std_error"]].tolist()
    assert [row["slope"], row[covariance_type]] == pytest.approx(expected, rel=1e-9)
    assert row["height"] == pytest.approx(terms["estimate"][0] + terms["estimate"][1:].sum() / 2)


@pytest.mark.slow
def test_every_repeat_matches_a_classical_fit_of_its_sample():
    repeats = lr.repeat(lr.Synthetic(), 1_000)
    for index in range(1_000):
        assert_repeat_matches_fit(repeats, index, "classical")


@pytest.mark.parametrize(
    ("options", "covariance_types"),
    [
        ({}, ["classical", "HC3"]),
        ({"slopes": (2, -1), "correlation": 0.9, "confounder": 1, **VIOLATIONS}, ["classical", "HC3", "HAC"]),
    ],
)
def test_repeats_match_fits_for_each_covariance_type(options, covariance_types):
    repeats = lr.repeat(lr.Synthetic(**options), 1_030)
    assert repeats.covariance_types == covariance_types
    for index in (*range(0, 1_030, 103), 1_029):  # the last sample is in the second batch
        for covariance_type in covariance_types:
            assert_repeat_matches_fit(repeats, index, covariance_type)


@pytest.mark.parametrize(("name", "value"), [("times", 0), ("times", 2.5), ("times", 100_001), ("level", 1)])
def test_repeat_rejects_an_invalid_argument(name, value):
    with pytest.raises(lr.ModelError, match=f"{name} must be .*, not {value}"):
        lr.repeat(lr.Synthetic(), **{name: value})


@pytest.mark.parametrize("n", [3, 10, 100])
def test_classical_coverage_is_95_percent_when_the_assumptions_hold(n):
    assert lr.repeat(lr.Synthetic(n=n), 20_000).coverage["classical"] == pytest.approx(0.95, abs=0.005)


def test_only_robust_coverage_is_nominal_under_heteroskedasticity():
    coverage = lr.repeat(lr.Synthetic(n=200, growth=50), 10_000).coverage
    assert coverage["classical"] < 0.87
    assert coverage["HC3"] == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("options", [{"n": 5}, {"n": 28}, {"n": 150, "correlation": 0.9}, {"n": 40, "slopes": (0, 1)}])
def test_theoretical_power_and_density_match_simulation(options):
    truth = lr.Synthetic(**options)
    repeats = lr.repeat(truth, 20_000)
    assert compute_power(truth, np.array([truth.n]))[0] == pytest.approx(repeats.power, abs=0.012)
    grid = np.linspace(*repeats.table["slope"].quantile([0.2, 0.9]), 200)
    assert np.trapezoid(repeats.compute_density(grid), grid) == pytest.approx(0.7, abs=0.02)


def test_rows_needed_is_the_smallest_sample_size_with_the_given_power():
    truth = lr.Synthetic(slopes=(0.1,))
    row_count = lr.rows_needed(truth, 0.9)
    assert (compute_power(truth, np.array([row_count - 1, row_count])) >= 0.9).tolist() == [False, True]
    assert row_count == pytest.approx(12 * (stats.norm.ppf(0.975) + stats.norm.ppf(0.9)) ** 2 / 0.01, rel=0.002)
    assert lr.rows_needed(lr.Synthetic(slopes=(0,))) is None


@pytest.mark.parametrize("violations", [{"growth": 10}, {"autocorrelation": 0.7}, {"tails": 0.5}, {"skew": 0.6}])
def test_error_violations_preserve_the_mean_and_standard_deviation(violations):
    assert generate_errors(**violations)["y"].agg(["mean", "std"]).tolist() == pytest.approx([0, 1], abs=0.015)


def test_each_violation_has_the_requested_magnitude():
    errors = generate_errors(growth=10)
    assert errors.y[errors.x > 0.98].std() / errors.y[errors.x < 0.02].std() == pytest.approx(10**0.98, rel=0.05)
    assert generate_errors(autocorrelation=0.7)["y"].autocorr() == pytest.approx(0.7, abs=0.01)
    assert generate_errors(outliers=0.1)["y"].mean() == pytest.approx(-0.6, abs=0.02)
    assert lr.Synthetic(n=100_000, correlation=0.9).frame().corr()["x"]["twin"] == pytest.approx(0.9, abs=0.01)
    truth = lr.Synthetic(n=200_000, curvature=2, confounder=3)
    assert lr.fit(truth.frame(), "y", "x").terms["estimate"][1] == pytest.approx(2 + 0.7 * 3, abs=0.05)
    full_fit = lr.fit(truth.frame(), "y", [lr.poly("x", 2), "confounder"])
    np.testing.assert_allclose(full_fit.terms["estimate"], compute_true_coefficients(truth, full_fit), atol=0.1)


@pytest.mark.parametrize(
    ("violations", "check_name"),
    [
        ({"curvature": 2}, "linearity"),
        ({"growth": 5}, "constant_variance"),
        ({"autocorrelation": 0.6}, "independence"),
        ({"tails": 1}, "normality"),
        ({"skew": 0.6}, "normality"),
        ({"outliers": 0.02}, "influence"),
        ({"correlation": 0.98}, "collinearity"),
    ],
)
def test_each_violation_is_detected_by_its_check(violations, check_name):
    truth = lr.Synthetic(n=200, **violations)
    assert lr.check(lr.fit(truth.frame(), "y", truth.x))[check_name].is_alarm


def test_violation_above_its_range_is_rejected():
    for name, (_, high) in VIOLATION_RANGES.items():
        with pytest.raises(lr.LinregError, match=name):
            lr.Synthetic(**{name: high + 1})


def test_cached_streams_give_the_same_data_as_new_streams():
    streams = RandomStreams(7)
    for n in (50, 3_000, 10, 3_001):
        truth = lr.Synthetic(n=n, seed=7, **VIOLATIONS)
        assert truth.frame(streams).equals(truth.frame())


def test_manual_fit_minimum_matches_statsmodels_and_contours_are_level():
    exercise = create_manual_fit_exercise(lr.Synthetic())
    assert exercise.min_sum_of_squares == pytest.approx(sm.OLS(exercise.y, sm.add_constant(exercise.x)).fit().ssr)
    slopes, intercepts = exercise.compute_contour(7)
    sums_of_squares = list(map(exercise.compute_sum_of_squares, intercepts, slopes, strict=True))
    np.testing.assert_allclose(sums_of_squares, exercise.min_sum_of_squares + 7)


def test_polynomial_rmse_matches_numpy_and_shows_overfitting():
    result = fit_polynomials(lr.Synthetic(curvature=2), 25)
    residuals = result.y - np.polyval(np.polyfit(result.x[:25], result.y[:25], 5), result.x)
    expected = [np.sqrt(np.mean(split**2)) for split in np.split(residuals, [25])]
    assert [result.training_rmse[4], result.test_rmse[4]] == pytest.approx(expected)
    assert (np.diff(result.training_rmse) < 0).all()
    assert result.test_rmse[-1] > 2 * result.test_rmse[1]

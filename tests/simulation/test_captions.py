"""The simulator's sentences and plots, compared with simulation and with the data."""

import numpy as np
import pytest

import linreg_core as lr
from linreg_core.datasets.synthetic import VIOLATION_RANGES
from linreg_core.report.simulator import describe_bias, describe_power, describe_truth, render_panel
from linreg_core.simulation.experiments import compute_slope_bias
from linreg_core.simulation.settings import SimulatorSettings

VIOLATIONS = {
    "curvature": 3,
    "growth": 20,
    "autocorrelation": 0.7,
    "tails": 0.8,
    "skew": 0.8,
    "outliers": 0.1,
    "correlation": 0.9,
    "confounder": 4,
}


@pytest.mark.parametrize("names", [*([name] for name in VIOLATION_RANGES), list(VIOLATION_RANGES)], ids="+".join)
def test_stated_bias_matches_simulation(names):
    truth = lr.Synthetic(n=500, noise=1.5, **{name: VIOLATIONS[name] for name in names})
    slopes = lr.repeat(truth, 500).table["slope"]
    assert slopes.mean() - truth.slopes[0] == pytest.approx(compute_slope_bias(truth), abs=4 * slopes.sem())
    assert bool(describe_bias(truth)) == bool({"outliers", "confounder"} & set(names))


@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("name", VIOLATION_RANGES)
def test_power_caption_disowns_the_curve_if_an_assumption_is_broken(name, slope):
    truth = lr.Synthetic(slopes=(slope,), **{name: VIOLATIONS[name]})
    assert describe_power(truth).startswith("The curve does not apply") == (name != "correlation")
    assert ("Assumptions are broken" in describe_truth(truth)) == (name != "correlation")


def test_power_caption_reports_the_false_positives_of_a_confounder():
    truth = lr.Synthetic(slopes=(0,), n=500, confounder=4)
    caption = describe_power(truth, lr.repeat(truth).power)
    assert "tends to 2.8, not the true 0" in caption
    assert "100.0% gave p < 0.05, all of them false positives" in caption


def test_true_equation_reproduces_the_noiseless_data():
    truth = lr.Synthetic(noise=0, curvature=-2, confounder=3)
    assert "y = 0.5 + 2 × x - 2 × (6x² - 6x + 1) + 3 × confounder," in describe_truth(truth)
    x, confounder, y = truth.frame().to_numpy().T
    np.testing.assert_allclose(y, 0.5 + 2 * x - 2 * (6 * x**2 - 6 * x + 1) + 3 * confounder)


@pytest.mark.parametrize("options", [{}, {"autocorrelation": 0.5}, {"autocorrelation": 0.5, "n": 3_000}])
def test_hover_labels_name_the_rows_of_the_downloaded_data(options):
    truth = lr.Synthetic(**options)
    [markers] = render_panel(SimulatorSettings(truth)).charts[0].figure.select_traces({"mode": "markers"})
    np.testing.assert_array_equal(truth.frame().iloc[markers.customdata - 1], np.column_stack([markers.x, markers.y]))


def test_outermost_density_layer_covers_every_row_in_view():
    settings = SimulatorSettings(lr.Synthetic(n=2_500, outliers=0.05))
    layer = render_panel(settings).charts[0].figure.data[0]
    (left, right), (bottom, top) = layer.x.reshape(-1, 5).T[[0, 1]], layer.y.reshape(-1, 5).T[[0, 2]]
    x, y = settings.truth.frame().to_numpy().T[:, :, None]
    is_in_rectangle = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    assert is_in_rectangle.any(axis=1).all()
    assert is_in_rectangle.any(axis=0).all()

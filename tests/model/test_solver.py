"""Compares each code path of the solver with least squares in exact fractions."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linreg_core.design.model_data import select_model_data
from linreg_core.design.model_frame import read_model_frame
from linreg_core.linalg.least_squares import solve_least_squares
from tests.support import create_noisy_frame, fit_all_columns, get_note, solve_exactly

seeds = st.integers(0, 2**32 - 1)


@given(
    seeds,
    st.integers(1, 3),
    st.integers(1, 4),
    st.booleans(),
    st.sampled_from([0, 0.99, 1 - 1e-10]),
    st.sampled_from([0, 2000, 1e9]),
    st.sampled_from([1e-3, 1, 1e6]),
)
def test_small_problems_have_full_precision(seed, predictor_count, degree, intercept, correlation, offset, noise):
    frame = create_noisy_frame(25, predictor_count, seed, noise, correlation if degree == 1 else 0)
    frame["x0"] += offset
    fit = fit_all_columns(frame, degree=degree, intercept=intercept)
    estimates, std_errors = solve_exactly(frame, degree, intercept)
    np.testing.assert_allclose(fit.terms["estimate"], estimates, rtol=1e-14)
    np.testing.assert_allclose(fit.terms["std_error"], std_errors, rtol=1e-9)


@pytest.mark.parametrize(
    ("noise", "correlation", "degree", "expected_method"),
    [
        (1, 0, 1, ("cholesky", "none")),
        (1, 0.99, 1, ("cholesky", "none")),
        (1, 0, 3, ("cholesky", "none")),
        (1e-3, 0, 1, ("cholesky", "double")),
        (1e-9, 0, 1, ("cholesky", "double-double")),
        (1, 1 - 1e-12, 1, ("householder", "double-double")),
    ],
)
def test_large_problems_keep_ten_digits_with_fewest_steps(noise, correlation, degree, expected_method):
    frame = create_noisy_frame(40_000, 3, noise=noise, correlation=correlation) + 100
    fit = fit_all_columns(frame, degree=degree)
    terms = fit.terms
    estimates, std_errors = solve_exactly(frame, degree)
    solution = solve_least_squares(select_model_data(read_model_frame(frame, fit.spec)).design)
    assert (solution.factorization.method, solution.refinement) == expected_method
    assert np.all(np.abs(terms["estimate"] - estimates) <= 1e-10 * np.maximum(np.abs(estimates), std_errors))
    np.testing.assert_allclose(terms["std_error"], std_errors, rtol=1e-10)


@pytest.mark.parametrize("n", [40, 40_000])
def test_later_collinear_column_is_dropped(n):
    frame = create_noisy_frame(n, 2)
    frame["x0"] += 1e9
    redundant = frame.assign(hours=frame["x0"] / 3600, mix=0.1 * frame["x0"] - frame["x1"], flat=0.3)
    fit = fit_all_columns(redundant)
    np.testing.assert_allclose(fit.terms["estimate"], [*solve_exactly(frame)[0], *[np.nan] * 3], rtol=1e-9)
    assert fit.summary.df_resid == n - 3
    assert '"hours" and "mix"' in str(get_note(fit, "collinear"))
    assert '"flat"' in str(get_note(fit, "constant_predictor"))


@given(seeds, st.integers(-150, 150), st.integers(-100, 100))
def test_p_values_are_invariant_to_units_and_row_order(seed, x_exponent, y_exponent):
    frame = create_noisy_frame(20, 2, seed)
    changed = (frame * [10.0**x_exponent, 1, 10.0**y_exponent]).sample(frac=1, random_state=seed)
    np.testing.assert_allclose(
        fit_all_columns(changed).terms["p_value"], fit_all_columns(frame).terms["p_value"], rtol=1e-9
    )


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int64", "Int64", "Float32", "int64[pyarrow]", object])
@pytest.mark.parametrize("n", [30, 30_000])
def test_fit_is_invariant_to_dtype(dtype, n):
    frame = (create_noisy_frame(n, 2).abs() * 10).round().clip(upper=120)
    expected = fit_all_columns(frame, degree=2)
    typed = fit_all_columns(frame.astype(dtype), degree=2)
    np.testing.assert_allclose(typed.terms["estimate"], expected.terms["estimate"], rtol=1e-12)
    np.testing.assert_allclose(typed.observations, expected.observations, rtol=1e-9)


def test_large_fit_does_not_allocate_design_matrix():
    frame = create_noisy_frame(400_000, 10)
    tracemalloc.start()
    assert len(fit_all_columns(frame).terms) == 11
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum() / 4

"""Accuracy on the NIST StRD linear regression datasets."""

import json
from fractions import Fraction

import pytest

import linreg_core as lr
from tests.support import fit_all_columns

DATASET_NAMES = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]


def has_correct_digits(value, certified, digits):
    return abs(Fraction(value) - Fraction(certified)) <= abs(Fraction(certified)) / 10**digits


@pytest.mark.parametrize("name", DATASET_NAMES)
def test_results_match_certified_digits(reference, name):
    certified = json.loads((reference / "nist" / "certified.json").read_text())[name]
    frame = lr.read_table(reference / "nist" / f"{name}.csv").frame
    fit = fit_all_columns(frame, degree=certified["degree"], intercept=certified["intercept"])
    for value, expected in zip(fit.terms["estimate"], certified["coef"], strict=True):
        assert has_correct_digits(value, expected, 13)
    for value, expected in zip(fit.terms["std_error"], certified["se"], strict=True):
        assert has_correct_digits(value, expected, 12)
    assert has_correct_digits(fit.summary.sigma, certified["residual_sd"], 13)
    assert has_correct_digits(fit.summary.r2, certified["r2"], 13)

"""The initial model that is proposed for a frame."""

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.spec.guess import classify_columns, guess_model

A, B, C = np.random.default_rng(0).normal(size=(3, 10))
SPARSE = np.where(np.arange(10) < 3, C, np.nan)
CODES = [904, 17, 355, 12, 88, 701, 43, 5, 260, 99]


def guess_spec(columns):
    frame = pd.DataFrame(columns)
    return guess_model(frame, classify_columns(frame))


@pytest.mark.parametrize(
    ("columns", "y", "x"),
    [
        ({"a": A, "b": B, "c": C, "remark": "text"}, "c", "a"),
        ({"n": range(1, 11), "a": A, "b": B}, "b", "a"),
        ({"PatientID": CODES, "order_id": CODES, "Row No.": CODES, "a": A, "b": B}, "b", "a"),
        ({"paid": CODES, "a": A, "b": B}, "b", "paid"),
        ({"index": A, "a": C, "b": B}, "b", "index"),
        ({"year": range(2000, 2010), "a": A, "b": B}, "b", "year"),
        ({"x": range(10), "y": B}, "y", "x"),
        ({"id": CODES, "y": B}, "y", "id"),
        ({"early": SPARSE, "a": A, "b": B, "late": SPARSE, "empty": np.nan}, "b", "a"),
        ({"same": 1, "a": A, "b": B, "id": CODES, "also same": 2}, "b", "a"),
        ({"a": A, "b": B, "rank": range(1, 11)}, "b", "a"),
        ({"dose": A, "score": range(1, 11)}, "score", "dose"),
        ({"axles": A, "toll": 2.3}, "toll", "axles"),
        ({"x": range(10), "y": range(1, 11)}, "y", "x"),
    ],
)
def test_guess_selects_response_and_predictor(columns, y, x):
    assert guess_spec(columns) == lr.Spec(y, (x,))


RNG = np.random.default_rng(1)
UNIQUE = RNG.choice(10**9, 300, replace=False)
SHUFFLED = RNG.permutation(300) + 5_001
REPEATED = np.repeat(UNIQUE[:60], 5)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, UNIQUE) for name in ("PID", "pid", "userid", "Account Number", "invoiceNo", "parcel", "SEQN", "UUID")),
        *((name, REPEATED) for name in ("hhid", "customer_id", "fcode", "zipcode", "Patient No.")),
        *((name, SHUFFLED) for name in ("Order", "column 1", "Matrikel")),
        ("X", np.arange(1, 301)),
        ("X", np.sort(RNG.choice(500, 300, replace=False))),
        ("PID", np.where(np.arange(300) % 7, UNIQUE, np.nan)),
    ],
)
def test_identifier_is_detected(name, values):
    assert classify_columns(pd.DataFrame({name: values})).identifiers == {name}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, UNIQUE) for name in ("price", "population", "Einwohner", "paid", "Bid", "lipid", "lines of code")),
        *((name, UNIQUE) for name in ("number of orders", "Reynolds number", "daily case number")),
        *((name, np.arange(1721, 2021)) for name in ("year", "column 1")),
        *((name, np.arange(1, 301)) for name in ("Years", "day", "time (s)")),
        ("wavelength", np.arange(400, 700)),
        ("class rank", RNG.permutation(300) + 1),
        ("PID", RNG.integers(0, 7, 300)),  # party identification
        ("order", RNG.integers(1, 4, 300)),
        ("pid", RNG.normal(size=300)),
        ("Datum", pd.date_range("2020-01-01", periods=300).strftime("%Y%m%d").astype(int)),
    ],
)
def test_measurement_is_no_identifier(name, values):
    assert not classify_columns(pd.DataFrame({name: values})).identifiers


def test_missing_counts_cover_every_column():
    columns = {"a": [1, np.nan, np.inf], "b": ["x", None, "y"], "c": np.nan, "d": pd.to_datetime([None, None, "2020"])}
    assert classify_columns(pd.DataFrame(columns)).missing_counts == {"a": 2, "b": 1, "c": 3, "d": 2}


def test_single_numeric_column_error_shows_non_numeric_cell():
    with pytest.raises(lr.LinregError, match=r'only "a" will do. "b" holds text \("oops"\)'):
        guess_spec({"a": [1, 2], "b": ["1.5", "oops"]})

"""The value of each operation, against `math`, `datetime` and tables of cases."""

import io
import itertools
import math
import operator

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.computed.operations import FUNCTIONS, OPERATORS
from linreg_core.computed.tokens import FormulaError
from tests.computed.support import compute_cells, compute_column
from tests.support import READER_CASES

NUMBERS = [0.0, 1.0, -1.0, 2.5, -8.0, 1e300, 1e-300, math.nan, math.inf]
MIXED = pd.DataFrame(
    {
        "a": [1.5, 0, None, -2, 40],
        "b": [3, 0, 1, 2, 1],
        "t": ["x", None, "Y", "y", "z"],
        "d": pd.to_datetime(["2024-01-31 10:00", "1969-12-31 23:30", "2024-02-29 00:00", None, "2021-07-04 12:00"]),
    }
)


def apply_or_none(function, *arguments):
    try:
        result = function(*arguments) if all(map(math.isfinite, arguments)) else math.nan
    except ArithmeticError, ValueError:
        return None
    return pytest.approx(result, rel=1e-14, abs=0) if math.isfinite(result) else None


@pytest.mark.parametrize("name", ["log", "log10", "log2", "log1p", "exp", "sqrt", "floor", "abs"])
def test_function_matches_math_and_is_missing_outside_its_domain(name):
    expected = [apply_or_none(getattr(math, name, abs), number) for number in NUMBERS]
    assert compute_cells(f"{name}([a])", a=NUMBERS) == expected


@pytest.mark.parametrize(
    ("template", "function"),
    [
        ("{} + {}", operator.add),
        ("{} - {}", operator.sub),
        ("{} * {}", operator.mul),
        ("{} / {}", operator.truediv),
        ("{} ^ {}", math.pow),
        ("mod({}, {})", operator.mod),
        ("min({}, {})", min),
        ("max({}, {})", max),
        ("{} <= {}", lambda a, b: float(a <= b)),
        ("{} != {}", lambda a, b: float(a != b)),
    ],
)
def test_operator_matches_python_with_columns_and_constants(template, function):
    left, right = zip(*itertools.product(NUMBERS, repeat=2), strict=True)
    expected = [apply_or_none(function, *pair) for pair in zip(left, right, strict=True)]
    assert compute_cells(template.format("[a]", "[b]"), a=left, b=right) == expected
    for constant in (0, 0.5, 2, -1):
        expected = [apply_or_none(function, number, constant) for number in NUMBERS]
        assert compute_cells(template.format("[a]", constant), a=NUMBERS) == expected


def test_integers_do_not_overflow_and_float32_keeps_its_decimal():
    assert compute_cells("[a] * [a]", a=np.array([100], np.int8)) == [10_000]
    assert compute_cells("[a] = 0.1", a=np.array([0.1], np.float32)) == [1]
    assert compute_cells("[a] + 1", a=pd.array([1, None], "Int64")) == [2, None]
    assert compute_cells("[a] + 1", a=pd.Categorical([5, None])) == [6, None]


@pytest.mark.parametrize(("word", "function"), [("and", operator.and_), ("or", operator.or_)])
def test_logic_matches_the_nullable_booleans_of_pandas(word, function):
    frame = pd.DataFrame(itertools.product([True, False, None], repeat=2), columns=["a", "b"], dtype="boolean")
    expected = function(frame["a"], ~frame["b"]).to_numpy(float, na_value=np.nan)
    np.testing.assert_array_equal(compute_column(f"[a] {word} not [b]", frame), expected)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1 / (1 / [b])", [3, None, 1, 2, 1]),
        ("if([b] = 0, 0, [a] / [b])", [0.5, 0, None, -1, 40]),
        ('if([a] > 0, "up", [t])', ["up", None, None, "y", "up"]),
        ("if(is_missing([a]), 9, [a])", [1.5, 0, 9, -2, 40]),
        ('[t] = " y"', [0, None, 1, 1, 0]),
        ('exact([t], "y")', [0, None, 0, 1, 0]),
        ("mean([a], [b])", [2.25, 0, None, 0, 20.5]),
        ("mean([a], [b], 1 / [b], min_count=3) * 0", [0, None, None, 0, 0]),
        ("mean([a], [b], min_count=1)", [2.25, 0, 1, 0, 20.5]),
        ("sum([a], [b], min_count=1)", [4.5, 0, 1, 0, 41]),
        ("recode([a], -2, missing, 40, 4)", [1.5, 0, None, None, 4]),
        ("recode([a], missing, 7)", [1.5, 0, 7, -2, 40]),
        ('recode([t], "x", 1, "y", 2)', [1, None, 2, 2, None]),
        ('recode([t], "y", 1, "Y", 2, 0)', [0, None, 2, 1, 0]),
        ('recode([t], "y", "x")', ["x", None, "x", "x", "z"]),
        ("bin([a], 0, 1.5)", ["1.5 and over", "0 to under 1.5", None, "under 0", "1.5 and over"]),
        ('bin([d], "old", "2024-02-29", "new")', ["old", "old", "new", None, "old"]),
        ('[d] = "2024-01-31"', [1, 0, 0, None, 0]),
        ('[d] > "2024-01-31"', [0, 0, 1, None, 0]),
        ('[d] > "2024-01-31 09:00"', [1, 0, 1, None, 0]),
        ('floor([d] - "2024-01-01")', [30, -19_724, 59, None, -911]),
        ("day([d] + 1)", [1, 1, 1, None, 5]),
        ("[d] + 1e12", [None] * 5),
        ("month([d]) >= 7", [0, 1, 0, None, 1]),
    ],
)
def test_missing_values_text_and_dates(formula, expected):
    assert compute_cells(formula, MIXED) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("bin([a], 5, 10, 100)", ["under 5", "5 to under 10", "10 to under 100", "100 and over"]),
        ('recode([b], 1, "low", 2, "mid", "high")', ["low", "mid", "high"]),
        ('if([b] > 1, "yes", "no")', ["no", "yes"]),
        ("weekday([d])", ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]),
    ],
)
def test_levels_have_their_natural_order_whatever_the_rows(formula, expected):
    assert list(compute_column(formula, MIXED.iloc[:1]).cat.categories) == expected


@settings(max_examples=25)
@given(st.lists(st.datetimes(), min_size=1, max_size=5))
def test_date_parts_match_datetime(times):
    frame = pd.DataFrame({"d": np.array(times, "datetime64[us]")})
    for name in ("year", "day", "hour"):
        assert compute_cells(f"{name}([d])", frame) == [getattr(time, name) for time in times]
    assert compute_cells("month([d])", frame) == [f"{time:%B}" for time in times]
    assert compute_cells("weekday([d])", frame) == [f"{time:%A}" for time in times]
    assert compute_cells("quarter([d])", frame) == [f"Q{(time.month + 2) // 3}" for time in times]


def test_columns_keep_the_meaning_that_the_reader_gave_them():
    content = b"when,smokes\n2024-03-01T23:30+02:00,Ja\n2024-07-01T00:30+03:00,Nein\n"
    frame = lr.read_table(io.BytesIO(content)).frame
    assert compute_cells("hour([when])", frame) == [23, 0]
    assert compute_cells('[smokes] = "ja"', frame) == compute_cells('[smokes] = "yes"', frame) == [1, 0]


def test_labelled_column_has_both_its_labels_and_its_codes():
    table = lr.read_table(READER_CASES / "labelled_response_survey.sav")
    name, schema = next((name, schema) for name, schema in table.schema.columns.items() if schema.level_codes)
    column = table.frame[name].dropna()
    frame = table.frame.loc[column.index]
    assert compute_cells(f"7 - [{name}]", frame) == [7 - schema.code_by_level[level] for level in column]
    assert compute_cells(f'[{name}] = "{column.iloc[0]}"', frame) == list(column == column.iloc[0])


def test_new_rows_may_have_dates_as_text_and_empty_columns_of_any_type():
    assert compute_cells("year([d])", d=["2024-01-31", None]) == [2024, None]
    assert compute_cells('if([t] = "x", 1, 0)', t=[math.nan]) == [None]
    assert compute_cells("is_missing([a]) + is_missing(month([d]))", a=[None], d=[math.nan]) == [2]


def _create_calls(children):
    symbols = st.sampled_from([symbol for symbol in OPERATORS if symbol != "negative"])
    calls = [
        st.lists(children, min_size=function.argument_count, max_size=function.argument_count + function.is_variadic)
        .map(", ".join)
        .map(f"{name}({{}})".format)
        for name, function in FUNCTIONS.items()
    ]
    return st.builds("({} {} {})".format, children, symbols, children) | st.one_of(calls)


LEAVES = st.sampled_from(["[a]", "[b]", "[t]", "[d]", "0", "2", "-1", '"y"', '"2024-01-31"', "missing"])


@pytest.mark.slow
@settings(max_examples=600)
@given(st.recursive(LEAVES, _create_calls, max_leaves=8))
def test_each_row_alone_gets_the_value_that_it_has_in_the_table(formula):
    try:
        expected = compute_cells(formula, MIXED)
    except FormulaError:
        return
    assert not {math.inf, -math.inf} & set(expected)
    assert [compute_cells(formula, MIXED.iloc[[row]])[0] for row in range(len(MIXED))] == expected
    assert compute_cells(formula, MIXED.iloc[:0]) == []

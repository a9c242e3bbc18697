"""How a formula is read, and where its errors point."""

import contextlib
import math
import pickle

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.computed.columns import check_formula, list_inputs, rename_sources
from linreg_core.computed.operations import FUNCTIONS
from linreg_core.computed.parser import MAX_DEPTH
from linreg_core.computed.tokens import MAX_FORMULA_LENGTH, FormulaError, format_reference
from tests.computed.support import compute_cells, compute_column

FRAME = pd.DataFrame({"a": [1.0, None], "b": [2, 0], "t": ["x", None], "d": pd.to_datetime(["2024-01-31", None])})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-2^2", -4),
        ("(-2)^2", 4),
        ("2^3^2", 512),
        ("2**-1 * 4", 2),
        ("8 / 4 / 2 - 3 - 1", -3),
        ("1 + 2 * 3 > 6", 1),
        ("not 1 > 2 and 0", 0),
        ("1 or 1 and 0", 1),
        ("NOT(1) + 5", 5),
        ("=IF(AND([a]>0,[A]<>2),1,0)", 1),
        ("ifelse([a] == 1, TRUE, FALSE)", 1),
        ("LN(10)", math.log(10)),
        ("log(10)", math.log(10)),
        ("AVERAGE(1,2,6)", 3),
        ("is.na(NA)", 1),
        ("\u201cx\u201d = \u2018X\u2019", 1),
        ('"5"" disk" = \'5" disk\'', 1),
        ("6 ÷ 2 × 3 − 1 ≥ 8", 1),
        (".5e1\n+ 1.", 6),
    ],
)
def test_precedence_and_accepted_spellings(formula, expected):
    assert compute_cells(formula) == [expected]


@pytest.mark.parametrize(
    ("formula", "faulty_text", "hint"),
    [
        ("", "", "empty"),
        ("[a] +", "", "missing at the end"),
        ("[a] / living area", "living area", "[living area]"),
        ("if(year = 1, 2, 3)", "year", "[year]"),
        ("[a] * 1,5", ",", "decimal point"),
        ("if([a] > 1,5, 1, 0)", ",", "inside a number"),
        ("bin([a], 1,5, 3)", ",", "inside a number"),
        ("IF([a]>1;1;0)", ";", "commas"),
        ("LOG([a])", "LOG", "log10"),
        ("sqr([a])", "sqr", "sqrt([a])"),
        ("cut([a], 2)", "cut", "bin("),
        ("[a] > 0 & [b] > 0", "&", '"and"'),
        ("df$a", "$", "brackets"),
        ("[a] * 5%", "%", "0.05"),
        ("2[a]", "[a]", "multiply"),
        ("1 < [a] <= 5", "<=", "chain"),
        ("[a] = NA", "NA", "is_missing"),
        ('[t] = ""', '""', "is_missing"),
        ("[a] - mean([a])", "mean([a])", "never down a column"),
        ("mean([a], [b], na.rm=TRUE)", "na.rm", "min_count=1"),
        ("mean([a], [b], min_count=3)", "min_count=3", "from 1 to the number of items, 2"),
        ("log(([a])", "(", "never closed"),
        ("[a", "[", "never closed"),
        ('[t] = "x', '"', "closing quote"),
        ("1e999", "1e999", "too large"),
        ("[a] + [bb]", "[bb]", 'nearest: "b"'),
        ("1 + [t]", "[t]", "recode"),
        ('[t] < "y"', "[t]", "no order"),
        ('if([a], "x", 2)', '"x"', "a number is needed"),
        ('[d] > "31/01/2024"', '"31/01/2024"', "2024-01-31"),
        ("year([b])", "[b]", "a date is needed"),
        ('month([d]) = "Dec"', '"Dec"', '"December"'),
        ("bin([a], 5, 2)", "2", "ascending"),
        ("bin([a], [b])", "[b]", "fixed"),
        ('bin([a], "x", 1, "x")', '"x"', "label of its own"),
        ("recode([a], 1, 2, 1.0, 3)", "1.0", "twice"),
        ("__import__('os')", "__import__", "no function"),
    ],
)
def test_error_points_at_the_fault_and_gives_a_remedy(formula, faulty_text, hint):
    with pytest.raises(FormulaError) as caught:
        compute_column(formula, FRAME)
    error = caught.value
    assert (str(error.span), error.column) == (faulty_text, "result")
    assert hint in error.reason
    assert f"character {error.position} " in str(error)
    assert error.format_pointer().splitlines()[1].index("^") == error.span.start
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_example_of_each_function_is_valid(name):
    assert list_inputs(FUNCTIONS[name].example)


@pytest.mark.parametrize(("opening", "closing"), [("(", ")"), ("-", ""), ("abs(", ")"), ("not ", ""), ("1^", "")])
def test_depth_is_limited(opening, closing):
    assert compute_cells(opening * MAX_DEPTH + "[a]" + closing * MAX_DEPTH) == [1]
    with pytest.raises(FormulaError, match="nested"):
        check_formula(opening * 700 + "[a]" + closing * 700)


def test_length_is_limited_and_longest_sum_is_evaluated():
    term_count = MAX_FORMULA_LENGTH // 2
    assert compute_cells("+".join("1" * term_count)) == [term_count]
    with pytest.raises(FormulaError, match="limit"):
        check_formula("+".join("1" * (term_count + 1)))


@given(st.text("[]\\a \"'(,é\n", min_size=1))
def test_any_name_can_be_written(name):
    assert list_inputs(f"1 + {format_reference(name)}") == [name]
    assert list_inputs(rename_sources("[x] * [x]", lambda _: name)) == [name]


def test_renaming_changes_only_references():
    renamed = rename_sources('if([t]="[t]",  [Mass [kg]],0)', str.upper)
    assert renamed == 'if([T]="[t]",  [MASS [KG]],0)'


def test_formula_must_be_text():
    with pytest.raises(lr.ModelError, match="not int"):
        check_formula(3)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'(),+-^=<1 "[]', "[a]", "[t]", "[d]", "not ", "min_count", "mean(", "if("])))
def test_any_text_gives_a_column_or_a_formula_error(parts):
    with contextlib.suppress(FormulaError):
        assert len(compute_column("".join(parts), FRAME)) == len(FRAME)

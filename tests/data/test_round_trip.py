"""Properties of the reader, on generated files."""

import csv
import datetime
import gzip
import io
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.errors import InternalReadError
from tests.support import read_content

NAMES = ["x^2", "Temp, °C", "Price (€)", 'size "L"', "a;b", "body mass", "y", "rate_2"]


def format_csv(rows, separator, line_ending="\n", quoting=csv.QUOTE_MINIMAL):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=line_ending, quoting=quoting).writerows(rows)
    return file.getvalue()


def get_values(column):
    return [None if pd.isna(cell) else cell for cell in column]


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False),
            st.text('ab é,;\t"\n').map("k{}k".format),
            st.none() | st.integers(-(10**15), 10**15),
        ),
        min_size=1,
    ),
    st.sampled_from(",\t;|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_table_round_trips_exactly(rows, separator, line_ending, quoting, encoding):
    names = ["x^2", "Temp, °C", "n"]
    frame = read_content(format_csv([names, *rows], separator, line_ending, quoting).encode(encoding)).frame
    assert list(frame) == names
    assert list(zip(*(get_values(frame[name]) for name in names), strict=True)) == rows


def generate_number_column(rng, row_count, decimal):
    """Return random values and their cells. None has three decimal places, which could be read as thousands."""
    decimal_places, scale = rng.choice([0, 1, 2, 4]), 10 ** rng.randint(2, 9)
    group_separators = ["", "", " ", "\xa0", "'"]
    if decimal_places:
        group_separators.append("." if decimal == "," else ",")
    group_separator = rng.choice(group_separators)
    unit_template = rng.choice(["{}", "{}", "{}", "${}", "{} €", "{}%", "{} kg"])
    negative_template, missing_mark = (
        rng.choice(["-{}", "-{}", "({})", "–{}"]),
        rng.choice(["", "NA", "#N/A", "..", "?"]),
    )
    values = [Decimal(rng.randint(-scale // 4, scale)).scaleb(-decimal_places) for _ in range(row_count)]
    values = [None if row > 1 and rng.random() < 0.1 else value for row, value in enumerate(values)]

    def format_cell(value):
        digits = unit_template.format(f"{abs(value):,f}".translate({ord(","): group_separator, ord("."): decimal}))
        return negative_template.format(digits) if value < 0 else digits

    cells = [missing_mark if value is None else format_cell(value) for value in values]
    return [None if value is None else float(value) for value in values], cells


def generate_date_column(rng, row_count, decimal):
    day_offsets = [rng.randint(0, 999) for _ in range(row_count)]
    day_offsets[0] = 0  # day 25 determines the order of day and month
    dates = [datetime.datetime(2020, 1, 25) + datetime.timedelta(offset) for offset in day_offsets]
    date_format = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"])
    return dates, [date.strftime(date_format) for date in dates]


def generate_text_column(rng, row_count, decimal):
    words = ["Köln", *rng.choices(["None", "New York", "Lee, Ann", 'a "b"', "x;y", "Köln", "Q7"], k=row_count - 1)]
    return words, words


@pytest.mark.slow
@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_random_table_round_trips_in_random_dialect(seed):
    rng = random.Random(seed)
    row_count, decimal, separator = rng.choice([3, 5, 12, 40, 1_200]), rng.choice(".,"), rng.choice(",;\t|")
    generators = [generate_number_column] * 2 + rng.choices(
        [generate_number_column, generate_date_column, generate_text_column], k=rng.randint(0, 4)
    )
    rng.shuffle(generators)
    names = rng.sample(NAMES, len(generators))
    columns = [generate(rng, row_count, decimal) for generate in generators]
    rows = [list(row) for row in zip(*(cells for _, cells in columns), strict=True)]
    preamble = rng.choice([[], [], [["Results for 2024"], []], [["# saved by a program"]], [["Site:", "North"], []]])
    footer = rng.choice([[], [], [[], ["Source: our own survey"]], [[]]])
    lines = [*preamble, names, *rows, *footer]
    if rng.random() < 0.4:  # as a spreadsheet pads them
        width = len(names) + rng.randint(0, 1)
        lines = [line + [""] * (width - len(line)) for line in lines]
    text = format_csv(
        lines, separator, rng.choice(["\n", "\r\n", "\r"]), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    )
    data = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))

    frame = read_content(gzip.compress(data) if rng.random() < 0.2 else data).frame
    assert list(frame) == names
    nonempty_indices = [index for index, row in enumerate(rows) if any(row)]
    for name, (values, _) in zip(names, columns, strict=True):
        assert get_values(frame[name]) == [values[index] for index in nonempty_indices]


def assert_table_or_error(content, **options):
    try:
        table = read_content(content, **options)
    except InternalReadError:
        raise
    except lr.LinregError:
        return
    assert len(table.frame) > 0
    assert table.frame.columns.is_unique
    assert list(table.receipt.types) == list(table.frame)


TOKENS = [*'01.,;\t"\r\n\n\n  ax^-e#%$(:/|\ufeff\0\x1f', "2020", "1.234", "Total", "NA", "kg", "3/4/25", "1,2\n", "yes"]
FILE_SIGNATURES = [b"", b"\x1f\x8b\x08", b"PK\x03\x04", b"PAR1\x15", b"\xff\xfe", b"sep=;\n"]


@pytest.mark.slow
@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(TOKENS), max_size=60).map("".join)
    | st.builds(bytes.__add__, st.sampled_from(FILE_SIGNATURES), st.binary())
)
def test_arbitrary_bytes_give_table_or_linreg_error(content):
    assert_table_or_error(content)


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(TOKENS), min_size=10, max_size=60).map("".join),
    st.fixed_dictionaries(
        {},
        optional={
            "separator": st.sampled_from(",; \t"),
            "header": st.booleans(),
            "header_line": st.integers(1, 3),
            "first_line": st.integers(1, 4),
            "last_line": st.integers(1, 9),
            "decimal": st.sampled_from(".,"),
            "missing": st.just(["1", "a"]),
            "types": st.sampled_from(["number", "date", "text", "yes/no"]).map(
                lambda column_type: {"column 1": column_type}
            ),
        },
    ),
)
def test_arbitrary_options_give_table_or_linreg_error(content, options):
    assert_table_or_error(content, **options)


def test_csv_engine_and_cell_parser_agree_exactly():
    values = np.random.default_rng(0).normal(size=(5_000, 2)) * [1e-9, 1e9]
    text = pd.DataFrame(values, columns=["a", "b"]).to_csv(index=False, sep=";", decimal=",")
    for options in ({}, {"decimal": ","}):
        np.testing.assert_array_equal(read_content(text, **options).frame, values)


@pytest.mark.slow
@given(
    st.lists(st.sampled_from(["1", "0", "007", "1.50", "2e3", "+4", "20240131", "NA"]), min_size=2, max_size=6),
    st.sampled_from(["number", "date", "text", "yes/no"]),
    st.sampled_from(["v", " V"]),
)
def test_column_with_given_type_keeps_spelling_beside_numeric_columns(cells, column_type, name):
    text = format_csv([["k", "v", "w"], *([index, cell, index + 0.25] for index, cell in enumerate(cells))], ",")
    engine_frame, parser_frame = (
        read_content(text, types={name: column_type}, **options).frame for options in ({}, {"decimal": "."})
    )
    pd.testing.assert_frame_equal(engine_frame, parser_frame)
    if column_type == "text":
        assert engine_frame["v"].tolist() == cells

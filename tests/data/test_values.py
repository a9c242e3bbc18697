"""Type inference and conversion of one column's cells."""

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.data.reader.columns import date_format
from tests.support import get_note, get_note_kinds, read_content

NAN = np.nan


def read_column(cells, separator="\t", adjacent_cell="", **options):
    """Read a table whose column v has `cells`, a list or a string split at "|", and w any `adjacent_cell`."""
    cells = cells.split("|") if isinstance(cells, str) else cells
    rows = [["k", "v"], *([str(7 + 3 * index % 5), f'"{cell}"'] for index, cell in enumerate(cells))]
    if adjacent_cell:
        rows = [[*rows[0], "w"], *([*row, adjacent_cell] for row in rows[1:])]
    return read_content("\n".join(separator.join(row) for row in rows), **options)


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("1,5|-0,25|3|1,2e-3", [1.5, -0.25, 3, 0.0012], ""),
        ("1,234.5|987|12,345,678", [1234.5, 987, 12345678], ""),
        ("1.234,5|987|4.180", [1234.5, 987, 4180], ""),
        ("1.234.567|2.500|12", [1234567, 2500, 12], ""),
        ("1 234,5|12\xa0345|1\u202f000\u202f000", [1234.5, 12345, 1e6], ""),
        ("1'234.50|12’345|7", [1234.5, 12345, 7], ""),
        ("12,34,567.5|1,000|5", [1234567.5, 1000, 5], ""),
        ("0,612|1,250|2,000", [0.612, 1.25, 2], ""),
        ("$1,200.50|-$3|$-4|($5.25)|$(6)|7|$ -", [1200.5, -3, -4, -5.25, -6, 7, 0], "$"),
        ("1.200,50 €|-3,00 €|12,- €", [1200.5, -3, 12], "€"),
        ("R$ 5,5|R$ 7|R$ 9", [5.5, 7, 9], "R$"),
        ("CHF 1'200|CHF 30|CHF -4", [1200, 30, -4], "CHF"),
        ("12%|+3.5 %|(2%)|0", [12, 3.5, -2, 0], "%"),
        ("12 kg|3.5kg|4 Kg", [12, 3.5, 4], "kg"),
        ("1 day|2 days|9 days", [1, 2, 9], "day"),
        ("5m|7m|9m", [5, 7, 9], "m"),
        ("5 s|7 s|9 s", [5, 7, 9], "s"),
        ("300 K|310 K|290 K", [300, 310, 290], "K"),
        ("21.5 °C|−3 °C|4℃", [21.5, -3, 4], "°C"),
        ("80 m2|95 m2|60 m2", [80, 95, 60], "m2"),
        ("5 mg/L|1e-3 mg/L|2 mg/L", [5, 0.001, 2], "mg/L"),
        ("−1.5|–2|3-|1e−2|１２．５", [-1.5, -2, -3, 0.01, 12.5], ""),
        ("12 p|13 ep|14|15*|16 (r)|17[1]|: c", [12, 13, 14, 15, 16, 17, NAN], ""),
        ("12 p|13 e|14 e", [12, 13, 14], ""),
        ("1.5E|2|3|4r|5", [1.5, 2, 3, 4, 5], ""),
        (".5|5.|-.25| 7 ", [0.5, 5, -0.25, 7], ""),
        ("1|NA|n/a|#DIV/0!|#¡VALOR!|..|---|?|None|NULL|nan|2", [1, *[NAN] * 10, 2], ""),
        ("01.5|02.25|10.0", [1.5, 2.25, 10], ""),
        ("1|-inf| Inf ", [1, -np.inf, np.inf], ""),
        ("$1.2M|$820K|$950|($1.1k)|$2.33bn", [1.2e6, 820e3, 950, -1100, 2.33e9], "$"),
        ("1,5 Mio. €|820 Tsd. €|12 €", [1.5e6, 820e3, 12], "€"),
        ("1.2K|3.4M|850", [1200, 3.4e6, 850], ""),
        ("2 million|3.5 million|1 billion", [2e6, 3.5e6, 1e9], ""),
        ("7 / 10|9.50 / 10|3/10|8 out of 10", [7, 9.5, 3, 8], "/10"),
        ("0 - Never|3|7|10 - Always", [0, 3, 7, 10], ""),
        ("1 (Strongly disagree)|2|4|5 = Strongly agree", [1, 2, 4, 5], ""),
        ("Very poor (1)|2|3|Very good (5)", [1, 2, 3, 5], ""),
        ("1 Poor|2|3|5 Excellent", [1, 2, 3, 5], ""),
        ("Not at all likely 0|5|7|10 Extremely likely", [0, 5, 7, 10], ""),
        ("$1.2MM|$900K", [1.2e6, 9e5], "$"),
        ("-3 - Cold|0|2|3 - Hot", [-3, 0, 2, 3], ""),
        ("1:53:16|0:00:07.5|27:00:00|59:30", [6796, 7.5, 97200, 3570], "s"),
        ("2 days 03:00:00|0 days 00:01:00|1 day, 2:00:00", [183600, 60, 93600], "s"),
        ("1h 30m|2h 5min|3m 20s|PT1H", [5400, 7500, 200, 3600], "s"),
        ("1h 30m|45m|2h|1h 5m", [5400, 2700, 7200, 3900], "s"),
        ("1:02.5|58.3|1:10.25", [62.5, 58.3, 70.25], "s"),
        ("08:30|09:15:20|10:00:00", [30600, 33320, 36000], "s"),
        ("4:32|12:05|7:00", [272, 725, 420], ""),
    ],
)
def test_number_formats_give_value_and_unit(cells, values, unit):
    table = read_column(cells)
    np.testing.assert_array_equal(table.frame["v"], values)
    assert table.frame.attrs.get("units", {}).get("v", "") == unit
    assert {"doubtful_number", "stray_words", "inexact_numbers"}.isdisjoint(get_note_kinds(table))


@pytest.mark.parametrize(
    "cell", ["5k", "2M", "2 M", "$2m", "1.5bn", "3b", "<0.05", "> 100", "≤3", "~7", "4+", "<LOD", "12 kg", "5%"]
)
def test_bound_abbreviation_or_other_unit_is_missing_with_note(cell):
    table = read_column(["1.5", "2", cell, "4", "8"])
    np.testing.assert_array_equal(table.frame["v"], [1.5, 2, NAN, 4, 8])
    (note,) = table.notes
    assert (note.kind, note.routine) == ("inexact_numbers", False)
    assert note.parameters["examples"] == {cell: 4}


@pytest.mark.parametrize("cell", ["absent", "see note", "1.2.3", "10-12", "3,5", "1/2", "10³", "abc 7"])
def test_non_numeric_cell_is_missing_with_note(cell):
    table = read_column(["1.5", "2.25", cell, "4", "8"])
    np.testing.assert_array_equal(table.frame["v"], [1.5, 2.25, NAN, 4, 8])
    assert get_note_kinds(table) == ["stray_words"]
    assert table.notes[0].parameters["examples"] == {cell: 4}


@pytest.mark.parametrize(
    ("cells", "kind", "expected_text"),
    [
        ("5 kg|700 g|6 kg", "mixed_units", '"kg" and "g"'),
        ("$5|€7|$6", "mixed_units", '"$" and "€"'),
        ("5 mg|7 Mg|6 mg", "mixed_units", '"mg" and "Mg"'),
        ("20 C|70 F|21 C", "mixed_units", '"C" and "F"'),
        ("5k|12k|7k", "text_among_numbers", '"5k"'),
        ("5M|12M|7M", "text_among_numbers", '"5M"'),
        ("<1|<1|2|<1", "text_among_numbers", '"<1"'),
        ("007|120|045", "leading_zeros", '"007"'),
        ("89440000000000000001|89440000000000000002|7", "labels", '"89440000000000000001"'),
        ("201|202|207b|208", "labels", '"207b"'),
        ("201|202|C536|208", "labels", '"C536"'),
        ("1.1|1.2|1.9|1.10", "labels", '"1.10"'),
        ("3.8|3.9|3.10|3.11", "labels", '"3.10"'),
        ("0|1|2|3+", "labels", '"3+"'),
        ("1|2|3|4|5 or more", "labels", '"5 or more"'),
        ("1|2|1,2|1,2,3|3", "labels", '"1,2,3"'),
        ("1|2|1; 2|3|3", "labels", '"1; 2"'),
        ("2005-06|2006-07|2007-08", "labels", '"2005-06"'),
        ("1:10|1:20|1:10|1:20", "labels", '"1:10"'),
        ("1|2|3|4|5|a|b|c|d", "text_among_numbers", '"a"'),
    ],
)
def test_column_read_as_text_has_note_with_reason(cells, kind, expected_text):
    table = read_column(cells)
    assert table.frame["v"].tolist() == cells.split("|")
    assert get_note_kinds(table) == [kind]
    assert expected_text in str(table.notes[0])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("None|Wool|NA|Foam", ["None", "Wool", None, "Foam"]),
        ("NA|EU|AS|", ["NA", "EU", "AS", None]),
        ("NA|USA|DEU", [None, "USA", "DEU"]),
        ("NA|EMEA|APAC", ["NA", "EMEA", "APAC"]),
        ("NA|LOW|HIGH", [None, "LOW", "HIGH"]),
        ("9007199254740993||9007199254740995", ["9007199254740993", None, "9007199254740995"]),
        ("Na|K|#N/A", ["Na", "K", None]),
        ("+|-|+", ["+", "-", "+"]),
        ("F|F|F", ["F", "F", "F"]),
        (" day |day|cafe\u0301|café", ["day", "day", "café", "café"]),
        ("S01|S02|S-3", ["S01", "S02", "S-3"]),
        ("yes|no|maybe", ["yes", "no", "maybe"]),
    ],
)
def test_category_levels_and_missing_marks(cells, values):
    assert [None if pd.isna(cell) else cell for cell in read_column(cells).frame["v"]] == values


@pytest.mark.parametrize("cells", ["Yes|no|NA|YES", "TRUE|FALSE||TRUE", "y|N|n/a|Y", "ja|nein|-|Ja"])
def test_yes_and_no_become_one_and_zero(cells):
    table = read_column(cells)
    np.testing.assert_array_equal(table.frame["v"], [1, 0, NAN, 1])
    assert "yes_no" in get_note_kinds(table)


@pytest.mark.parametrize(
    ("cells", "separator", "adjacent_cell", "first_value"),
    [
        ("1,234|5,678", ",", "", 1234),
        ("1,234|5,678", "\t", "", 1234),
        ("1,234|5,678", ";", "", 1.234),
        ("1,234|5,678", ";", "0.5", 1234),
        ("1,234|5,678", "\t", "0,5", 1.234),
        ("1.234|5.678", ";", "0,5", 1234),
        ("1.234|5.678", ";", "", 1.234),
        ("1.234|825|557", "\t", "", 1.234),
        ("1.234|2.450|980", ",", "", 1.234),
        ("1.234|2.450|980", ",", "0.5", 1.234),
    ],
)
def test_ambiguous_number_has_note_with_alternative(cells, separator, adjacent_cell, first_value):
    table = read_column(cells, separator, adjacent_cell)
    (warning,) = (note for note in table.notes if not note.routine)
    assert (table.frame["v"][0], warning.kind, warning.columns) == (first_value, "doubtful_number", ("v",))
    alternative = read_column(cells, separator, adjacent_cell, **warning.alternative.options)
    assert {first_value, alternative.frame["v"][0]} == {1234, 1.234}
    assert all(note.routine for note in alternative.notes)


def test_three_decimal_places_in_comma_separated_file_are_unambiguous():
    assert read_column("1.234|5.678", ",").notes == ()


def test_single_decimal_comma_does_not_make_points_group_separators():
    np.testing.assert_array_equal(read_column("1.234|5.678|3,5|2.125", ",").frame["v"], [1.234, 5.678, NAN, 2.125])


@pytest.mark.parametrize(
    ("repeated_cell", "last_cell", "first_value", "last_value"),
    [
        ("1", "1.5", 1, 1.5),
        ("1,234", "0,5", 1.234, 0.5),
        ("1,234", "1,234,567", 1234, 1234567),
        ("0,5", "1.250", 0.5, 1250),
        ("0.5", "oops", 0.5, NAN),
        ("0.5", "<0.1", 0.5, NAN),
        ("0.5", "NA", 0.5, NAN),
        ("12", "007", "12", "007"),
        ("01/02/2024", "25/02/2024", pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-25")),
    ],
)
def test_last_row_affects_inference(repeated_cell, last_cell, first_value, last_value):
    values = read_column([repeated_cell] * 20_000 + [last_cell], ";").frame["v"]
    np.testing.assert_equal([values.iloc[0], values.iloc[-1]], [first_value, last_value])


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%d %b %Y", "%d-%b-%y",
        "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %H:%M:%S+00:00",
    ],
)  # fmt: skip
def test_date_formats_are_parsed(pattern):
    dates = pd.to_datetime(["2023-01-03 00:30", "1999-12-25 12:05", "2024-02-29 17:45"])
    table = read_column([*dates.strftime(pattern), "NA"])
    assert table.frame["v"].tolist() == [*(dates if "%M" in pattern else dates.normalize()), pd.NaT]
    assert all(note.routine for note in table.notes)


@pytest.mark.parametrize(
    ("cell", "date"),
    [
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("Mar-24", "2024-03-01"),
        ("2024M03", "2024-03-01"),
        ("2024Q3", "2024-07-01"),
        ("3. März 2024", "2024-03-03"),
        ("1st July 2024", "2024-07-01"),
        ("2024-03-01T12:00:00+02:00", "2024-03-01 10:00"),
        ("2024-03-01T12:00:00+05:30[Asia/Kolkata]", "2024-03-01 06:30"),
        ("2025/01/07 4:31:27 PM GMT+1", "2025-01-07 15:31:27"),
        ("2025/01/07 4:31:27 PM EST", "2025-01-07 21:31:27"),
        ("06SEP2023:12:50:21", "2023-09-06 12:50:21"),
        ("10/Oct/2000:13:55:36 -0700", "2000-10-10 20:55:36"),
        ("Tue Jan 07 2025 04:31:27 GMT+0100 (Central European Standard Time)", "2025-01-07 03:31:27"),
        ("Tue Jan  7 04:31:27 UTC 2025", "2025-01-07 04:31:27"),
        ("Tue, 07 Jan 2025 04:31:27 +0000", "2025-01-07 04:31:27"),
        ("Jan 7, 2025 at 4:31 PM", "2025-01-07 16:31"),
        ("Jan 7, 2025 4 PM", "2025-01-07 16:00"),
        ("20250107T043127Z", "2025-01-07 04:31:27"),
        ("2025-01-07_04-31-27", "2025-01-07 04:31:27"),
        ("2025-01-07 04:31:27 +0100 CET", "2025-01-07 03:31:27"),
        ("13.01.2025 14.30", "2025-01-13 14:30"),
        ("2025. 1. 7.", "2025-01-07"),
        ("2024m3", "2024-03-01"),
    ],
)
def test_months_quarters_and_time_zones_are_parsed(cell, date):
    assert read_column([cell, cell]).frame["v"][0] == pd.Timestamp(date)


@pytest.mark.parametrize(
    ("cells", "adjacent_cell", "first_value"),
    [
        ("03/04/2025|01/02/2025|05/03/2025|02/01/2025", "", "2025-03-04"),
        ("03/04/2025|01/02/2025|05/03/2025|02/01/2025", "25/12/2024", "2025-04-03"),
        ("03/04/2025|01/02/2025|05/03/2025|02/01/2025", "0,5", "2025-04-03"),
        ("03.04.2025|01.02.2025", "", "2025-04-03"),
        ("03/04/2025|10/04/2025|01/05/2025", "", "2025-04-03"),
    ],
)
def test_ambiguous_date_has_note_with_alternative(cells, adjacent_cell, first_value):
    table = read_column(cells, adjacent_cell=adjacent_cell)
    (warning,) = (note for note in table.notes if not note.routine)
    assert (table.frame["v"][0], warning.kind) == (pd.Timestamp(first_value), "doubtful_date")
    alternative = read_column(cells, adjacent_cell=adjacent_cell, **warning.alternative.options).frame["v"][0]
    assert (alternative.day, alternative.month) == (pd.Timestamp(first_value).month, pd.Timestamp(first_value).day)


def test_invalid_date_is_missing_with_note():
    table = read_column("25/01/2024|31/02/2024|03/03/2024")
    assert table.frame["v"].isna().tolist() == [False, True, False]
    assert get_note(table, "stray_words").parameters["examples"] == {"31/02/2024": 3}


@pytest.mark.parametrize(
    ("cells", "column_type", "values"),
    [
        ("007|010", "number", [7, 10]),
        ("45k|60k", "number", [45_000, 60_000]),
        ("206|207b|208", "number", [206, NAN, 208]),
        ("1.50|NA|0.25", "text", ["1.50", "NA", "0.25"]),
        ("5|a|b|c", "number", [5, NAN, NAN, NAN]),
        ("5 kg|7 g|6 kg", "number", [5, NAN, 6]),
        ("yes|no", "number", [1, 0]),
        ("yes|no|maybe", "yes/no", [1, 0, NAN]),
        ("20240131|45322|2024", "date", list(pd.to_datetime(["2024-01-31", "2024-01-31", "2024-01-01"]))),
    ],
)
def test_given_type_overrides_inference(cells, column_type, values):
    np.testing.assert_equal(read_column(cells, types={" V": column_type}).frame["v"].tolist(), values)


def test_long_ids_keep_every_digit():
    assert read_column("9007199254740993|9007199254740995").frame["v"].tolist() == [2**53 + 1, 2**53 + 3]


@pytest.mark.parametrize(
    "cells",
    ["1Story|2Story|1.5Fin|1Story", "1Fam|1Fam|1Fam|1Fam|Duplex", "1st|2nd|3rd", "10A|10B|11A", "<25|25-29|>35"],
)
def test_category_starting_with_digit_has_no_note(cells):
    table = read_column(cells)
    assert (table.frame["v"].tolist(), table.notes) == (cells.split("|"), ())


def test_ames_has_no_mixed_units_note(reference):
    assert "mixed_units" not in get_note_kinds(lr.read_table(reference / "textbook" / "ames.csv"))


@pytest.mark.parametrize(
    "cells",
    ["0.5|0.50|1|2.5|0.5|0.50", "1.1|1.10|1.25|1.47|1.05", "1.5|2.10|3.9|4.25", "1.10|1.11|1.12", "1,3|1,7|2,3|2,0|1"],
)
def test_measurements_that_resemble_labels_stay_numeric(cells):
    assert read_column(cells).frame["v"].tolist() == [float(cell.replace(",", ".")) for cell in cells.split("|")]


def test_comma_pairs_beside_decimal_points_are_levels():
    assert read_column("1|2|1,2|2,3|3", adjacent_cell="0.5").frame["v"].tolist() == ["1", "2", "1,2", "2,3", "3"]


def test_na_in_text_is_missing_if_numeric_column_has_na():
    assert read_content("state,y\nCA,1\nNA,2\nNY,NA\n").frame["state"].isna().tolist() == [False, True, False]


def test_repeated_phrase_keeps_measurements_numeric():
    values = read_column("6.5|not done|not done|7.25|not done|not done|not done|4.1").frame["v"]
    assert values.dropna().tolist() == [6.5, 7.25, 4.1]


def test_trailing_minus_beside_top_code_is_bound():
    table = read_column("41,000|2,500-|88,000|250,000+|63,000|52,000", ",")
    assert (table.frame["v"].min(), table.frame["v"].count()) == (41_000, 4)


@pytest.mark.parametrize("repeat_count", [1, 4_000])
@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ("1.5|2.5|-999.0|3.25", [-999]),
        ("2816|3180|-999|642", [-999]),
        ("106202|-666666666|586275|93000", [-666666666]),
        ("1|5|99|3|98|2", [98, 99]),
        ("0|10|77|3|88|2", [77, 88]),
        ("1|5|-9|3|2", [-9]),
        ("34|61|999|18", [999]),
        ("1990|9999|2001|1985", [9999]),
        ("12.5|-99.9|-3.2|20.1", [-99.9]),
        ("-12.5|30|-9999|4", [-9999]),
        ("1,250|-9,999|980|12,400,000", [-9999]),
        ("12.125|-999.000|3.125|7.375", [-999]),
    ],
)
def test_implausible_code_is_missing_and_can_be_restored(cells, codes, repeat_count):
    cells = cells.split("|") * repeat_count
    table = read_column(cells)
    note = get_note(table, "missing_code")
    assert (note.parameters["counts"], note.routine) == (dict.fromkeys(codes, repeat_count), False)
    restored = read_column(cells, **note.alternative.options).frame["v"]
    assert set(restored[table.frame["v"].isna()]) == set(codes)
    assert restored.notna().all()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("v", "737|999|1402|303"),
        ("v", "199|299|499|999"),
        ("price", "9|19|29|999"),
        ("v", "$9|$19|$29|$999"),
        ("v", "35|72|99|61"),
        ("v", "-250|-99|120|4"),
        ("v", "-1|0|1|-1|1"),
        ("v", "4|12|-1|7"),
        ("v", "0.5|2.5|99|4.25"),
    ],
)
def test_plausible_code_is_retained(name, cells):
    assert read_content("\n".join([name, *cells.split("|")])).frame[name].notna().all()


@pytest.mark.parametrize(("cells", "code"), [("1|2|9|5|3|9", 9), ("20|-1|35|41|-1", -1), ("0.5|2.5|99.9|4.25", 99.9)])
def test_outlying_code_is_retained_with_alternative(cells, code):
    table = read_column(cells)
    assert (table.frame["v"].notna().all(), get_note_kinds(table)) == (True, ["doubtful_code"])
    assert set(table.frame["v"][read_column(cells, **table.notes[0].alternative.options).frame["v"].isna()]) == {code}


def test_flag_letter_in_id_column_is_retained():
    assert read_content("subject,y\n103,1\n103r,2\n104,3\n").frame["subject"].tolist() == ["103", "103r", "104"]


def test_missing_codes_can_be_set_per_column():
    content = "age,score,group\n34,99,a\n99,80,skip\n61,75,b\n"
    frame = read_content(content, missing_codes={"Age": 99, "group": ["skip"]}).frame
    assert frame.isna().sum().to_dict() == {"age": 1, "score": 0, "group": 1}
    assert read_content(content, missing=[99]).frame.isna().sum().tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("name", "years", "expected"),
    [
        ("date_of_birth", [58, 90, 47, 5], [1958, 1990, 1947, 2005]),
        ("DOB", [31, 35], [1931, 1935]),
        ("date", [58, 65, 72], [1958, 1965, 1972]),
        ("date", [98, 3, 24], [1998, 2003, 2024]),
        ("expiry", [26, 29, 33], [2026, 2029, 2033]),
    ],
)
def test_two_digit_years_get_plausible_century(name, years, expected, monkeypatch):
    monkeypatch.setattr(date_format, "get_current_year", lambda: 2026)
    content = "\n".join([f"{name},y", *(f"01/19/{year:02},{year}" for year in years)])
    assert read_content(content).frame[name].dt.year.tolist() == expected
    assert read_content(content, first_year=2000).frame[name].dt.year.tolist() == [2000 + year for year in years]


def test_date_filter_uses_local_day():
    timestamps = [
        "03-29T23:30+01:00",
        "03-30T00:30+01:00",
        "03-30T12:00+02:00",
        "03-30T23:30-08:00",
        "03-31T01:30+02:00",
    ]
    frame = read_content(
        "\n".join(
            ["t,x,y", *(f"2025-{timestamp},{index},{index * index}" for index, timestamp in enumerate(timestamps))]
        )
    ).frame
    fit = lr.fit(frame[::-1].reset_index(drop=True), "y", "x", filters=[lr.Filter("t", "=", "2025-03-30")])
    assert fit.get_training_values("x").tolist() == [3, 2, 1]

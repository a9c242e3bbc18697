"""The stored types, formats and labels of SPSS, Stata and Parquet files."""

import datetime
import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.data.reader.formats.stored import widen_float32
from tests.support import get_note_kinds, read_content

WRITERS = [pyreadstat.write_sav, pyreadstat.write_dta]
SPSS_SECONDS = (datetime.datetime(2024, 7, 1) - datetime.datetime(1582, 10, 14)).total_seconds()


def read_arrow(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return read_content(file.getvalue())


@pytest.mark.parametrize("period", ["tc", "td", "tw", "tm", "tq", "th", "ty"])
def test_stata_dates_match_pandas(period, tmp_path):
    dates = pd.to_datetime(["1951-11-20 06:30", "2024-12-31 18:00", None])
    pd.DataFrame({"t": dates}).to_stata(path := tmp_path / "f", convert_dates={"t": period}, write_index=False)
    assert lr.read_table(path).frame["t"].tolist() == pd.read_stata(path)["t"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "display_format", "stored_value", "expected"),
    [
        *(
            (pyreadstat.write_sav, name, SPSS_SECONDS, pd.Timestamp("2024-07-01"))
            for name in ("DATE11", "ADATE10", "EDATE10", "JDATE7", "SDATE10", "QYR8", "MOYR8", "WKYR10", "DATETIME20")
        ),
        (pyreadstat.write_sav, "TIME8", 100_000, 100_000),
        (pyreadstat.write_sav, "DTIME11", 100_000, 100_000),
        (pyreadstat.write_dta, "%tdDD/NN/CCYY", 366, pd.Timestamp("1961-01-01")),
        (pyreadstat.write_dta, "%dD_m_Y", 366, pd.Timestamp("1961-01-01")),
        (pyreadstat.write_dta, "%tmCCYY-NN", 13, pd.Timestamp("1961-02-01")),
        (pyreadstat.write_dta, "%tcHH:MM:SS", 100_000_000, 100_000),
    ],
)
def test_display_format_determines_date_or_duration(write, display_format, stored_value, expected, tmp_path):
    write(pd.DataFrame({"t": [float(stored_value)]}), tmp_path / "f", variable_format={"t": display_format})
    assert lr.read_table(tmp_path / "f").frame["t"][0] == expected


def test_encoding_option_applies_to_older_stata_file():
    pd.DataFrame({"city": ["Омск".encode("cp1251").decode("latin-1")]}).to_stata(
        file := io.BytesIO(), version=114, write_index=False
    )
    assert read_content(file.getvalue(), encoding="cp1251").frame["city"][0] == "Омск"
    with pytest.raises(lr.ReadError, match="encoding"):
        read_content(file.getvalue(), encoding="no such")


@pytest.fixture(params=WRITERS)
def survey(request, tmp_path):
    """The codes of the complete rows of a labelled file, and the table that is read from it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.uniform(20, 70, 40), "agree": [1, 2, 3, 4] * 10, "area": [1, 2, 3, 99, 1] * 8})
    frame.loc[7, "agree"] = 99
    labels = {
        "agree": {1: "never", 2: "rarely", 3: "often", 4: "always", 99: "Refused"},
        "area": {1: "West", 2: "East", 3: "East", 99: "Other"},
    }
    request.param(frame, tmp_path / "f", variable_value_labels=labels)
    return frame.drop(index=7), lr.read_table(tmp_path / "f")


def test_labelled_response_is_fitted_on_codes(survey):
    codes, table = survey
    fit = lr.fit(table.frame, "agree", "age")
    np.testing.assert_allclose(fit.terms["estimate"], np.polyfit(codes["age"], codes["agree"], 1)[::-1])
    assert "coded_column" in get_note_kinds(fit)
    assert all(lr.Report(fit, table).to_bytes(name) for name in ("xlsx", "html", "docx", "json"))
    assert lr.fit(table.frame, "age", "area", filters=[lr.Filter("agree", ">=", 3)]).summary.n == 19


def test_levels_are_ordered_by_code_and_duplicate_labels_stay_distinct(survey):
    fit = lr.fit(survey[1].frame, "age", ["agree", "area"])
    levels = ["agree[rarely]", "agree[often]", "agree[always]", "area[East (2)]", "area[East (3)]", "area[Other]"]
    assert fit.terms["term"].tolist()[1:] == levels
    new_rows = lr.read_new_rows(fit, io.BytesIO(b"agree,area\n3,1\noften,West\nsometimes,1\n")).frame
    first, second, unseen = fit.predict(new_rows)["prediction"]
    assert (first, np.isnan(unseen)) == (second, True)


@given(st.integers(-999_999, 999_999), st.integers(0, 12))
def test_widened_float32_equals_original_decimal(digits, decimal_places):
    value = float(Decimal(digits).scaleb(-decimal_places))
    assert widen_float32(np.array([value], np.float32))[0] == value


@given(st.floats(width=32))
def test_widening_preserves_float32_value(value):
    np.testing.assert_array_equal(widen_float32(np.array([value], np.float32)).astype(np.float32), np.float32(value))


@pytest.mark.parametrize("is_from_file", [True, False])
def test_float32_values_match_in_filters_and_level_names(is_from_file):
    frame = pd.DataFrame({"dose": np.array([0.1, 0.3, 0.7] * 3, np.float32), "y": range(9)})
    frame = read_content(frame.to_parquet()).frame if is_from_file else frame
    fit = lr.fit(frame, "y", lr.category("dose"), filters=[lr.Filter("dose", "!=", 0.7), lr.Filter("dose", "<=", 0.3)])
    assert (fit.summary.n, fit.terms["term"][1]) == (6, "dose[0.3]")


@pytest.mark.parametrize("writer", ["ordered", "unordered", "polars"])
def test_first_declared_level_is_reference(writer):
    levels, file = ["none", "low", "mid", "high"], io.BytesIO()
    columns = {"dose": ["high", "low", "mid"] * 2, "y": [5, 1, 3, 6, 2, 3]}
    if writer == "polars":
        pl.DataFrame(columns, schema_overrides={"dose": pl.Enum(levels)}).write_parquet(file)
    else:
        pd.DataFrame(columns).astype({"dose": pd.CategoricalDtype(levels, writer == "ordered")}).to_parquet(file)
    fit = lr.fit(read_content(file.getvalue()).frame, "y", "dose")
    assert fit.terms["term"].tolist()[1:] == ["dose[mid]", "dose[high]"]


def test_pandas_extension_types_are_converted():
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2024-03", None], freq="M"),
            "band": pd.IntervalIndex.from_tuples([(5, 10), (0, 5)]),
            "time": pd.to_datetime(["2024-01-02 01:00+05:30", None]),
            "took": pd.to_timedelta(["30h", None]),
        }
    )
    table = read_content(frame.to_parquet())
    expected = [pd.Timestamp("2024-03-01"), "(5, 10]", pd.Timestamp("2024-01-01 19:30"), 108_000]
    assert table.frame.iloc[0].tolist() == expected
    assert table.frame.iloc[1].isna().tolist() == [True, False, True, True]


def test_uncommon_arrow_types_are_converted():
    identifier = uuid.UUID(int=7)
    columns = {
        "id": pa.array([identifier.bytes, None], pa.uuid()),
        "long": pa.array([2**64 - 1, 2**64 - 2], pa.uint64()),
        "long with a gap": [2**53 + 1, None],
        "decimal id": pa.array([Decimal(10**19 + 1), Decimal(10**19 + 2)], pa.decimal128(38, 0)),
        "wide": pa.array([Decimal("1.5"), None], pa.decimal256(50, 1)),
        "half": pa.array(np.array([0.5, 2], np.float16)),
        "clock": pa.array([datetime.time(1, 2, 3), None], pa.time32("s")),
        "day": pa.array([datetime.date(1500, 1, 2), None]),
        "bytes": [b"\xff", b"a"],
        "fixed": pa.array([b"ab", b"cd"], pa.binary(2)),
        "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
    }
    table = read_arrow(columns)
    ids = [str(value) for value in (identifier, 2**64 - 1, 2**53 + 1, 10**19 + 1)]
    assert table.frame.iloc[0].tolist() == [*ids, 1.5, 0.5, 3_723, pd.Timestamp("1500-01-02")]
    assert table.notes[0].parameters["names"] == ["bytes", "fixed", "map"]


def test_date_filter_on_zoned_column_uses_local_day():
    times = pd.date_range("2024-03-30 00:30", periods=72, freq="h", tz="Europe/Berlin")
    frame = read_content(pd.DataFrame({"t": times, "x": range(72), "y": np.arange(72) % 5}).to_parquet()).frame
    fit = lr.fit(frame, "y", "x", filters=[lr.Filter("t", "=", "2024-03-31")])
    assert fit.get_training_values("x").tolist() == np.flatnonzero(times.day == 31).tolist()


def test_duplicate_parquet_column_names_are_numbered():
    pq.write_table(pa.table([[1, 2], ["a", "b"], [3.5, 4.5]], ["x", "g", "x"]), file := io.BytesIO())
    assert read_content(file.getvalue()).frame.to_dict("list") == {"x": [1, 2], "g": ["a", "b"], "x (2)": [3.5, 4.5]}


def test_invalid_parquet_extension_metadata_is_reported_as_damage():
    metadata = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq'}
    schema = pa.schema([pa.field("month", pa.int64(), metadata=metadata)])
    pq.write_table(pa.table([[1, 2]], schema=schema), file := io.BytesIO())
    with pytest.raises(lr.LinregError, match="damaged"):
        read_content(file.getvalue())


def test_unnamed_index_is_dropped():
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 5, 5, 9]}).iloc[[0, 1, 3]]
    assert list(read_content(frame.to_parquet()).frame) == ["x", "y"]
    assert list(read_content(frame.set_index("x").to_parquet()).frame) == ["y", "x"]

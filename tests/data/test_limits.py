"""A file that exceeds a size limit is rejected with a one-line error, in bounded memory and time."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import create_workbook, read_content

MAX_MEMORY_BYTES = 2**31
TIMEOUT_SECONDS = 30

# RLIMIT_DATA caps only writable memory, because threads and libraries reserve address space that they never use.
MEMORY_CAP_SCRIPT = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({MAX_MEMORY_BYTES}, {MAX_MEMORY_BYTES}))
"""
FIT_SCRIPT = """
from linreg_core.cli import main
sys.exit(main(["fit", sys.argv[1], "--y", "y", "--x", "x"]))
"""
READ_TABLE_SCRIPT = """
import linreg_core as lr
try:
    lr.read_table(sys.argv[1])
except lr.ReadError as error:
    sys.exit(str(error))
"""


def write_oversized_file(path):
    with path.open("wb") as file:
        file.truncate(2**30 + 1)


def write_gzip_bomb(path):
    path.write_bytes(gzip.compress(b"1,2\n" * 2**22) * 400)


def write_zip_bomb(path, name="a.csv"):
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        for _ in range(65):
            member.write(bytes(2**24))


def write_workbook_bomb(path):
    path.write_bytes(create_workbook({"S": [["x"]]}))
    write_zip_bomb(path, "xl/worksheets/sheet2.xml")


def write_sparse_sheet(path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["CL1000000"] = "x", 1
    workbook.save(path)


def write_too_many_columns(path):
    path.write_bytes(b"1," * 1_000_000 + b"1\n")


def write_too_many_cells(path):
    path.write_bytes(b"x," * 9_999 + b"y\n" + b"1," * 9_999 + b"2\n" + b"\n" * 1_000_000)


def write_parquet_with_many_rows(path):
    block = pa.table({f"c{index}": pa.nulls(1_000_000) for index in range(31)})
    with pq.ParquetWriter(path, block.schema) as writer:
        for _ in range(10):
            writer.write_table(block)


def write_parquet_with_repeated_long_text(path):
    text = pa.DictionaryArray.from_arrays(np.zeros(1_000_000, np.int32), ["x" * 10_000])
    pq.write_table(pa.table({"x": text}), path, store_schema=False)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA caps memory on Linux only.")
@pytest.mark.parametrize(
    "write_file",
    [
        write_oversized_file,
        write_gzip_bomb,
        write_zip_bomb,
        write_workbook_bomb,
        write_sparse_sheet,
        write_too_many_columns,
        write_too_many_cells,
        write_parquet_with_many_rows,
        write_parquet_with_repeated_long_text,
    ],
)
def test_oversized_file_is_rejected(write_file, tmp_path):
    write_file(tmp_path / "file")
    # The command would stream the Parquet file with many rows.
    script = MEMORY_CAP_SCRIPT + (READ_TABLE_SCRIPT if write_file is write_parquet_with_many_rows else FIT_SCRIPT)
    process = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "file"], capture_output=True, timeout=TIMEOUT_SECONDS
    )
    assert (process.returncode, process.stderr.count(b"\n")) == (1, 1)
    assert b"limit" in process.stderr.replace(bytes(tmp_path), b"")


@pytest.mark.slow
def test_ten_thousand_columns_are_read():
    file = io.StringIO()
    values = np.random.default_rng(0).integers(0, 99, (20, 10_000))
    np.savetxt(file, values, "%d", ",", header=",".join(f"c{index}" for index in range(10_000)), comments="")
    np.testing.assert_array_equal(read_content(file.getvalue()).frame, values)

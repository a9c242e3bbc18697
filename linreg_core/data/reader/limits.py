"""The largest input that the reader accepts."""

from linreg_core.errors import ReadError

MAX_BYTES = 2**30  # of a file, and of what it unpacks to
MAX_COLUMNS = 10_000
MAX_CELLS = 300_000_000
MAX_SHEET_CELLS = 50_000_000


def check_file_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise ReadError("The file is larger than the limit of 1 GiB. Save less of it, or stream it with linreg fit.")


def check_unpacked_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise ReadError("The file unpacks to more than the limit of 1 GiB. Save it with fewer rows or columns.")


def check_shape(row_count: int, column_count: int, max_cells: int = MAX_CELLS) -> None:
    if column_count > MAX_COLUMNS:
        raise ReadError(f"The file has over {MAX_COLUMNS:,} columns, which is the limit. Save it with fewer.")
    if row_count * column_count > max_cells:
        raise ReadError(
            f"The table spans {row_count:,} rows and {column_count:,} columns, and the limit is {max_cells:,} cells. "
            "Save it with fewer rows or columns."
        )

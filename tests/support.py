"""Helpers that several test packages share."""

import io
import os
import shutil
import subprocess
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import linreg_core as lr

ROOT = Path(__file__).parent.parent
READER_CASES = ROOT / "tests" / "reader_cases"
REFERENCE_DIRECTORY = ROOT.parent / "shared" / "data"

HOSTILE_NAMES = [
    "=1+1",
    "<b>x</b> &amp;",
    "![a](b.png)",
    "$x$ 50%_a&b %{y}",
    ":red[a] :smile: :material/home: a -> b",
    "www.example.com a@example.com",
    '温度 **"y"**',
]


def skip_or_fail(reason):
    """Skip the test, or fail it if the environment variable CI is set."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def find_program(name):
    return shutil.which(name) or skip_or_fail(f"This test needs {name} on PATH.")


def convert_with_libreoffice(paths, target_format, output_directory):
    """Recalculate each workbook in `paths`, and save it as `target_format` in `output_directory`."""
    profile_option = f"-env:UserInstallation={output_directory.parent.as_uri()}/profile"
    options = ["--headless", profile_option, "--convert-to", target_format, "--outdir", output_directory]
    subprocess.run([find_program("localc"), *options, *paths], check=True, capture_output=True, timeout=120)


def read_content(content, **options):
    return lr.read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def create_workbook(sheets):
    """Return the bytes of an .xlsx file. `sheets` has a list of rows by sheet name."""
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def create_zip(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def get_note_kinds(table):
    return [note.kind for note in table.notes]


def get_note(result, kind):
    """Return the only note of `kind` in `result.notes`."""
    (note,) = (note for note in result.notes if note.kind == kind)
    return note


def create_noisy_frame(n, predictors, seed=0, noise=1.0, correlation=0.0):
    """Return `n` rows of standard normal x0, x1, ..., and of y with intercept 3 and slopes 0, 1, 2, ..."""
    rng = np.random.default_rng(seed)
    x = (1 - correlation) ** 0.5 * rng.normal(size=(n, predictors)) + correlation**0.5 * rng.normal(size=(n, 1))
    return pd.DataFrame(x).add_prefix("x").assign(y=3 + x @ np.arange(predictors) + noise * rng.normal(size=n))


def fit_all_columns(frame, **options):
    return lr.fit(frame, "y", [name for name in frame if name != "y"], **options)


def solve_exactly(frame, degree=1, intercept=True):
    """Return the estimates and standard errors of y on the other columns, from the normal equations in fractions."""
    columns = [_to_scaled_integers(np.ones(len(frame)))] if intercept else []
    for name in frame.columns.drop("y"):
        integers, scale = _to_scaled_integers(frame[name])
        columns += [(integers**power, scale**power) for power in range(1, degree + 1)]
    term_count = len(columns)
    columns.append(_to_scaled_integers(frame["y"]))
    gram = [
        [Fraction(left @ right, left_scale * right_scale) for right, right_scale in columns]
        for left, left_scale in columns
    ]

    # Gauss-Jordan elimination turns [X'X | X'y | I] into [I | estimates | inverse of X'X].
    rows = [gram[i] + [Fraction(i == j) for j in range(term_count)] for i in range(term_count)]
    for pivot in range(term_count):
        pivot_row = [cell / rows[pivot][pivot] for cell in rows[pivot]]
        rows = [
            [cell - row[pivot] * pivot_cell for cell, pivot_cell in zip(row, pivot_row, strict=True)] for row in rows
        ]
        rows[pivot] = pivot_row

    estimates = [row[term_count] for row in rows]
    *xty, yty = gram[term_count]
    residual_sum_sq = yty - sum(estimate * product for estimate, product in zip(estimates, xty, strict=True))
    variance = residual_sum_sq / (len(frame) - term_count)
    std_errors = [float(variance * rows[i][term_count + 1 + i]) ** 0.5 for i in range(term_count)]
    return np.array(estimates, dtype=float), np.array(std_errors)


def _to_scaled_integers(values):
    """Return Python integers and a power of two, `scale`, such that `integers / scale` equals `values` exactly."""
    ratios = [float(value).as_integer_ratio() for value in values]
    scale = max(denominator for _, denominator in ratios)
    return np.array([numerator * (scale // denominator) for numerator, denominator in ratios], dtype=object), scale

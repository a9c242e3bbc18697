"""Total rows are dropped on strong evidence, and no other row is dropped."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import get_note, get_note_kinds, read_content

SHOPS = "shop,staff,sales\nA,3,10.5\nB,5,20.25\nC,4,13\nD,9,31\n"
LABELS = ["Mint", "Total Care", "Fresh Total", "Sum of Us", "Totally", "Max", "SD", "Kids", "All Bran", "Salt", "N"]


@pytest.mark.parametrize(
    "footer",
    [
        "Total,21,74.75",
        "TOTAL:,,75",
        ",21,74.75",
        "Gesamt,21,74.75",
        "Whole chain,21,74.8",
        "Total (4 shops),21,74.75",
        "Mean,5.25,18.69\nSD,2.63,9.2\nMax,9,31",
        "\nTotal,21,74.75\nAverage,5.25,18.7",
        "All,21,74.75\nNorth,8,30.75\nSouth,13,44",
        "Total,21,74.75\n\nSource: the till",
    ],
)
def test_totals_are_dropped_and_can_be_restored(footer):
    table = read_content(SHOPS + footer)
    assert table.frame["staff"].tolist() == [3, 5, 4, 9]
    note = get_note(table, "total_row")
    assert len(read_content(SHOPS + footer, **note.alternative.options).frame) > 4


def test_total_does_not_change_type_of_label_column():
    table = read_content("day,n\n2024-01-01,3\n2024-01-02,5\nTotal,8\n")
    assert (table.receipt.types["day"], get_note_kinds(table)) == ("date", ["total_row"])


@pytest.mark.parametrize(
    "content",
    [
        "shop,a,b\nA,1,2\nB,3,4\nNorth total,4,6\nC,5,6\nD,7,9\nSouth total,12,15\nGrand total,16,21\n",
        "shop,a,b\nA,1,2\nB,3,4\nNorth total,4,6\nC,5,6\nD,7,9\nSouth total,12,15\n",
        "shop,a,b\nCountry,20,25\nA,1,2\nB,3,4\nC,5,6\nD,7,9\nE,4,4\n",
        "shop,a,b\nTotal,16,21\nA,1,2\nB,3,4\nC,5,6\nD,7,9\n",
    ],
)
def test_subtotals_and_leading_total_are_dropped(content):
    assert read_content(content).frame["shop"].tolist() == [line[0] for line in content.splitlines() if line[1] == ","]


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n1,2\n2,4\n3,6\n6,12\n",
        "x,y\n1,3\n1,3\n2,6\n4,12\n8,24\n16,48\n",
        "x,y\n1,2.1\n2,3.9\n3,6.2\n4,8\n10,19\n",
        "x,y\n-1,-1\n1,-1\n-1,1\n1,1\n0,0\n",
        SHOPS + "Max,2,8",
        SHOPS + "SD,2,8",
        SHOPS + "Total Recall,2,8",
        SHOPS + "Total Recall,9,8",
        SHOPS + "Total,2,8\nVolvo,3,9",
        "sex,year,rate\n" + "".join(f"Men,{y},{y % 7}.5\nTotal,{y},{y % 5}.25\n" for y in range(2015, 2021)),
        "area,year,k,n\nEast,2019,1,5\nWest,2021,1,9\nAll,2020,1,3\nNorth,2020,1,4\n",
        "a,b\n0,1\n1,0\n1,2\n0,0\n2,3\n1,1\n",
        SHOPS + "E,,",
        SHOPS + "Max,9,31",
        SHOPS + "Chain totals,20,70",
        "group,days\nA,2\nA,11\nN,14\nN,5\nN,3\n",
        "state,a,b\nCA,1,2\nNY,3,4\nSD,4,1\nSE,2,2\n",
        "name,conc,signal\nS1,10,21\nS2,20,42\nS3,30,63\nTop standard,60,126\n",
        "conc,signal\n100,801\n50,400\n25,200\n15,121\n10,80\n",
        "name,x,y,z\nA,1,2,3\nB,2,3,5\n\nD,3,,\n",
        "x,y,g\n1,2,a\n2,3,a\n3,5,a\n\n5,lost,c\n",
        "grade,a,b\nGood,1,2\nPoor,3,1\nGood,4,8\nAverage,9,1\n",
        "sex,a,b\nTotal,1,2\nMen,3,1\nWomen,4,8\nTotal,9,1\n",
        "id,year,y\n1,2019,3\n\n2,2020,5\n3,2021,4\n",
    ],
)
def test_rows_that_resemble_totals_or_footers_are_retained(content):
    assert len(read_content(content).frame) == len([line for line in content.splitlines() if line]) - 1


@pytest.mark.parametrize("total", ["Total,21,74.75", "Subtotal,21,74.75"])
def test_complete_rows_below_total_are_retained(total):
    assert read_content(f"{SHOPS}{total}\nE,2,7.5\nF,6,19\n").frame["shop"].tolist() == list("ABCDEF")


def test_group_means_are_dropped():
    table = read_content("run,y\n1,2.0\n2,3.0\nMean,2.5\n3,5.0\n4,8.0\nMean,6.5\n")
    assert table.frame.to_dict("list") == {"run": [1, 2, 3, 4], "y": [2, 3, 5, 8]}


@pytest.mark.parametrize(
    "content", [SHOPS + "Chain totals,20,70", "item,qty,cost\nA,2,6\nB,5,15\nC,4,12\nD,9,27\n,20,60\n"]
)
def test_possible_total_is_retained_with_note(content):
    table = read_content(content)
    assert (len(table.frame), get_note_kinds(table)) == (5, ["possible_total"])
    assert list(table.notes[0].parameters["rows"]) == [6]


@pytest.mark.parametrize("position", ["first", "last"])
@given(st.integers(0, 2**32))
def test_unlabelled_total_of_independent_columns_is_dropped(position, seed):
    rng = random.Random(seed)
    rows = [[rng.randint(100, 9_999) for _ in range(3)] for _ in range(rng.randint(8, 30))]
    total = list(map(sum, zip(*rows, strict=True)))
    lines = [",".join(map(str, row)) for row in ([total, *rows] if position == "first" else [*rows, total])]
    assert read_content("\n".join(["a,b,c", *lines])).frame.to_numpy().tolist() == rows


def generate_calibration(rng):
    """Return standards of which one is often the sum of those before it, and their signals."""
    standards = sorted(rng.choices([0, 1, 2, 2.5, 5, 10, 15, 20, 25, 50], k=rng.randint(3, 7)))
    standards += [sum(standards), *rng.choice([[], [], [150, 200]])]
    slope, noise, digits = rng.choice([1, 8, 100, 0.37]), rng.choice([0, 1e-4, 1e-3, 0.02, 0.1]), rng.choice([0, 1, 3])
    rows = [[x, round(slope * x * rng.gauss(1, noise), digits)] for x in standards]
    return rows[:: rng.choice([1, -1])]


def generate_counts(rng):
    maximum, width = rng.choice([3, 9, 20]), rng.randint(1, 4)
    return [[rng.randint(0, maximum) for _ in range(width)] for _ in range(rng.randint(3, 9))]


@pytest.mark.slow
@pytest.mark.parametrize("generate", [generate_calibration, generate_counts])
@settings(max_examples=400)
@given(st.integers(0, 2**32))
def test_table_without_total_loses_no_row(generate, seed):
    rng = random.Random(seed)
    rows = generate(rng)
    names = rng.choice([None, [f"S{index}" for index in range(len(rows))], rng.sample(LABELS, len(rows))])
    header = list("abcd"[: len(rows[0])])
    if names:
        cells = [["name", *header], *([name, *row] for name, row in zip(names, rows, strict=True))]
    else:
        cells = [header, *rows]
    frame = read_content("\n".join(",".join(map(str, row)) for row in cells)).frame
    numbers = frame.iloc[:, 1:] if names else frame
    assert numbers.to_numpy().tolist() == rows

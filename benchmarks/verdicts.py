"""Estimates the report card's false alarm rate and its detection rate for each violation, by simulation.

python benchmarks/verdicts.py [data sets per cell] [design ...]
"""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))  # for the designs, which are part of the tests

from common import format_outcome, print_header, print_row

import linreg_core as lr
from tests.diagnostics.designs import CHECK_BY_VIOLATION, EDGE_CASE_DESIGNS, STANDARD_DESIGNS, simulate_fit

FALSE_ALARM_ROW_COUNTS = {"30 rows": 30, "200 rows": 200, "5,000 rows": 5_000}
DETECTION_ROW_COUNT = 200
MAX_FALSE_ALARM_RATE = 0.05
MIN_DETECTION_RATE = 0.9


def estimate_rates(design: str, seed_count: int) -> dict[str, float]:
    """Return the rates by column label. An edge-case design has only false alarm rates."""
    rates = {}
    for label, row_count in FALSE_ALARM_ROW_COUNTS.items():
        cards = (lr.check(simulate_fit(design, row_count, seed)) for seed in range(seed_count))
        rates[label] = statistics.fmean(bool(card.alarms) for card in cards)
    if design in STANDARD_DESIGNS:
        for violation, check_name in CHECK_BY_VIOLATION.items():
            cards = (lr.check(simulate_fit(design, DETECTION_ROW_COUNT, seed, violation)) for seed in range(seed_count))
            rates[violation] = statistics.fmean(card[check_name].is_alarm for card in cards)
    return rates


def is_target_met(column: str, rate: float) -> bool:
    return rate <= MAX_FALSE_ALARM_RATE if column in FALSE_ALARM_ROW_COUNTS else rate >= MIN_DETECTION_RATE


def main(seed_count: int, designs: list[str]) -> None:
    columns = [*FALSE_ALARM_ROW_COUNTS, *CHECK_BY_VIOLATION]
    print_header("Design", *columns)
    missed_cases = []
    with ProcessPoolExecutor() as pool:
        all_rates = pool.map(partial(estimate_rates, seed_count=seed_count), designs)
        for design, rates in zip(designs, all_rates, strict=True):
            print_row(design, *(f"{100 * rates[column]:.1f}" if column in rates else "" for column in columns))
            missed_cases += [f"{design}, {column}" for column, rate in rates.items() if not is_target_met(column, rate)]
    print(f"\nThe targets are {format_outcome(missed_cases)}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000, sys.argv[2:] or [*STANDARD_DESIGNS, *EDGE_CASE_DESIGNS])

"""The Wald test of linear restrictions on the coefficients."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from linreg_core.arrays import Matrix, Vector
from linreg_core.data.lookup import find_name
from linreg_core.errors import ModelError
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation.reference_grid import describe_undefined, require_inference
from linreg_core.results.fit import Fit

type Restrictions = Sequence[Mapping[str, float]] | Mapping[str, float]

MAX_RESTRICTIONS = 2_000

_MAX_MAGNITUDE = 1e100


@dataclass(frozen=True, eq=False)
class WaldTest:
    """The F test that all restrictions hold, on `df` and `df_tests` degrees of freedom.

    `table` has a row for each: combination, value, and the numeric columns of `Fit.terms`. The estimate and its
    interval are those of the combination, and `statistic` and `p_value` test it alone against its `value`.
    """

    statistic: float
    df: int
    df_tests: int
    p_value: float
    table: pd.DataFrame
    notes: tuple[Note, ...]


def run_wald_test(fit: Fit, restrictions: Restrictions, values: Sequence[float] | float | None = None) -> WaldTest:
    """Test that each of `restrictions`, a weight by coefficient name, adds up to its entry in `values`, or to 0."""
    require_inference(fit, "Hypothesis tests")
    rows, targets = normalize_restrictions(restrictions, values)
    info, functions = fit.design_info, fit.linear_functions
    indices = {
        name: index for names in (info.coefficient_labels, info.coefficient_names) for index, name in enumerate(names)
    }
    if fit.spec.absorb:  # the intercept is then no coefficient
        indices = {name: index for name, index in indices.items() if index}
    weights, labels = np.zeros((len(rows), info.coefficient_count)), []
    for row_weights, row in zip(weights, rows, strict=True):
        columns = [indices[find_name(name, indices, ModelError, "coefficient")] for name in row]
        np.add.at(row_weights, columns, list(row.values()))
        if not row_weights.any():
            raise ModelError(f"Every weight in the restriction {row!r} is 0. Give a coefficient another weight.")
        labels.append(format_combination({info.coefficient_labels[column]: row_weights[column] for column in columns}))
    coefficients, target_vector = fit.design_terms["estimate"].to_numpy(), np.array(targets)
    independent = _find_independent_rows(weights, target_vector, labels)
    joint = functions.test_jointly(
        functions.evaluate_combinations(weights[independent], coefficients), target_vector[independent]
    )
    tests = functions.test_each(functions.evaluate_combinations(weights, coefficients), fit.spec.level, target_vector)
    notes = describe_undefined(labels, tests)
    if math.isnan(joint.statistic) and not notes:
        notes.append(create_note("no_wald_test", labels=[]))
    if len(independent) < len(rows):
        notes.append(create_note("redundant_restrictions", count=len(rows) - len(independent)))
    table = pd.DataFrame({"combination": labels, "value": target_vector, **tests})
    return WaldTest(joint.statistic, joint.df, functions.df, joint.p_value, table, tuple(notes))


def normalize_restrictions(
    restrictions: Restrictions, values: Sequence[float] | float | None
) -> tuple[tuple[dict[str, float], ...], tuple[float, ...]]:
    """Return the arguments of `run_wald_test` as tuples of floats. Raises ModelError for any other shape."""
    rows = [restrictions] if isinstance(restrictions, Mapping) else restrictions
    if not isinstance(rows, list | tuple) or not all(isinstance(row, Mapping) for row in rows):
        raise ModelError(f'A restriction is a dict of weights, such as {{"a": 1, "b": -1}}, not {restrictions!r}.')
    if not 1 <= len(rows) <= MAX_RESTRICTIONS:
        raise ModelError(f"A hypothesis has 1 to {MAX_RESTRICTIONS:,} restrictions, not {len(rows):,}.")
    targets = [0] * len(rows) if values is None else np.atleast_1d(np.asarray(values, dtype=object)).tolist()
    if len(targets) != len(rows):
        raise ModelError(f"The values {values!r} do not match the restrictions. Give {len(rows)}, one for each.")
    weights = tuple({str(name): _check_number(weight) for name, weight in row.items()} for row in rows)
    return weights, tuple(map(_check_number, targets))


def format_combination(weights: Mapping[str, float]) -> str:
    """Return a text such as "a - 2 b"."""
    summands = (
        f"{'-' if weight < 0 else '+'} {name if abs(weight) == 1 else f'{abs(weight):.12g} {name}'}"
        for name, weight in weights.items()
        if weight
    )
    text = " ".join(summands)
    return text.removeprefix("+ ") if text.startswith("+") else text.replace("- ", "-", 1)


def _check_number(value: object) -> float:
    if not isinstance(value, Real) or not abs(float(value)) <= _MAX_MAGNITUDE:
        raise ModelError(
            f"A restriction's weights and value must be numbers within ±{_MAX_MAGNITUDE:g}, not {value!r}."
        )
    return float(value)


def _find_independent_rows(weights: Matrix, targets: Vector, labels: Sequence[str]) -> list[int]:
    """Return the indices of the rows that do not follow from earlier ones. Raises ModelError for a contradiction."""
    used = weights[:, weights.any(axis=0)]
    rows = np.column_stack([used / np.abs(used).max(axis=0), targets])
    rows /= np.abs(rows[:, :-1]).max(axis=1, keepdims=True)
    magnitudes, independent = np.abs(rows[:, -1]), []
    for index, row in enumerate(rows):  # Gaussian elimination
        pivot = np.abs(row[:-1]).argmax()
        if abs(row[pivot]) > 1e-10:
            independent.append(index)
            later_rows = index + 1 + np.flatnonzero(rows[index + 1 :, pivot])
            multiples = rows[later_rows, pivot] / row[pivot]
            rows[later_rows] -= np.outer(multiples, row)
            magnitudes[later_rows] += np.abs(multiples) * magnitudes[index]
        elif abs(row[-1]) > 1e-9 * magnitudes[index]:
            raise ModelError(
                f"The restriction {labels[index]} = {targets[index]:.12g} contradicts the earlier ones. "
                "Change or remove it."
            )
    return independent

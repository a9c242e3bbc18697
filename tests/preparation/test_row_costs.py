"""The counts behind the picker's costs and the offer, against those of pandas and of the fit."""

from dataclasses import fields

import numpy as np
import pytest

import linreg_core as lr
from linreg_core.design.row_costs import RowCosts
from linreg_core.spec.guess import classify_columns


def get_fields(spec):
    return {field.name: getattr(spec, field.name) for field in fields(spec)}


def create_row_costs(frame):
    return RowCosts(frame, classify_columns(frame).missing_counts)


@pytest.mark.parametrize(
    ("x", "options"),
    [(("c",), {}), ((lr.log("b"),), {}), (("c",), {"filters": (lr.Filter("c", ">", 2),), "cluster": "zone"})],
)
def test_cost_is_the_rows_that_the_fit_loses(frame, x, options):
    frame.loc[:12, "y"], frame.loc[20, "a"] = np.nan, np.inf
    fit = lr.fit(frame, "y", x, **options)
    costs = create_row_costs(frame).count_costs(get_fields(fit.spec))
    for name in ("a", "zone"):
        assert costs[name] == fit.row_count - lr.fit(frame, "y", (*x, name), **options).row_count


def test_loss_names_the_sparse_columns(frame):
    frame["b"] = frame["c"].mask(frame.index < 5)
    row_costs, names = create_row_costs(frame), ("b", "zone", "a")
    loss = row_costs.measure_loss(get_fields(lr.Spec("y", names)))
    assert (loss.row_count, loss.complete_count, loss.is_large) == (240, len(frame.dropna()), True)
    assert (loss.sparse_columns, loss.count_without_sparse) == (["a", "zone"], 235)
    assert not row_costs.measure_loss(get_fields(lr.Spec("y", ("b",)))).is_large
    assert row_costs.measure_loss(get_fields(lr.Spec("y", names, missing="impute"))) is None

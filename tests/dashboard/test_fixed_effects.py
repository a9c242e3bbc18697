"""The sidebar's logic for absorbed effects."""

import numpy as np
import pytest

import linreg_core as lr
from pages.components.state import actions
from pages.components.state.model import absorb_columns, find_absorbable
from tests.dashboard.support import get_spec, refresh_session, upload_frame
from tests.support import create_noisy_frame

pytestmark = pytest.mark.usefixtures("session")


def test_absorbing_a_category_keeps_the_model():
    actions.update_model("", x=("total_bill", lr.category("size"), lr.interaction("total_bill", "size")))
    expected = refresh_session().fit_model().fit
    actions.update_model("", **absorb_columns(refresh_session().model, ["size"]))
    fit = refresh_session().fit_model().fit
    assert fit.spec.absorb == ("size",)
    np.testing.assert_allclose(fit.coefficients, expected.coefficients[fit.coefficients.index])


def test_offer_is_for_a_control_with_many_levels():
    upload_frame(create_noisy_frame(120, 1).assign(shop=[f"shop {index % 40}" for index in range(120)]))
    for fields, expected in (
        ({"x": ("x0", "shop")}, ("shop", 40)),
        ({"x": ("shop",)}, None),
        ({"x": ("x0", "shop"), "focus": "shop"}, None),
    ):
        actions.update_model("", y="y", **fields)
        session = refresh_session()
        assert find_absorbable(session.model, session.current_dataset) == expected


def test_new_response_leaves_the_groups_and_returns_to_them():
    actions.update_model("", absorb=("size", "day"), cluster=("size", "day"))
    expected = get_spec()
    actions.set_response("size")
    assert (get_spec().absorb, get_spec().cluster) == (("day",), "day")
    actions.set_response("tip")
    assert get_spec() == expected

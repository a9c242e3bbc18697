"""What the sidebar shows is what is fitted, and no choice is lost to another."""

import pandas as pd
import pytest

import linreg_core as lr
from pages.components.sidebar.column_picker import apply_edit
from pages.components.state import actions
from pages.components.state.loading import receive_analysis, receive_upload
from pages.components.state.model import UNCHOSEN
from pages.components.widgets.inputs import parse_decimal
from tests.dashboard.support import get_spec, refresh_session, upload_frame
from tests.support import READER_CASES, ROOT

pytestmark = pytest.mark.usefixtures("session")

TERMS = (lr.log("total_bill"), "day", lr.interaction("total_bill", "day"))


@pytest.mark.parametrize("field", ["cluster", "weights"])
def test_option_without_its_column_gives_no_fit(field):
    actions.update_model("", **{field: UNCHOSEN})
    with pytest.raises(lr.ModelError, match="need a column"):
        get_spec()
    actions.update_model("", **{field: "size"})
    assert getattr(get_spec(), field) == "size"


@pytest.mark.parametrize(
    "responses", [["total_bill"], ["size"], ["total_bill", "size"], ["size", "total_bill", "size"]]
)
def test_changing_the_response_and_back_restores_the_model(responses):
    actions.update_model("", x=TERMS, weights="size", transform="log", time="total_bill")
    expected = get_spec()
    for response in responses:
        actions.set_response(response)
        assert get_spec().y == response
        assert response not in get_spec().columns[1:]
    actions.set_response("tip")
    assert get_spec() == expected


def test_predictor_that_becomes_the_response_swaps_with_it():
    actions.update_model("", x=TERMS)
    actions.set_response("total_bill")
    assert get_spec().x == ("tip", "day")


def test_edit_under_another_response_stays_and_other_fields_return():
    actions.update_model("", weights="size")
    actions.set_response("size")
    apply_edit({"add": ["day"]})
    actions.set_response("tip")
    assert (get_spec().x, get_spec().weights) == (("total_bill", "day"), "size")


def test_cluster_does_not_return_over_newer_standard_errors():
    actions.update_model("", cluster="size")
    actions.set_response("size")
    actions.update_model("", errors="HC3")
    actions.set_response("tip")
    assert (get_spec().errors, get_spec().cluster) == ("HC3", None)


def test_absent_reference_level_is_suspended_and_returns_with_its_file(tips):
    frame = tips[["total_bill", "day", "tip"]]
    upload_frame(frame)
    apply_edit({"add": ["day"]})
    apply_edit({"column": "day", "field": "reference", "value": "Sun"})
    session = upload_frame(frame[frame["day"] != "Sun"])
    assert get_spec().x[1] == lr.category("day")
    assert len(session.model.notes) == 1
    upload_frame(frame.assign(day=frame["day"].str.upper()))
    assert get_spec().x[1] == lr.category("day", "SUN")
    upload_frame(frame)
    assert get_spec().x[1] == lr.category("day", "Sun")


def test_transform_is_suspended_while_its_column_is_text(tips):
    session = upload_frame(tips[["size", "total_bill", "tip"]])
    apply_edit({"column": "size", "field": "form", "value": "log"})
    actions.request_reading(session.state.upload, {"types": {"size": "text"}})
    assert get_spec().x == ("size",)
    actions.request_reading(session.state.upload, {"types": {"size": "number"}})
    assert get_spec().x == (lr.log("size"),)


def test_picker_edits_give_the_terms_of_the_api():
    apply_edit({"add": ["size", "day", "tip", "absent", "day"]})
    for field, value in [("form", "log"), ("scaling", "centred"), ("degree", 2)]:
        apply_edit({"column": "total_bill", "field": field, "value": value})
    apply_edit({"column": "size", "field": "form", "value": "spline"})
    apply_edit({"column": "size", "field": "df", "value": 2})
    assert get_spec().x == (lr.poly(lr.centred(lr.log("total_bill")), 2), lr.spline("size", 2), "day")
    apply_edit({"column": "size", "field": "form", "value": ""})
    actions.update_model("", x=(*get_spec().x, lr.interaction("total_bill", "day")))
    apply_edit({"remove": ["total_bill"]})
    assert get_spec().x == ("size", "day")


def test_exclusion_belongs_to_its_file(tips):
    upload_frame(tips)
    actions.set_excluded_rows([5, 9])
    upload_frame(tips[:100])
    assert get_spec().exclude == ()
    actions.set_excluded_rows([7])
    upload_frame(tips, "renamed.csv")
    assert get_spec().exclude == (5, 9)


def test_later_file_with_reordered_columns_keeps_the_model(tips):
    upload_frame(tips[["total_bill", "size", "tip"]])
    expected = get_spec()
    upload_frame(tips[["tip", "size", "total_bill"]])
    assert get_spec() == expected


def test_new_rows_and_readings_belong_to_their_data(session, tips):
    actions.update_choices("", new_rows=session.add_file("new.csv", b"total_bill\n3\n"), readings="2.5")
    assert (upload_frame(tips[["total_bill", "tip"]]).choices.new_rows, session.choices.readings) == (None, "")
    actions.update_state("", source="example")
    assert (refresh_session().choices.new_rows.name, session.choices.readings) == ("new.csv", "2.5")


def test_pinned_model_returns_under_the_current_rows(session):
    actions.update_model("", x=TERMS, errors="HC3", weights="size")
    actions.pin_model()
    actions.pin_model()
    actions.update_model("", x=("size",), errors="classical", weights=None, level=0.9)
    actions.set_excluded_rows([3])
    assert actions.find_pinned_name(get_spec()) is None
    actions.use_pinned_model("Model 1")
    assert get_spec() == lr.Spec("tip", TERMS, errors="HC3", weights="size", level=0.9, exclude=(3,))
    assert (actions.find_pinned_name(get_spec()), list(session.choices.pinned)) == ("Model 1", ["Model 1"])


def test_unusable_file_leaves_the_state(session):
    state = session.state
    upload_frame(pd.DataFrame({"name": ["a", "b"]}))
    assert (session.state, session.failure.file.name) == (state, "data.csv")


def test_saved_model_with_two_forms_of_a_column_opens_whole(session, tips):
    spec = lr.Spec("tip", ("total_bill", lr.log("total_bill"), lr.interaction("size", "day")))
    receive_analysis(lr.SavedAnalysis(spec, files=[("data.csv", None)]).to_bytes())
    upload_frame(tips)
    assert (get_spec(), session.model.further_terms) == (spec, list(spec.x[1:]))


@pytest.mark.parametrize(
    ("version", "data_path"),
    [
        ("1", ROOT / "tests" / "model" / "r" / "data.csv"),
        ("1-labels", READER_CASES / "labelled_response_survey.sav"),
        ("1-levels", READER_CASES / "declared_order_doses.parquet"),
        ("1-percent", READER_CASES / "sheet_percent_offers.xlsx"),
        ("2", READER_CASES / "new_rows_day_first_pool.csv"),
        ("3", ROOT / "tests" / "model" / "r" / "data.csv"),
    ],
)
def test_saved_analysis_gives_the_models_of_the_api(session, version, data_path):
    path = ROOT / "tests" / "saving" / f"version-{version}.json"
    receive_analysis(path.read_bytes())
    receive_upload(data_path.name, data_path.read_bytes())
    expected = lr.SavedAnalysis.load(path).run(data_path)
    assert (get_spec(), session.choices.pinned) == (expected.fit.spec, expected.models)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("100,5", 100.5), ("100.5", 100.5), (" -2,25 ", -2.25), ("1,234.5", 1234.5), ("0,125", 0.125), ("1e-7", 1e-7)],
)
def test_typed_decimal_takes_either_mark(text, expected):
    assert parse_decimal(text) == expected


@pytest.mark.parametrize("text", ["1,000", "1 2", "abc", "12 kg", "inf", "nan", "1..2"])
def test_typed_text_that_is_not_one_number_is_refused(text):
    with pytest.raises(lr.ReadError, match="not one unambiguous number"):
        parse_decimal(text)

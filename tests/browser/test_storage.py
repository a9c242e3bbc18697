"""A tab's work survives a reload, a restart and a dropped connection, and reaches nobody else."""

import hashlib
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from pages.components.state.session import MAX_UNUSED_FILE_BYTES
from tests.browser.driver import Dashboard, serve_checkout
from tests.support import create_noisy_frame

READ_CACHES_SCRIPT = """async () => {
    const texts = [];
    for (const name of await caches.keys()) {
        const cache = await caches.open(name);
        const files = (await cache.keys()).filter(({url}) => /[0-9a-f]{64}$/.test(url));
        for (const request of files) texts.push((await (await cache.match(request)).text()).slice(0, 2000));
    }
    return texts;
}"""
RECORD_TITLES_SCRIPT = """window.titles = new Set();
new MutationObserver(() => document.querySelectorAll("h1").forEach((title) => titles.add(title.textContent)))
    .observe(document, {childList: true, subtree: true});"""
RECORD_SOCKETS_SCRIPT = """window.sockets = [];
window.WebSocket = class extends WebSocket {
    constructor(...parameters) { super(...parameters); sockets.push(this); }
};"""


def wait_for_stored_files(app, count):
    for _ in range(150):
        if len(texts := app.page.evaluate(READ_CACHES_SCRIPT)) == count:
            return texts
        app.page.wait_for_timeout(200)
    pytest.fail(f"The browser has {len(texts)} files, not {count}.")


def build_analysis(app, tips):
    app.upload_file("mine.csv", tips[["total_bill", "day", "tip"]])
    app.add_predictor("day")
    app.click_button("Undo")  # so that the picker's last edit must not be applied again
    app.click_button("Pin this model")
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Robust (HC3)")
    app.open_screen("Data")
    app.enter_number("Row number", 172)
    app.select_option("Condition", "is at least")
    app.get_field("Value").fill("7,5")
    app.click_button("Add filter")
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    app.upload_file("new.csv", tips[["total_bill"]][:3], app.main)
    app.click_text("From a reading back to x")
    app.page.get_by_role("textbox", name="Readings of tip").fill("3,25")
    app.open_screen("Report")
    app.click_text("Sections, digits and level")
    app.enter_number("Title", "Stored title")
    report = app.download_file("Markdown")[1].decode()
    for expected in ("Stored title", "HC3", "172", "7.5", "Model 1", "3.25", "16.99"):
        assert expected in report
    wait_for_stored_files(app, 2)
    return report


def test_restart_keeps_everything_with_and_without_a_reload(open_app, tips):
    with serve_checkout() as url:
        app = open_app(url)
        expected_report = build_analysis(app, tips)
    expect(app.page.get_by_test_id("stApp")).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    with serve_checkout(urlsplit(url).port):
        expect(app.page.get_by_test_id("stApp")).to_have_attribute("data-test-connection-state", "CONNECTED")
        expect(app.get_button("Undo")).to_be_disabled()  # the history is the one thing that a restart ends
        app.wait_until_idle()
        assert app.download_file("Markdown")[1].decode() == expected_report
        app.add_predictor("day")
        app.expect_text("day[Sun]")
        expected_report = app.download_file("Markdown")[1].decode()
    with serve_checkout(urlsplit(url).port):
        app.page.add_init_script(RECORD_TITLES_SCRIPT)
        app.page.reload()
        app.expect_text("Stored title")
        assert app.download_file("Markdown")[1].decode() == expected_report
        assert "Restaurant tips" not in app.page.evaluate("[...titles]")


def test_click_after_a_dropped_connection_applies_to_the_same_work(app, tips):
    app.page.add_init_script(RECORD_SOCKETS_SCRIPT + RECORD_TITLES_SCRIPT)
    app.upload_file("mine.csv", tips[["total_bill", "day", "size", "tip"]])
    app.add_predictor("day")
    app.page.reload()
    app.expect_text("The 2 predictors")
    app.page.context.set_offline(True)
    app.page.evaluate("sockets.forEach((socket) => socket.close())")
    expect(app.page.get_by_test_id("stApp")).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    app.page.get_by_role("button", name="Add size").click()
    app.page.context.set_offline(False)
    app.expect_text("3 predictors account")
    app.click_button("Undo")
    app.expect_text("The 2 predictors")
    assert app.page.evaluate("[...titles]") == ["mine.csv"]


def test_new_tab_sees_nothing_and_forgetting_removes_everything(app, server_url, tips):
    app.upload_file("mine.csv", tips[["total_bill", "tip"]])
    [stored] = wait_for_stored_files(app, 1)
    assert "total_bill" not in stored
    other_tab = Dashboard(app.page.context.new_page(), server_url, "Residuals")
    expect(other_tab.page.locator("h1")).to_have_text("Restaurant tips")
    expect(other_tab.page.get_by_text("Your file")).to_have_count(0)
    wait_for_stored_files(app, 1)
    app.click_button("Forget my data")
    app.expect_text("Restaurant tips")
    wait_for_stored_files(app, 0)
    app.page.reload()
    app.expect_text("Restaurant tips")
    expect(app.page.get_by_text("Your file")).to_have_count(0)
    expect(app.get_button("Undo")).to_be_disabled()


def test_file_that_the_browser_lacks_is_asked_for_and_keeps_its_analysis(app, tips):
    app.upload_file("mine.csv", tips[["total_bill", "day", "tip"]])
    app.add_predictor("day")
    wait_for_stored_files(app, 1)
    app.page.evaluate("""async () => {
        for (const name of await caches.keys()) await caches.delete(name);
        const record = JSON.parse(sessionStorage.getItem("linreg analysis"));
        sessionStorage.setItem("linreg analysis", JSON.stringify({...record, token: "of an ended session"}));
    }""")
    app.page.reload()
    app.expect_text('Upload "mine.csv" again')
    app.upload_file("mine.csv", tips[["total_bill", "day", "tip"]], expected_text="The 2 predictors")
    expect(app.main).not_to_contain_text("again")


def test_undo_brings_back_a_file_that_only_the_browser_has(app, tips):
    content = create_noisy_frame(120_000, 9).to_csv(index=False).encode()
    assert len(content) > MAX_UNUSED_FILE_BYTES
    app.upload_file("large.csv", content)
    wait_for_stored_files(app, 1)
    app.upload_file("small.csv", tips)
    app.click_button("Undo")
    app.expect_text("Fitted on 120,000 rows")
    app.click_button("Redo")
    app.expect_text("Fitted on 244 rows")


def test_file_route_needs_the_token_of_the_session(app, server_url, tips):
    content = tips.to_csv(index=False).encode()
    app.upload_file("mine.csv", content)
    url = f"{server_url}storage/{hashlib.sha256(content).hexdigest()}"
    token = app.page.evaluate("JSON.parse(sessionStorage.getItem('linreg analysis')).token")
    assert app.page.request.get(url, headers={"Linreg-Token": token}).body() == content
    assert app.page.request.get(url).status == 404
    assert app.page.request.put(url, headers={"Linreg-Token": token}, data=b"x,y").status == 404
    app.click_button("Forget my data")
    assert app.page.request.get(url, headers={"Linreg-Token": token}).status == 404

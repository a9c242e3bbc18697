"""A panel study from the file to the report."""

import pandas as pd
from numpy.testing import assert_allclose
from playwright.sync_api import expect

# From fixest 0.14.2: lwage ~ union + married + expersq | nr + year.
ESTIMATES = [0.080001855, 0.046680360, -0.005185498]
ONE_WAY_ERRORS = [0.0227431000, 0.0210038230, 0.0008102389]
TWO_WAY_ERRORS = [0.0233409663, 0.0164719507, 0.0007826811]


def test_wagepan_with_person_and_year_effects_reaches_the_report(app, reference):
    frame = pd.read_csv(reference / "textbook" / "wagepan.csv")
    app.upload_file("wagepan.csv", frame[["nr", "year", "educ", "union", "married", "expersq", "lwage"]])
    app.select_option("Response", "lwage")
    for name in ("union", "married", "expersq", "educ", "nr"):
        if not app.page.get_by_role("button", name=f"Remove {name}", exact=True).count():
            app.add_predictor(name)
    app.set_predictor_option("nr", "Take it as", "A category")
    app.expect_text('"nr" has 545 levels')
    app.save_screenshot("absorb-offer")
    app.click_button("Absorb as fixed effects")
    app.expect_text('There is no estimate for "educ": the value is constant within each level of "nr".')
    app.remove_predictor("educ")

    app.click_text("Fixed effects")
    app.select_option("Absorb the effects of", "year")
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Clustered")
    app.select_option("Cluster by", "nr")
    expect(app.page.get_by_text("fixed effects of nr and year and errors clustered by nr.")).to_be_visible()
    app.expect_text("Within R²")
    expect(app.get_table("Coefficients")).not_to_contain_text("Intercept")
    terms = app.download_frame().set_index("term").loc[["union", "married", "expersq"]]
    assert_allclose(terms[["estimate", "std_error"]].T, [ESTIMATES, ONE_WAY_ERRORS], rtol=1e-6)
    app.save_screenshot("absorb-fit")

    app.select_option("Second cluster column", "year")
    app.page.reload()
    app.expect_text("545 and 8 clusters")
    terms = app.download_frame().set_index("term").loc[["union", "married", "expersq"]]
    assert_allclose(terms["std_error"], TWO_WAY_ERRORS, rtol=1e-6)

    for screen, text in (
        ("Checks", "of the within model"),
        ("Predict", "at the average fixed effect"),
        ("Features", "cannot be ranked"),
        ("Compare", "with fixed effects of nr and year"),
        ("Report", "with fixed effects of nr and year"),
    ):
        app.open_screen(screen)
        app.expect_text(text)
        app.save_screenshot(f"absorb-{screen.lower()}")
    for text in ("Within R²", "0.0800", "0.0233", 'clustered by "nr" and "year"'):
        app.expect_text(text)

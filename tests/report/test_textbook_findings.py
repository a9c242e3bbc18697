"""The finding and the results paragraph state what the textbooks conclude."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linreg_core as lr
from linreg_core.cli import main
from linreg_core.report.finding import describe_finding
from tests.support import get_note_kinds


@pytest.fixture(scope="module")
def read_textbook(reference):
    return lambda name: lr.read_table(reference / "textbook" / f"{name}.csv").frame


def test_contrast_uses_only_levels_with_enough_rows(read_textbook):
    ames = read_textbook("ames")
    for x in (["Roof.Matl"], ["area", "Overall.Qual", "Roof.Matl"]):
        finding = describe_finding(lr.fit(ames, lr.log("price"), x, focus="Roof.Matl"))
        assert set(re.search(r"Roof.Matl is (\S+) rather than (\S+),", finding).groups()) == {"CompShg", "Tar&Grv"}
        assert "6 more levels have too few rows" in finding
    assert "too few rows at its levels" in describe_finding(lr.fit(ames, "price", "Utilities"))


@pytest.mark.parametrize("product", [lr.interaction("y81", "nearinc"), "y81nrinc"])
def test_difference_in_differences_is_stated(read_textbook, product):
    finding = describe_finding(lr.fit(read_textbook("kielmc"), "rprice", ["y81", "nearinc", product]))
    assert "difference in differences is -11,864 (95% CI -26,535 to +2807)" in finding


def test_insignificant_interaction_follows_the_effect(read_textbook):
    frame = read_textbook("carseats")
    terms = [*frame.columns[1:], lr.interaction("Income", "Advertising"), lr.interaction("Price", "Age")]
    finding = describe_finding(lr.fit(frame, "Sales", terms, focus="Price"))
    formula = f"Sales ~ {' + '.join(frame.columns[1:])} + Income:Advertising + Price:Age"
    slope = smf.ols(formula, frame.assign(Age=frame["Age"] - frame["Age"].mean())).fit().params["Price"]
    assert 0 < finding.index(f"lower by {-slope:.4f}") < finding.index("no clear evidence that this depends on Age")


def test_moderated_effect_is_stated_at_the_mean(read_textbook):
    frame = read_textbook("garcia")
    fit = lr.fit(frame, "liking", ["prot2", "sexism", lr.interaction("prot2", "sexism")])
    expected = smf.ols("liking ~ prot2 * sexism", frame.assign(sexism=frame["sexism"] - frame["sexism"].mean())).fit()
    estimate, (low, high) = expected.params["prot2"], expected.conf_int().loc["prot2"]
    assert f"higher by {estimate:.3f} (95% confidence interval {low:.3f} to {high:.3f})" in describe_finding(fit)
    document = lr.Report(fit).to_bytes("md").decode()
    assert f"prot2 was positive and significant, *B* = {estimate:.3f}" in document
    assert "negative and significant" not in document
    assert fit.standardized["estimate"].abs().max() < 0.3
    assert lr.simple_slopes(fit)["estimate"][1] == pytest.approx(estimate)


def test_binary_response_is_described_in_percentage_points(read_textbook):
    frame = read_textbook("mroz")
    x = ["nwifeinc", "educ", "exper", "expersq", "age", "kidslt6", "kidsge6"]
    fit = lr.fit(frame, "inlf", x, focus="kidslt6")
    assert "the probability of inlf = 1 is on average lower by 26.2 percentage points" in describe_finding(fit)
    assert "linear_probability" in get_note_kinds(fit)
    fitted = smf.ols(f"inlf ~ {' + '.join(x)}", frame).fit().fittedvalues
    is_marked = fit.predict(frame)["note"].str.contains("outside 0 to 1")
    assert (is_marked.tolist(), is_marked.sum()) == (((fitted < 0) | (fitted > 1)).tolist(), 33)


def test_square_in_its_own_column_is_part_of_the_curve(read_textbook):
    fit = lr.fit(read_textbook("wage1"), "lwage", ["exper", "expersq"])
    peak = -fit.coefficients["exper"] / (2 * fit.coefficients["expersq"])
    assert float(re.search(r"highest at about ([\d.]+\d)", describe_finding(fit))[1]) == pytest.approx(peak, abs=0.3)


def test_dummies_of_the_clusters_have_no_errors(read_textbook):
    frame = read_textbook("wagepan").query("nr < 2000")
    fit = lr.fit(frame, "lwage", ["union", "married", lr.category("nr")], cluster="nr")
    expected = smf.ols("lwage ~ union + married + C(nr)", frame).fit(
        cov_type="cluster", cov_kwds={"groups": frame["nr"]}
    )
    errors = fit.terms.set_index("term")["std_error"].dropna()
    np.testing.assert_allclose(errors, expected.bse[["union", "married"]], rtol=1e-8)
    assert "nr is" not in describe_finding(fit)
    assert "cluster_effects" in get_note_kinds(fit)
    predictions = fit.predict(frame[:1]).iloc[0]
    assert predictions["ci_high"] - predictions["prediction"] > 1.96 * fit.summary.sigma / np.sqrt(8)


def test_focus_reaches_the_command_the_saved_analysis_and_the_script(reference, tmp_path, capsys):
    path, analysis_path = reference / "textbook" / "wage1.csv", tmp_path / "analysis.json"
    options = "--y lwage --x educ --x tenure --focus tenure --format json --save-analysis"
    main(["fit", str(path), *options.split(), str(analysis_path)])
    assert "where tenure is higher by 1" in json.loads(capsys.readouterr().out)["finding"]
    saved = lr.SavedAnalysis.load(analysis_path)
    assert (saved.version, saved.spec.focus) == (4, "tenure")
    assert "focus='tenure'" in lr.script(saved)


def test_largest_difference_is_that_of_the_average_effects():
    # At the commonest level of `m` the order of b and c is reversed.
    cell_means = {("a", 0): 0, ("b", 0): 5, ("c", 0): 4, ("a", 1): 0, ("b", 1): 1, ("c", 1): 9}
    rows = [(g, "pq"[m], mean + noise) for (g, m), mean in cell_means.items() for noise in np.linspace(-1, 1, 6 - m)]
    fit = lr.fit(pd.DataFrame(rows, columns=["g", "m", "y"]), "y", ["g", "m", lr.interaction("g", "m")], focus="g")
    assert "g is c rather than a" in describe_finding(fit)


def test_unclear_slope_of_a_collinear_focus_says_why(reference):
    frame = lr.read_table(reference / "nist" / "Longley.csv").frame
    assert "(collinearity)" in describe_finding(lr.fit(frame, "y", frame.columns.drop("y")))

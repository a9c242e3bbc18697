"""The examples in README.md and docs/ run, and their relative links resolve."""

import re
import shlex
from pathlib import Path

import pytest

import linreg_core as lr
from linreg_core import cli
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def find_commands(page):
    """Return the `linreg` commands of `page`, except those that start a server or connect to one."""
    lines = "".join(find_code_blocks(page, "sh")).splitlines()
    return [line for line in lines if re.match("linreg [a-z]", line) and "--scheduler" not in line]


def find_relative_links(page):
    """Return the path and the anchor of each relative link. Either can be empty."""
    return re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8"))


def find_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


# One page's commands run in order in one test, because a command can read the output of an earlier one.
COMMANDS = [pytest.param(commands, id=page.name) for page in PAGES if (commands := find_commands(page))]
LINKS = [pytest.param(page, links, id=page.name) for page in PAGES if (links := find_relative_links(page))]


@pytest.fixture
def example_directory(tmp_path, monkeypatch, tips):
    """A working directory with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("sales").mkdir()
    for name in ("tips.csv", "next-month.csv", "sales/2025.csv", "sales/2026.csv"):
        tips.to_csv(name, index=False)
    lr.EXAMPLES["gapminder"].frame().to_csv("gapminder.csv", index=False)
    lr.SavedAnalysis(lr.Spec("tip", ("size",))).save("analysis.json")


def test_commands_and_links_are_found():
    """pytest skips a test that has no parameters, so a pattern that matches nothing would otherwise go unnoticed."""
    assert {"README.md", "command.md", "first-analysis.md"} <= {parameter.id for parameter in COMMANDS}
    assert {"README.md", "api.md"} <= {parameter.id for parameter in LINKS}


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/api.md",
        "docs/columns.md",
        "docs/effects.md",
        "docs/features.md",
        "docs/large.md",
        "docs/panels.md",
        "docs/preparing.md",
    ],
)
def test_python_examples_run(page):
    namespace = {}
    for block in find_code_blocks(ROOT / page, "python"):
        exec(block, namespace)
    assert isinstance(namespace["fit"], lr.Fit)


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize("commands", COMMANDS)
def test_commands_run(commands):
    for command in commands:
        assert cli.main(shlex.split(command, comments=True)[1:]) == 0, command


@pytest.mark.parametrize(("page", "links"), LINKS)
def test_links_resolve_to_file_and_heading(page, links):
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in find_anchors(target)

"""The manual agrees with the product."""

import inspect
import re
import subprocess
import sys

import pytest
import typer.main

import icount
import icount_stats
from docs.pages import DOCS, PAGES, name_of
from harness import ROOT, cli
from icount.cli import app
from icount.metrics import METRICS
from icount.results.notes import NOTES

MOST_WORDS = 20_000


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table(page, heading):
    """The rows under a heading, by the name in their first cell."""
    section = (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `"))
    return {name.strip("` "): [cell.strip() for cell in cells] for name, *cells in rows}


def metrics_in(cell):
    """Reads a list of names, `all`, or `all but` some."""
    named = re.findall(r"`(\w+)`", cell)
    return [name for name in METRICS if name not in named] if cell.startswith("all") else named


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_the_manual_stays_short_enough_to_read():
    assert sum(len(page.read_text().split()) for page in PAGES) <= MOST_WORDS


def test_the_index_lists_every_page():
    readme, *pages = PAGES
    assert [
        page for page in map(name_of, pages) if f"(docs/{page})" not in readme.read_text()
    ] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_option_in_a_synopsis_or_a_sentence_exists(page):
    pattern = r"(?:^|`)icount ((?:baseline|history) \w+|[a-z]+) ([^#\n$'`]*)"
    for command, rest in re.findall(pattern, page.read_text(), re.MULTILINE):
        known = re.findall(r"--?[a-z][\w-]*", cli(*command.split(), "--help").out)
        assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)) <= set(known), f"{command} {rest}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_scripts_that_a_page_names_exist(page):
    named = re.findall(r"\b(?:python|pytest) (\w+/[\w/]+\.py)", page.read_text())
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_pages_that_the_code_names_exist():
    folders = ("icount", "analysis", "benchmarks", "definitions", "examples", "scripts", "tests")
    files = [
        file
        for folder in folders
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".sh", ".yaml", ".yml")
    ]
    named = {name for f in files for name in re.findall(r"docs/[\w/-]+\.md", f.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_and_option_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    shown = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))
    for name, command in commands(typer.main.get_command(app)):
        assert f"`{name}`" in (DOCS / "reference/commands.md").read_text()
        options = {flag for param in command.params for flag in param.opts if flag[0] == "-"}
        assert options - shown == set(), name


def test_the_metrics_are_listed_with_their_default_thresholds():
    listed = table("reference/verdicts.md", "Metrics")
    assert {name: cells[1] for name, cells in listed.items()} == {
        name: str(metric.threshold) for name, metric in METRICS.items()
    }


def test_the_notes_are_listed_with_the_metrics_that_they_keep_from_being_judged():
    listed = table("reference/verdicts.md", "Notes")
    assert {code: metrics_in(cells[-1]) for code, cells in listed.items()} == {
        code: [name for name in METRICS if kind.blinds_metric(name) or name in kind.blinds_alone]
        for code, kind in NOTES.items()
    }


@pytest.mark.parametrize("package", [icount, icount_stats], ids=lambda package: package.__name__)
def test_every_public_name_is_documented(package):
    text = (DOCS / "reference/api.md").read_text()
    assert [name for name in package.__all__ if not re.search(rf"[`.]{name}[`(]", text)] == []


def test_every_documented_function_is_public_and_takes_its_arguments():
    text = (DOCS / "reference/api.md").read_text()
    documented = re.findall(r"(?<=[|,] )`(\w+)\(([\w*,. ]*)\)`(?= \||, `)", text)
    assert documented
    for name, arguments in documented:
        assert name in icount.__all__
        taken = inspect.signature(getattr(icount, name)).parameters
        assert set(re.findall(r"\w+", arguments)) <= set(taken), name


@pytest.mark.slow
def test_the_command_line_starts_without_the_heavy_libraries():
    program = "import sys, icount.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "scipy", "matplotlib", "jinja2"} & set(loaded)

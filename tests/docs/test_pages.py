"""The manual agrees with the product."""

import re
import subprocess
import sys

import pytest

import icount
from docs.pages import PAGES
from harness import ROOT, cli


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_option_in_a_synopsis_or_a_sentence_exists(page):
    pattern = r"(?:^|`)icount ((?:baseline|history) \w+|[a-z]+) ([^#\n$'`]*)"
    for command, rest in re.findall(pattern, page.read_text(), re.MULTILINE):
        known = re.findall(r"--?[a-z][\w-]*", cli(*command.split(), "--help").out)
        assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)) <= set(known), f"{command} {rest}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_scripts_that_a_page_names_exist(page):
    named = re.findall(r"\b(?:python|pytest) (\w+/[\w/]+\.py)", page.read_text())
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_public_name_is_documented():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in icount.__all__ if not re.search(rf"[`.]{name}[`(]", text)] == []


@pytest.mark.slow
def test_the_command_line_starts_without_the_heavy_libraries():
    program = "import sys, icount.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "scipy", "matplotlib", "jinja2"} & set(loaded)

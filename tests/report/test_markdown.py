import html
import re

import pytest
from markdown_it import MarkdownIt

from harness import RECORDED, cli, result, run_of
from icount import InputError, compare_runs, render
from icount.results.run import Note

GITHUB_LIMIT = 65_536
OWN_TAGS = {"h3", "p", "blockquote", "strong", "code", "pre", "br", "sup", "ul", "li"}
OWN_TAGS |= {"details", "summary", "table", "thead", "tbody", "tr", "th", "td"}


def as_html(comparison):
    return MarkdownIt("commonmark").enable("table").render(render(comparison, "markdown"))


def first_cells(page):
    return [html.unescape(name) for name in re.findall(r"<tr>\n<td[^>]*><code>(.*?)</code>", page)]


def test_the_comment_leads_with_the_outcome_and_what_changed():
    code, out, _ = cli("compare", RECORDED / "a.json", RECORDED / "b.json", "--format", "markdown")
    in_sight, _, folded = out.partition("<details>")
    assert code == 1
    assert out.startswith("### icount · Failed: 3 cases regressed.")
    assert re.search(r"`train` \| \*\*regressed.*`aten::clone` \+[\d,]+ \(\+1 call\)", in_sight)
    assert in_sight.index("`train`") < in_sight.index("`total`") < in_sight.index("`fresh`")
    assert "failed on the old side only" in in_sight
    assert "`absent`: requires no\\_such\\_package" in folded
    assert "Left out" not in out


def test_a_quiet_case_is_folded_unless_it_fails_the_comparison():
    sides = run_of(result("same", 100)), run_of(result("same", 100))
    assert "<summary>1 unchanged</summary>" in render(compare_runs(*sides), "markdown")
    strict = render(compare_runs(*sides, fail_on="unchanged"), "markdown")
    assert "<details>" not in strict
    assert "| `same` | **unchanged** |" in strict


def test_a_failed_case_has_its_traceback_and_no_figure():
    new = result("a", status="failed", reason="Traceback:\n  line 1\nValueError: no")
    text = render(compare_runs(run_of(result("a", 12345)), run_of(new)), "markdown")
    assert "```text\nTraceback:\n  line 1\nValueError: no\n```" in text
    assert "12,345" not in text


def test_names_stay_text(awkward, awkward_names):
    page = as_html(awkward)
    assert sorted(first_cells(page)) == sorted([*awkward_names, "broken"])
    assert set(re.findall(r"</?(\w+)", page)) <= OWN_TAGS
    outside_code = re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL)
    assert "@someone" not in outside_code
    assert "#12" not in outside_code


def test_control_characters_cannot_end_a_row():
    name = "a\n| b\r\x00\x1b[0m"
    page = as_html(compare_runs(run_of(result(name, 1)), run_of(result(name, 2))))
    assert first_cells(page) == [r"a\n| b\r\x00\x1b[0m"]


def test_a_large_suite_keeps_what_changed_and_counts_what_it_leaves_out():
    old = run_of(*(result(f"case{n}", 1000) for n in range(2500)))
    new = run_of(*(result(f"case{n}", {2400: 2000, 2450: 500}.get(n, 1000)) for n in range(2500)))
    text = render(compare_runs(old, new), "markdown")
    shown = re.findall(r"^\| `(\w+)`", text, flags=re.MULTILINE)
    assert GITHUB_LIMIT * 0.9 < len(text.encode()) <= GITHUB_LIMIT
    assert shown[:2] == ["case2400", "case2450"]
    assert f"Left out to fit a comment: {2500 - len(shown):,} unchanged." in text
    assert text.count("<details>") == text.count("</details>") == 1


@pytest.mark.parametrize("filler", ["x", "|", "`", "😀", "@a ", "\x01"])
def test_the_comment_fits_however_long_every_text_is(filler):
    long = filler * 1500
    notes = [Note(code="odd", text=f"{n}{long}") for n in range(7)]
    names = [f"{n}{long}" for n in range(30)]
    old = run_of(*(result(name, 1) for name in names), warnings=names[:9])
    new = run_of(
        *(result(name, 2, notes=notes) for name in names),
        *(result(f"f{name}", status="failed", reason=long * 3) for name in names),
        *(result(f"s{name}", status="skipped", reason=long) for name in names),
    )
    text = render(compare_runs(old, new), "markdown")
    assert len(text.encode()) <= GITHUB_LIMIT
    assert "**regressed**" in text
    for admission in ("4 more warnings", "errors of 25 more failed cases", "and 25 more"):
        assert admission in text


def test_only_a_comparison_has_these_formats():
    with pytest.raises(InputError, match=r"one of table, json$"):
        render(run_of(result("a", 1)), "markdown")

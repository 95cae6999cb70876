from xml.etree import ElementTree

import pytest

from harness import RECORDED, cli, result, run_of
from icount import compare_runs, render

FAILED = {"status": "failed", "reason": "Traceback\nValueError: no"}
SAME = result("same", 100)


def parsed(comparison):
    return ElementTree.fromstring(render(comparison, "junit"))


def outcomes(root):
    return {
        test.get("name"): next((c.tag for c in test if c.tag != "system-out"), "passed")
        for test in root.iter("testcase")
    }


def test_each_case_is_a_test_and_the_totals_add_up():
    code, out, _ = cli("compare", RECORDED / "a.json", RECORDED / "b.json", "--format", "junit")
    root = ElementTree.fromstring(out)
    found = outcomes(root)
    assert code == 1
    assert [found[name] for name in ("train", "total", "fresh", "absent")] == [
        "failure",
        "passed",
        "skipped",
        "skipped",
    ]
    assert "aten::clone" in root.find(".//testcase[@name='train']/failure").text
    tags = list(found.values())
    totals = {"name": "icount", "tests": str(len(tags))}
    totals |= {f"{tag}s": str(tags.count(tag)) for tag in ("failure", "error")}
    assert root.attrib == totals
    assert root[0].attrib == totals | {"skipped": str(tags.count("skipped")), "time": "0"}


@pytest.mark.parametrize(
    ("old", "new", "options", "code", "outcome"),
    [
        (result("a", 100), result("a", 100), {}, 0, "passed"),
        (result("a", 100), result("a", 200), {}, 1, "failure"),
        (result("a", 100), result("a", 200), {"accept": "a"}, 0, "skipped"),
        (result("a", 200), result("a", 100), {"fail_on": "improved"}, 1, "failure"),
        (result("a", ns=100), result("a", ns=200), {}, 0, "skipped"),
        (result("a", 100), result("a", **FAILED), {}, 3, "error"),
        (result("a", **FAILED), result("a", 100), {}, 0, "skipped"),
        (result("a", 1, definition="x"), result("a", 1, definition="y"), {}, 3, "error"),
    ],
)
def test_a_consumer_sees_what_the_exit_code_says(old, new, options, code, outcome):
    comparison = compare_runs(run_of(old, SAME), run_of(new, SAME), **options)
    assert comparison.exit_code == code
    assert outcomes(parsed(comparison)) == {"a": outcome, "same": "passed"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (run_of(), run_of()),
        (run_of(result("a", 1)), run_of(result("b", 1))),
        (run_of(result("a", ns=1)), run_of(result("a", ns=9))),
        (run_of(SAME), run_of(SAME, complete=False)),
    ],
    ids=["empty", "nothing matched", "nothing judged", "interrupted"],
)
def test_no_answer_is_an_error_even_where_no_case_is_to_blame(old, new):
    root = parsed(compare_runs(old, new))
    assert (root.get("errors"), root.get("failures")) == ("1", "0")
    assert root.find(".//error").get("message").startswith("No answer")


def test_names_stay_text(awkward, awkward_names):
    assert render(awkward, "junit").isascii()
    assert set(outcomes(parsed(awkward))) == {*awkward_names, "broken"}


def test_characters_that_xml_forbids_are_spelt_out():
    odd = "".join(map(chr, range(32))) + "\ufffe\uffff]]>"
    new = run_of(
        result(odd, status="failed", reason=f"\x1b[31mred\n{odd}"),
        result(f"s{odd}", status="skipped", reason=odd),
        warnings=[odd],
    )
    root = parsed(compare_runs(run_of(), new))
    assert root.find(".//testcase").get("name").startswith(r"\x00\x01")
    assert "\\x1b[31mred\n" in root.find(".//error").text

"""The page in Chromium, used with the mouse and the keyboard."""

import json

import pytest

from harness import result, run_of
from icount import compare_runs
from icount.report.rendering import write_report

pytestmark = pytest.mark.slow

ADDED = "aten::clone +"  # the backward pass has a clone of its own, on both sides


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, address):
        self.browser.get("about:blank")
        self.browser.get(address)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def visible(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        )
        return self.browser.execute_script(f"{script}.map(e => e.textContent.trim())", selector)

    def rows(self):
        return self.visible(".name")

    def starting(self, selector, text):
        script = "return [...document.querySelectorAll(arguments[0])]"
        script += ".find(e => e.textContent.startsWith(arguments[1]))"
        return self.browser.execute_script(script, selector, text)

    def frame(self, name):
        return self.starting(".frames button", name)

    def share(self, name):
        return self.frame(name).rect["width"] / self.one(".frames").rect["width"]

    def only(self, name):
        """Close the case that opened by itself, and open this one."""
        self.one(".open .name").click()
        self.starting(".name", name).click()


@pytest.fixture
def page(chromium):
    """Every test also shows that the page logs no error and asks for nothing but itself."""
    chromium.get_log("performance")
    yield Page(chromium)
    events = (json.loads(line["message"])["message"] for line in chromium.get_log("performance"))
    asked = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    ours = {one["request"]["url"] for one in asked if one["documentURL"].startswith("file:")}
    assert len(ours - {"data:,"}) == 1
    assert chromium.get_log("browser") == []


@pytest.fixture(scope="module")
def address(recorded, tmp_path_factory):
    return written(recorded, tmp_path_factory.mktemp("page"))


def written(subject, folder):
    return write_report(subject, folder / "report.html")[0].as_uri()


def test_it_opens_on_the_worst_case(page, address, recorded):
    page.open(address)
    assert page.rows() == [*(case.id for case in recorded.cases), "absent"]
    assert page.visible(".open .name") == [recorded.cases[0].id]
    assert page.visible(".opened h3") == [
        "Operator stacks",
        "Operators that changed most",
        "Functions that changed most",
        "Components",
        "Timed blocks",
    ]
    assert "env.PYTHONPATH ≠" in page.visible(".differs th")


def test_a_heading_sorts_by_value_with_empty_cells_last(page, address, recorded):
    page.open(address)
    counts = {case.id: case.new.figure("instructions") for case in recorded.cases}
    rising = sorted(counts, key=counts.get)
    page.starting("th button", "instructions").click()
    assert page.rows() == [*reversed(rising), "absent"]
    page.starting("th button", "instructions").click()
    assert page.rows() == [*rising, "absent"]
    page.starting("th button", "case").send_keys("\n")
    assert page.rows() == sorted(page.rows())
    assert page.one(".open + .opened").is_displayed()


def test_the_table_filters_by_name_cause_and_verdict(page, address):
    page.open(address)
    page.one("#filter").send_keys("SCALE [n=6")
    assert page.rows() == ["scale[n=64]"]
    assert page.visible(".opened") == []
    page.one("#filter").send_keys("\b" * 10, "clone")
    assert page.rows() == ["train"]
    page.one("#states .improved").click()
    assert page.visible("#count") == ["No case matches."]
    page.one("#filter").send_keys("\b" * 5)
    page.one("#states .added").click()
    assert page.rows() == ["total", "fresh"]


def test_the_flame_graph_zooms_in_and_out(page, address, recorded):
    page.open(address)
    page.only("train")
    clone = recorded["train"].causes[0]
    narrow = page.share(ADDED)
    assert narrow == pytest.approx(clone.delta / recorded["train"].instructions.new, rel=0.05)
    page.frame(ADDED).click()
    assert page.share(ADDED) == pytest.approx(1, abs=0.01)
    assert page.frame("aten::linear") is None
    assert f"(+{clone.delta:,.0f})" in page.frame(ADDED).get_attribute("title")
    page.frame("(bindings)").click()
    assert page.frame("aten::linear").is_displayed()
    page.one(".reset").click()
    assert page.share(ADDED) == narrow
    page.one(".switch [value=change]").click()
    assert page.share(ADDED) > 0.5
    assert page.frame("aten::linear") is None


def test_a_stack_that_is_gone_keeps_its_frame(page, recorded, tmp_path):
    undone = compare_runs(run_of(recorded.new["train"]), run_of(recorded.old["train"]))
    page.open(written(undone, tmp_path))
    assert page.frame("aten::clone -").get_attribute("title").endswith("calls 1 → 0")
    assert page.share("aten::clone -") > 0.01


def test_a_lone_run_has_a_flame_graph_without_changes(page, recorded, tmp_path):
    page.open(written(run_of(recorded.new["train"]), tmp_path))
    assert page.visible(".switch") == []
    assert page.visible(".readout")[0].startswith(
        f"(python): {recorded['train'].instructions.new:,.0f} instructions"
    )


def test_a_large_suite_shows_its_first_rows_and_reaches_the_rest(page, tmp_path):
    run = run_of(*(result(f"case[n={n}]", 1000 + n) for n in range(100)))
    address = written(run, tmp_path)
    page.open(address)
    assert len(page.rows()) == 25
    page.starting("th button", "instructions").click()
    assert page.rows()[0] == "case[n=99]"
    page.one("#more").click()
    assert len(page.rows()) == 100
    page.starting(".name", "case[n=50]").click()
    page.open(page.browser.current_url)
    assert page.visible(".open .name") == ["case[n=50]"]


def test_names_stay_text(page, awkward, awkward_names, tmp_path):
    page.open(written(awkward, tmp_path))
    page.browser.execute_script(
        "document.querySelectorAll('tr:not(.open) .name').forEach(name => name.click())"
    )
    assert sorted(page.rows()) == sorted([*awkward_names, "broken"])
    for place in (".top td", "#changes text", "#timings text", "#components text"):
        assert set(page.visible(place)) >= set(awkward_names)
    assert set(page.visible(".frames button")) >= {f"{name} +1,000" for name in awkward_names}
    assert page.visible("pre")[0].split("\n") == ["```", *awkward_names]
    assert page.visible("img") == []
    assert "bold" not in page.visible("b")

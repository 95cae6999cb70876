"""The page in Chromium and Firefox, used with the mouse and the keyboard."""

import re
from itertools import combinations

import pytest

from browsers import DESK, PHONE
from harness import result, run_of
from icount import compare_runs
from icount.profile import codec
from icount.report.rendering import write_report
from icount.results.run import Count, Result
from programs import python_profile, whole_profile

pytestmark = pytest.mark.slow

ADDED = "aten::clone +"  # the backward pass has a clone of its own, on both sides
FRAMES = ".frames button"
SCREENS = pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])

OLD = """
def main():
    log(rows) @ 1 300
    for row in rows: @ 21 500
        keep(row) @ 20 1000 keep
def keep(row):
    kept.append(row) @ 20 2000
"""
NEW = f"""
# a comment
def main():
    for row in rows: @ 21 500
        keep(row) @ 20 1000 keep
def keep(row):
    kept.append(deepcopy(row, "</script><img src=x>", {"long_name" * 9})) @ 20 3000 deepcopy
"""
COPY = "def deepcopy(x):\n    return rebuild(x) @ 20 40000"


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    def write(subject):
        return write_report(subject, tmp_path_factory.mktemp("page") / "report.html")[0].as_uri()

    return write


@pytest.fixture(scope="session")
def address(recorded, written):
    return written(recorded)


@pytest.fixture(scope="session")
def in_python(written):
    """Four regressions of one line, a leak, and a case that did not change."""

    def side(files, leaked):
        profile = whole_profile(python_profile(files))
        count = Count(per_call=float(profile.total), profile=codec.encode(profile))
        return run_of(
            *(Result(id=f"load[rows={n}]", instructions=count) for n in range(4)),
            result("leak", 5000, kept_bytes=Count(per_call=leaked)),
            result("same", 5000, kept_bytes=Count(per_call=0.0)),
        )

    new = side({"app.py": NEW, "site/copy.py": COPY}, 36_864.0)
    return written(compare_runs(side({"app.py": OLD}, 0.0), new))


@pytest.fixture(scope="session")
def large(written):
    return written(run_of(*(result(f"case[n={n}]", 1000 + n) for n in range(100))))


@pytest.fixture(scope="session")
def hostile(awkward, written):
    return written(awkward)


def share(page, name):
    return page.starting(FRAMES, name).rect["width"] / page.one(".frames").rect["width"]


@SCREENS
def test_the_first_screen_gives_every_regression_with_its_size_and_cause(
    page, address, in_python, size
):
    for opened, regressions, cause in (
        (address, 3, "aten::clone +6,655"),
        (in_python, 5, "app.py:6"),
    ):
        page.open(opened, size)
        sizes = page.boxes("[data-state=regressed] .change.regressed")
        assert len(sizes) == regressions
        for left, _, right, bottom in [*sizes, *page.boxes("[data-state=regressed] .cause")]:
            assert 0 <= left < right <= size[0]
            assert bottom <= size[1]
        assert page.visible("[data-state=regressed] .cause")[-1].startswith(cause)
        assert page.visible(".opened") == []


def test_on_a_phone_nothing_is_cropped_or_printed_over(page, address, in_python):
    cropped = """return [...document.querySelectorAll('html, nav, .scroll, .readout, .source, td')]
        .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.outerHTML.slice(0, 80))"""
    for opened in (f"{address}#case=train", f"{in_python}#case=load[rows=1]"):
        page.open(opened, PHONE)
        assert page.run(cropped) == []
        assert all(0 <= a < b <= PHONE[0] for a, _, b, _ in page.boxes("figure svg, figure text"))
        assert min(bottom - top for _, top, _, bottom in page.boxes("figure text")) > 9
        headings = page.boxes(".opened h3, .top th + th, .flame .toolbar > :not(h3)")
        assert len(headings) > 5
        for a, b in combinations(headings, 2):
            assert min(a[2], b[2]) - max(a[0], b[0]) < 1 or min(a[3], b[3]) - max(a[1], b[1]) < 1


def test_a_phone_sorts_from_a_menu(page, address):
    page.open(address, PHONE)
    page.starting("#order option", "instructions").click()
    assert page.visible(".name")[:2] == ["train", "scale[n=64]"]


def luminance(color):
    scale = 1 if color.startswith("color(") else 255
    parts = [float(part) / scale for part in re.findall(r"[\d.]+", color)[:3]]
    red, green, blue = (((part + 0.055) / 1.055) ** 2.4 for part in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_either_theme_is_readable(page, in_python, tmp_path, theme):
    # A frame's `color-scheme` is the preference of the page inside it, in every browser.
    outer = tmp_path / "outer.html"
    style = f"color-scheme: {theme}; width: 1300px"
    outer.write_text(f'<iframe style="{style}" src="{in_python}#case=load[rows=0]"></iframe>')
    page.open(outer.as_uri())
    page.browser.switch_to.frame(0)
    pairs = page.run("""
        const behind = (e) => [getComputedStyle(e).backgroundColor]
            .find(color => color !== 'rgba(0, 0, 0, 0)') ?? behind(e.parentElement);
        const texts = 'h1, .muted, .badge, .change, .code, .frames span, figure text';
        return [...document.querySelectorAll(texts)]
            .map(e => [getComputedStyle(e)[e.matches('text') ? 'fill' : 'color'], behind(e)])""")
    assert (luminance(pairs[0][1]) < 0.1) == (theme == "dark")
    for colors in pairs:
        darker, lighter = sorted(map(luminance, colors))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, colors  # WCAG's level AA


def test_the_arrow_keys_reach_a_guilty_frame_and_come_back(page, address):
    page.open(address)
    assert "scale[n=4]" in (page.press("TAB") for _ in range(11))
    assert page.press("DOWN", "DOWN") == "train"
    assert page.press("RIGHT", "RIGHT").startswith(ADDED)
    assert page.fragment == "#case=train"
    assert page.press("DOWN").startswith("aten::copy_")
    assert page.press("RIGHT").startswith("aten::empty_strided")
    assert page.visible(".readout")[0].startswith("aten::empty_strided: 0 → 1,796")
    assert page.press("UP", "ENTER").startswith(ADDED)
    assert share(page, ADDED) == pytest.approx(1, abs=0.01)
    assert page.press("ESCAPE").startswith(ADDED)
    assert share(page, ADDED) < 0.1
    assert page.press("ESCAPE", "LEFT") == "train"
    assert (page.visible(".opened"), page.fragment) == ([], "")
    assert page.press("END") == "absent"


def test_tab_stops_once_in_a_graph_and_reset_keeps_the_focus(page, address):
    page.open(f"{address}#case=train")
    assert page.press("TAB", "TAB", "TAB") == "Reset zoom"
    assert page.press("TAB", "ENTER").startswith(ADDED)
    page.run("document.querySelector('.reset').focus()")
    page.press("ENTER")
    assert share(page, ADDED) < 0.1
    assert page.focused == "Reset zoom"
    assert page.press("TAB").startswith(ADDED)
    page.press("TAB")
    assert page.run("return document.activeElement.closest('.frames')") is None


def test_the_address_follows_the_open_case(page, address):
    page.open(f"{address}#case=scale[n=64]")
    assert page.visible(".open .name") == ["scale[n=64]"]
    page.click(".name", "total")
    assert page.fragment == "#case=total"
    page.click(".name", "total")
    assert page.fragment == "#case=scale[n=64]"
    page.open(f"{address}#case=scale%5Bn%3D4%5D")
    assert page.visible(".open .name") == ["scale[n=4]"]


def test_an_unknown_case_is_named_and_opens_nothing(page, address):
    page.open(f"{address}#case=<b>100%")
    assert page.visible("#unknown") == ["This report has no case named “<b>100%”."]
    assert page.visible(".opened") == []
    page.click(".name", "train")
    assert page.visible("#unknown") == []


def test_the_only_regression_opens_by_itself(page, written):
    page.open(written(compare_runs(run_of(result("a", 5)), run_of(result("a", 9)))))
    assert (page.visible(".open .name"), page.fragment) == (["a"], "#case=a")


def test_a_case_shows_its_source_and_its_python_frames(page, in_python):
    page.open(f"{in_python}#case=load[rows=0]")
    (guilty,) = page.visible(".source .guilty")
    assert guilty.split()[:4] == ["6", "20", "43,000", "+41,000"]
    assert "</script><img src=x>" in guilty
    assert page.visible(FRAMES) == [
        "(statement) +40,700",
        "main +40,700",
        "keep +41,000",
        "deepcopy +40,000",
    ]
    assert page.visible(".readout")[0].startswith("keep (app.py:5): 2,000 → 43,000")
    page.click(".source summary", "main")
    assert page.visible(".gone")[0].split() == ["1", "→", "0", "-300", "log(rows)"]


def test_a_case_shows_every_metric(page, in_python):
    page.open(f"{in_python}#case=same")
    assert page.visible("[data-state=unchanged] .further") == [""]
    assert "kept_bytes0 B → 0 B" in page.one(".opened").text
    page.one("#filter").send_keys("kept_bytes")
    assert page.visible(".further") == ["kept_bytes 0 B → 36.9 kB"]


def test_a_heading_sorts_by_value_with_empty_cells_last(page, address, recorded):
    page.open(f"{address}#case=scale[n=4]")
    counts = {case.id: case.new.figure("instructions") for case in recorded.cases}
    rising = sorted(counts, key=counts.get)
    page.click("th button", "instructions")
    assert page.visible(".name") == [*reversed(rising), "absent"]
    page.click("th button", "instructions")
    assert page.visible(".name") == [*rising, "absent"]
    page.press("LEFT", "LEFT", "ENTER")
    assert page.visible(".name") == sorted(page.visible(".name"))
    assert page.one(".open + .opened").is_displayed()


def test_the_table_filters_by_name_cause_and_verdict(page, address):
    page.open(f"{address}#case=scale[n=4]")
    page.one("#filter").send_keys("SCALE [n=6")
    assert page.visible(".name") == ["scale[n=64]"]
    assert page.visible(".opened") == []
    page.press(*["BACKSPACE"] * 10)
    page.one("#filter").send_keys("clone")
    assert page.press("DOWN") == "train"
    page.click("#states .improved")
    assert page.visible("#count") == ["No case matches."]
    page.one("#filter").click()
    page.press(*["BACKSPACE"] * 5)
    page.click("#states .added")
    assert page.visible(".name") == ["total", "fresh"]


def test_the_flame_graph_zooms_in_and_out(page, address, recorded):
    page.open(f"{address}#case=train")
    clone = recorded["train"].causes[0]
    narrow = share(page, ADDED)
    assert narrow == pytest.approx(clone.delta / recorded["train"].instructions.new, rel=0.05)
    page.click(FRAMES, ADDED)
    assert share(page, ADDED) == pytest.approx(1, abs=0.01)
    assert page.starting(FRAMES, "aten::linear") is None
    assert f"(+{clone.delta:,.0f})" in page.visible(".readout")[0]
    page.click(FRAMES, "(bindings)")
    assert page.starting(FRAMES, "aten::linear").is_displayed()
    page.click(".reset")
    assert share(page, ADDED) == narrow
    page.click(".switch [value=change]")
    assert share(page, ADDED) > 0.5
    assert page.starting(FRAMES, "aten::linear") is None


@pytest.fixture(scope="session")
def undone(recorded, written):
    return written(compare_runs(run_of(recorded.new["train"]), run_of(recorded.old["train"])))


def test_a_stack_that_is_gone_keeps_its_frame(page, undone):
    page.open(undone)
    assert page.starting(FRAMES, "aten::clone -").get_attribute("title").endswith("calls 1 → 0")
    assert share(page, "aten::clone -") > 0.01


@pytest.fixture(scope="session")
def lone(recorded, written):
    return written(run_of(recorded.new["train"].model_copy(update={"time": None})))


def test_a_lone_run_has_a_flame_graph_without_changes(page, lone, recorded):
    page.open(lone)
    assert page.visible(".switch") == []
    assert page.visible(".readout")[0].startswith(
        f"(python): {recorded['train'].instructions.new:,.0f} instructions"
    )


def test_a_large_suite_shows_its_first_rows_and_reaches_the_rest(page, large):
    page.open(large)
    assert page.visible(".name") == [f"case[n={n}]" for n in range(99, 74, -1)]
    page.click("#more")
    assert (len(page.visible(".name")), page.focused) == (100, "case[n=74]")
    page.click(".name", "case[n=50]")
    page.open(page.browser.current_url)
    assert page.visible(".open .name") == ["case[n=50]"]
    assert page.press("DOWN") == "case[n=49]"


def test_names_stay_text_and_can_be_linked_to(page, hostile, awkward_names):
    page.open(hostile)
    links = page.run(
        "return [...document.querySelectorAll('.name')]"
        ".map(name => (name.click(), [name.textContent, location.hash]))"
    )
    assert sorted(page.visible(".name")) == sorted([*awkward_names, "broken"])
    for place in (".top td", ".cause b", "#changes text", "#timings text", "#components text"):
        assert set(page.visible(place)) >= set(awkward_names)
    assert set(page.visible(FRAMES)) >= {f"{name} +1,000" for name in awkward_names}
    assert page.visible("pre")[0].split("\n") == ["```", *awkward_names]
    assert page.visible("img") == []
    assert "bold" not in page.visible("b")
    follow = "onhashchange(); return document.activeElement.textContent"
    for name, link in links:
        for fragment in (link, f"#case={name}"):
            assert page.run(f"location.hash = arguments[0]; {follow}", fragment) == name

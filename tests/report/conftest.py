import pytest

import browsers
from harness import RECORDED, result, run_of
from icount import compare_runs
from icount.profile import codec
from icount.profile.profile import Profile
from icount.results.environment import Environment
from icount.results.run import Count, Note, Process, Result, Timing


@pytest.fixture(scope="session")
def recorded():
    return compare_runs(RECORDED / "a.json", RECORDED / "b.json")


@pytest.fixture(scope="session")
def awkward_names():
    return [
        '<img src=x onerror="alert(1)">',
        "</script><b>bold</b><!--",
        "a|b\\|c \"quoted\" 'too'",
        "=SUM(A1:A9)",
        "$x^$ and $\\frac$",
        "`tick` *star* _under_ [link](x) &amp;",
        "@someone #12 {{ 7 * 7 }}",
        "卷积[n=4]",
    ]


@pytest.fixture(scope="session")
def awkward(awkward_names):
    """Each name is a regressed case, its operator, its function, its note and a warning."""

    def measured(name, cost):
        profile = Profile({name: [1, cost, cost]}, {name: "lib.so"}, {}, {(name,): [1, cost]})
        return Result(
            id=name,
            instructions=Count(per_call=float(cost), profile=codec.encode(profile)),
            time=Timing(median_ns=50.0, processes=[Process(samples_ns=[49.0, 50.0, 52.0])]),
            notes=[Note(code="odd", text=name)],
        )

    def side(cost, *more):
        return run_of(
            *(measured(name, cost) for name in awkward_names),
            *more,
            environment=Environment(env={name: f"{name}{cost}" for name in awkward_names}),
            warnings=awkward_names[:2],
        )

    broken = result("broken", status="failed", reason="\n".join(["```", *awkward_names]))
    return compare_runs(side(1000), side(2000, broken))


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    with browsers.start(request.param) as session:
        yield browsers.Page(session)


@pytest.fixture
def page(browser):
    """Every test also shows that the page raises no error and fetches nothing."""
    browser.errors.clear()
    yield browser
    assert browser.run("return performance.getEntriesByType('resource')") == []
    assert browser.errors == []

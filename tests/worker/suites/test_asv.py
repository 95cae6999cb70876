"""Benchmarks that were written for asv run as they are, and without asv."""

import pytest

from harness import cli

pytestmark = pytest.mark.slow

PROJECT = {
    "asv.conf.json": '{\n// "benchmark_dir": "other",\n"benchmark_dir": "speed"}',
    "speed/__init__.py": "",
    "speed/common.py": """
        import pathlib
        def log(word):
            with pathlib.Path(__file__).with_name("log").open("a") as file:
                file.write(f"{word}\\n")
    """,
    "speed/broken.py": "from .common import nothing\ndef time_x(): ...",
    "speed/inner/__init__.py": "",
    "speed/inner/kinds.py": """
        from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark, skip_for_params
        from ..common import log

        class Grid:
            params, param_names, timeout = [[1, 2], ["a"]], ["n", "letter"], 77
            def setup(self, n, letter):
                if n == 2:
                    raise NotImplementedError("no twos")
                log("setup")
                self.text = n * letter
            def teardown(self, n, letter):
                log("teardown")
            def time_upper(self, n, letter):
                self.text.upper()

        class Cached:
            params = [len, object()]
            def setup_cache(self):
                log("cache")
                open("data", "w").close()
                return 5
            def time_read(self, cached, _):
                assert cached == 5
                open("data").close()

        class Once:
            number = 1
            def setup(self):
                self.items = [1]
            def time_pop(self):
                self.items.pop()

        def peakmem_list():
            [0] * 100_000

        def mem_list():
            return [0] * 100_000

        def timeraw_sum():
            return "sum(numbers)", "numbers = range(9)"

        def track_answer():
            return 42

        @skip_benchmark
        def time_never(): ...

        @skip_for_params([(1,)])
        def time_some(n): ...
        time_some.params = [1]

        def time_later():
            raise SkipNotImplemented("later")

        def time_wrong():
            assert 1 == 2, "arithmetic"
    """,
}


STATEFUL = """
    import functools, random

    SHUFFLED = random.sample(range(2000), 2000)

    def setup(*_):
        global prepared
        prepared = True

    class Index:
        @functools.cached_property
        def size(self):
            return len([n for n in range(100)])

    class Suite:
        def setup(self):
            self.one, self.many, self.index = [1], list(range(500)), Index()
            self.rest, self.shuffled = iter(range(600)), SHUFFLED[:]
        def time_raises(self):
            self.one.pop()
        def time_grows(self):
            self.one.append(1)
        def time_empties(self):
            self.many.clear()
        def time_runs_out(self):
            next(self.rest)
        def time_sorts(self):
            self.shuffled.sort()
        def time_memoises(self):
            self.index.size
        def time_warms(self):
            [n for n in range(10_000)], self.index.size
        def time_reads(self):
            sum(self.many)

    class Numbered:
        number = 10
        def setup(self):
            self.rest = iter(range(10))
        def time_next(self):
            next(self.rest)

    class Cached:
        def setup_cache(self):
            return prepared
        def time_cached(self, cached): ...

    KEPT = []
    def time_leaks():
        KEPT.append(1)
"""


@pytest.fixture(scope="module")
def stateful(write, tried, tmp_path_factory):
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/a.py": STATEFUL}
    found = tried(write(tmp_path_factory.mktemp("stateful"), files))
    return {id.rpartition("time_")[2]: state for id, state in found.items()}


@pytest.mark.parametrize(
    ("name", "renews", "notes"),
    [
        *((name, True, ["renewed"]) for name in ("raises", "grows", "empties", "runs_out")),
        *((name, True, ["renewed"]) for name in ("sorts", "memoises")),
        *((name, False, []) for name in ("warms", "reads", "cached")),
        ("next", True, []),
    ],
)
def test_a_call_that_changes_its_input_gets_a_fresh_set_up(stateful, name, renews, notes):
    state = stateful[name]
    assert state.ok, state.reason
    assert bool(state.rehearsal.case.before_each) == renews
    assert [note.code for note in state.notes] == notes


def test_a_way_out_is_in_the_words_of_asv(stateful):
    assert stateful["leaks"].notes[-1].text.endswith("Its `setup` does not undo that: extend it")


@pytest.fixture(scope="module")
def project(write, tmp_path_factory):
    return write(tmp_path_factory.mktemp("project"), PROJECT)


@pytest.fixture(scope="module")
def states(tried, project):
    return {id.removeprefix("inner.kinds."): state for id, state in tried(project).items()}


def test_every_kind_is_measured_under_the_name_that_asv_gives_it(states):
    assert [id for id, state in states.items() if state.rehearsal] == [
        "Grid.time_upper(1, 'a')",
        *("Cached.time_read(<built-in function len>)", "Cached.time_read(<object object>)"),
        *("Once.time_pop", "peakmem_list", "mem_list", "timeraw_sum"),
    ], {id: state.reason for id, state in states.items()}
    assert states["Grid.time_upper(1, 'a')"].case.timeout == 77
    assert states["timeraw_sum"].rehearsal.case.cold


@pytest.mark.parametrize("id", ["peakmem_list", "mem_list"])
def test_a_benchmark_of_memory_has_its_peak(states, id):
    peak = states[id].rehearsal.behaviour.used.counts["peak_bytes"]
    assert peak.per_call == pytest.approx(800_000, rel=0.05)


@pytest.mark.parametrize(
    ("id", "status", "reason"),
    [
        ("Grid.time_upper(2, 'a')", "skipped", "no twos"),
        ("track_answer", "skipped", "a number of its own"),
        ("time_never", "skipped", "skip_benchmark"),
        ("time_some(1)", "skipped", "marked to be skipped"),
        ("time_later", "skipped", "later"),
        ("time_wrong", "failed", "AssertionError: arithmetic"),
        ("broken", "failed", 'broken.py", line 1'),
    ],
)
def test_what_cannot_be_measured_says_why(states, id, status, reason):
    assert states[id].status == status
    assert reason in states[id].reason


def test_a_listing_shows_why_a_file_has_no_cases(project):
    row = next(line for line in cli("list", project).out.splitlines() if line.startswith("broken"))
    assert "(failed: ImportError: cannot import name 'nothing'" in row


def test_each_set_up_is_torn_down_and_a_cache_is_made_once(states, project):
    log = (project / "speed/log").read_text().split()
    assert log.count("setup") == log.count("teardown") > 0
    assert log.count("cache") == 1

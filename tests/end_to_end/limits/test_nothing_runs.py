"""Reading results executes nothing: no code in a file, no process, no connection, no SQL."""

import contextlib
import gzip
import json
import pickle
import sys
from pathlib import Path

import pytest

import icount
from engine_files import TEXTS
from harness import cli, result, saved
from icount.importers.workloads.importing import find_calls
from readers import CALLGRIND, DOCUMENTS, LOG, RUN, STORED, TABLES

CODE = "__import__('os').mkdir('ran')"
WATCHED = (
    *("exec", "import", "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"),
    *("pickle.find_class", "marshal.loads", "ctypes.dlopen", "socket.connect", "os.mkdir"),
)


class Pickled:
    def __reduce__(self):
        return eval, (CODE,)


FILES = [
    json.dumps(RUN).replace('"a"', json.dumps(CODE)).replace('"w"', '"{{ 7 * 7 }}"').encode(),
    json.dumps(RUN | {"py/reduce": CODE, "__class__": "os.system"}).encode(),
    (STORED / "baseline_1.baseline").read_bytes().replace(b"aten::mul", CODE.encode()),
    *(json.dumps(document).replace('"a"', json.dumps(CODE)).encode() for document in DOCUMENTS),
    *(
        table.replace(b"2.5", CODE.encode()).replace(b"\na", b"\n=" + CODE.encode())
        for table in TABLES
    ),
    gzip.compress(CALLGRIND.replace(b"main", CODE.encode())),
    LOG.replace(b"None", CODE.encode()),
    *(text.replace("stem", CODE).replace("conv 1", CODE).encode() for text in TEXTS),
    pickle.dumps(Pickled()),
    b"!!python/object/apply:os.mkdir [ran]",
]


@pytest.fixture(scope="module")
def watching():
    """Gives a context that lists the watched events. A hook stays for good, so it is muted."""
    lists = []
    sys.addaudithook(lambda event, _: lists and event in WATCHED and lists[0].append(event))

    @contextlib.contextmanager
    def watch():
        lists.append([])
        try:
            yield lists[0]
        finally:
            lists.clear()

    return watch


def test_the_watch_sees_code_run(watching):
    with watching() as events:
        pickle.loads(pickle.dumps(Pickled()))
    assert {"pickle.find_class", "exec", "os.mkdir"} <= set(events)


def test_no_file_makes_anything_run(watching):
    def read_all():
        accepted = 0
        for number in range(len(FILES)):
            for read in (
                lambda file: icount.render(icount.compare_runs(file, file), "markdown"),
                icount.explain,
                lambda file: find_calls([file]).calls,
            ):
                with contextlib.suppress(icount.InputError):
                    accepted += bool(read(str(number)))
        return accepted

    for number, content in enumerate(FILES):
        Path(str(number)).write_bytes(content)
    read_all()  # icount's own imports and models, some of which wait for their first use
    assert not Path("ran").exists()
    with watching() as events:
        accepted = read_all()
    assert (events, accepted) == ([], 22)


ENDLESS = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n)"
TRIGGER = "CREATE TRIGGER t AFTER INSERT ON Runs BEGIN DELETE FROM figures; END"


def add():
    return cli("history", "add", "h.db", saved(Path("f"), result("add", 1)), "--commit", "v3")


@pytest.mark.parametrize(
    "change",
    [
        f"ALTER TABLE figures RENAME TO f; CREATE VIEW figures AS SELECT * FROM f WHERE {ENDLESS}",
        "ALTER TABLE commits ADD COLUMN x AS (zeroblob(1e9))",
        "CREATE INDEX i ON figures (hex(id))",
    ],
)
def test_a_history_with_code_in_its_tables_is_refused(history, change):
    history(change)
    before = Path("h.db").read_bytes()
    for outcome in (cli("history", "show", "h.db"), cli("history", "get", "h.db", "v1"), add()):
        assert outcome.code == 2
        assert "h.db is not as icount wrote it" in outcome.err
    assert Path("h.db").read_bytes() == before


def test_a_trigger_never_fires(history):
    history(TRIGGER)
    assert "SQLite would run code in the trigger 't'" in add().err
    (case,) = cli("history", "show", "h.db", "--format", "json").json()["cases"]
    assert case["instructions"]["values"] == [1000, 1100]


def test_a_users_own_views_tables_and_indexes_do_no_harm(history):
    history(f"CREATE VIEW v AS SELECT {ENDLESS}; CREATE TABLE t (x); CREATE INDEX i ON figures(id)")
    assert add().code == cli("history", "show", "h.db").code == 0

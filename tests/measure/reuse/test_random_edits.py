"""Whatever is edited, a run says what `--fresh` says, and measures only what it must."""

import os
import random

import pytest

import icount
from icount.profile import codec

pytestmark = pytest.mark.slow

LIBRARY = """\
import functools, os
{comment}
SIZE = {constant}

def repeated(times):
    def decorate(function):
        @functools.wraps(function)
        def wrapper():
            sum(range({wrapper}))
            return [function() for _ in range(times)]
        return wrapper
    return decorate

def body():
    {inner_comment}
    return sum(range({body}))

def constant():
    return sum(range(SIZE))

def default(size={default}):
    return sum(range(size))

@repeated({decorator})
def decorated():
    return sum(range(50))

class Base:
    size = {attribute}
    def work(self):
        return sum(range(self.size))

class Child(Base):
    {override}

def made():
    return list(range({set_up}))

def renewed():
    return list(range({before_each}))

def numbers():
    with open(os.path.join(os.path.dirname(__file__), "data.txt")) as file:
        return file.read().split()

calls = 0
def rare():
    return sum(range({rare}))
def mostly_idle():
    global calls
    calls += 1
    if calls % 40 == 0:
        rare()

def released():
    return sum(range({finaliser}))
class Cycle:
    def __init__(self):
        self.me = self
    def __del__(self):
        released()

def never_called():
    return {read_as_code}

def unused():
    return sum(range({unused}))
"""
SUITE = """\
{heading}
path: [first, second]
imports: [lib]
benchmarks:
  body: {{stmt: lib.body()}}
  constant: {{stmt: lib.constant()}}
  default: {{stmt: lib.default()}}
  decorated: {{stmt: lib.decorated()}}
  method: {{setup: c = lib.Child(), stmt: c.work()}}
  set_up: {{setup: x = lib.made(), stmt: sum(x)}}
  before_each: {{before_each: x = lib.renewed(), stmt: sum(x)}}
  rare: {{stmt: lib.mostly_idle()}}
  finaliser: {{stmt: lib.Cycle()}}
  read_as_code: {{setup: 'n = lib.never_called.__code__.co_consts[-1]', stmt: sum(range(n))}}
  data: {{setup: x = lib.numbers(), stmt: sorted(x)}}
  native_data:
    setup: |
      import ctypes
      libc = ctypes.CDLL(None)
      n = libc.read(libc.open(b"native.txt", 0), ctypes.create_string_buffer(9999), 9999)
    stmt: sum(range(n))
  listing: {{setup: 'import os; n = 99 * len(os.listdir("many"))', stmt: sum(range(n))}}
  switch: {{setup: 'import os; n = 99 + 99 * os.path.exists("on")', stmt: sum(range(n))}}
  shadowed: {{setup: from helper import N, stmt: sum(range(N))}}
"""
EVERY = None
# Each kind of edit, and the cases that it may send back to Valgrind.
EDITS = {
    **dict.fromkeys(("constant", "default", "decorator", "attribute", "override"), EVERY),
    **dict.fromkeys(("comment", "inner_comment", "heading", "unused", "stray"), ()),
    "wrapper": ["decorated"],
    **{
        name: [name]
        for name in (
            *("body", "set_up", "before_each", "rare", "finaliser", "read_as_code"),
            *("data", "native_data", "listing", "switch", "shadowed"),
        )
    },
}


def write(folder, edited):
    """`edited` says how often each kind of edit has been made. No file's time tells of any."""
    number = {name: 300 + 200 * edited.get(name, 0) for name in EDITS}
    fields = {
        **number,
        "decorator": 1 + edited.get("decorator", 0),
        "comment": "# a line\n" * edited.get("comment", 0),
        "inner_comment": "# a line\n    " * edited.get("inner_comment", 0),
        "heading": "# a line\n" * edited.get("heading", 0),
        "override": "def work(self): return 0" if edited.get("override", 0) % 2 else "pass",
    }
    files = {
        "suite.yaml": SUITE.format(**fields),
        "second/lib.py": LIBRARY.format(**fields),
        "second/data.txt": "1 " * number["data"],
        "second/helper.py": "N = 50",
        "native.txt": "." * number["native_data"],
        "first/helper.py": f"N = {number['shadowed']}" if edited.get("shadowed") else None,
        "on": "" if edited.get("switch", 0) % 2 else None,
        **{f"many/{n}": "" for n in range(1 + edited.get("listing", 0))},
        f"second/stray_{edited.get('stray', 0)}.py": "",
    }
    for name, text in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            file.unlink(missing_ok=True)
        elif not file.exists() or file.read_text() != text:
            file.write_text(text)
            os.utime(file, (1e9, 1e9))


def counted(folder, **options):
    options = icount.Options(measure="counts", **options)
    return icount.run(icount.load_cases(folder / "suite.yaml"), options=options)


def places(case):
    """The lines that its profile names, with their text."""
    python = codec.decode(case.instructions.profile, case.id).python
    frames = ((python.functions[f.function], f) for f in python.trees["instructions"])
    return {(f.name, line, f.text(line)) for f, frame in frames for line in frame.lines}


@pytest.mark.exhaustive
@pytest.mark.parametrize(("seed", "rounds"), [(0, 2), (1, 4)])
def test_every_answer_is_that_of_a_fresh_run(seed, rounds, tmp_path, monkeypatch):
    chance, edited, folder = random.Random(seed), {}, tmp_path / "project"
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1" * (seed % 2))
    local = [name for name, cases in EDITS.items() if cases is not EVERY]
    wide = [name for name in EDITS if name not in local]
    chance.shuffle(local)
    batches = [local[n::rounds] for n in range(rounds)]
    batches += [[name] for name in chance.sample(wide, 1 if rounds == 2 else len(wide))]
    chance.shuffle(batches)
    write(folder, edited)
    assert not any(case.reused for case in counted(folder).cases)
    for batch in batches:
        edited |= {name: edited.get(name, 0) + chance.choice([1, 3]) for name in batch}
        write(folder, edited)
        run = counted(folder)
        with monkeypatch.context() as patch:
            patch.setenv("ICOUNT_CACHE", str(tmp_path / "another"))
            fresh = counted(folder, fresh=True)
        for case, truth in zip(run.cases, fresh.cases, strict=True):
            assert (case.status, truth.status, truth.reused) == ("ok", "ok", False), batch
            assert case.instructions.per_call == pytest.approx(truth.instructions.per_call, 0.005)
            assert places(case) == places(truth), (case.id, batch)
        assert run.environment == fresh.environment
        again = {case.id for case in run.cases if not case.reused}
        if not set(batch) & set(wide):
            assert again == {id for name in batch for id in EDITS[name]}, batch

"""The logic of reuse, without any process."""

import inspect
import os
import threading
import time

import pytest

from icount.measure.reuse import evidence, inputs, store
from icount.measure.reuse.edits import Edit
from icount.measure.reuse.evidence import Stage, Trail
from icount.measure.reuse.inputs import Input
from icount.measure.reuse.moves import Moves
from icount.worker.probe import witness

MODULE = """\
N = 1
@decorated
def outer(a=1):
    "About it."
    kept = spare = 2
    def inner():
        return kept
    return inner
class C:
    size = 3
    def method(self):
        return f(4,
                 5)
"""
TOP, OUTER, INNER, METHOD = 0, 2, 6, 11


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("N = 1", "# a note\n\nN  =  (1)", set()),
        ("N = 1", "N = True", {TOP}),
        ("N = 1", "N = 1.0", {TOP}),
        ("N = 1", "N = 1\ndef len(x): pass", {TOP}),
        ("@decorated", "@other", {TOP}),
        ("a=1", "a=2", {TOP}),
        ("About it", "A docstring is data", {TOP}),
        ("size = 3", "size = 4", {TOP}),
        ("return f(", "yield f(", {TOP}),
        ("spare = 2", "spare = 3", {OUTER, INNER}),
        ("return kept", "return kept + 1", {INNER}),
        ("return kept", "return kept + spare", {OUTER, INNER}),
        ("f(4", "super().f(4", {METHOD}),
        ("4,\n                 5", "4, 5", {METHOD}),
    ],
)
def test_an_edit_changes_the_functions_whose_calls_can_show_it(old, new, changed):
    found = Edit(MODULE.encode(), MODULE.replace(old, new).encode()).changed
    assert TOP in found if TOP in changed else found & {TOP, OUTER, INNER, METHOD} == changed


def test_lines_follow_their_code():
    new = MODULE.replace("kept = spare", "print()\n    kept = spare")
    new = new.replace("        return f", "        # why\n        return f")
    assert list(map(Edit(MODULE.encode(), new.encode()).lines, [1, 11, 12, 13])) == [1, 12, 14, 15]


def test_a_module_that_no_longer_compiles_cannot_be_compared():
    with pytest.raises(SyntaxError):
        Edit(MODULE.encode(), MODULE.replace("return kept", "break").encode())


def trail_of(tmp_path, *records):
    """Each as Valgrind 3.19 and 3.27 log it, after its thread."""
    text = "".join(f"SYSCALL[77,{thread}](0) {record} \n" for thread, record in records)
    (tmp_path / "log").write_text(text)
    return Trail(tmp_path / "log", "/home").follow()


def test_a_log_tells_what_was_read_sought_and_made(tmp_path):
    trail = trail_of(
        tmp_path,
        (1, "sys_openat ( 4294967196, 0x5(a (b), c), 524288 ) --> [async] ..."),
        (2, "sys_access ( 0x5(/absent), 0 )[sync] --> Failure(0x2)"),
        (1, "... [async] --> Success(0x4)"),
        (1, "sys_newfstatat ( 4, 0x4(), 0x1f )[sync] --> Success(0x0)"),
        (1, "sys_chdir ( 0x5(/data) )[sync] --> Success(0x0)"),
        (1, "sys_openat ( 4294967196, 0x4(.), 591872 ) --> [async] ..."),
        (1, "... [async] --> Success(0x5)"),
        (1, "sys_fcntl[ARG3=='arg'] ( 5, 1030, 0 )[sync] --> Success(0x6)"),
        (1, "sys_getdents64 ( 6, 0x41, 32768 )[sync] --> Success(0x78)"),
        (1, "sys_statx ( 6, 0x4(two\nlines), 0, 0, 0x56 )[sync] --> Success(0x0)"),
        (1, "sys_open ( 0x4(/data), 4915330, 384 )[sync] --> Success(0x9)"),  # a nameless file
        (1, "sys_mkdir ( 0x5(made), 448 )[sync] --> Success(0x0)"),
        (1, "sys_open ( 0x4(made/file), 0 )[sync] --> Success(0x7)"),
        (1, "sys_open ( 0x4(log), 1089, 438 )[sync] --> Success(0x8)"),
        (1, "sys_renameat ( 5, 0x4(old), 5, 0x4(new) )[sync] --> Success(0x0)"),
        (1, "sys_readlink ( 0x5(link), 0x1f, 4096 ) --> [pre-success] Success(0x1)"),
        (1, "sys_clone ( 3d0f00, 0x5, 0x5, 0x5, 0x5 ) --> [pre-success] Success(0xd17)"),
        (1, "sys_connect ( 7, 0x1f, 110 )[sync] --> Failure(0x2)"),
    )
    assert trail.read == {"/home/a (b), c", "/data", "/data/old"}
    assert trail.found.keys() - trail.read == {"/absent", "/data/two\nlines", "/data/link"}
    assert (trail.found["/absent"], trail.listed, trail.links) == (False, {"/data"}, {"/data/link"})
    assert (trail.untracked, trail.children) == (False, 0)


@pytest.mark.parametrize(
    "records",
    [
        [],
        ["sys_fork ( )   fork: process 77 created child 78\n --> [pre-success] Success(0x4e)"],
        ["sys_clone ( 4111, 0x5, 0x0, 0x0, 0x0 )   clone(fork): process 77 created child 78"],
        ["sys_symlink ( 0x4(/data), 0x5(/tmp/link) )[sync] --> Success(0x0)"],
        ["sys_connect ( 7, 0x1f, 16 )[sync] --> Failure(0x6f)"],
        ["sys_openat ( 9, 0x4(beside/an/unknown/folder), 0 )[sync] --> Success(0x3)"],
    ],
)
def test_what_a_log_cannot_follow(records, tmp_path):
    trail = trail_of(tmp_path, *((1, record) for record in records))
    with pytest.raises(inputs.Untracked):
        inputs.observed(Stage(trail, evidence.Testimony()), root=False)


def test_a_file_that_changes_during_the_measurement_is_not_taken_for_its_input(tmp_path):
    (file := tmp_path / "data").write_text("new")
    trail = trail_of(tmp_path, (1, f"sys_open ( 0x4({file}), 0 )[sync] --> Success(0x3)"))
    later = Stage(trail, evidence.Testimony(since=time.time() + 1))
    assert list(inputs.observed(later, root=False)) == [Input("file", str(file))]
    with pytest.raises(inputs.Untracked):
        inputs.observed(Stage(trail, evidence.Testimony(since=time.time() - 1)), root=False)
    file.unlink()
    with pytest.raises(inputs.Untracked):
        inputs.observed(later, root=False)


@pytest.mark.parametrize(
    ("entry", "matters"),
    [
        *[(name, True) for name in ("lib.py", "lib", "lib.abi3.so", "json.py", "x.pth")],
        *[(name, False) for name in ("lib.json", "other.py", "__pycache__", "x.dist-info")],
    ],
)
def test_only_a_module_that_was_sought_can_shadow_another(entry, matters, tmp_path):
    before = inputs.state(lookup := Input("lookup", str(tmp_path), ("lib",)))
    (tmp_path / entry).touch()
    assert (inputs.state(lookup) != before) == matters


def test_after_a_move_every_place_that_a_case_could_meet_is_checked(tmp_path):
    old, new = f"{tmp_path}/a/old", f"{tmp_path}/b/new"
    for folder in (old, new):
        os.makedirs(folder)
    (tmp_path / "b/above").touch()
    moves = Moves.between([f"{old}/src"], [f"{new}/src"], f"{old}/.venv")

    def places(kind, path, pinned=False):
        return moves.places(Input(kind, path), pinned=pinned)

    assert places("source", f"{old}/src/m.py") == [f"{new}/src/m.py"]
    assert places("source", f"{old}/src/m.py", True) == [f"{new}/src/m.py", f"{old}/src/m.py"]
    assert places("file", f"{old}/data") == [f"{new}/data", f"{old}/data"]
    assert places("file", f"{tmp_path}/a/above") == [f"{tmp_path}/a/above", f"{tmp_path}/b/above"]
    assert places("source", f"{old}/.venv/m.py") == [f"{old}/.venv/m.py"]
    assert moves.are_named([f"{old}/src\n".encode()])
    assert not moves.are_named([b"import lib"])


def test_the_store_forgets_what_was_used_least_recently(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 50_000)
    kept = store.Store()
    names = [kept.put(os.urandom(20_000), f"key{n}") for n in range(4)]
    for age, n in enumerate([3, 0, 1, 2]):
        os.utime(cache / f"key{n}" / names[n], (1e9 - age, 1e9 - age))
    kept.prune()
    assert sorted(folder.name for folder in cache.iterdir()) == ["key0", "key3"]
    for n in range(20):
        kept.put(bytes(n), "key")
    assert len(kept.names("key")) == 8


def test_the_store_gives_only_what_was_put_there(cache):
    kept = store.Store()
    one, other = kept.put(b"one"), kept.put(b"other")
    os.replace(cache / "shared" / other, cache / "shared" / one)
    assert (kept.get(one), kept.get(other), kept.get("../shared")) == (None, None, None)
    assert kept.get(kept.put(b"one")) == b"one"


def test_commands_at_once_never_see_half_a_file():
    contents, seen = [os.urandom(50_000) for _ in range(30)], []

    def work():
        kept = store.Store()
        seen.extend(kept.get(kept.put(content)) == content for content in contents)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [True] * 120


def test_a_cache_that_cannot_be_made_is_done_without(cache):
    cache.parent.write_text("a file in the folder's place")
    assert not store.Store().usable


@pytest.mark.parametrize(
    ("file", "source", "asks"),
    [
        ("/site-packages/torch/cpu/__init__.py", "__all__ = ['get_capabilities']", False),
        ("/site-packages/torch/cpu/__init__.py", "def f(): return get_capabilities()", True),
        ("/project/lib.py", "WIDE = torch.cpu.get_capabilities()", True),
        ("/project/lib.py", "def f(): return extension.has_avx512()", True),
        ("/site-packages/other.py", "def f(): return extension.has_avx512()", False),
    ],
)
def test_which_code_may_take_another_way_under_valgrind(file, source, asks):
    module = compile(source, file, "exec")
    code = next(filter(inspect.iscode, module.co_consts), module)
    assert witness._may_run_others(code) == asks

"""A case is what the file builds, or says that it may not be."""

import ast

import pytest

import icount
from harness import cli
from icount.worker.tvm.statements import missed_change, needed
from tvm_dumps import CURRENT


@pytest.fixture
def saved(tmp_path):
    def save(text, name="m.py"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def entries(file):
    return {entry.id: entry for entry in icount.import_tvm(file, dims={"n": 3}).entries}


@pytest.mark.parametrize(
    ("rest", "warned"),
    [
        ("Module = LegalizeOps()(Module)", True),
        ("sch = Schedule(Module)\ntvm.compile(sch.mod)", True),
        ('Module["square"] = other', True),
        ("Module.show()\nprint(Module.script())\ntvm.compile(Module, target)", False),
    ],
)
def test_a_module_that_its_script_goes_on_to_change_is_a_warning(saved, rest, warned):
    file = saved(CURRENT + rest)
    done = cli("import", file, "--dim=n=1", "-o", file.with_suffix(".yaml"))
    assert done.code == 0
    assert ("m.py:35: Module is measured as written" in done.err) == warned


@pytest.mark.parametrize(
    ("script", "size", "doubted"),
    [
        ('C["n"] = 9', 9, None),
        ("C.update(n=9)", 9, None),
        ('for k in ["n"]:\n    C[k] += 8', 9, None),
        ('import types\no = types.SimpleNamespace()\no.n = 9\nC["n"] = o.n', 9, None),
        ('N = 1\ndef size(): return N\nN = 9\nC["n"] = size()', 9, None),
        ('import os\nos.abort()\nC["n"] = len(os.sep)', 1, None),
        ('print(C)\nother = C["n"]', 1, None),
        ("fill(C)", 1, 2),
        ('D = C\nD["n"] = 9', 1, 2),
        ('def fill():\n    C["n"] = 9\nfill()', 1, 3),
        ("def fill():\n    global C\n    C = {}\nfill()", 1, 3),
    ],
)
def test_a_change_to_what_a_kernel_uses_is_run_or_else_doubted(script, size, doubted):
    tree = ast.parse(f'C = {{"n": 1}}\n{script}\n@T.prim_func\ndef f(): range(C["n"])')
    own, values = tree.body[-1], {}
    ran = needed(tree, [own], own)
    assert "abort" not in ast.unparse(ran)
    exec(ast.unparse(ran), values)
    line, _ = missed_change(tree, ran, own, values) or (None, "")
    assert (values["C"]["n"], line) == (size, doubted)


def test_a_name_that_an_enclosing_function_shadows_is_doubted():
    tree = ast.parse("N = 1\ndef make(N):\n    @T.prim_func\n    def f(): range(N)")
    assert missed_change(tree, tree.body[:1], tree.body[1].body[0], {"N": 1})[0] == 2


def test_a_kernel_has_a_case_for_each_size_that_it_is_called_with(saved):
    longer = 'b: R.Tensor((n * 10, 8), "float32") = R.tile(a, (10, 1))'
    found = entries(saved(CURRENT.replace("b = cls.twice(a)", f"{longer}; e = cls.twice(a)")))
    assert {id: (entry.weight, entry.notes) for id, entry in found.items()} == {
        "lookup[n=3]": (1, ()),
        "square[n=3]": (2, ()),
        "square[n=30]": (2, ()),
        "main[n=3]": (1, ()),
    }
    assert found["square[n=30]"].inputs[0].code == 'tensor([30, 8], "float32")'


def test_a_symbol_of_the_kernel_alone_needs_no_dim_and_limits_the_indexes_of_main(saved):
    found = entries(saved(CURRENT.replace("(T.int64(5), ", "(m, ")))
    assert "lookup[m=5,n=3]" in found
    assert found["main[n=3]"].inputs[1].code == 'tensor([3], "int32", 0, 5)'


def test_a_size_that_no_declared_shape_tells_is_noted(saved):
    found = entries(saved(CURRENT.replace("twice(b)", "twice(R.tile(b, (10, 1)))")))
    assert found["square[n=3]"].weight == 4
    assert "n is taken from --dim" in found["square[n=3]"].notes[0]


def test_what_is_called_under_an_if_is_noted(saved):
    branches = "if w:\n            c = cls.twice(a)\n        else:\n            c = a"
    file = saved(CURRENT.replace("c = cls.twice(b)", branches))
    found = entries(file)
    assert found["lookup[n=3]"].notes == ()
    assert any("both branches" in note for note in found["square[n=3]"].notes)
    assert "only the branch" in found["main[n=3]"].notes[0]
    assert "Both branches" in icount.explain(file).notes[-1]


def test_a_difference_shows_changed_shapes_and_dtypes(saved):
    new = saved(CURRENT.replace('(n,), "int32"', '(n * 2,), "int64"'), "new.py")
    out = cli("explain", new, "--against", saved(CURRENT)).out
    changed = [line for line in out.splitlines() if " buffer  " in line and "->" in line]
    assert [line.split(None, 2)[2] for line in changed] == [
        "lookup.ids: (n,) int32 -> (n * 2,) int64"
    ]

from collections.abc import Callable

import pytest

from icount.suite.case import Case

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]

BASE = """\
imports: [os]
setup: a = 1
benchmarks:
  b:
    params: {n: 4, m: 2}
    setup: x = f("s", 16)
    before_each: g(x)
    context: h()
    stmt: x + y
    threads: 1
"""
# Syntax whose tree or tokens differ between Python versions.
VERSIONED = """\
benchmarks:
  b:
    stmt: |
      class C: pass
      def f(a, /, *, k=None): return {**a, 1: ...}
      s = f"{x!r:>{w}} {{a}} {y=}" "b" f"{z:{w}{p}}" u"\\U0001fae8"
      t = (0, 0.0, False, "", b"", None, x[1:, ::2])
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('f("s", 16)', "f( 's',0x10, )  # same"),
        ("stmt: x + y", "stmt: |\n      # why\n      (x +\n       y)"),
        ("{n: 4, m: 2}", "[{m: 2, n: 4}]"),
        ("  b:", "\n\n  renamed:"),
        ("imports: [os]", "path: .\nimports: os"),
        ("threads: 1", "tags: a\n    threshold: 5%\n    timeout: 3\n    weight: 2\n    aliases: c"),
    ],
)
def test_an_edit_that_measures_the_same_keeps_the_hash(load: Load, old: str, new: str) -> None:
    assert old in BASE
    assert load(BASE.replace(old, new))[0].definition_hash == load(BASE)[0].definition_hash


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[os]", "[re]"),
        ("a = 1", "a = 1.0"),
        ("a = 1", "a = True"),
        ("n: 4", "n: 4.0"),
        ('"s"', '"s "'),
        ("g(x)", "g(*x)"),
        ("h()", "h(1)"),
        ("x + y", "y + x"),
        ("threads: 1", "threads: 2"),
        ("threads: 1", "cold: true"),
    ],
)
def test_an_edit_to_what_is_measured_changes_the_hash(load: Load, old: str, new: str) -> None:
    assert load(BASE.replace(old, new))[0].definition_hash != load(BASE)[0].definition_hash


def test_another_value_in_the_grid_leaves_a_case_alone(load: Load) -> None:
    assert load(BASE.replace("n: 4", "n: [1, 4]"))[1] == load(BASE)[0]


def test_hashes_in_stored_baselines_stay_valid(load: Load) -> None:
    assert load(BASE)[0].definition_hash == "fc954547c5b078f6"
    assert load(VERSIONED)[0].definition_hash == "908c4fc3997e1c67"

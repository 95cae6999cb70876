from collections.abc import Callable

import pytest
import yaml

from icount.suite.case import Case, Snippet

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]


@pytest.mark.parametrize(
    ("keys", "source", "line"),
    [
        ("stmt: x[0]", "x[0]", 3),
        ("stmt: 1", "1", 3),
        ("stmt: None", "None", 3),
        ("stmt: x # comment", "x", 3),
        ("stmt: ' [x, y]'", "[x, y]", 3),
        ("stmt:\n  x + y", "x + y", 4),
        ("stmt: f(x,\n  y)", "f(x, y)", 3),
        ("stmt: |\n  a = x[1: 2]\n  b = a", "a = x[1: 2]\nb = a", 4),
        ("stmt: |-  # why\n\n  # first\n  x", "\n# first\nx", 4),
        ("stmt: &s |\n  x", "x", 4),
        ("stmt: &s\n  |\n  x", "x", 5),
        ("stmt: >\n  f(x,\n  y)", "f(x, y)", 4),
        ("stmt: |\n  for i in x: break", "for i in x: break", 4),
        ("stmt: |\n  def f(): return 1", "def f(): return 1", 4),
        ("stmt: raise SystemExit('\\d')", "raise SystemExit('\\d')", 3),
    ],
)
@pytest.mark.filterwarnings("error")
def test_code_is_taken_as_text_with_its_first_line(
    bench: Load, keys: str, source: str, line: int
) -> None:
    assert bench(keys)[0].stmt == Snippet(source, line)


@pytest.mark.parametrize(
    ("keys", "line", "message"),
    [
        ("stmt: [x, y]", 3, "YAML reads this as a list, not as code: write `stmt: |`"),
        ("stmt: f({a: 1})", 3, "write `stmt: |`"),
        ("stmt: x[1: 2]", 3, "write `stmt: |`"),
        ("stmt: [x][0]", 3, "write `stmt: |`"),
        ("stmt: 'a' + b", 3, "write `stmt: |`"),
        ("stmt: f('a #b')", 3, "YAML ends unquoted code at ` #`"),
        ("{stmt: f(x, y)}", 3, "inside braces a comma ends the value"),
        ("stmt:\n  a = 1\n  b = 2", 4, "YAML joins these lines into one"),
        ("stmt:\n  a = 1\n  for i in x: pass", 5, "write `stmt: |`"),
        ("stmt:\n  f(x)\n  (a, b)", 4, "YAML joins these lines, which changes the code"),
        ("stmt: >\n  a = 1  # one\n  b = 2", 4, "YAML joins these lines, which changes the code"),
        ("stmt: >\n  a = = 1", 4, "correct the Python"),
        ("stmt: |\n  a = 1\n  b = = 2", 5, "correct the Python in `b = = 2`"),
        ("stmt: |\n  # to do", 4, "there is no code to measure"),
        ("stmt: return x", 3, "icount supplies the function and the loop"),
        ("stmt: yield x", 3, "icount supplies the function and the loop"),
        ("stmt: break", 3, "icount supplies the function and the loop"),
        ("stmt: x\nbefore_each: continue", 4, "icount supplies the function and the loop"),
        ("stmt: |\n  x\n  from os import *", 5, "move it to `setup`"),
        ("stmt: x\ncontext: a = 1", 4, "write one expression"),
        ("stmt: x\nsetup: f(", 4, "setup: '(' was never closed"),
        ("stmt: f(\u201ca\u201d)", 3, "replace the curly quotes"),
        ('stmt: "x\\0"', 3, "null bytes"),
    ],
)
def test_faulty_or_misread_code_gets_its_line_and_a_fix(
    bench: Load, refusal: Refusal, keys: str, line: int, message: str
) -> None:
    error = refusal(bench, keys)
    assert error.startswith(f"s.yaml:{line}: ")
    assert message in error


def test_setup_may_import_everything(bench: Load) -> None:
    assert bench("stmt: x\nsetup: from os import *")[0].setup == (Snippet("from os import *", 4),)


@pytest.mark.parametrize("digits", ["FFFFFFFF", "00110000"])
def test_an_escape_beyond_unicode_is_refused_without_libyaml(bench, refusal, monkeypatch, digits):
    monkeypatch.setattr("icount.suite.parser._LOADER", yaml.BaseLoader)
    assert refusal(bench, f'stmt: "\\U{digits}"').startswith("s.yaml:3: ")


@pytest.mark.parametrize("key", ["setup", "before_each", "teardown"])
def test_code_may_await(bench: Load, key: str) -> None:
    (case,) = bench(f"stmt: await f()\n{key}: |\n  async with g(): await f()")
    assert case.stmt.source == "await f()"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("stmt: await f()\nmodes: script", "cannot await in the mode `script`"),
        ("stmt: await f()\nmodes: [eager, compile]", "cannot await in the mode `compile`"),
        ("context: await f()\nstmt: x", "it cannot await: move it to `setup`"),
        ("setup: 'def f(): await g()'\nstmt: x", "define that function with `async def`"),
    ],
)
def test_an_await_that_cannot_work_is_refused(bench, refusal, keys, message):
    error = refusal(bench, keys)
    assert error.startswith("s.yaml:3: ")
    assert message in error


def test_teardown_is_inherited_as_setup_is(load: Load) -> None:
    (case,) = load("""
        teardown: file()
        benchmarks:
          b:
            teardown: benchmark()
            variants: {v: {stmt: x, teardown: variant()}}
        """)
    assert case.teardown == (
        Snippet("file()", 2),
        Snippet("benchmark()", 5),
        Snippet("variant()", 6),
    )


def test_a_python_teardown_needs_a_python_statement(bench: Load, refusal: Refusal) -> None:
    assert "`teardown` applies only to a Python" in refusal(
        bench, "teardown: f()\ncpp: {stmt: f();}"
    )

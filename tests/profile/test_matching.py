"""Functions and lines are matched across two sides by their code, wherever it stands."""

import random
import textwrap
from dataclasses import replace

import pytest

from icount.profile.matching import match_functions, match_lines
from icount.profile.outline import digest_of
from icount.profile.python import Function

CODE = [
    "x = x + 1",
    "x = x + 1",
    "log('# no comment')",
    'y = f"{x}#" + name',
    "if x:\n    return x",
    "for i in range(3):\n    x += i",
    "z = call(\n    x,\n    y,\n)",
]
NO_CODE = ["", "   ", "# a comment", '# it\'s "quoted"', "        # x = x + 1"]


def function(text, name="f", module="m.py", line=1):
    source = tuple(textwrap.dedent(text).strip("\n").splitlines())
    return Function(name, module, module, line, "repository", source)


def invented(chance, name, line):
    body = "\n".join([*chance.choices(CODE, k=chance.randint(1, 6)), f"return {line}"])
    return function(f"def {name}(x):\n{textwrap.indent(body, '    ')}", name, line=line)


def disguised(chance, old):
    """The same code, and the new number of each old line."""
    start, lines, numbers = chance.randint(1, 500), [], {}
    indent = " " * chance.choice([0, 4])
    for number, text in enumerate(old.source, old.line):
        numbers[number] = start + len(lines)
        lines.append(indent + text + chance.choice(["", "", "  # why", "  # don't", "#tight"]))
        if number == old.line and chance.random() < 0.5:
            lines += [f'{indent}    """Says why.', "", f'{indent}    x = 1  # not code"""']
        lines += chance.choices(NO_CODE, k=chance.randint(0, 2))
    module = chance.choice([old.module, "moved.py"])
    return replace(old, module=module, line=start, source=tuple(lines)), numbers


@pytest.mark.parametrize("seed", range(4))
def test_comments_blank_lines_and_moved_functions_change_nothing(seed):
    chance = random.Random(seed)
    for _ in range(50):
        olds = [invented(chance, chance.choice("fgh"), 100 * n + 1) for n in range(6)]
        news = [disguised(chance, old) for old in olds]
        order = chance.sample(range(6), 6)
        matched = match_functions(olds, [news[index][0] for index in order])
        assert matched == {index: order.index(index) for index in range(6)}
        for old, (new, numbers) in zip(olds, news, strict=True):
            match = match_lines(old, new)
            assert (match.new_line, match.edited, match.removed) == (numbers, set(), {})
            assert digest_of(old) == digest_of(new)


OLD = """
def f(rows):
    table = build()
    for row in rows:
        use(row, '#1')
    flush()
"""


@pytest.mark.parametrize(
    ("before", "after", "edited", "removed"),
    [
        ("'#1'", "'#2'", {4}, {}),
        ("    flush()", "        flush()", {5}, {}),
        ("    flush()", "    check()\n    flush()", {5}, {}),
        ("    table = build()\n", "", set(), {2: 2}),
    ],
)
def test_an_edit_marks_only_its_line(before, after, edited, removed):
    old, new = function(OLD), function(OLD.replace(before, after))
    match = match_lines(old, new)
    assert (match.edited, match.removed) == (edited, removed)
    assert digest_of(old) != digest_of(new)


def test_a_line_that_moved_into_a_loop_keeps_its_cost_and_is_edited():
    text = OLD.replace("    table = build()\n", "").replace(
        "    flush", "        table = build()\n    flush"
    )
    match = match_lines(function(OLD), function(text))
    assert (match.new_line[2], match.edited, match.removed) == (4, {4}, {})


def test_a_long_string_that_is_an_argument_is_code():
    text = 'def f():\n    run(\n        """\n        SELECT a\n        """\n    )'
    assert match_lines(function(text), function(text.replace("a\n", "b\n"))).edited == {4}


def test_a_renamed_function_is_known_by_its_body_and_a_stranger_is_not_matched():
    old = [function(f"@cache{OLD}"), function("def __init__(self): pass", "__init__")]
    new = [
        function("def __init__(self): work()", "__init__", "other.py"),
        function(f"@cache{OLD}".replace("def f", "def g"), "g"),
    ]
    assert match_functions(old, new) == {0: 1}


def test_lines_without_source_keep_their_distance_from_the_first():
    old, new = function("", line=10), function("", line=20)
    assert match_lines(old, new, [11, 13]).new_line == {11: 21, 13: 23}

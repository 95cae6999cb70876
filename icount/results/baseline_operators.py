"""A case's operator stacks as an indented tree, in figures for one call of the statement.

No stack is left out: beside a whole profile, a pruned operator would read as one newly called.
"""

from collections.abc import Iterable, Iterator

from icount.profile import codec
from icount.profile.frames import PYTHON, Stack
from icount.profile.profile import Profile
from icount.results.baseline_lines import Line, spell_number, spell_text
from icount.suite.faults import quote

_LARGEST = 2**63  # Callgrind's own counters go no further


def tree_lines(profile: Profile) -> Iterator[str]:
    digits = len(str(profile.repeats))  # enough to give the whole totals back
    stacks = {stack: figures for stack, figures in profile.stacks.items() if any(figures)}
    parents = {stack[:depth] for stack in stacks for depth in range(1, len(stack))}
    for stack in sorted(parents.union(stacks)):
        calls, own = (
            spell_number(round(figure / profile.repeats, digits))
            for figure in stacks.get(stack, (0, 0))
        )
        name = spell_text(stack[-1]) if stack else PYTHON
        yield f"{'  ' * (len(stack) - 1)}{name} {calls}x {own}"


def read_tree(lines: Iterable[Line], repeats: int) -> str:
    """The tree as `Count.profile` holds it."""
    stacks: dict[Stack, list[int]] = {}
    above: list[tuple[int, Stack]] = []
    for line in lines:
        name, figures = _read_operator(line, repeats)
        while above and above[-1][0] >= line.indent:
            above.pop()
        parent = above[-1][1] if above else ()
        stack = () if name == PYTHON and not above else (*parent, name)
        if len(stack) > codec.MAX_DEPTH:
            raise line.fault(f"operators are nested over the limit of {codec.MAX_DEPTH:,} levels")
        if stack in stacks:
            raise line.fault(f"the operator {quote(name)} appears twice under one caller")
        stacks[stack] = figures
        above.append((line.indent, stack))
    measured = {stack: figures for stack, figures in stacks.items() if any(figures)}
    return codec.encode(Profile({}, {}, {}, measured, repeats))


def _read_operator(line: Line, repeats: int) -> tuple[str, list[int]]:
    words = line.text.rsplit(None, 2)
    if len(words) < 3 or not words[1].endswith("x"):
        raise line.fault(f"expected an operator as in 'aten::add 1x 950', not {quote(line.text)}")
    totals = [
        line.read_number(words[1][:-1], "an operator's calls") * repeats,
        line.read_number(words[2], "an operator's cost") * repeats,
    ]
    if max(totals) > _LARGEST:
        raise line.fault("an operator's figures are too large to have been counted")
    return line.read_text(words[0], "the operator's name"), [round(total) for total in totals]

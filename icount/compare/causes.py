"""The few lines and operators that account for a change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from icount.compare.blame import Blame, Blamed, Place
from icount.compare.outlined import OutlineBlame
from icount.metrics import INSTRUCTIONS, METRICS
from icount.profile import codec
from icount.profile.frames import PYTHON, Stack, is_operator
from icount.profile.profile import Profile
from icount.profile.python import Function, Line, PythonProfile, Tree, inclusive_costs
from icount.results.run import Result

_SHOWN = 3
_SMALLEST_SHARE = 0.001  # of the old count: two copies of one build differ by less
_LESSER = 0.05  # of the first cause; a further line with less is not worth a look

_Stacks = Mapping[Stack, Sequence[float]]


@dataclass(frozen=True)
class Cause:
    name: str
    """An operator, a layer such as `(bindings)`, or a Python function."""
    delta: float
    """In the unit of `metric`, for one call of the statement."""
    delta_calls: float
    function: str | None = None
    """The Python function to look at, with its file and line on the new side."""
    file: str | None = None
    line: int | None = None
    source: str | None = None
    """The text of that line."""
    what: str | None = None
    """What changed there, such as `now calls deepcopy` or `runs 200 times, was 20`."""
    metric: str = INSTRUCTIONS.name
    in_repository: bool = False
    """Whether `file` is below the root of a git repository, and not of an installed package."""


def find_causes(old: Result, new: Result, metrics: Sequence[str]) -> tuple[Cause, ...]:
    """Of the rise in these metrics, of which the first has the most say."""
    stored = [side.instructions and side.instructions.profile for side in (old, new)]
    if not (metrics and stored[0] and stored[1]):
        return ()
    before, after = (codec.decode(text or "", new.id, functions=False) for text in stored)
    found = [
        _of_metric(before, after, name, (old.figure(name) or 0, new.figure(name) or 0))
        for name in metrics
    ]
    # Each metric's first cause is shown, unless its line already is.
    firsts = {(c.function, c.line): c for c in reversed([each[0] for each in found if each])}
    leading = next(filter(None, found), [])
    further = [c for c in reversed(firsts.values()) if c is not leading[0]]
    further = sorted(further, key=lambda cause: metrics.index(cause.metric))[: _SHOWN - 2]
    places = {(cause.function, cause.line) for cause in further}
    own = [cause for cause in leading[1:] if (cause.function, cause.line) not in places]
    return (*leading[:1], *own[: _SHOWN - 1 - len(further)], *further)


def operator_changes(old: Profile, new: Profile) -> list[Cause]:
    """Of every operator and layer, from the largest rise to the largest fall."""
    return _operators(_per_call(old), _per_call(new), new.root)


def _of_metric(
    old: Profile, new: Profile, metric: str, figures: tuple[float, float]
) -> list[Cause]:
    operators: list[Cause] = []
    if metric == INSTRUCTIONS.name:
        floor = _SMALLEST_SHARE * old.total / old.repeats
        operators = [cause for cause in operator_changes(old, new) if cause.delta > floor]
    if old.outline and new.python:
        tree = _tree(new.python, metric, figures[1])
        outlined = OutlineBlame(old.outline, new.python, tree)
        return _against_an_outline(outlined, metric, figures[0], operators)
    if not (old.python and new.python):
        return operators
    trees = _tree(old.python, metric, figures[0]), _tree(new.python, metric, figures[1])
    blame = Blame(old.python, new.python, *trees)
    explained = _total(trees[1]) - _total(trees[0])
    ranked = blame.ranked(figures[1] - figures[0] - explained)
    if not ranked:
        return operators
    least, calls = _LESSER * ranked[0].delta, blame.more_calls()
    by_function = _operators_by_function(old.python, new.python, blame) if operators else {}
    left = {cause.name: cause for cause in operators if cause.name != PYTHON}

    def cause(blamed: Blamed, name: str | None = None) -> Cause:
        return _at(blamed, blame.functions, calls, metric, left.pop(name) if name else None)

    def named(blamed: Blamed) -> Cause:
        """By an operator, where those that its function calls are most of its rise."""
        below = by_function.get(blamed.felt[0], []) if blamed.callee is None else []
        names = [c.name for c in below if c.name in left]
        if 2 * sum(c.delta for c in below) < blamed.delta or not names:
            return cause(blamed)
        return cause(blamed, next(filter(is_operator, names), names[0]))

    # Its callers only free what it has made.
    hottest = [
        h for h in blame.hottest() if h.delta > least and h.place[0] not in ranked[0].callers
    ]
    # The insides of the first come next, since they say what it is that costs so much.
    insides = [each for each in hottest[:1] if each.place[0] != ranked[0].place[0]]
    seen, found = set[Place](), list[Cause]()
    for each in (ranked[0], *insides, *(r for r in ranked[1:] if r.delta > least), *hottest):
        fresh = each.place not in seen and (each in ranked or each.place[0] not in dict(seen))
        if fresh and len(found) < _SHOWN:
            seen.add(each.place)
            found.append(named(each))
    for name in [name for name in left if left[name].delta > least]:
        felt = (r for r in ranked if any(c.name == name for c in by_function.get(r.felt[0], ())))
        found.append(cause(place, name) if (place := next(felt, None)) else left[name])
    return found


def _against_an_outline(
    blame: OutlineBlame, metric: str, before: float, operators: list[Cause]
) -> list[Cause]:
    """A baseline does not say which function calls an operator, so the first answers for all."""
    ranked, calls = blame.ranked(metric, before), blame.more_calls()
    if not ranked:
        return operators
    least = _LESSER * ranked[0].delta
    first, *others = (
        _at(each, blame.functions, calls, metric) for each in ranked if each.delta > least
    )
    native = [cause for cause in operators if cause.name != PYTHON and cause.delta > least]
    placed = [_at(ranked[0], blame.functions, calls, metric, cause) for cause in native]
    if 2 * sum(cause.delta for cause in native) < first.delta:
        return [first, *others, *placed]
    placed.sort(key=lambda cause: not is_operator(cause.name))
    return [*placed, *others]


def _at(
    blamed: Blamed,
    functions: Sequence[Function],
    calls: Mapping[int, float],
    metric: str,
    operator: Cause | None = None,
) -> Cause:
    function, line = functions[blamed.place[0]], blamed.place[1]
    more = calls.get(blamed.place[0] if blamed.callee is None else blamed.callee, 0)
    return replace(
        operator or Cause(function.name, round(blamed.delta, 2), round(more, 4), metric=metric),
        function=function.name,
        file=function.file,
        line=line if function.file else None,
        source=function.text(line).strip() or None,
        what=blamed.what,
        in_repository=function.origin == "repository",
    )


def _tree(python: PythonProfile, metric: str, figure: float) -> Tree:
    """Where a metric has none, as when it is next to nothing, the instructions stand in."""
    if metric in python.trees:
        return python.trees[metric]
    tree = python.trees.get(INSTRUCTIONS.name, ())
    scale = figure / (_total(tree) or 1) if not METRICS[metric].native else 0.0
    return [
        replace(f, lines={n: Line(hits, own * scale) for n, (hits, own) in f.lines.items()})
        for f in tree
    ]


def _total(tree: Tree) -> float:
    costs = zip(tree, inclusive_costs(tree), strict=True)
    return sum(cost for frame, cost in costs if frame.caller is None)


def _per_call(profile: Profile) -> _Stacks:
    return {stack: [n / profile.repeats for n in row] for stack, row in profile.stacks.items()}


def _operators_by_function(
    old: PythonProfile, new: PythonProfile, blame: Blame
) -> dict[int, list[Cause]]:
    """The rises in the operators and layers that each function calls itself."""

    def split(python: PythonProfile) -> Iterator[tuple[int, Stack, Iterable[float]]]:
        for stack, figures in python.stacks.items():
            if last := [n for n, frame in enumerate(stack) if isinstance(frame, int)]:
                yield int(stack[last[-1]]), tuple(map(str, stack[last[-1] + 1 :])), figures

    sides: dict[int, list[dict[Stack, list[float]]]] = defaultdict(lambda: [{}, {}])
    for side, python in enumerate((old, new)):
        for function, stack, figures in split(python):
            if stack:
                table = sides[function if side else blame.new_index.get(function, -1)][side]
                table[stack] = [
                    a + b for a, b in zip(table.get(stack, (0, 0)), figures, strict=True)
                ]
    return {
        function: [cause for cause in _operators(before, after, PYTHON) if cause.delta > 0]
        for function, (before, after) in sides.items()
    }


def _operators(old: _Stacks, new: _Stacks, root: str) -> list[Cause]:
    """An operator that is called more often is charged with all that it calls.

    One more `clone` then reads as `aten::clone`, not as the `copy_` and `empty_strided` inside it.
    """
    deltas: dict[Stack, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for sign, stacks in ((-1, old), (1, new)):
        for stack, (calls, own) in stacks.items():
            deltas[stack][0] += sign * calls
            deltas[stack][1] += sign * own
    recalled = {s for s, (calls, _) in deltas.items() if calls and s and is_operator(s[-1])}
    causes: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for stack, (more_calls, more) in deltas.items():
        owner = next((stack[:n] for n in range(1, len(stack)) if stack[:n] in recalled), stack)
        cause = causes[owner[-1] if owner else root]
        cause[0] += more
        cause[1] += more_calls if owner == stack and stack in recalled else 0
    ranked = sorted(causes.items(), key=lambda item: (-item[1][0], item[0]))
    return [Cause(name, own, calls) for name, (own, calls) in ranked]

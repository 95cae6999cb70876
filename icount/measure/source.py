"""Lays a case's snippets out as one file for the worker, and maps its tracebacks back to YAML.

The worker never learns the YAML file's name or line numbers, so moving a file moves no count.
"""

import ast
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from icount.measure.processes import cleanup
from icount.measure.processes.worker import Message
from icount.suite.case import Case, Host, Snippet

_PLACE = re.compile(r'File "<case>", line (\d+)')
_MAY_NOT_RUN = (
    *(ast.If, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.Match, ast.IfExp, ast.BoolOp),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.With, ast.AsyncWith, ast.Assert),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def compiler(case: Case) -> Literal["script", "inductor"] | None:
    """What turns the case's Python into something else on its first calls."""
    if case.mode == "cpp":
        return None
    if case.mode == "compile" or case.compiles:
        return "inductor"
    return "script" if case.mode == "script" else None


def uses_torch(case: Case) -> bool:
    """Whether that is known: its rehearsal has shown it, or no run of its code could avoid it."""
    if case.library == "torch" or case.mode != "eager" or case.backward or case.compiles:
        return True
    code = [snippet.source for snippet in _snippets(case)]
    return any(map(_is_torchs, case.imports)) or any(map(_always_reaches_torch, code))


def _is_torchs(module: str) -> bool:
    return module.partition(".")[0] == "torch"


@lru_cache(maxsize=4096)
def _always_reaches_torch(source: str) -> bool:
    try:
        pending: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError):  # the build's Python may be newer
        return False
    while pending:
        match node := pending.pop():
            case ast.Attribute(ast.Name("torch")):
                return True
            case ast.Import(names) if any(_is_torchs(each.name) for each in names):
                return True
            case ast.ImportFrom(str(module)) if _is_torchs(module):
                return True
        if not isinstance(node, _MAY_NOT_RUN):
            pending += ast.iter_child_nodes(node)
    return False


def with_only(case: Case, *setup: Snippet) -> Case:
    """The case in eager Python, with this set-up in place of all its code."""
    nothing = Snippet("pass", case.stmt.line)
    case = replace(case, library="torch") if uses_torch(case) else case
    case = replace(case, host=None)
    return replace(case, mode="eager", setup=setup, teardown=(), stmt=nothing, before_each=None)


def _snippets(case: Case) -> list[Snippet]:
    parts = (*case.setup, case.context, case.before_each, case.stmt, *case.teardown)
    return [snippet for snippet in parts if snippet is not None]


def _lines(snippet: Snippet) -> list[str]:
    return snippet.source.rstrip("\n").split("\n")


def for_worker(case: Case) -> Message:
    lines: list[str] = []

    def add(snippet: Snippet | None) -> list[int] | None:
        if snippet is None:
            return None
        first = len(lines)
        lines.extend(_lines(snippet))
        return [first, len(lines)]

    spans = {
        "setup": [add(snippet) for snippet in case.setup],
        "context": add(case.context),
        "before_each": add(case.before_each),
        "stmt": add(case.stmt),
        "teardown": [add(snippet) for snippet in case.teardown],
    }
    # Only where it is used, so that making a case a variant leaves its program as it was.
    named = case.variant and case.reads_variant
    return {
        **spans,
        "lines": [f"{line}\n" for line in lines],
        "params": dict(sorted(case.params.items())) | ({"variant": case.variant} if named else {}),
        **({"variables": vars(case.variables)} if case.variables else {}),
        "imports": case.imports,
        "threads": case.threads,
        "mode": case.mode,
        "backward": case.backward,
        "cold": case.cold,
        "compiler": compiler(case),
        "awaited": case.awaited,
        **(
            {"entry": {**case.entry, "scratch": str(cleanup.lasting_scratch())}}
            if case.host
            else {}
        ),
    }


def for_opening(host: Host) -> Message:
    return {
        "tool": host.tool,
        "targets": [str(host.file)],
        "located": True,
        "root": str(host.root),
        "config": host.config and str(host.config),
        "arguments": host.arguments,
        "own": str(host.own),
        "sources": import_roots(host.project),
        "scratch": str(cleanup.lasting_scratch()),
    }


def import_roots(project: Path) -> list[str]:
    return [str(folder) for folder in (project, project / "src") if folder.is_dir()]


def as_tried(case: Case, needs: Message) -> Case:
    """A case of pytest's or asv's, with the code that its first trial has shown to measure it."""
    assert case.host
    line = case.stmt.line
    if "script" in needs:
        path = f"__import__('sys').path.extend({import_roots(case.host.project)!r})"
        setup, stmt = (Snippet(source, line) for source in needs["script"])
        return replace(case, host=None, setup=(Snippet(path, line), setup), stmt=stmt, cold=True)
    if not (call := needs.get("call")):  # but its fallback
        return untried(replace(case, entry={**case.entry, **needs}))
    return replace(
        case,
        stmt=Snippet(call["stmt"], line),
        before_each=call["before_each"] and Snippet(call["before_each"], line),
        cold=call["cold"] or "once" in case.entry,
        entry={**case.entry, **call["entry"]},
    )


def untried(case: Case) -> Case:
    """Its next trial runs the benchmark to its end again."""
    return replace(case, entry={key: value for key, value in case.entry.items() if key != "names"})


def raised_by_case(failure: str) -> bool:
    return bool(_PLACE.search(failure))


def line_numbers(case: Case) -> list[int]:
    """In the definition's file, for each line that the worker is given."""
    return [s.line + offset for s in _snippets(case) for offset in range(len(_lines(s)))]


def in_users_terms(failure: str, case: Case) -> str:
    numbers = line_numbers(case)

    def place(match: re.Match[str]) -> str:
        index = int(match[1]) - 1
        line = numbers[index] if 0 <= index < len(numbers) else case.stmt.line
        return f'File "{case.file}", line {line}'

    return _PLACE.sub(place, failure)

"""`same_output`: each case of a family is checked against the first one that works."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from icount.measure.options import Options, Progress, Step
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Message, WorkerFailed
from icount.measure.side import CaseState, Side
from icount.results.notes import make_note


def check_outputs(
    side: Side, server: Server, options: Options, progress: Progress
) -> Iterator[list[CaseState]]:
    """Each family of a rehearsed side, once it is checked. A case that disagrees has failed."""
    families = [
        checked
        for family in side.families().values()
        if (checked := [state for state in family if state.ok and state.case.same_output])
    ]
    for done, family in enumerate(families):
        progress(Step(side.stage("checking outputs"), done, len(families), family[0].case.id))
        with cleanup.scratch() as folder:
            family = _checked(family, server, options, str(folder / "output"))
        yield family


def _checked(
    family: list[CaseState], server: Server, options: Options, file: str
) -> list[CaseState]:
    first: CaseState | None = None
    uses: dict[str, Message] = {}

    def ask(state: CaseState, do: str) -> Message:
        assert state.rehearsal
        case, program = state.rehearsal.case, state.rehearsal.program
        if not server.has_torch():
            raise WorkerFailed("`same_output` compares with torch: install torch in this build")
        case = replace(case, library="torch")
        assert case.same_output
        with server.child(case).allow(case.timeout or options.timeout) as child:
            answer = child.ask(do, program=program, file=file, **asdict(case.same_output))
        if answer["fault"]:
            raise WorkerFailed(f"`same_output`: {answer['fault']}")
        uses[case.id] = answer
        return answer

    def check(state: CaseState) -> CaseState:
        nonlocal first
        if first is None:
            ask(state, "outputs.checking.keep")
            first = state
        elif difference := ask(state, "outputs.checking.check")["difference"]:
            if ask(first, "outputs.checking.check")["difference"]:
                return state.failed(
                    f"`same_output`: the output of {first.case.id} differs from one run to the "
                    "next, so nothing can be checked against it. Seed its inputs"
                )
            return state.failed(f"its output differs from that of {first.case.id}: {difference}")
        return state

    family = [state.after(check) for state in family]
    family = [_with_changed_input(state, uses) for state in family]
    if first and first.case.id != first.case.family:
        note = make_note("unchecked_output", reference=first.case.family)
        return [state.with_notes(note) for state in family]
    return family


def _with_changed_input(state: CaseState, uses: dict[str, Message]) -> CaseState:
    """An in-place sort is timed on sorted data, and its siblings are not."""
    read = {name for use in uses.values() for name in use["reads"]}
    changed = read.intersection(uses.get(state.case.id, {}).get("changes", ()))
    if changed and not state.case.before_each:
        return state.with_notes(make_note("changed_input", name=min(changed)))
    return state

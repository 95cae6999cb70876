"""`same_output`: each case of a family is checked against the first one that works."""

from dataclasses import asdict

from icount.measure.options import Options, Progress, Step
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Message, WorkerFailed
from icount.measure.side import Entry, Side


def check_outputs(side: Side, server: Server, options: Options, progress: Progress) -> None:
    """The cases have been rehearsed. One that disagrees has failed, and is never measured."""
    families = [
        checked
        for family in side.families().values()
        if (checked := [e for e in family if e.status == "ok" and e.case.same_output and e.program])
    ]
    for done, family in enumerate(families):
        progress(Step(side.stage("checking outputs"), done, len(families), family[0].case.id))
        with cleanup.scratch() as folder:
            _check(family, server, options, str(folder / "output"))


def _check(family: list[Entry], server: Server, options: Options, file: str) -> None:
    def ask(entry: Entry, do: str) -> Message:
        case = entry.case
        assert case.same_output
        with server.child(case).allow(case.timeout or options.timeout) as child:
            answer = child.ask(do, program=entry.program, file=file, **asdict(case.same_output))
        if answer["fault"]:
            raise WorkerFailed(f"`same_output`: {answer['fault']}")
        uses[case.id] = answer
        return answer

    first, uses = None, dict[str, Message]()
    for entry in family:
        with entry.guard():
            if first is None:
                ask(entry, "outputs.checking.keep")
                first = entry
            elif difference := ask(entry, "outputs.checking.check")["difference"]:
                if ask(first, "outputs.checking.check")["difference"]:
                    raise WorkerFailed(
                        f"`same_output`: the output of {first.case.id} differs from one run to the "
                        "next, so nothing can be checked against it. Seed its inputs"
                    )
                raise WorkerFailed(f"its output differs from that of {first.case.id}: {difference}")
    _note_changed_inputs(family, uses)
    if first and first.case.id != first.case.family:
        for entry in family:
            entry.notes["unchecked_output"] = (
                f"its output was not checked against that of {entry.case.family}, which did not run"
            )


def _note_changed_inputs(family: list[Entry], uses: dict[str, Message]) -> None:
    """An in-place sort is timed on sorted data, and its siblings are not."""
    read = {name for use in uses.values() for name in use["reads"]}
    for entry in family:
        changed = sorted(read.intersection(uses.get(entry.case.id, {}).get("changes", ())))
        if changed and not entry.case.before_each:
            entry.notes["changed_input"] = (
                f"it changes `{changed[0]}`, which the others only read, so its later calls get "
                "other data than theirs. Restore the input in `before_each`"
            )

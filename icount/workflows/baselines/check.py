"""`check`, the CI gate: which rows it judges, by what, and how to bring the baseline in line."""

import functools
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal, NamedTuple

from icount.compare.matching import match_cases
from icount.compare.model import CaseComparison, Comparison
from icount.compare.policy import Gate, Policy, gated_metrics, required_metrics
from icount.compare.runs import compare_runs, excuse_idle_shard
from icount.errors import InputError, Interrupted, Texts, plural, several
from icount.measure import shards
from icount.measure.options import Options, Progress
from icount.metrics import METRICS
from icount.results.comparability import other_variables, why_baseline_differs
from icount.results.opening import load_run
from icount.results.run import Result, Run
from icount.suite.case import Case
from icount.suite.selection import matches, select
from icount.workflows.baselines.rows import KINDS, is_renamed, is_traded, kind_of, metrics_of
from icount.workflows.baselines.target import kind_of_file
from icount.workflows.definitions import load_cases
from icount.workflows.measuring import check_gate, run
from icount.workflows.saving import FilePath

Measure = Literal["counts", "time", "both"]

_STALE = ("improved", "added")
_CHOOSES_TESTS = re.compile(r"^(-k|-m|--deselect|--ignore)|\.py::")


class Advice(NamedTuple):
    """A shell command that changes the baseline, and what it is for."""

    purpose: str
    command: str


@dataclass(frozen=True)
class CheckResult(Comparison):
    """What `check` returns: a comparison of the baseline, as `old`, with this build."""

    advice: tuple[Advice, ...] = ()
    """How to accept what failed, and to refresh what is out of date."""
    baseline: str = ""
    """Its path."""

    @property
    def run(self) -> Run:
        """What was measured."""
        return self.new


class _Scope(NamedTuple):
    baseline: Run
    """Without the rows that were not selected."""
    unselected: int
    matched: bool
    """Some selected case has a row."""


def check(
    definitions: FilePath | Iterable[FilePath] | Iterable[Case],
    baseline: FilePath,
    *,
    patterns: Texts = (),
    tags: Texts = (),
    python: FilePath | None = None,
    env: Mapping[str, str] | None = None,
    measure: Measure | None = None,
    threshold: Texts = (),
    gate: Gate | None = None,
    fail_on: Texts = (),
    accept: Texts = (),
    options: Options | None = None,
    progress: Progress | None = None,
    output: FilePath | None = None,
    resume: bool = False,
    pytest_args: Sequence[str] = (),
) -> CheckResult:
    """Measure one build and judge it against a baseline, as `icount check` does.

    `definitions` are files, folders or built-in suites, or all of their cases. Choose among them
    with `patterns` and `tags`, since a row of the baseline that has no case counts as `removed`.

    It measures what `gate` names or else what the baseline holds, unless `measure` says otherwise
    or `options` leave some out. Where there is advice and no `output`, the run that the advice
    needs is saved in a temporary folder.
    """
    path, options = os.fspath(baseline), options or Options()
    patterns, threshold, fail_on = several(patterns), several(threshold), several(fail_on)
    gate = Policy.parse(threshold, gate, fail_on).gate  # a mistake shows before the measuring
    load = functools.partial(load_cases, python=python, env=env, pytest_args=pytest_args)
    defined, sources = _defined(definitions, load)
    cases = select(defined, patterns, several(tags))
    whole = _open_baseline(path, sources, python, bool(env))
    is_missed = _missed(defined, patterns, [*sources, *pytest_args])
    scope = _scope(whole, defined, shards.take(cases, options.shard, options.costs)[0], is_missed)
    of_all_shards = _scope(whole, defined, cases, is_missed)
    asked = measure or (None if options.measure == "both" else options.measure)
    rows = of_all_shards.baseline.cases or whole.cases
    options = replace(options, measure=_what_to_measure(rows, path, asked, gate))
    check_gate(gate, options)
    if output:
        _check_output(Path(output), path)

    def judge(new: Run) -> CheckResult:
        found = compare_runs(
            scope.baseline, new, threshold=threshold, gate=gate, fail_on=fail_on, accept=accept
        )
        if of_all_shards.matched:
            found = excuse_idle_shard(found)
        if variables := other_variables(whole.environment, new.environment):
            found = replace(found, warnings=(variables, *found.warnings))
        if scope.unselected:
            left_out = f"{plural(scope.unselected, 'case')} of the baseline"
            warning = f"not checked: {left_out} that the selection or --shard left out"
            found = replace(found, warnings=(*found.warnings, warning))
        compared = {field.name: getattr(found, field.name) for field in fields(found)}
        return CheckResult(**compared, baseline=path)

    try:
        new = run(
            cases,
            python=python,
            env=env,
            options=options,
            progress=progress,
            output=output,
            resume=resume,
        )
    except (Interrupted, InputError) as stop:
        stop.result = stop.result and judge(stop.result)
        raise

    @functools.cache
    def run_file() -> str:
        if output and os.path.isfile(output):
            return os.fspath(output)
        file = os.path.join(tempfile.mkdtemp(prefix="icount-"), "run.json")
        new.save(file)
        return file

    result = judge(new)
    judging = [word for text in threshold for word in ("--threshold", text)]
    judging += ["--gate", gate] if gate else []
    advice = _advise(result, path, run_file, judging, partial=bool(scope.unselected))
    return replace(result, advice=tuple(advice))


def _defined(
    definitions: FilePath | Iterable[FilePath] | Iterable[Case], load: Callable[..., list[Case]]
) -> tuple[list[Case], list[str]]:
    """All the cases, and how a command would name them."""
    given = [definitions] if isinstance(definitions, str | os.PathLike) else list(definitions)
    files = [os.fspath(item) for item in given if not isinstance(item, Case)]
    cases = [item for item in given if isinstance(item, Case)]
    if not given:
        raise InputError("a check needs definitions, or their cases")
    sources = dict.fromkeys([*(str(case.file) for case in cases), *files])
    return cases + (load(*files) if files else []), list(sources)


def _open_baseline(path: str, sources: Sequence[str], python: FilePath | None, env: bool) -> Run:
    exists = os.path.exists(path)
    if exists and not (os.path.isfile(path) and not os.path.getsize(path)):
        baseline = load_run(path)
        if any(case.status == "ok" for case in baseline.cases):
            return baseline
    words = [*map(_as_argument, sources), "--measure", "counts"]
    words += ["--python", os.fspath(python)] if python else []
    raise InputError(
        f"the baseline {path} {'holds no measurement' if exists else 'does not exist'}. Make one "
        f"from a build that you trust{', adding your --env to the first command' if env else ''}:\n"
        f"    {_command_line('run', *words, '-o', 'run.json')}\n"
        f"    {_command_line('baseline', 'update', _as_argument(path), 'run.json')}"
    )


def _check_output(output: Path, baseline: str) -> None:
    if str(output) == "/dev/stdout":
        raise InputError("-o /dev/stdout would mix the run with the verdicts: name a file")
    if output.exists() and output.samefile(baseline):
        raise InputError(f"-o {output} would replace the baseline: name another file")


def _missed(
    defined: Sequence[Case], patterns: Sequence[str], words: Sequence[str]
) -> Callable[[str], bool]:
    """Whether a row without a case is `removed`, and not passed over by -k or by pytest."""
    hosts = {case.host for case in defined if case.host}
    roots, files = {host.root for host in hosts}, {host.file for host in hosts}
    chooses = bool(hosts) and any(map(_CHOOSES_TESTS.search, words))

    def is_missed(id: str) -> bool:
        homes = {root / id.partition("::")[0] for root in roots if ".py::" in id}
        if chooses or (homes.isdisjoint(files) and any(map(os.path.isfile, homes))):
            return False
        return not patterns or any(matches(id, pattern) for pattern in patterns)

    return is_missed


def _scope(
    baseline: Run,
    defined: Sequence[Case],
    selected: Sequence[Case],
    is_missed: Callable[[str], bool],
) -> _Scope:
    suite = [Result(id=case.id, status="skipped", aliases=list(case.aliases)) for case in defined]
    chosen = {case.id for case in selected}
    rows, matched = [], False
    for match in match_cases([baseline], [Run(cases=suite)]):
        if match.new:
            wanted = match.new[0].id in chosen
            matched |= wanted and bool(match.old)
        else:
            wanted = is_missed(match.old[0].id)
        if wanted:
            rows += match.old
    kept = baseline.model_copy(update={"cases": rows})
    return _Scope(kept, len(baseline.cases) - len(rows), matched)


def _what_to_measure(
    rows: Sequence[Result], source: str, measure: Measure | None, gate: Gate | None
) -> Measure:
    """Refuses a metric that the baseline lacks, which would be measured for nothing."""
    held, measured = metrics_of(*rows), required_metrics(measure)
    if lacking := required_metrics(gate) - held or (set() if measured & held else measured):
        metric = next(METRICS[name] for name in METRICS if name in lacking)
        option = _measure_for([metric.name])
        word = option if metric.headline else metric.name
        raise InputError(
            f"{source} holds no {'times' if word == 'time' else word} for these cases. To add "
            f"them, run with --measure {option} and give that run to "
            f"`icount baseline update --gate {word}`"
        )
    return measure or _measure_for(gated_metrics(gate) or held)


def _measure_for(metrics: Iterable[str]) -> Measure:
    """The least that yields these metrics."""
    wanted = set(metrics)
    narrow: tuple[Measure, ...] = ("counts", "time")
    return next((word for word in narrow if wanted <= set(gated_metrics(word))), "both")


def _command_line(*words: str) -> str:
    """An icount that is not on PATH was started some other way, which must work again."""
    program = ["icount"] if shutil.which("icount") else [sys.executable, "-m", "icount"]
    return shlex.join([*program, *words])


def _as_argument(path: str) -> str:
    return os.path.join(".", path) if path.startswith("-") else path


def _advise(
    comparison: Comparison,
    path: str,
    run_file: Callable[[], str],
    judging: Sequence[str],
    *,
    partial: bool,
) -> list[Advice]:
    """The update shares the options in `judging`. `partial`: some rows were not selected."""
    baseline, kind = _as_argument(path), kind_of_file(path)

    def update(file: str, *options: str) -> str:
        return _command_line("baseline", "update", file, _as_argument(run_file()), *options)

    cases = comparison.cases
    if kind == "csv":  # its rows are never added, dropped or renamed
        cases = tuple(c for c in cases if c.old and c.new and (c.fails or c.verdict == "improved"))
    groups = _groups(cases)
    incomplete = kind == "baseline" and any(map(_lacks_further_metrics, cases))
    if not (groups or incomplete):
        return []
    if not kind:
        purpose = f"icount cannot update {path}. To make a baseline of this run:"
        return [Advice(purpose, update(_as_argument(f"{Path(baseline).stem}.baseline")))]
    if why_baseline_differs(comparison.old.environment, comparison.new.environment):
        purpose = "Each kind of machine needs its own baseline. To replace this one instead:"
        return [Advice(purpose, f"rm {shlex.quote(baseline)} && {update(baseline)}")]
    if not groups:
        return [Advice("To add the metrics that the baseline lacks:", update(baseline, *judging))]
    return [
        Advice(purpose, update(baseline, *_selecting_options(members, cases, partial), *judging))
        for purpose, members in groups.items()
    ]


def _lacks_further_metrics(case: CaseComparison) -> bool:
    old, new = (side.counts if side else {} for side in (case.old, case.new))
    return bool(old and new.keys() - old.keys()) and not case.accepted


def _groups(cases: Sequence[CaseComparison]) -> dict[str, list[CaseComparison]]:
    failing = [c for c in cases if c.fails and c.verdict not in ("failed", "unchanged")]
    outdated = [case for case in failing if kind_of(case) == "outdated"]
    failing = [case for case in failing if kind_of(case) != "outdated"]
    passing = [case for case in cases if not case.fails]
    stale = [c for c in passing if c.verdict in _STALE or is_renamed(c)]
    gone = [case for case in passing if case.verdict == "removed" and case.new is None]
    edited = all(kind_of(case) == "edited" for case in failing)
    accept = "To store the edited definitions" if edited else "To accept this"
    groups = {
        f"{accept}, run the following and commit the baseline:": failing,
        "To store the new counts of the cases that an earlier icount counted:": outdated,
        "To accept the trade-offs:": [case for case in passing if is_traded(case)],
        "To refresh the baseline, so that it guards what improved, is new or was renamed:": stale,
        "To drop the removed cases (if they were renamed, give them `aliases` instead):": gone,
    }
    return {purpose: members for purpose, members in groups.items() if members}


def _selecting_options(
    members: Sequence[CaseComparison], cases: Sequence[CaseComparison], partial: bool
) -> list[str]:
    """The options that choose these cases: by verdict, and by name where that would take more."""
    kinds = {
        kind_of(case)
        if case.fails or is_traded(case) or case.verdict in (*_STALE, "removed")
        else "renamed"
        for case in members
    }
    options = ["--only", ",".join(kind for kind in KINDS if kind in kinds)]
    # To the update, a case that was not selected looks removed too.
    risky = any(case.verdict == "removed" and (partial or case.new) for case in members)
    risky |= any(map(is_traded, members))  # other cases may be inconclusive too
    if risky or (members[0].fails and any(c.accepted and kind_of(c) in kinds for c in cases)):
        options += [word for case in members for word in ("-k", case.id)]
    return options

"""The step that reports: the summary, the annotations, the comment and the job's exit code.

What GitHub refuses, as it does a fork's comment, never changes the verdict.
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

import icount
import job
from annotating import annotate
from icount.compare.runs import excuse_idle_shard
from icount.report import markdown, next_steps
from icount.report.ranking import ranking_markdown
from pull_request import ACCEPT, Acceptance, Comment, PullRequest, Refused, event

_LOG_LINES, _LOG_CHARACTERS = 40, 8000
_MOST_ACCEPTANCES = 5


def main() -> int:
    results, code = Path(os.environ["ICOUNT_RESULTS"]), int(os.environ["ICOUNT_EXIT_CODE"])
    pushed = event().get("pull_request")
    head = pushed["head"]["sha"] if pushed else None
    pull_request = None
    if pushed and os.environ["INPUT_TOKEN"]:
        pull_request = PullRequest(pushed["number"], pushed["head"]["sha"], pushed["updated_at"])
    comparison = _judge(results, []) if (results / "b.json").exists() else None
    if comparison and comparison.exit_code == code:
        acceptances = _acceptances(pull_request) if code else []
        if patterns := [pattern for found in acceptances or () for pattern in found.patterns]:
            comparison = _judge(results, patterns)
        code = comparison.exit_code
        annotate(comparison, head)
        text = _markdown(comparison, head, acceptances)
        _write_page(comparison, results / "report.html")
    else:
        text = _no_answer(results / "log.txt")
    job.set_output("exit-code", code)
    (results / "summary.md").write_text(text, encoding="utf-8")
    job.summarise(text)
    if pull_request:
        try:
            Comment(pull_request, os.environ["INPUT_ARTIFACT"]).put(text + _link_to_the_job())
        except Refused as refusal:
            why = ". It needs `pull-requests: write`, which a fork's job never has"
            job.command(
                "notice",
                f"icount left no comment, so see the job's summary: {refusal}"
                + why * (refusal.status in (403, 404)),
            )
    return code


def _options() -> argparse.Namespace:
    """The runs remember --threshold and --gate, but not these."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in ("--accept", "--fail-on", "--group-by"):
        parser.add_argument(option, action="append", default=[])
    words = shlex.split(f"{os.environ['INPUT_DEFINITIONS']} {os.environ['INPUT_ARGS']}")
    return parser.parse_known_args(words)[0]


def _judge(results: Path, accepted: list[str]) -> icount.Comparison:
    options, runs = _options(), (results / "a.json", results / "b.json")
    return excuse_idle_shard(
        icount.compare_runs(*runs, fail_on=options.fail_on, accept=options.accept + accepted)
    )


def _acceptances(pull_request: PullRequest | None) -> list[Acceptance] | None:
    """None where no comment can accept anything."""
    try:
        return pull_request.acceptances() if pull_request else None
    except Refused as refusal:
        job.command("warning", f"icount cannot tell whether anyone accepted this: {refusal}")
        return None


def _markdown(
    comparison: icount.Comparison, head: str | None, acceptances: list[Acceptance] | None
) -> str:
    sides = (run.environment.git for run in (comparison.old, comparison.new))
    # No branch holds the merge that GitHub checks out.
    fetch = shlex.join(["git", "fetch", "origin", *(git.commit for git in sides if git)])
    steps = [
        icount.Advice(purpose, f"{fetch}\n{command}")
        for purpose, command in next_steps.reproducing(comparison)
    ]
    accepting = next_steps.accepting(comparison)
    if accepting and head and acceptances is not None:
        purpose = (
            "If this is intended, anyone with write access can accept it by posting this comment. "
            "It counts once the job has run again, and until the next push:"
        )
        patterns = shlex.split(accepting[0].command)[1::2]  # each follows an --accept
        accepting = [icount.Advice(purpose, f"{ACCEPT} {head[:12]} {shlex.join(patterns)}")]
    said = [_said(found) for found in acceptances or () if comparison.exit_code or found.patterns]
    latest = " ".join(list(dict.fromkeys(said))[-_MOST_ACCEPTANCES:])
    steps = [*[icount.Advice(latest, "")] * bool(latest), *steps, *accepting]
    if _options().group_by:
        return ranking_markdown(icount.rank_operators(comparison), steps)
    return markdown.comparison_markdown(comparison, steps)


def _said(acceptance: Acceptance) -> str:
    if acceptance.refusal:
        return f"The acceptance by `{acceptance.login}` does not count: {acceptance.refusal}."
    return f"Accepted by `{acceptance.login}`."


def _write_page(comparison: icount.Comparison, path: Path) -> None:
    try:
        with job.without_commands():  # matplotlib's warnings quote the names of cases
            icount.write_report(comparison, path)
    except Exception as error:
        job.command("warning", f"icount wrote no report: {error}")


def _no_answer(log: Path) -> str:
    lines = log.read_text(encoding="utf-8")[-_LOG_CHARACTERS:].splitlines()[-_LOG_LINES:]
    return "### icount gave no answer\n\n" + "".join(f"    {line}\n" for line in lines)


def _link_to_the_job() -> str:
    site, repository, run = (
        os.environ[f"GITHUB_{n}"] for n in ("SERVER_URL", "REPOSITORY", "RUN_ID")
    )
    return f"\n[The job]({site}/{repository}/actions/runs/{run}) has the log and the HTML report.\n"


if __name__ == "__main__":
    sys.exit(main())

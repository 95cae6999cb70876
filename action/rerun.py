"""Runs a pull request's failed jobs again once a comment accepts its regression.

It needs only the standard library, and runs none of the pull request's code.
"""

import os
import sys

import job
from pull_request import PullRequest, Refused, event, in_repository


def main() -> None:
    posted = event()
    if "pull_request" not in posted.get("issue", {}):
        return
    pull_request = PullRequest.now(posted["issue"]["number"])
    acceptance = pull_request.acceptance(posted["comment"])
    if not acceptance:
        return
    if acceptance.refusal:
        job.command("notice", f"The acceptance does not count: {acceptance.refusal}")
    elif failed := _failed_runs(pull_request):
        for run in failed:
            in_repository("POST", f"actions/runs/{run}/rerun-failed-jobs")
    else:
        job.command(
            "notice",
            "No finished run of this workflow has failed on the latest commit. If one of its jobs "
            "has failed already, run that job again once the others end",
        )
    reaction = {"content": "confused" if acceptance.refusal else "+1"}
    in_repository("POST", f"issues/comments/{posted['comment']['id']}/reactions", reaction)


def _failed_runs(pull_request: PullRequest) -> list[int]:
    """Of this workflow. One that is still measuring will read the comment by itself."""
    workflow = in_repository("GET", f"actions/runs/{os.environ['GITHUB_RUN_ID']}")["workflow_id"]
    query = f"event=pull_request&head_sha={pull_request.head}"
    runs = in_repository("GET", f"actions/workflows/{workflow}/runs?{query}")["workflow_runs"]
    latest = sorted(runs, key=lambda run: run["id"])[-1:]
    return [run["id"] for run in latest if run["conclusion"] == "failure"]


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        needs = "This job needs `actions: write` and `pull-requests: write`"
        job.command("error", f"{refusal}. {needs}")
        sys.exit(3)

"""The step that tells actions/cache where icount keeps counts, and under which keys."""

import hashlib
import os
from pathlib import Path

import job
from icount.measure.host import cache_root

# These write to the cache of the default or the base branch, whatever the job checks out. A pull
# request's code must not leave counts there for other pull requests to trust.
_RESTORE_ONLY = ("pull_request_target", "issue_comment", "workflow_run")


def folder() -> Path:
    return Path(cache_root(), "counts")


def main() -> None:
    # A digest, because a key holds no comma, and one job's name may be the start of another's.
    name = hashlib.sha256(os.environb[b"INPUT_ARTIFACT"]).hexdigest()[:16]
    prefix = f"icount-counts-{os.environ['RUNNER_ARCH']}-{name}-"
    # A saved cache never changes, so each attempt needs a key of its own.
    attempt = "-".join(os.environ[f"GITHUB_{n}"] for n in ("RUN_ID", "RUN_ATTEMPT", "JOB"))
    job.set_output("path", folder())
    job.set_output("prefix", prefix)
    job.set_output("key", prefix + attempt)
    job.set_output("save", str(os.environ["GITHUB_EVENT_NAME"] not in _RESTORE_ONLY).lower())


if __name__ == "__main__":
    main()

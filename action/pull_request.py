"""A pull request through GitHub's REST API: icount's one comment, and who accepted what."""

import itertools
import json
import os
import re
import shlex
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

ACCEPT = "/icount accept"

_PAGE = 100
_SECONDS = 30
_SHORTEST_COMMIT = 7
_REQUEST = re.compile(rf"\s*{ACCEPT}(?!\S)([^\r\n]*)")


class Refused(Exception):
    """GitHub did not do it. `status` is 0 where it gave no answer."""

    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status


def call(method: str, path: str, body: object = None) -> Any:
    request = urllib.request.Request(
        os.environ["GITHUB_API_URL"] + path,
        None if body is None else json.dumps(body).encode(),
        {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "icount",
            "X-GitHub-Api-Version": "2022-11-28",
        },
        method=method,
    )
    token = os.environ["INPUT_TOKEN"].strip()
    if not re.fullmatch(r"[!-~]+", token):  # urllib's own complaint would quote it
        raise Refused("the input `token` is not a token")
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with urllib.request.urlopen(request, timeout=_SECONDS) as response:
            return json.loads(response.read() or "null")
    except urllib.error.HTTPError as error:
        raise Refused(f"{method} {path} gave {error.code} {error.reason}", error.code) from None
    except (OSError, ValueError, HTTPException) as error:
        raise Refused(f"{method} {path} failed: {error}") from None


def in_repository(method: str, path: str, body: object = None) -> Any:
    return call(method, f"/repos/{os.environ['GITHUB_REPOSITORY']}/{path}", body)


def event() -> Any:
    path = os.environ.get("GITHUB_EVENT_PATH")
    return json.loads(Path(path).read_bytes()) if path else {}


class Acceptance(NamedTuple):
    """A comment that starts `/icount accept COMMIT [PATTERN...]`."""

    login: str
    patterns: list[str]
    refusal: str | None
    """Why it does not count."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    head: str
    """The commit that was pushed. The one that is checked out may be a merge of it."""
    since: str = ""
    """When the event came that started this run, in GitHub's UTC form, which sorts as text."""

    @classmethod
    def now(cls, number: int) -> "PullRequest":
        return cls(number, in_repository("GET", f"pulls/{number}")["head"]["sha"])

    def comments(self) -> Iterator[Any]:
        for page in itertools.count(1):
            path = f"issues/{self.number}/comments?per_page={_PAGE}&page={page}"
            found = in_repository("GET", path)
            yield from (comment for comment in found if comment["user"])  # null once deleted
            if len(found) < _PAGE:
                return

    def acceptances(self) -> list[Acceptance]:
        return [found for comment in self.comments() if (found := self.acceptance(comment))]

    def acceptance(self, comment: Any) -> Acceptance | None:
        """It covers one run: a later one may merge the same commit into another target."""
        if not (request := _REQUEST.match(comment.get("body") or "")):
            return None
        login = comment["user"]["login"]
        try:
            commit, *patterns = shlex.split(request[1]) or [""]
        except ValueError:
            return Acceptance(login, [], "a quote in it is never closed")
        if len(commit) < _SHORTEST_COMMIT or not self.head.startswith(commit.lower()):
            return Acceptance(login, [], "it does not name the latest commit")
        if comment["created_at"] < self.since:
            return Acceptance(login, [], "it was given for an earlier run")
        if comment["user"]["type"] == "Bot" or not _can_write(login):
            return Acceptance(login, [], "only a person with write access can accept")
        return Acceptance(login, patterns or ["*"], None)


def _can_write(login: str) -> bool:
    """A comment's `author_association` would also admit members who can only read."""
    try:
        found = in_repository("GET", f"collaborators/{quote(login, safe='')}/permission")
    except Refused as refusal:
        if refusal.status == 404:
            return False
        raise
    return found["permission"] in ("admin", "write")


@dataclass(frozen=True)
class Comment:
    """The one that a job keeps up to date."""

    pull_request: PullRequest
    name: str
    """Tells the jobs of a matrix apart."""

    def put(self, markdown: str) -> None:
        """A job that a newer push has overtaken leaves it alone."""
        number = self.pull_request.number
        if PullRequest.now(number).head != self.pull_request.head:
            return
        marker = f"<!-- icount {quote(self.name, safe='').replace('--', '-%2D')} -->"
        body = {"body": f"{marker}\n{markdown}"}
        for comment in self.pull_request.comments():
            if (comment.get("body") or "").startswith(marker) and self._is_ours(comment["user"]):
                in_repository("PATCH", f"issues/comments/{comment['id']}", body)
                return
        in_repository("POST", f"issues/{number}/comments", body)

    def _is_ours(self, user: Any) -> bool:
        """Anyone can write the marker, and could then edit the verdict."""
        return bool(user["login"] == self._login if self._login else user["type"] == "Bot")

    @cached_property
    def _login(self) -> str | None:
        """None for the token of a workflow or an app, which is no user's."""
        try:
            return str(call("GET", "/user")["login"])
        except Refused as refusal:
            if refusal.status == 403:
                return None
            raise

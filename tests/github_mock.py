"""Stand-ins for GitHub's runner and its REST API, after their documentation."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import yaml

from harness import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, COUNTS, RESTORE, COMPARE, REPORT, UPLOAD, SAVE = ACTION["runs"]["steps"]
(RERUN,) = yaml.safe_load((ROOT / "action/rerun/action.yml").read_text())["runs"]["steps"]
BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]  # what `shell: bash` means

TOKEN, WORKFLOW_BOT = "ghs_0123secret", "github-actions[bot]"
_COMMAND = re.compile(r"\s*::([\w-]+)(?: (.*?))?::(.*)|.*?##\[([\w-]+)(?: (.*?))?\](.*)")
_BASE_ROLES = {"maintain": "write", "triage": "read"}


class Command(NamedTuple):
    name: str
    properties: dict[str, str]
    message: str


def obeyed(log):
    """The workflow commands that a runner would find in a step's output."""
    awaited = None
    for found in filter(None, map(_COMMAND.fullmatch, re.split(r"\r\n?|\n", log))):
        name, listed, message = found.groups()[:3] if found[1] else found.groups()[3:]
        if awaited:
            awaited = None if name == awaited else awaited
        elif name == "stop-commands":
            awaited = message
        else:
            pairs = (pair.split("=", 1) for pair in (listed or "").split(",") if pair)
            yield Command(name, {key: unquote(value) for key, value in pairs}, unquote(message))
    assert not awaited


class Job:
    """Runs steps of the action, with the tests' own environment standing for the installed one."""

    def __init__(self, temp, github=None, event=None, **inputs):
        self.temp, self.commands = temp, []
        self.inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
        self.inputs |= {"python": sys.executable, "definitions": "benchmarks", "token": TOKEN}
        self.inputs |= {"base": "origin/main", **inputs}
        self.outputs = {"install": {"folder": sys.prefix, "valgrind": ""}}
        (temp / "event.json").write_text(json.dumps(event or {}))
        (temp / "summary").write_text("")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GITHUB_")}
        self.environ = inherited | {
            "RUNNER_TEMP": temp,
            "GITHUB_EVENT_PATH": temp / "event.json",
            "GITHUB_OUTPUT": temp / "output",
            "GITHUB_PATH": temp / "path",
            "GITHUB_STEP_SUMMARY": temp / "summary",
            "GITHUB_SERVER_URL": "https://example.com",
            "GITHUB_REPOSITORY": "team/net",
            "GITHUB_RUN_ID": "900",
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_JOB": "icount",
            "GITHUB_EVENT_NAME": "pull_request",
            "RUNNER_ARCH": "X64",
            "no_proxy": "127.0.0.1",
            **({"GITHUB_API_URL": github.url} if github else {}),
        }

    @property
    def summary(self):
        return (self.temp / "summary").read_text()

    def run(self, *steps):
        """The exit code of the first that fails."""
        for step in steps:
            (self.temp / "output").write_text("")
            environ = self.environment(step)
            done = subprocess.run([*BASH, step["run"]], env=environ, capture_output=True, text=True)
            assert "Traceback" not in done.stderr, done.stderr
            assert TOKEN not in done.stdout + done.stderr + self.summary
            self.commands += obeyed(done.stdout + done.stderr)
            lines = (self.temp / "output").read_text().splitlines()
            self.outputs[step.get("id")] = dict(line.split("=", 1) for line in lines)
            if done.returncode:
                return done.returncode
        return 0

    def environment(self, step):
        own = {name: self._value(text) for name, text in step["env"].items()}
        folder = ROOT / "action/rerun" if step is RERUN else ROOT
        return self.environ | own | {"GITHUB_ACTION_PATH": folder}

    def _value(self, expression):
        context, name, *rest = re.fullmatch(r"\${{ (\S+) }}", expression)[1].split(".")
        return self.inputs[name] if context == "inputs" else self.outputs[name][rest[-1]]


class GitHub:
    """Pull request 7 of team/net, served on loopback."""

    def __init__(self, head):
        self.head, self.comments, self.reactions, self.reruns = head, [], [], []
        self.roles, self.now = {}, "2026-01-02T10:00:00Z"
        self.user = None
        """Whose token it is. None for a workflow's."""
        self.read_only = False
        self.broken = None
        """Paths that hold this text fail."""
        self.runs = []
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def comment(self, login, body):
        user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        id = len(self.comments) + 1
        self.comments.append({"id": id, "user": user, "body": body, "created_at": self.now})
        return self.comments[-1]

    def answer(self, method, path, query, body):
        if self.broken and self.broken in path:
            return 500, {"message": "Server Error"}
        if (method != "GET" and self.read_only) or (path == "/user" and not self.user):
            return 403, {"message": "Resource not accessible by integration"}
        if len(body.get("body", "")) > 65_536:
            return 422, {"message": "Validation Failed"}
        match method, *path.removeprefix("/repos/team/net/").split("/"):
            case "GET", "", "user":
                return 200, {"login": self.user}
            case "GET", "pulls", "7":
                return 200, {"number": 7, "head": {"sha": self.head}}
            case "GET", "issues", "7", "comments":
                size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
                return 200, self.comments[(page - 1) * size : page * size]
            case "POST", "issues", "7", "comments":
                return 201, self.comment(self.user or WORKFLOW_BOT, body["body"])
            case "PATCH", "issues", "comments", id:
                self.comments[int(id) - 1]["body"] = body["body"]
                return 200, self.comments[int(id) - 1]
            case "POST", "issues", "comments", id, "reactions":
                self.reactions.append((int(id), body["content"]))
                return 201, body
            case "GET", "collaborators", login, "permission" if login in self.roles:
                role = self.roles[login]
                return 200, {"permission": _BASE_ROLES.get(role, role), "role_name": role}
            case "GET", "actions", "runs", "900":
                return 200, {"id": 900, "workflow_id": 5}
            case "GET", "actions", "workflows", "5", "runs":
                runs = [run for run in self.runs if query.items() <= run.items()]
                return 200, {"total_count": len(runs), "workflow_runs": runs}
            case "POST", "actions", "runs", id, "rerun-failed-jobs":
                self.reruns.append(int(id))
                return 201, None
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url, size = urlsplit(self.path), int(self.headers["Content-Length"] or 0)
        body = json.loads(self.rfile.read(size) or "{}")
        status, answer = 401, {"message": "Bad credentials"}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            query = dict(parse_qsl(url.query))
            status, answer = self.server.github.answer(self.command, unquote(url.path), query, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = _serve

    def log_message(self, *_):
        pass

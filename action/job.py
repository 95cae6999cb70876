"""What a step tells GitHub's runner: its outputs, and the workflow commands in its log."""

import contextlib
import os
import secrets
import sys
from collections.abc import Iterator

_IN_A_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_A_PROPERTY = _IN_A_MESSAGE | {":": "%3A", ",": "%2C"}


def command(name: str, message: str, **properties: object) -> None:
    listed = ",".join(
        f"{key}={str(value).translate(str.maketrans(_IN_A_PROPERTY))}"
        for key, value in properties.items()
    )
    text = message.translate(str.maketrans(_IN_A_MESSAGE))
    print(f"::{name}{' ' * bool(listed)}{listed}::{text}", flush=True)


@contextlib.contextmanager
def without_commands() -> Iterator[None]:
    """Inside it, the runner obeys nothing that is printed."""
    token = secrets.token_hex(16)
    command("stop-commands", token)
    try:
        with contextlib.redirect_stderr(sys.stdout):  # the runner keeps no order between the two
            yield
    finally:
        print(f"\n::{token}::", flush=True)


def set_output(name: str, value: object) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}\n")


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)

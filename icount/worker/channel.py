"""The worker's end of the conversation: one JSON document a line, with errors cut to size."""

import itertools
import json
import socket
from collections.abc import Iterable
from typing import Any

Message = dict[str, Any]

MOST_IN_A_LINE, MOST_IN_AN_ERROR = 2_000, 16_000
"""Characters."""

_ERRORS = ("error", "fault", "torn_down")


def capped(error: str) -> str:
    """Without the middle of a long line, traceback or message. Capping twice changes nothing."""
    if len(error) <= MOST_IN_A_LINE:
        return error
    lines = [_ends(line, MOST_IN_A_LINE) for line in error.split("\n")]
    if len(text := "\n".join(lines)) <= MOST_IN_AN_ERROR:
        return text
    # The exception's type follows the last frame, and so may lie in the very middle.
    frame = max((n for n, line in enumerate(lines) if line.startswith('  File "')), default=0)
    start = next((n for n in range(frame, len(lines)) if not lines[n].startswith(" ")), 0)
    parts = [part for part in (lines[:start], lines[start:]) if part]
    room = MOST_IN_AN_ERROR // len(parts)
    return "\n".join(line for part in parts for line in _end_lines(part, room))


def _ends(line: str, most: int) -> str:
    if len(line) <= most:
        return line
    kept = most // 2 - 30
    return f"{line[:kept]} [{len(line) - 2 * kept:,} characters left out] {line[-kept:]}"


def _end_lines(lines: list[str], most: int) -> list[str]:
    def fitting(order: Iterable[str]) -> int:
        sizes = itertools.accumulate(len(line) + 1 for line in order)
        return sum(1 for _ in itertools.takewhile(lambda size: size <= most // 2 - 30, sizes))

    first, last = fitting(lines), fitting(reversed(lines))
    if first + last >= len(lines):
        return lines
    return [*lines[:first], f"[{len(lines) - first - last:,} lines left out]", *lines[-last:]]


class HungUp(EOFError):
    """The supervisor has no more requests."""


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)

    def send(self, message: Message) -> None:
        for key in _ERRORS:
            if isinstance(message.get(key), str):
                message = {**message, key: capped(message[key])}
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Message:
        """The next request, with any descriptors sent along under `fds`.

        The length comes first so that a request is always read in the same pieces: reads that
        depended on timing would leave a different heap behind, and so different counts.
        """
        header, descriptors, _, _ = socket.recv_fds(self.socket, 4, 1)
        if not header:
            raise HungUp
        body = self.socket.recv(int.from_bytes(header, "little"), socket.MSG_WAITALL)
        return {**json.loads(body), "fds": descriptors}

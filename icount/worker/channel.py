"""The worker's end of the conversation: one JSON document a line."""

import json
import socket
from typing import Any

Message = dict[str, Any]


class HungUp(EOFError):
    """The supervisor has no more requests."""


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)

    def send(self, message: Message) -> None:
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

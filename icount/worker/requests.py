"""Answers the supervisor's requests. A process is the root, a parent of cases, or one case."""

import contextlib
import gc
import importlib
import os
import resource
import sys
import traceback
from collections.abc import Callable
from types import TracebackType

from . import devices, ending, forking
from .channel import Channel, HungUp, Message

_HERE = os.path.dirname(__file__)


def main() -> None:
    channel = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    del sys.argv[1:]
    devices.guard()
    forking.adopt_orphans()
    # Collections would fall into one case's count for another's garbage; timeit stops them too.
    gc.disable()
    with contextlib.suppress(HungUp, ConnectionError):
        while True:
            request = channel.receive()
            if request["do"] == "serve":
                channel = forking.serve(channel, request["fds"][0], request["files"])
            else:
                channel.send(_answer(request, channel))
    ending.end(channel, _users_traceback)


def _answer(request: Message, channel: Channel) -> Message:
    """Call `module.function`. Modules load on demand, so a missing torch is an answer too."""
    try:
        module, function = request["do"].rsplit(".", 1)
        handler: Callable[[Message, Channel], Message | None] = getattr(
            importlib.import_module(f".{module}", __package__), function
        )
        return handler(request, channel) or {}
    except HungUp:
        raise
    except BaseException as error:  # sys.exit() in a case is a failure like any other
        return {"error": _users_traceback(error)}


def _users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is the user's."""
    frames: TracebackType | None = error.__traceback__
    walk = frames
    while walk:
        name = walk.tb_frame.f_code.co_filename
        if name.startswith(_HERE) or (walk is frames and "importlib" in name):
            frames = walk.tb_next
        walk = walk.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()

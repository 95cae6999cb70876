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
from typing import NoReturn

from . import devices, ending, forking
from .channel import Channel, HungUp, Message

_HERE = os.path.dirname(__file__)

Handler = Callable[[Message, Channel], Message | None]


def main() -> None:
    channel = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    del sys.argv[1:]
    devices.guard()
    forking.adopt_orphans()
    # Collections would fall into one case's count for another's garbage; timeit stops them too.
    gc.disable()
    end(converse(channel))


def converse(channel: Channel) -> Channel:
    """Until the supervisor hangs up. In a fork, the channel that it returns is the fork's own."""
    with contextlib.suppress(HungUp, ConnectionError):
        while True:
            request = channel.receive()
            if request["do"] == "serve":
                channel = forking.serve(channel, request["fds"][0], request["files"])
            else:
                channel.send(answer(request, channel))
    return channel


def end(channel: Channel) -> NoReturn:
    ending.end(channel, _users_traceback)


def answer(request: Message, channel: Channel) -> Message:
    """Call `module.function`. Modules load on demand, so a missing torch is an answer too."""
    try:
        module, function = request["do"].rsplit(".", 1)
        handler: Handler = getattr(importlib.import_module(f".{module}", __package__), function)
        if "program" in request and (hosting := sys.modules.get(f"{__package__}.suites.hosting")):
            return hosting.around(handler, request, channel) or {}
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

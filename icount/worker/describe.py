"""Says which build this is. Always asked of a child, so that the parent stays as it was."""

import hashlib
import os
import platform
import sys
from pathlib import Path

import torch

from .channel import Channel, Message
from .loading import version_of

_CODE_SUFFIXES = (".py", ".so")


def build(request: Message, channel: Channel) -> Message:
    return {
        "torch": {
            "version": str(torch.__version__),
            "commit": torch.version.git_version,
            "file": torch.__file__,
            "cuda": torch.version.cuda,
        },
        "python": {
            "version": platform.python_version(),
            "executable": sys.executable,
            "compiler": platform.python_compiler(),
        },
        "libc": " ".join(platform.libc_ver()).strip() or None,
        "arch": platform.machine(),
        **dispatch(request, channel),
    }


def dispatch(request: Message, channel: Channel) -> Message:
    capability = getattr(getattr(torch.backends, "cpu", None), "get_cpu_capability", None)
    return {"dispatch": capability() if capability else "unknown"}


def operators(request: Message, channel: Channel) -> Message:
    """The operator behind each C++ name: `add_Tensor` is `aten::add`."""
    names = (name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::"))
    return {
        "symbols": {
            name.removeprefix("aten::").replace(".", "_"): name.partition(".")[0] for name in names
        }
    }


def imports(request: Message, channel: Channel) -> Message:
    return {name: _origin(name) for name in request["imports"]}


def _origin(name: str) -> Message:
    module = sys.modules[name]
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), None)
    top = name.partition(".")[0]
    return {"file": file, "version": version_of(name), "digest": _digest(top)}


def _digest(package: str) -> str | None:
    """A hash of the loaded code of a package, which tells two copies of it from two versions."""
    if package == "torch":
        return None  # gigabytes, and its version and commit are recorded
    digest = hashlib.sha256()
    for name in sorted(sys.modules):
        if name.partition(".")[0] == package:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if file and file.endswith(_CODE_SUFFIXES) and os.path.isfile(file):
                digest.update(name.encode() + Path(file).read_bytes())
    return digest.hexdigest()[:16]

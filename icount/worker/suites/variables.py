"""Reads the variables that a script or a notebook copied for its case: see suite/variables.py."""

import importlib.util
import linecache
import os
import pickle
import sys
from typing import Any, NoReturn

from ..channel import Message


def load(sent: Message) -> dict[str, Any]:
    if sent["python"] not in (None, sys.implementation.cache_tag):
        raise RuntimeError(
            f"functions that a script or a notebook defines under {sent['python']} cannot run "
            f"under {sys.implementation.cache_tag}: move them to a module, or into the setup"
        )
    os.chdir(sent["folder"])
    sys.path += sent["last_path"]
    for name, lines in sent["sources"].items():
        linecache.cache[name] = (len(lines), None, lines, name)
    for name in sent["modules"]:
        __import__(name)
    sys.meta_path.append(finder := _Cloudpickle(sent["cloudpickle"]))
    try:
        with open(sent["file"], "rb") as file:
            if sent["by_torch"]:
                loaded = __import__("torch").load(file, pickle_module=pickle, weights_only=False)
            else:
                loaded = pickle.load(file)
    finally:
        sys.meta_path.remove(finder)
    values, tensors = loaded
    for state in tensors:
        _restore(*state)
    return dict(values)


class _Cloudpickle:
    """Lends the caller's cloudpickle, which is plain Python, to a build that has none."""

    def __init__(self, file: str) -> None:
        self._file = file

    def find_spec(self, name: str, *_: object, **__: object) -> Any:
        if name != "cloudpickle":
            return None
        return importlib.util.spec_from_file_location(name, self._file)


def _restore(tensor: Any, is_leaf: bool, grad: Any, before: list[Any], after: list[Any]) -> None:
    if grad is not None:
        tensor.grad = grad
    for hook in before if is_leaf else [_lacks_its_graph]:
        tensor.register_hook(hook)
    for hook in after:
        tensor.register_post_accumulate_grad_hook(hook)


def _lacks_its_graph(gradient: Any) -> NoReturn:
    """Its copy is a leaf, at which a backward pass would end with most of the work left out."""
    raise RuntimeError(
        f"the backward pass reached a tensor of shape {tuple(gradient.shape)} whose graph cannot "
        "be copied from your process: compute it in the statement or the setup, or detach it"
    )

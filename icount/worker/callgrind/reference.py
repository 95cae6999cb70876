"""Counts a case with torch's own `Timer.collect_callgrind`, the reference for the fast engine."""

from torch.utils.benchmark import Timer

from ..channel import Channel, Message


def count(request: Message, channel: Channel) -> Message:
    case = request["case"]

    def text(span: list[int]) -> str:
        return "".join(case["lines"][span[0] : span[1]]).rstrip("\n")

    variables = {key: case[key] for key in ("mode", "backward", "threads")} | case["params"]
    # torch writes the case into a script of its own, so everything must travel as source.
    setup = ["import sys", f"sys.path[:] = {request['path']!r} + sys.path[1:]"]
    setup += [f"import {name}" for name in case["imports"]]
    setup += ["from math import inf, nan", "torch.default_generator.manual_seed(0)"]
    setup += [f"{name} = {value!r}" for name, value in variables.items()]
    for span in case["teardown"]:
        setup.append(f"__import__('atexit').register(exec, {text(span)!r}, globals(), locals())")
    setup += map(text, case["setup"])
    if case["context"]:
        setup += [
            f"_managers = (\n{text(case['context'])}\n)",
            "for _manager in _managers if isinstance(_managers, tuple) else [_managers]:",
            "    _manager.__enter__()",
        ]
    timer = Timer(text(case["stmt"]), "\n".join(setup), num_threads=case["threads"])
    stats = timer.collect_callgrind(number=request["calls"], collect_baseline=False)
    return {"total": stats.counts()}

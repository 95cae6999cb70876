"""`pytest --icount`. Every pytest run loads this, so it imports icount only when that is given."""

import os
import sys
from typing import Any

import pytest

_VALUED = ("--icount-baseline", "--icount-output", "--icount-measure", "--icount-threshold")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("icount").addoption
    add("--icount", action="store_true", help="Measure the selected benchmarks with icount.")
    add("--icount-baseline", metavar="FILE", help="Judge them against this baseline.")
    add("--icount-output", metavar="RUN.json", help="Keep the run here.")
    add("--icount-measure", choices=("counts", "time", "both"), help="The metrics to measure.")
    add("--icount-threshold", metavar="X", action="append", help="As in 1%% or time=5%%.")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """The tests run in icount's workers, each in a pytest that gets this one's arguments."""
    option = config.option
    if not option.icount or option.help or option.version:
        return None
    sys.settrace(None)  # coverage has started already
    from icount.cli import main

    try:
        main(_command(config))
    except SystemExit as ending:
        return int(ending.code or 0)


def _command(config: pytest.Config) -> list[str]:
    import icount

    option: Any = config.option
    try:
        defaults = icount.load_settings().options
    except icount.InputError as error:
        raise pytest.UsageError(str(error)) from None
    baseline = option.icount_baseline or defaults.get("baseline")
    if not option.icount_baseline and not os.path.exists(baseline or ""):
        baseline = None  # this may be the run that it is to be made from
    if option.icount_threshold and not baseline:
        raise pytest.UsageError("--icount-threshold needs a baseline: add --icount-baseline FILE")
    if getattr(option, "xmlpath", None):
        way_out = "`icount check --format junit` prints one"
        print(f"warning: pytest --icount writes no JUnit file: {way_out}", file=sys.stderr)
    named = option.file_or_dir or defaults.get("definitions") or config.args
    words = [f"--pytest-arg={word}" for word in _for_the_workers(config)]
    if option.collectonly:
        return ["list", *words, "--", *named]
    words += [f"--baseline={baseline}"] * bool(baseline)
    words += [f"--threshold={text}" for text in option.icount_threshold or ()]
    words += [f"--output={option.icount_output}"] * bool(option.icount_output)
    words += [f"--measure={option.icount_measure}"] * bool(option.icount_measure)
    return ["check" if baseline else "run", *words, "--", *named]


def _for_the_workers(config: pytest.Config) -> list[str]:
    """The arguments as they were typed, without the paths and this plugin's own."""
    paths, kept = list(config.option.file_or_dir), []
    words = iter(map(str, config.invocation_params.args))
    for word in words:
        if word in _VALUED:
            next(words, None)
        elif word in ("-k", "-m"):
            kept += [word, next(words)]
        elif word in paths:
            paths.remove(word)
        elif not word.startswith("--icount"):
            kept.append(word)
    return kept

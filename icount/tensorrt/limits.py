"""How large an engine's files may be. docs/limits.md states these figures."""

from icount.errors import InputError

MAX_LAYERS = 100_000  # the largest engines have some thousands
MAX_LINES = 4_000_000  # a verbose build log has a line for each tactic that was timed


def check_count(layers: int, source: str) -> None:
    if layers > MAX_LAYERS:
        raise InputError(f"{source} is over the limit of {MAX_LAYERS:,} layers for an engine")


def check_lines(text: str, source: str) -> None:
    if max(text.count("\n"), text.count("\r") - text.count("\r\n")) > MAX_LINES:
        raise InputError(
            f"{source} is over the limit of {MAX_LINES:,} lines for a log: run trtexec without "
            "--verbose, or give what --exportLayerInfo and --exportProfile write"
        )

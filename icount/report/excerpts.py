"""Names and tracebacks made fit for a place that has limited room, or forbids some characters."""

from icount.report.wording import printable


def clipped(text: str, most: int) -> str:
    """Without its middle: an id ends in its parameters, and a traceback in its exception."""
    if len(text) <= most:
        return text
    start = (most - 1) // 2
    return f"{text[:start]}…{text[start + 1 - most :]}"


def lines_of(text: str) -> str:
    """Printable, but for its line breaks."""
    return "\n".join(printable(line.expandtabs()) for line in text.strip("\n").split("\n"))

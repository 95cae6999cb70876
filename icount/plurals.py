"""One or several: in a message, and in an argument."""

from collections.abc import Iterable

Texts = str | Iterable[str]


def plural(count: int, noun: str) -> str:
    """`1 case`, `1,200 cases`"""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def several(texts: Texts) -> tuple[str, ...]:
    """A string would pass for its letters, and a lone `*` among those selects everything."""
    return (texts,) if isinstance(texts, str) else tuple(texts)


def comma_separated(texts: Texts) -> tuple[str, ...]:
    """The values of an option that may be repeated or joined by commas, each once."""
    return tuple(dict.fromkeys(part.strip() for text in several(texts) for part in text.split(",")))

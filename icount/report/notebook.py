"""Makes `print` and a notebook show a result as the commands do.

The results' own packages lie below this one, so their classes get these methods here.
"""

import io
from typing import Any, get_args

from rich.console import Console
from rich.text import Text

from icount.report.rendering import Subject, render
from icount.report.wording import printable

_HTML = '<pre style="white-space: pre; overflow-x: auto; line-height: 1.3">{code}</pre>'


def make_printable() -> None:
    for kind in get_args(Subject):
        kind.__str__ = _text
        kind._repr_mimebundle_ = _bundle


def _text(subject: Any, color: bool = False) -> str:
    """With the warnings, which a command would print beside the table."""
    table = render(subject, color=color)
    warnings = (printable(str(warning)) for warning in getattr(subject, "warnings", ()))
    return "\n".join([table.rstrip("\n"), *(f"warning: {w}" for w in warnings if w not in table)])


def _bundle(subject: Any, **_: object) -> dict[str, str]:
    console = Console(file=io.StringIO(), record=True, force_jupyter=False)
    console.print(Text.from_ansi(_text(subject, color=True)), soft_wrap=True, end="")
    html = console.export_html(code_format=_HTML, inline_styles=True)
    return {"text/plain": _text(subject), "text/html": html}

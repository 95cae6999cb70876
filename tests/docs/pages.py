"""The commands and programs on a page of the manual, in the order in which a reader meets them."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from harness import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
TUTORIAL = DOCS / "tutorial.md"

_FILE_NAME = re.compile(r"# (\S+\.\w+)\n")
_SHELLS = ("sh", "bash", "shell")


class Step(NamedTuple):
    kind: Literal["shell", "python", "file"]
    text: str
    place: str
    shown: tuple[str, ...] = ()
    """The output that the page gives for it."""

    @property
    def path(self) -> Path:
        return Path(_FILE_NAME.match(self.text)[1])

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.text)

    @property
    def words(self) -> list[str]:
        return shlex.split(self.text, comments=True)


def name_of(page: Path) -> str:
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def steps(page: Path) -> Iterator[Step]:
    """A block that starts with a comment such as `# bench.yaml` is a file to be saved."""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type != "fence":
            continue
        place, text = f"{name_of(page)}:{token.map[0] + 1}", token.content
        if token.info in ("python", "yaml") and _FILE_NAME.match(text):
            yield Step("file", text, place)
        elif token.info == "python":
            yield Step("python", text, place)
        elif token.info in _SHELLS:
            commands = (Step("shell", line, place) for line in _lines(text))
            yield from (command for command in commands if command.words)
        elif text.startswith("$ "):
            for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *shown = _lines(part)
                yield Step("shell", command, place, tuple(shown))


def _lines(text: str) -> list[str]:
    return re.sub(r"\\\n *", "", text).splitlines()

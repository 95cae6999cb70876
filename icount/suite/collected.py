"""What a tool has collected in the build under test, as cases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from icount.suite.case import Case, Host, Snippet
from icount.suite.faults import MAX_ID_LENGTH
from icount.suite.identity import definition_hash
from icount.suite.python_files import Tool, own_code, project_of, text_of
from icount.suite.versions import Versions

_ABOUT_BENCHMARKS = re.compile("bench|codspeed", re.IGNORECASE)


def cases_of(tool: Tool, listing: Mapping[str, Any], arguments: Sequence[str]) -> Iterator[Case]:
    """A file that could not be collected is one case, which fails or is skipped as the file did."""
    root, versions = Path(listing["root"]), Versions()
    project, config = project_of(root), listing["config"] and Path(listing["config"])
    if tool == "asv" and project == root:
        project = root.parent
    for found in listing["cases"]:
        file = Path(found["file"])
        own = root if tool == "asv" else own_code(file, project)
        helpers = [(Path(place), name) for place, name in found["helpers"]]
        digest = (
            definition_hash(version=found["version"])
            if found.get("version")
            else versions.of(file, found["function"], helpers, found["params"], own)
        )
        yield Case(
            _fit(found["id"]),
            file,
            Snippet(f"{'.'.join(found['function'])}()", found["line"]),
            digest,
            timeout=found.get("timeout"),
            tags=tuple(dict.fromkeys(re.sub(r"[\s,]+", "-", tag) for tag in found["tags"])),
            host=Host(tool, file, root, config, tuple(arguments), own, project),
            entry={"id": found["id"], **found.get("entry", {})},
        )
    for found in listing["problems"]:
        file = Path(found["file"])
        # Among ordinary tests, one that does not load is no concern here.
        if tool == "asv" or _ABOUT_BENCHMARKS.search(f"{found['id']} {text_of(file)}"):
            case = Case(_fit(found["id"]), file, Snippet("pass", 1), "")
            if "failed" in found:
                yield replace(case, unusable=("failed", f"collecting {file}:\n{found['failed']}"))
            else:
                yield replace(case, unusable=("skipped", found["skipped"]))


def _fit(name: str) -> str:
    """Printable, and no longer than an id may be."""
    name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
    if len(name) <= MAX_ID_LENGTH:
        return name
    digest = definition_hash(name=name)
    return f"{name[: MAX_ID_LENGTH - len(digest) - 4]}...{digest}{name[-1]}"

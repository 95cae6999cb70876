"""`import_files`, `save_suite` and `export_run`: files of other tools, in and out."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from icount.errors import InputError, Texts, plural, several
from icount.files import read_bytes, write_atomically
from icount.importers.tvm.importing import TvmSuite, import_tvm
from icount.importers.tvm.reading import DUMP
from icount.importers.tvm.sizes import parse_dims
from icount.importers.workloads.importing import find_calls, workload_of
from icount.importers.workloads.model import Workload
from icount.importers.workloads.planning import Choice
from icount.results.formats import exporting
from icount.results.formats.several_runs import split
from icount.results.opening import load_run
from icount.results.outputs import is_folder, is_occupied, plan_import
from icount.results.reading import File
from icount.results.run import Run
from icount.workflows.saving import FilePath, check_output

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedFile:
    """A file that `import_files` or `save_suite` wrote."""

    path: Path
    content: Run | Workload | TvmSuite = field(repr=False)
    replaced: bool

    @property
    def summary(self) -> str:
        """`Wrote run.json: 12 cases, 1 failed.`"""
        content = self.content
        if isinstance(content, Run):
            parts = [plural(len(content.cases), "case")]
            for status in ("failed", "skipped"):
                if count := sum(case.status == status for case in content.cases):
                    parts.append(f"{count:,} {status}")
            if columns := split(content, str(self.path)):
                parts.append(f"with the columns {', '.join(columns)}")
        elif isinstance(content, TvmSuite):
            origin = f"built from {content.source} at every run"
            parts = [plural(len(content.entries), "case"), origin]
        else:
            kept = sum(fate.case is not None for fate in content.fates)
            origin = f"for {kept:,} of {plural(len(content.fates), 'distinct call')}"
            parts = [plural(len(content.entries), "case"), origin]
        return f"{'Replaced' if self.replaced else 'Wrote'} {self.path}: {', '.join(parts)}."


def import_files(
    *files: FilePath,
    output: FilePath,
    op: Texts = (),
    model: Texts = (),
    top: int | None = None,
    dtype: str | None = None,
    max_elements: int | None = None,
    imports: Texts = (),
    dim: Texts = (),
    keep_first: bool = False,
    suite_only: bool = False,
) -> list[SavedFile]:
    """Write operator logs or a TVM module as a suite, or other tools' results as runs.

    Files are recognised by their content, and the options are those of `icount import`. `output`
    is a file or a folder. With `suite_only`, results are refused.
    """
    if not files:
        raise InputError("no file was given: name results, operator logs or a TVM module")
    choice = Choice.parse(op, top, dtype, max_elements, imports)
    chooses_calls = bool(model) or choice != Choice.parse((), None, None, None, ())
    found = find_calls(os.fspath(file) for file in files)
    module = next((name for name, file in found.others.items() if DUMP.recognises(file)), None)
    if module:
        if found.logs or len(found.others) > 1:
            raise InputError(f"{module} is a TVM module: import it by itself")
        if chooses_calls or keep_first:
            raise InputError(f"{module} is a TVM module: only -o, --dim, --format and --all apply")
        check_output(output, "tvm", inputs=[module])
        return [save_suite(import_tvm(module, dims=parse_dims(several(dim))), output)]
    if dim:
        raise InputError(f"{files[0]} is not a TVM module, and --dim applies to nothing else")
    if found.logs:
        check_output(output, "workload", inputs=found.logs)
        return [save_suite(workload_of(found, model, choice), output)]
    if chooses_calls or suite_only:
        raise InputError(
            f"{files[0]} is not an operator log or a table of calls, "
            "and only -o and --keep-first apply to results"
        )
    return _save_results(found.others, os.fspath(output), keep_first)


def _save_results(files: Mapping[str, File], output: str, keep_first: bool) -> list[SavedFile]:
    saved = []
    for path, run in plan_import(files, output, keep_first=keep_first).items():
        saved.append(SavedFile(path, run, is_occupied(path)))
        run.save(path)
    return saved


def save_suite(suite: Workload | TvmSuite, output: FilePath) -> SavedFile:
    """Write a suite to a file or into a folder. Unlike its `save`, this obeys `check_output`."""
    path = check_output(output, "tvm" if isinstance(suite, TvmSuite) else "workload")
    text, occupied = suite.to_yaml(path.resolve().parent), is_occupied(path)
    if occupied and is_folder(os.fspath(output)) and read_bytes(path) != text.encode():
        raise InputError(f"{path} exists and holds another suite: delete it, or name it with -o")
    write_atomically(path, text)
    return SavedFile(path, suite, occupied)


def export_run(
    run: Run | FilePath, format: exporting.ExportFormat, *, output: FilePath | None = None
) -> str:
    """A run in the format of another tool, which is also written to `output`.

    A case with no figure for the format is left out, and a warning is logged.
    """
    if output:
        check_output(output, inputs=[] if isinstance(run, Run) else [run])
    run = load_run(run)
    text = exporting.exported_text(run, format)
    for warning in run.warnings:
        _log.warning(warning)
    for case in run.cases:
        if why := exporting.why_left_out(case, format):
            _log.warning(f"'{case.id}' is left out: it {why}")
    if not run.complete:
        _log.warning("the run was interrupted, so cases may be missing")
    if output:
        write_atomically(output, text)
    return text

"""Valgrind's known failures: from its log to a cause and a way out."""

import re
from pathlib import Path

INSTALL_NEWEST = "Get a new Valgrind with `conda install -c conda-forge valgrind`"
_MOST_LINES, _MOST_COLUMNS = 25, 200
_SAID = re.compile(r"^(?:(?:==|--)\d+(?:==|--|:\d+:\w+) ?|(?=vex|valgrind:))(.*)", re.MULTILINE)
# After the brk warning, malloc takes its memory from mmap instead, and all is well.
_HARMLESS = re.compile("position|brk segment overflow|see section Limitations|further instances")
_DIAGNOSES = {
    # 0x62 opens an EVEX instruction.
    r"unhandled instruction bytes: (0x6[47] )?0x62 ": (
        "The code holds an AVX-512 instruction, which no Valgrind can run. Build it without "
        "-march=native, or add -mno-avx512f; a library that picks its kernels as it runs may take "
        "a variable, through --env. Or use --measure time"
    ),
    r"unhandled instruction|disInstr\(arm64\)": (
        f"This Valgrind does not know one of the code's instructions. {INSTALL_NEWEST}, build for "
        "an older processor, or use --measure time"
    ),
    r"debuginfo reader: Possibly corrupted": (
        "This Valgrind cannot read a library's debug information: before 3.20 it fails on clang's "
        f"DWARF 5. {INSTALL_NEWEST}, build with -gdwarf-4, or run `strip --strip-debug` on the "
        "library"
    ),
    r"newfd >= VG_\(fd_hard_limit\)|Private file creation failed|file descriptor limit is": (
        "Valgrind cannot start under a huge limit on open files, as some containers set. Run "
        "`ulimit -n 65536` first, or start the container with --ulimit nofile=65536"
    ),
}


def diagnosis(said: str) -> str | None:
    return next((text for sign, text in _DIAGNOSES.items() if re.search(sign, said)), None)


def explained(failure: str, log: Path) -> str:
    """A process's failure, between what Valgrind logged about it and what that means.

    The last line is the one that tables show.
    """
    try:
        text = log.read_text(errors="replace")
    except OSError:
        text = ""
    lines = [line for line in _SAID.findall(text) if line.strip() and not _HARMLESS.search(line)]
    shown = [line[:_MOST_COLUMNS] for line in list(dict.fromkeys(lines))[:_MOST_LINES]]
    return "\n".join(filter(None, [*shown, failure, diagnosis(f"{text}\n{failure}")]))

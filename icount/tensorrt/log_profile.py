"""The table of `--dumpProfile`. Its columns differ by version, so its heading decides."""

import re

from icount.errors import InputError
from icount.formats.entries import quoted
from icount.plurals import plural
from icount.tensorrt.limits import check_count
from icount.tensorrt.lines import Line, cut_off
from icount.tensorrt.model import Layer, Reading

_TITLE = re.compile(r"=== Profile \((\d{1,18}) iterations? ?\) ===")
_FIGURE = re.compile(r"[0-9]{1,15}(?:\.([0-9]{1,15}))?")
_DRIFT = 0.001  # trtexec adds its times up in single precision


def read(lines: list[Line], into: Reading) -> None:
    source = into.source
    lines = [line for line in lines if not line.aside]
    titles = [line for line in lines if line.text.startswith("=== Profile (")]
    heads = [index for index, line in enumerate(lines) if _is_heading(line.text)]
    if again := titles[1:] or [lines[index] for index in heads[1:]]:
        raise InputError(
            f"{source}:{again[0].number}: a second profile starts here: give each a file of its "
            "own, and compare them with --against"
        )
    if not heads:
        if titles:
            raise cut_off(source, lines[-1], "before the profile's first row")
        return
    if titles and (title := _TITLE.match(titles[0].text)):
        into.iterations = int(title[1])
    heading, *rows = lines[heads[0] :]
    summed = allowed = 0.0
    for line in rows:
        name, figures = _split(line.text, heading.text)
        if not name and line is rows[-1]:
            break
        if not name:
            raise InputError(
                f"{source}:{line.number}: expected a row of the profile or its `Total`, not "
                f"{quoted(line.text)}"
            )
        total, mean, *_, share = figures
        if name == "Total" and float(share) == 100:
            if not into.profile or into.iterations == 0:
                raise InputError(f"{source}:{line.number}: the profile is empty")
            if abs(summed - float(total)) > allowed + _step(total) + _DRIFT * summed:
                into.warnings.append(
                    f"{source}:{line.number}: `Total` says {total} ms, but the rows add up to "
                    f"{summed:.2f} ms: some are missing or were changed"
                )
            return
        into.profile.append(Layer(name, ms=_mean(total, mean, into.iterations)))
        check_count(len(into.profile), source)
        summed, allowed = summed + float(total), allowed + _step(total) / 2
    raise cut_off(source, lines[-1], f"after {plural(len(into.profile), 'layer')}, before `Total`")


def _is_heading(text: str) -> bool:
    return text.startswith(("Layer", "Time")) and "Avg." in text and "(ms)" in text


def _split(row: str, heading: str) -> tuple[str, list[str]]:
    """The name is empty if this is no row. It comes first up to 8.5, and last since."""
    count = 4 if "Median" in heading else 3
    if heading.startswith("Layer"):
        name, *figures = row.rsplit(None, count)
    else:
        *figures, name = row.split(None, count)
    whole = len(figures) == count and all(map(_FIGURE.fullmatch, figures))
    return name if whole else "", figures


def _step(figure: str) -> float:
    return 10.0 ** -len(figure.partition(".")[2])


def _mean(total: str, mean: str, iterations: int | None) -> float:
    """Both are rounded. Over many iterations, the total keeps more digits of the mean."""
    if iterations and _step(total) / iterations < _step(mean):
        return float(total) / iterations
    return float(mean)

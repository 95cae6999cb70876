"""An engine summary: settings, statistics and a numbered list of layers.

It is read as words, since pasting it often takes its line breaks away.
"""

import re
from collections import Counter
from itertools import islice, pairwise

from icount.errors import InputError
from icount.importers.tensorrt import model
from icount.importers.tensorrt.logs import Line, cut_off, read_lines
from icount.importers.tensorrt.model import MAX_LAYERS, EngineFile, Layer, check_count

_MARKS = re.compile(r"--\s+Resolved\s+TRT\s+Profile|==\s+(?:TensorRT\s+Engine|Layer\s+List)\s+==")
_LIST = re.compile(r"==\sLayer\sList\s==")
_SETTING = re.compile(r"(?<!\S)([A-Z][A-Z0-9_]*)=(\S+)")
_TOTAL = re.compile(r"Total\sLayers:\s(\d{1,9})\b")
_TALLY = re.compile(r"(?<!\S)([^\s:]+)\s?:\s(\d{1,9})(?!\S)")
# A name holds numbers too, as in `Input Tensor 0 to`, but none with a kind and a type after it.
_ROW = re.compile(
    r"(?<!\S)(\d{1,9})\s(?!to\s)(\w+)\s"
    r"([-\u2013\u2014]|N/A|(?i:Half|B?Float|Bool|Unknown|Mixed|(?:FP|BF|U?Int)\d)\S*)\s"
)


def recognises(text: str) -> bool:
    return bool(_MARKS.search(text))


def read(text: str, source: str) -> EngineFile:
    lines = read_lines(text, source)
    words = "\n".join(" ".join(line.text.split()) for line in lines)
    head, *lists = _LIST.split(words)
    if len(lists) > 1:
        raise InputError(f"{source} holds {len(lists)} engines: give each a file of its own")
    rows = list(islice(_ROW.finditer(lists[0]), MAX_LAYERS + 1)) if lists else []
    check_count(len(rows), source)
    if not rows:
        raise cut_off(source, lines[-1], "before the first layer")
    found = EngineFile(source, graph=_layers(rows), settings=dict(_SETTING.findall(head)))
    if tensors := _tally(head, "Precision"):
        found.settings["tensors"] = ", ".join(f"{name} {n:,}" for name, n in tensors.items())
    _check(found, head, [int(row[1]) for row in rows], lines[-1])
    return found


def _layers(rows: list[re.Match[str]]) -> list[Layer]:
    text = rows[0].string
    found = [text[row.end() : after.start()] for row, after in pairwise(rows)]
    last = text[rows[-1].end() :].partition("====")[0]
    lined = all(text[row.start() - 1] == "\n" for row in rows)
    found.append(last.partition("\n")[0] if lined else last)
    return [
        Layer(" ".join(name.split()), row[2], model.precision([row[3]]))
        for row, name in zip(rows, found, strict=True)
    ]


def _tally(head: str, title: str) -> dict[str, int]:
    section = head.replace("\n", " ").partition(f"{title} Statistics")[2].lstrip(" =")
    return {name: int(count) for name, count in _TALLY.findall(section.partition("==")[0])}


def _check(found: EngineFile, head: str, numbers: list[int], last: Line) -> None:
    source, count = found.source, len(numbers)
    stated = int(total[1]) if (total := _TOTAL.search(head)) else None
    gap = next(((a, b) for a, b in pairwise(numbers) if b != a + 1), None)
    if stated is not None and count < stated and numbers[-1] + 1 < stated:
        raise cut_off(source, last, f"after {count:,} of its {stated:,} layers")
    name = found.graph[-1].name
    if name.count("{") > name.count("}"):
        raise cut_off(source, last, "in the name of its last layer")
    faults = [f"layer {gap[1]} follows layer {gap[0]}"] if gap else []
    if stated is not None and stated != count:
        faults.append(f"the header says {stated:,} layers, and the list has {count:,}")
    kinds, tally = Counter(layer.kind or "" for layer in found.graph), _tally(head, "Layer Type")
    faults += [
        f"the header says {tally.get(kind, 0):,} {kind}, and the list has {kinds[kind]:,}"
        for kind in ({**tally, **kinds} if tally else ())
        if tally.get(kind, 0) != kinds[kind]
    ]
    if faults:
        found.warnings.append(f"{source}: {'; '.join(faults[:5])}. The rows are what is counted")

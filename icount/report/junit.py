"""A comparison as JUnit XML. It holds a failure or an error exactly when the exit code is not 0."""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from icount.compare.model import CaseComparison, Comparison, may_be_noise
from icount.report import findings, wording
from icount.report.wording import lines_of
from icount.results.run import last_line

_SUITE = "icount"
_WHOLE = "(comparison)"
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def comparison_junit(comparison: Comparison) -> str:
    root = Element("testsuites", name=_SUITE)
    suite = SubElement(root, "testsuite", name=_SUITE)
    for case in comparison.cases:
        _add_case(suite, case)
    for name, reason in comparison.skipped.items():
        SubElement(_test(suite, name), "skipped", message=wording.printable(reason))
    if comparison.exit_code and not any(case.fails for case in comparison.cases):
        message = wording.printable(comparison.outcome)
        SubElement(_test(suite, _WHOLE), "error", type="no answer", message=message).text = message
    totals = {name: str(len(suite.findall(f"*/{tag}"))) for name, tag in _COUNTED.items()}
    suite.attrib.update(tests=str(len(suite)), **totals, time="0")
    # The schema of Jenkins's xUnit, which pytest follows, has no `skipped` on the root.
    root.attrib.update({name: suite.attrib[name] for name in ("tests", "failures", "errors")})
    SubElement(suite, "system-out").text = wording.printable(findings.conclusion(comparison))
    if comparison.warnings:
        SubElement(suite, "system-err").text = lines_of("\n".join(comparison.warnings))
    ElementTree.indent(root)
    # In ASCII, so that the declaration holds whatever the encoding of stdout.
    body = ElementTree.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _test(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=_SUITE, name=wording.printable(name), time="0")


def _add_case(suite: Element, case: CaseComparison) -> None:
    test = _test(suite, case.id)
    where = [f"from {place.heading}" for place in wording.places(case.causes[:1]) if place.heading]
    said = [f"{findings.verdict(case)}: {last_line(case.reason)}", *where]
    message = wording.printable(", ".join(said))
    text = lines_of("\n".join(_detail_lines(case)))
    if case.fails:
        tag = "failure" if case.comparable and case.verdict != "failed" else "error"
        SubElement(test, tag, type=case.verdict, message=message).text = text
        return
    merely_slower = case.reference and case.verdict == "regressed" and not case.accepted
    if case.verdict not in ("unchanged", "improved") and not merely_slower:
        SubElement(test, "skipped", message=message)
    SubElement(test, "system-out").text = text


def _detail_lines(case: CaseComparison) -> Iterator[str]:
    yield f"{findings.verdict(case)}: {case.reason}"
    for metric, change in findings.shown(case).items():
        parts = [
            f"{metric}: {findings.old_to_new(metric, change)}",
            findings.size(change, metric),
            findings.bounds(change, metric),
            "(unsettled, and may be noise)" * may_be_noise(metric, change),
        ]
        yield " ".join(filter(None, parts))
    yield from wording.cause_lines(case.causes)
    yield from (remark for remark in findings.remarks(case) if remark != case.reason)

"""The checks as JUnit XML, which CI systems show as test results."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from reportgen.analysis.core.checks import Check
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.report import Report
from reportgen.sections.digest import build_digest

# XML 1.0 cannot hold these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _element(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: object
) -> ElementTree.Element:
    values = {key: _FORBIDDEN.sub("\ufffd", str(value)) for key, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, values)
    element.text = _FORBIDDEN.sub("\ufffd", text)
    return element


def _counts(checks: Sequence[Check]) -> dict[str, str]:
    failures = sum(not check.passed for check in checks)
    return {"tests": str(len(checks) or 1), "failures": str(failures), "errors": "0"}


def _summary_lines(report: Report) -> list[str]:
    """What the gate found. A verdict on runs alone is no test result."""
    digest = build_digest(report)
    lines: list[str] = []
    if report.comparison or digest.outcome == "invalid":
        lines += map(to_plain_text, (digest.headline, *digest.other_parts, digest.basis))
    if report.comparison:
        lines += report.comparison.cautions
    return list(filter(None, [*lines, to_plain_text(digest.gate_settings)]))


def render_junit(report: Report) -> bytes:
    checks = report.checks
    root = ElementTree.Element("testsuites", {"name": "reportgen", **_counts(checks)})
    skipped = sum(check.outcome == "inconclusive" for check in checks) if checks else 1
    suite = _element(root, "testsuite", "", name=report.title, **_counts(checks), skipped=skipped)
    for check in checks:
        case = _element(
            suite, "testcase", classname=f"reportgen.{check.kind}", name=check.name, time=0
        )
        message = to_plain_text(check.message)
        if not check.passed:
            kind = "invalid" if check.outcome == "invalid" else check.kind
            _element(case, "failure", message, message=message, type=kind)
        elif check.outcome == "inconclusive":
            _element(case, "skipped", message=f"inconclusive: {message}")
        _element(case, "system-out", message)
    if not checks:
        # Some CI systems fail a job whose results hold no test.
        case = _element(suite, "testcase", classname="reportgen.budget", name="budgets", time=0)
        _element(case, "skipped", message="No --budget was given.")
    if lines := _summary_lines(report):
        _element(suite, "system-out", "\n".join(lines))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"

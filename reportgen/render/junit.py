"""The checks as JUnit XML, which CI systems show as test results."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from reportgen.analysis.core.checks import Check, describe_settings
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.report import Report, headline_of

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


def render_junit(report: Report) -> bytes:
    checks, comparison = report.checks, report.comparison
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
    lines = [to_plain_text(headline_of(report))]
    if comparison:
        lines += [
            to_plain_text(part.headline) for part in comparison.parts if part is not comparison.lead
        ]
        lines += [to_plain_text(comparison.lead.basis), *comparison.cautions]
    lines.append(to_plain_text(describe_settings(report.gate.settings)))
    if any(lines):
        _element(suite, "system-out", "\n".join(filter(None, lines)))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"

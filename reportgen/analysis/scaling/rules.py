"""Runs the rules of a scaling study."""

from dataclasses import replace

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.scaling import findings
from reportgen.analysis.scaling.curve import ScalingCurve

STUDY_RULES: tuple[findings.StudyRule, ...] = rules_in(findings)


def run_study_rules(curve: ScalingCurve, thresholds: Thresholds) -> list[Finding]:
    """Return no findings unless the mode is known: strong and weak judge times differently."""
    if curve.reading is None or not curve.series.is_curve:
        return []
    return [
        replace(finding, threshold=max(given, finding.threshold))
        for rule in STUDY_RULES
        if not thresholds.is_off(rule.id)
        for finding in rule.check(curve, curve.reading)
        if finding.value >= (given := thresholds.of(rule.id, 0))
    ]

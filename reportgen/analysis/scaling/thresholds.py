"""The user's thresholds, applied to the findings of a scaling study."""

from dataclasses import replace

from reportgen.analysis.findings.ranking import findings_table
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.scaling.study import ScalingStudy


def with_thresholds(study: ScalingStudy, thresholds: Thresholds) -> ScalingStudy:
    if not study.findings:
        return study
    kept = {
        row: replace(finding, threshold=max(thresholds.of(finding.id, 0), finding.threshold))
        for row, finding in enumerate(study.findings)
        if not thresholds.is_off(finding.id) and finding.value >= thresholds.of(finding.id, 0)
    }
    findings = list(kept.values())
    table = findings_table(findings)
    revisions = study.tables["scaling_findings"]["revision"].iloc[list(kept)]
    table.insert(0, "revision", revisions.reset_index(drop=True))
    return replace(study, findings=findings, tables={**study.tables, "scaling_findings": table})

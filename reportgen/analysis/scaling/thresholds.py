"""The user's thresholds, applied to the findings of a scaling study."""

from dataclasses import replace

from reportgen.analysis.core.rules import findings_table
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.scaling.findings import BLAMED_SHARE, NOISY, SUPERLINEAR
from reportgen.analysis.scaling.laws import MIN_SLOWDOWN
from reportgen.analysis.scaling.study import ScalingStudy
from reportgen.errors import InputError
from reportgen.units import percent

# The study's own thresholds. Its verdict rests on them too, so a finding can only be made rarer.
_MIN_THRESHOLDS = {
    "scaling_region": BLAMED_SHARE,
    "scaling_uneven": BLAMED_SHARE,
    "scaling_slowdown": MIN_SLOWDOWN,
    "scaling_superlinear": SUPERLINEAR,
    "scaling_noise": NOISY,
}


def check_threshold(id: str, share: float) -> None:
    if id not in _MIN_THRESHOLDS:
        raise InputError(f"--finding {id}: its threshold is fixed; it can only be switched off")
    if share < _MIN_THRESHOLDS[id]:
        raise InputError(
            f"--finding {id}: its threshold cannot be below {percent(_MIN_THRESHOLDS[id])}"
        )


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

"""Select and run the rules for a run, rank their findings and make the findings table."""

import pandas as pd

from reportgen.analysis import registry
from reportgen.analysis.core.findings.hotspot import dominant_hotspot
from reportgen.analysis.core.findings.recording_quality import broken_stacks, unresolved_symbols
from reportgen.analysis.core.findings.thread_imbalance import thread_imbalance
from reportgen.analysis.core.findings.tiny_calls import tiny_calls
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.findings.deduplication import without_symptoms
from reportgen.analysis.findings.finding import SEVERITIES, Finding, Rule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.labels import mixed_threads_note

__all__ = ["Finding", "checked_rule_labels", "findings_table", "rank_findings", "run_rules"]

# Each rule, under the words that a report uses to say what was checked.
RULES: dict[str, Rule] = {
    "a dominant hotspot": dominant_hotspot,
    "thread imbalance": thread_imbalance,
    "very many tiny calls": tiny_calls,
    "unresolved symbols": unresolved_symbols,
    "broken stacks": broken_stacks,
}


def rules_for(analysis: RunAnalysis) -> dict[str, Rule]:
    """Return the rules that apply, by label. Topics' rules are imported on demand."""
    rules: dict[str, Rule] = {}
    if mixed_threads_note(analysis.run):
        return rules
    if analysis.has_mpi:
        from reportgen.analysis.topics.mpi import findings as mpi

        rules |= mpi.RULES
    if analysis.has_openmp:
        from reportgen.analysis.topics.openmp import findings as openmp

        rules |= openmp.RULES
    for topic in registry.present_topics(analysis):
        rules |= topic.RULES
    return rules if registry.replaces_cost_sentence(analysis) else rules | RULES


def checked_rule_labels(analysis: RunAnalysis) -> list[str]:
    """Return the labels of the rules that have data to check in this run."""
    idle: set[Rule] = set()
    if not any(metric.sampled for metric in analysis.metrics):
        idle.add(broken_stacks)
    if analysis.primary is None and not analysis.busy_intervals:
        from reportgen.analysis.topics.source.tuned_libraries import tuned_library

        idle |= {*RULES.values(), tuned_library}
    return [words for words, rule in rules_for(analysis).items() if rule not in idle]


def run_rules(analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> list[Finding]:
    """The findings of all rules, the most valuable first."""
    found = [f for rule in rules_for(analysis).values() for f in rule(analysis, thresholds)]
    return rank_findings(without_symptoms([f for f in found if not thresholds.is_off(f.id)]))


def rank_findings(found: list[Finding]) -> list[Finding]:
    return sorted(found, key=lambda f: (-(f.gain_s or 0), SEVERITIES.index(f.severity)))


def findings_table(findings: list[Finding]) -> pd.DataFrame:
    names = [
        "id",
        "severity",
        "title",
        "gain_s",
        "value",
        "threshold",
        "place",
        "measured",
        "next_step",
    ]
    rows = [
        (
            f.id,
            f.severity,
            to_plain_text(f.title),
            f.gain_s,
            f.value,
            f.threshold,
            f.place,
            to_plain_text(f.measured),
            to_plain_text(f.next_step),
        )
        for f in findings
    ]
    return pd.DataFrame(rows, columns=names).astype({"gain_s": float})

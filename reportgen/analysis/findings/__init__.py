"""What to do next. A rule is a function from an analysed run to its findings."""

import pandas as pd

from reportgen.analysis import topics
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import SEVERITIES, Finding, Rule
from reportgen.analysis.findings.hotspot import dominant_hotspot
from reportgen.analysis.findings.imbalance import thread_imbalance
from reportgen.analysis.findings.quality import broken_stacks, unresolved_symbols
from reportgen.analysis.findings.symptoms import without_symptoms
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.findings.tiny_calls import tiny_calls
from reportgen.analysis.prose import plain
from reportgen.model.labels import mixed_threads_note

__all__ = ["Finding", "checked_for", "find", "findings_table", "ranked"]

# Each rule, under the words that a report uses to say what was checked.
RULES: dict[str, Rule] = {
    "a dominant hotspot": dominant_hotspot,
    "thread imbalance": thread_imbalance,
    "very many tiny calls": tiny_calls,
    "unresolved symbols": unresolved_symbols,
    "broken stacks": broken_stacks,
}


def rules_for(analysed: Analysed) -> dict[str, Rule]:
    """Most are imported only for the runs that they concern."""
    rules: dict[str, Rule] = {}
    if mixed_threads_note(analysed.run):
        return rules
    if analysed.has_mpi:
        from reportgen.analysis.findings import mpi

        rules |= mpi.RULES
    if analysed.has_openmp:
        from reportgen.analysis.findings import openmp

        rules |= openmp.RULES
    for topic in topics.present(analysed):
        rules |= topic.RULES
    return rules if topics.replace_cost(analysed) else rules | RULES


def checked_for(analysed: Analysed) -> list[str]:
    """What the rules look for, but for those that have nothing to look at."""
    idle: set[Rule] = set()
    if not any(metric.sampled for metric in analysed.metrics):
        idle.add(broken_stacks)
    if analysed.primary is None and not analysed.busy_intervals:
        from reportgen.analysis.source.libraries import tuned_library

        idle |= {*RULES.values(), tuned_library}
    return [words for words, rule in rules_for(analysed).items() if rule not in idle]


def find(analysed: Analysed, thresholds: Thresholds = USUAL) -> list[Finding]:
    """The findings of all rules, the most valuable first."""
    found = [f for rule in rules_for(analysed).values() for f in rule(analysed, thresholds)]
    return ranked(without_symptoms([f for f in found if not thresholds.is_off(f.id)]))


def ranked(found: list[Finding]) -> list[Finding]:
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
            plain(f.title),
            f.gain_s,
            f.value,
            f.threshold,
            f.place,
            plain(f.measured),
            plain(f.next_step),
        )
        for f in findings
    ]
    return pd.DataFrame(rows, columns=names).astype({"gain_s": float})

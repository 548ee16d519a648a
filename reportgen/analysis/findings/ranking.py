"""The order of findings, and their table."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.findings.finding import SEVERITIES, Finding

_ABOUT_THE_RECORDING = ("unresolved_symbols", "broken_stacks")


def rank_findings(found: list[Finding]) -> list[Finding]:
    """Return the findings by their gain, and then by their severity.

    That the measurement is not valid comes first, but for the best advice that holds all the same.
    """
    has_cause = any(f.names_cause for f in found)

    def rank(f: Finding) -> tuple[float, ...]:
        # Tiny calls are often only how a named cause looks to a profiler.
        is_last = has_cause and f.id == "tiny_calls"
        gains = -(f.gain_s or 0), -(f.gain_share or 0)
        return is_last, *gains, SEVERITIES.index(f.severity), -(f.cost_s or 0)

    doubts = sorted((f for f in found if f.invalidates), key=rank)
    rest = sorted((f for f in found if not f.invalidates), key=lambda f: (bool(f.doubt), rank(f)))
    leads = bool(rest) and rest[0].severity != "low" and rest[0].id not in _ABOUT_THE_RECORDING
    return [*rest[:leads], *doubts, *rest[leads:]]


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
        "gain_share",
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
            to_plain_text(f.next_step) or None,
            f.gain_share,
        )
        for f in findings
    ]
    columns = dict(zip(names, np.array(rows, object).reshape(-1, len(names)).T, strict=True))
    numbers = {
        name: columns[name].astype(float) for name in ("gain_s", "value", "threshold", "gain_share")
    }
    return pd.DataFrame(columns | numbers, copy=False)

"""The conditions that decide a command's exit code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from reportgen.analysis.prose import Prose, plain


@dataclass(frozen=True)
class Check:
    kind: Literal["regression", "budget"]
    # It stays the same from build to build, so that a CI system can follow it.
    name: str
    passed: bool
    message: Prose


def checks_table(checks: Sequence[Check]) -> pd.DataFrame:
    rows = [(check.kind, check.name, check.passed, plain(check.message)) for check in checks]
    return pd.DataFrame(rows, columns=["kind", "name", "passed", "message"])


def failed_first(checks: Sequence[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: check.passed)


def tally(checks: Sequence[Check]) -> str:
    failed, count = sum(not check.passed for check in checks), len(checks)
    if count == 1:
        return "The check failed." if failed else "The check passed."
    return f"{failed} of {count} checks failed." if failed else f"All {count} checks passed."

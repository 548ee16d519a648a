"""The column `diagnostics.state` for bundles that were written without it.

Their messages are stored data and no longer change, so they can be matched by their words.
"""

import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from reportgen.model.schema import Level, RunState

_LOST_DATA = re.compile(
    r"cut off|^Only the first (?:part|\d)|^Skipped|missing|damaged beyond|what follows was skipped"
    r"|lacks the events|has no end|read only a part|is empty or no TAU|Damaged packets"
)
_AFTER_ALL_EVENTS = "What follows the events"


def _state(row: Mapping[str, Any]) -> RunState | None:
    message = str(row.get("message"))
    if row.get("source") == "record" and row.get("level") == Level.ERROR:
        return RunState.FAILED
    if row.get("source") == "record" and message.endswith(", and the program was stopped."):
        return RunState.STOPPED
    if row.get("repair") and _LOST_DATA.search(message):
        return None if message.startswith(_AFTER_ALL_EVENTS) else RunState.INCOMPLETE
    return None


def with_states(diagnostics: pa.Table) -> pa.Table:
    states = pa.array(map(_state, diagnostics.to_pylist()), pa.string())
    return diagnostics.append_column("state", states)

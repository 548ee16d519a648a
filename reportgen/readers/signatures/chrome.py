"""Detection of Trace Event files."""

import re

from reportgen.readers.source import Source

EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[')
_ARRAY_OF_EVENTS = re.compile(rb'\[[\s,]*\{.*?"ph"\s*:', re.DOTALL)
_EMPTY_ARRAY = re.compile(rb"\[[\s,]*+\]?[\s,]*")
# Scripts that print a comma with every event leave some where JSON allows none.
SEPARATORS = b", \t\r\n"


def recognises(source: Source) -> bool:
    head = source.text_head.lstrip(SEPARATORS)
    if head.startswith(b"["):
        return bool(_ARRAY_OF_EVENTS.match(head) or _EMPTY_ARRAY.fullmatch(head))
    if not head.startswith(b"{"):
        return False
    tail = b""
    for chunk in source.text_chunks():
        if EVENTS_KEY.search(tail + chunk):
            return True
        tail = (tail + chunk[-100:])[-100:]
    return False

"""How a Trace Event file is told from others."""

import re

from reportgen.readers.source import Source

EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[')
_ARRAY_OF_EVENTS = re.compile(rb'\s*\[\s*\{.*?"ph"\s*:', re.DOTALL)


def recognises(source: Source) -> bool:
    head = source.text_head.lstrip()
    if head.startswith(b"["):
        return bool(_ARRAY_OF_EVENTS.match(head)) or re.fullmatch(rb"\[\s*\]?\s*", head) is not None
    if not head.startswith(b"{"):
        return False
    tail = b""
    for chunk in source.text_chunks():
        if EVENTS_KEY.search(tail + chunk):
            return True
        tail = (tail + chunk[-100:])[-100:]
    return False

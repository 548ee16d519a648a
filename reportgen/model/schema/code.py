"""The text of hot functions, and what leads to it."""

from reportgen.model.schema.fields import ADDRESS, FLAG, LONG, TEXT, ref

FIELDS = {
    # A stretch of a source file. `doubt` says why it may not be the one that ran.
    "sources": [
        ref("function", "functions"),
        ("file", TEXT),
        ("first_line", LONG),
        ("text", TEXT),
        ("doubt", TEXT),
    ],
    # `number` counts a function's instructions from 0, so a jump in it shows what was left out.
    "instructions": [
        ref("function", "functions"),
        ("address", ADDRESS),
        ("text", TEXT),
        ("in_loop", FLAG),
        ("number", LONG),
        ("doubt", TEXT),
    ],
    # A frame's distance from its symbol as recorded, and its instruction's address in the binary.
    "sites": [ref("frame", "frames"), ("offset", LONG), ("address", ADDRESS)],
    # Code in a process's memory: `bytes` from `offset` in the file lay at `start`.
    "mappings": [
        ("path", TEXT),
        ("start", ADDRESS),
        ("bytes", ADDRESS),
        ("offset", ADDRESS),
        ("build_id", TEXT),
    ],
}

"""The text of hot functions."""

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
    "instructions": [
        ref("function", "functions"),
        ("address", ADDRESS),
        ("text", TEXT),
        ("in_loop", FLAG),
    ],
}

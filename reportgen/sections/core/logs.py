"""What the program printed, and the logs that the user attached."""

from typing import Any

from reportgen.model.schema import NONE
from reportgen.readers.logs import is_gap
from reportgen.sections.blocks import Block, Log, SectionContent, Text, Widget
from reportgen.sections.context import Context
from reportgen.units import format_count, format_value, shorten

_MAX_CHARACTERS = 1 << 21
# On paper and without scripts.
_STATIC_LOGS, _STATIC_LINES, _STATIC_WIDTH = 4, 20, 240
_STDERR_TAIL_LINES = 5


def _files(context: Context) -> list[dict[str, Any]]:
    places, rows = context.analysis.tracks["place"], context.analysis.run["logs"].to_pylist()
    several = len({row["track"] for row in rows} - {NONE}) > 1
    files = []
    for row in rows:
        name, text = row["name"] or "log", (row["text"] or "").rstrip()
        if several and row["track"] != NONE:
            name = f"{places[row['track']]}: {name}"
        note = format_value(row["bytes"] or len(text), "bytes")
        if any(map(is_gap, text.split("\n"))):
            note += ", of which the start and the end are kept"
        files.append({"name": name, "text": text, "note": note})
    return files


def _log_tail(file: dict[str, Any]) -> Log:
    lines = file["text"].split("\n")
    note = file["note"]
    if len(lines) > _STATIC_LINES:
        note += f". Its last {_STATIC_LINES} lines:"
    return Log(file["name"], [shorten(one, _STATIC_WIDTH) for one in lines[-_STATIC_LINES:]], note)


def stderr_tail(context: Context) -> list[Log]:
    """The last lines of stderr, for the first screen of a program that failed."""
    errors = [one["text"] for one in _files(context) if one["name"] == "stderr" and one["text"]]
    lines = [line for text in errors[:1] for line in text.split("\n") if line.strip()]
    last = [shorten(line, _STATIC_WIDTH) for line in lines[-_STDERR_TAIL_LINES:]]
    return [Log("The end of stderr", last, "")] if last else []


def section(context: Context) -> SectionContent | None:
    files = _files(context)
    empty = [file["name"] for file in files if not file["text"]]
    kept, room, left_out = [], _MAX_CHARACTERS, 0
    for file in files:
        if len(file["text"]) > room:
            left_out += 1
        elif file["text"]:
            kept.append(file)
            room -= len(file["text"])
    if not kept:
        return None
    static: list[Block] = [*map(_log_tail, kept[:_STATIC_LOGS])]
    if more := len(kept[_STATIC_LOGS:]):
        static.append(Text((f"The interactive page has {format_count(more, 'more file')}.",)))
    blocks: list[Block] = [Widget("logs", static)]
    if left_out:
        blocks.append(
            Text((f"A bundle keeps {format_count(left_out, 'more file')} than fit here.",))
        )
    if empty:
        blocks.append(Text((f"Empty: {shorten(', '.join(empty), _STATIC_WIDTH)}.",)))
    guide = (
        "What the program printed, and the files given with --log. The search covers all of them. "
        "Values that may be secrets are masked as ***."
    )
    return SectionContent(guide, blocks, {"logs": kept})

import re

from reportgen.readers.source import Source

# The program's own output may come first, and be long.
_TAIL_BYTES = 1 << 16
_TITLE = rb"(?m)^[ \t]*Performance counter stats for "
_MARKS = (
    _TITLE,
    rb'(?m)^[ \t]*\{.{0,200}"counter-value" ?:',
    rb"(?m)^[ \t]*\d+[.,]\d+ (?:\+- \S+ )?seconds time elapsed",
    rb"(?m)\A# started on \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\s*$",
    # Text with intervals, or without its title.
    rb"(?m)^#[ \t]+time[ \t].{0,60}(?:counts[ \t]+(?:unit[ \t]+)?events|retiring|insn per cycle)",
    rb"(?m)^[ \t]*\d+\.\d{9} .{0,60}(?:\d|counted>) (?:msec|MiB|ns|Joules| {4}) +[a-zA-Z][\w/-]+",
    rb"(?m)^[ \t]*\d[^a-zA-Z\n#]{0,30} (?:msec (?:task|cpu)-clock| (?:cycles|instructions))"
    rb"(?::\w+)? +#",
    # CSV: a value, its unit, the event, and later the time and the share in which it ran.
    rb"(?m)^[^\n]{0,60}?(?:\d|(?:counted|supported)>)([^\w\s.%\"-]{1,3}|\t)[A-Za-z]{0,6}\1"
    rb"[A-Za-z][^\n]{0,160}?\1\d+\1\d{1,3}[.,]\d\d(?:\1[-\d.,]*\1[^\n]{0,60})?$",
    # A spreadsheet drops the share's decimals, and gives long numbers an exponent.
    rb"(?m)^[^\n]{0,60}?\d([,;\t])(?:msec)?\1(?:task-clock|cycles|instructions)(?::\w+)?\1"
    rb"\d[\d.,]*(?:E\+\d\d)?\1\d{1,3}\b",
    # CSV between blanks. Aligned tables look alike, so it takes a usual event or share.
    rb"(?m)^[^\n]{0,60}?\d (?:msec|ns|MiB|Joules|) (?:[A-Za-z]\S{0,160} (?:\S+ )?\d{5,} 100"
    rb"|\S{0,40}(?:-clock|cycles|instructions|-misses|/)\S{0,120} (?:\S+ )?\d{5,} \d\d?)[.,]\d\d\b",
    # Tables of metrics, as CSV and JSON.
    rb"(?m)^[^\d\n]{0,200}(?:bad speculation|tma_bad_speculation|insn per cycle)[,;]",
    rb'(?m)^\{".{0,400}(?:bad[ _]speculation|insn per cycle)" : "',
)
_HINTS = (b"counter", b"time", b"started on", b"-clock", b"cycle", b"instructions", b"speculation")
_PERCENTAGE = re.compile(rb"\d(?:[^\w\s.]{1,3}|[\t ])\d{1,3}[.,]\d\d\b|^ *\d+\.\d{9} ", re.M)
_SCANNED_BYTES = 1 << 13


def is_perf_stat(source: Source) -> bool:
    head = source.text_head.replace(b"\r", b"\n")
    if b"\0" in head[:_SCANNED_BYTES] or head.startswith(b"# ========"):
        return False
    if _has_title(head):
        return True
    start = head[:_SCANNED_BYTES]
    is_likely = any(hint in start for hint in _HINTS) or _PERCENTAGE.search(start)
    if is_likely and any(re.search(mark, start) for mark in _MARKS):
        return not _is_table(start)
    return _has_title(_tail(source))


def _is_table(start: bytes) -> bool:
    """perf's rows have no line of column names, other than that of its metrics."""
    first = start.lstrip().partition(b"\n")[0]
    is_header = re.fullmatch(
        rb'"?[A-Za-z][^,;\t\n]{0,40}(?:[,;\t] ?"?[A-Za-z][^,;\t\n]*){2,}', first
    )
    return bool(is_header and not re.search(rb"perf|speculation|per cycle|elapsed\n", start))


def _has_title(text: bytes) -> bool:
    return b"Performance counter stats" in text and bool(re.search(_TITLE, text))


def _tail(source: Source) -> bytes:
    try:
        with source.path.open("rb") as file:
            file.seek(max(0, source.path.stat().st_size - _TAIL_BYTES))
            return file.read()
    except OSError:
        return b""

"""The tables, summary, rules and sentences of file I/O."""

import pandas as pd

from reportgen.analysis.core.declarations import Summary, TopicResults
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.core.time_parts import Part, TimeParts
from reportgen.analysis.findings.finding import MIN_GAIN_SHARE, has_rough_length
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.file_io import has_only_io, job_findings, request_findings, tables
from reportgen.analysis.topics.file_io import sum_without_overlap as total
from reportgen.analysis.topics.file_io.accesses import accesses
from reportgen.analysis.topics.file_io.times import has_overlapping_threads, io_time, process_count
from reportgen.model.labels import diagnostics_with_state
from reportgen.model.schema import RunState
from reportgen.model.schema.file_io import READ, WRITE
from reportgen.units import format_count, format_value, percent

# The slowest rank is worth a word if it takes this many times the mean.
_NOTABLY_SLOWER = 1.2


def _tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {
        "file_io_totals": tables.totals_table(analysis),
        "file_io_layers": tables.layers_table(analysis),
        "file_io": tables.files_table(analysis),
        "file_io_ranks": tables.ranks_table(analysis),
        "file_io_sizes": tables.sizes_table(analysis),
    }


def _moved_bytes(analysis: RunAnalysis, mode: str) -> int | None:
    rows = accesses(analysis)
    rows = rows[rows["mode"] == mode]
    # Counters and traces would show a direction if it occurred. A profile may not measure it.
    is_covered = any(len(analysis.run[name]) for name in ("file_records", "file_operations"))
    is_known = rows["bytes"].notna().any() or (is_covered and rows.empty)
    return round(total(rows, "bytes")) if is_known else None


@cached_per_run
def summary_metrics(analysis: RunAnalysis) -> Summary:
    read, written = (_moved_bytes(analysis, mode) for mode in (READ, WRITE))
    found: dict[str, float | None] = {"file_read_bytes": read, "file_written_bytes": written}
    if time := io_time(analysis):
        moved, elapsed = (read or 0) + (written or 0), analysis.run.elapsed_s
        found |= {
            "file_io_s": time.mean_s,
            "file_io_max_s": time.slowest_s,
            "file_io_share": time.mean_s / elapsed if elapsed else None,
            "file_io_bytes_per_s": moved / time.slowest_s if moved and time.slowest_s else None,
        }
    return found


def _time_parts(analysis: RunAnalysis) -> TimeParts | None:
    share, ranks = summary_metrics(analysis).get("file_io_share"), process_count(analysis)
    if share is None or not has_only_io(analysis) or has_rough_length(analysis):
        return None
    subject = f"the mean of {format_count(ranks, 'rank')}" if ranks > 1 else ""
    return TimeParts.of({Part.IO: share, Part.NOT_RECORDED: 1 - share}, subject)


def _describe_share(analysis: RunAnalysis) -> str:
    time, elapsed = io_time(analysis), analysis.run.elapsed_s
    if has_overlapping_threads(analysis):
        return (
            "Threads overlap in file I/O, so the recording does not tell how long it holds the "
            "run up."
        )
    if not (time and elapsed):
        return ""
    bound = "at least " * has_rough_length(analysis)
    words = f"File I/O takes {bound}{percent(time.mean_s / elapsed)} of the run"
    if diagnostics_with_state(analysis.run, RunState.INCOMPLETE):
        return f"{words} as far as it was recorded, but records are missing."
    if time.slowest_s < MIN_GAIN_SHARE * elapsed and not bound:
        return f"{words}, so faster I/O would gain little."
    if time.slowest_s > _NOTABLY_SLOWER * time.mean_s:
        slowest = percent(time.slowest_s / elapsed)
        return f"{words} on an average rank, and {bound}{slowest} on the slowest."
    return f"{words}."


def _sentence(analysis: RunAnalysis) -> Prose:
    """Where functions were measured, they tell where the time went."""
    if not has_only_io(analysis):
        return ()
    summary = summary_metrics(analysis)
    amounts = (("read", summary["file_read_bytes"]), ("wrote", summary["file_written_bytes"]))
    moved = " and ".join(f"{verb} {format_value(n, 'bytes')}" for verb, n in amounts if n)
    words = f"{_describe_share(analysis)} {f'The program {moved}.' if moved else ''}".strip()
    return (words,) if words else ()


RESULTS = TopicResults(
    tables=_tables,
    summary_metrics=summary_metrics,
    rules=rules_in(request_findings, job_findings),
    time_parts=_time_parts,
    sentence=_sentence,
    explains_time=has_only_io,
)

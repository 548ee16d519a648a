"""File I/O by layer, size of request, time, file and rank."""

from reportgen.analysis.topics.file_io import has_only_io
from reportgen.analysis.topics.file_io.times import process_count
from reportgen.sections.blocks import Block, Charts, Column, Figure, Figures, SectionContent, Table
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart, recorded_figure
from reportgen.sections.topics.file_io import charts
from reportgen.units import percent

_LAYER = Column(
    "layer", "Layer", "The interface: POSIX, MPI-IO, or STDIO (also called ISO C)", "word"
)
_CALLS = Column("calls", "Calls", "How many operations there were", "count")
_BYTES = Column("bytes", "Size", "Their summed size", "bytes")
_TIME = Column("time_s", "Time", "Their duration, summed over ranks and threads", "s")
_RATE = Column("bytes_per_s", "Rate", "Size divided by time: the rate of one thread", "bytes/s")
_LAYERS = (
    _LAYER,
    Column("files", "Files", "How many files were used", "count"),
    Column("bytes", "Size", "The bytes that were read and written", "bytes"),
    Column("mean_s", "Mean time", "The time in this layer of an average rank or process", "s"),
    Column("max_s", "Longest time", "The same for the slowest; with shared files an estimate", "s"),
    Column("bytes_per_s", "Bandwidth", "Size divided by the longest time", "bytes/s"),
    Column("metadata_calls", "Metadata calls", "Opens, status calls and seeks", "count"),
    Column("metadata_mean_s", "Metadata time", "Their part of the mean time, with closes", "s"),
)
_TOTALS = (
    _LAYER,
    Column("mode", "Mode", "Read or write", "word"),
    _CALLS,
    _BYTES,
    Column("mean_bytes", "Mean size", "Size divided by calls", "bytes"),
    _TIME,
    _RATE,
)
_FILES = (
    Column("file", "File", "As the program opened it", "name"),
    Column("function", "Call", "The function that read or wrote", "word"),
    _LAYER,
    Column("mode", "Mode", "Read, write, flush, or metadata: open, close, status, seek", "word"),
    *(_CALLS, _BYTES, _TIME, _RATE),
    Column("processes", "Processes", "How many processes took part", "count"),
)
_RANKS = (
    Column("process", "Process", "A rank, or the sum for the files that all ranks opened", "word"),
    Column("read_bytes", "Read", "The bytes that it read", "bytes"),
    Column("written_bytes", "Written", "The bytes that it wrote", "bytes"),
    Column("calls", "Calls", "Its reads and writes", "count"),
    Column("time_s", "Time", "Its time in I/O, in which no layer counts twice", "s"),
    Column("metadata_s", "Metadata time", "The part in opens, closes, status calls and seeks", "s"),
    Column("bytes_per_s", "Rate", "Bytes divided by time", "bytes/s"),
)
_GUIDE = (
    "MPI-IO does its work through POSIX, so rows of different layers do not add up. The figures "
    "at the top and the ranks' rows count each file in one layer only. Many calls at a low rate "
    "mean that the pieces are too small. Times are those of the calls: data that stays in a cache "
    "looks faster than the disk is, and memory-mapped files are not seen."
)
_SHARED_NOTE = (
    "The row “all ranks” has what the recording holds only as a sum, for files that all ranks "
    "opened. That is in none of the other rows."
)


def _figures(context: Context) -> list[Figure]:
    summary, has_several = context.report.summary, process_count(context.analysis) > 1
    share = summary["file_io_share"]
    details = [f"{percent(share)} of the run"] if share is not None else []
    details += ["on average" if details else "mean"] if has_several else []
    slowest = recorded_figure(summary, "file_io_max_s", "Longest I/O time", "s", "of any rank")
    return [
        *recorded_figure(summary, "file_io_s", "I/O time", "s", " ".join(details)),
        *(slowest if has_several else ()),
        *recorded_figure(summary, "file_read_bytes", "Read", "bytes"),
        *recorded_figure(summary, "file_written_bytes", "Written", "bytes"),
        *recorded_figure(summary, "file_io_bytes_per_s", "Bandwidth", "bytes/s", "while in I/O"),
    ]


def summary_part(context: Context) -> SummaryPart:
    """Beside functions, the first screen has I/O as one of their classes."""
    if not has_only_io(context.analysis):
        return SummaryPart()
    return SummaryPart(
        {Slot.HOST: [], Slot.USAGE: [], Slot.OTHER: _figures(context)},
        panels=[charts.files_panel(context)],
    )


def _table(context: Context, name: str, title: str, columns: tuple[Column, ...]) -> list[Table]:
    rows = context.table(name)
    if rows.empty:
        return []
    has_shared = name == "file_io_ranks" and context.analysis.run["file_records"].num_rows > 0
    return [
        Table(
            name.replace("_", "-"),
            title,
            [column for column in columns if rows[column.key].notna().any()],
            rows,
            interactive=name in ("file_io", "file_io_ranks"),
            note=_SHARED_NOTE if has_shared and rows["rank"].isna().any() else "",
        )
    ]


def section(context: Context) -> SectionContent | None:
    if context.table("file_io").empty:
        return None
    blocks: list[Block] = [
        Figures(_figures(context)),
        *_table(context, "file_io_layers", "Layers", _LAYERS),
        *_table(context, "file_io_totals", "Reads and writes", _TOTALS),
    ]
    panels, heatmap = charts.panels_and_heatmap(context)
    blocks += [Charts(panels)] if panels else []
    blocks += heatmap
    blocks += _table(context, "file_io", "Files", _FILES)
    blocks += _table(context, "file_io_ranks", "Ranks", _RANKS)
    return SectionContent(_GUIDE, blocks)

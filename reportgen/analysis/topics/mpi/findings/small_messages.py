"""Messages so small and so many that handling them costs more than moving their bytes."""

from collections.abc import Iterator

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.call_paths import call_functions, call_paths
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.mpi.transfers import POINT_TO_POINT, sent_sizes
from reportgen.model.schema import NONE
from reportgen.units import format_count, format_value, percent, seconds

MAX_MESSAGE_BYTES = 1024
MIN_PER_RANK = 1000
# A call for a small message that takes longer is waiting, which larger messages would not mend.
MAX_CALL_S = 20e-6
_BATCH = 10

_SAMPLE = """\
// Before: a message for each value
for (int i = 0; i < n; i++)
    MPI_Send(&value[i], 1, MPI_DOUBLE, peer, tag, comm);
// After: one message for all of them
MPI_Send(value, n, MPI_DOUBLE, peer, tag, comm);"""


def _handling_time(analysis: RunAnalysis) -> tuple[float, float]:
    """On the busiest rank: seconds in point-to-point calls without waiting, and all its seconds."""
    paths, functions = call_paths(analysis), call_functions(analysis)
    # Polling takes as many calls as the wait is long.
    polls = functions["name"].str.match("MPI_(?:Test|Im?probe)")
    paths = paths[paths["function"].isin(functions.index[functions["point_to_point_s"] & ~polls])]
    busy = paths["time_s"].clip(upper=paths["calls"] * MAX_CALL_S)
    by_rank = busy.groupby(paths["process"]).sum()
    if by_rank.empty:
        return 0.0, 0.0
    times = rank_times(analysis)
    return float(by_rank.max()), float((times["time_s"] - times["startup_s"]).max())


def small_messages(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    sent = sent_sizes(analysis)
    sent = sent[sent["kind"] == POINT_TO_POINT]
    small = sent[sent["size"] <= MAX_MESSAGE_BYTES]
    pooled = analysis.run.rank_count if analysis.run.is_pooled else 1
    if small.empty or small.groupby("process")["count"].sum().max() < MIN_PER_RANK * pooled:
        return
    count = small["count"].sum()
    part = count / sent["count"].sum()
    busy, whole = _handling_time(analysis)
    threshold = SMALL_MESSAGES.threshold(thresholds)
    if not whole > 0 or (share := min(1.0, part * busy / whole)) < threshold:
        return
    cost = share * whole / pooled
    gain = cost * (1 - 1 / _BATCH)
    mean = format_value(round((small["size"] * small["count"]).sum() / count), "bytes")
    callers = small.groupby("caller")["count"].sum()
    caller = int(callers.nlargest(1).index[0])
    place = "" if caller == NONE else analysis.name_of(caller)
    origin: Prose = (
        (f" {percent(callers.max() / count)} of them come from ", Name(place), ".") if place else ()
    )
    yield Finding(
        id=SMALL_MESSAGES.id,
        severity=severity_of(analysis, gain),
        title=(f"{format_count(count, 'small message')} take {percent(share)} of the time",),
        value=share,
        threshold=threshold,
        measured=(
            f"{percent(part)} of the point-to-point messages hold at most "
            f"{format_value(MAX_MESSAGE_BYTES, 'bytes')}, and {mean} on average. Their calls take "
            f"about {seconds(cost)} on {'a' if pooled > 1 else 'the busiest'} rank, "
            "without waiting.",
            *origin,
        ),
        place=place or "point-to-point calls",
        next_step=(
            "Collect what goes to the same rank in one buffer, or describe it with a derived "
            "datatype, and send it once.",
        ),
        evidence=Evidence("mpi", "See the message sizes", {"mpi.group": "send_sizes"}),
        gain_s=gain,
        assumption=f"if every {_BATCH} of them were sent as one",
        problem=("The ranks exchange many small messages",),
        remedy=("sending fewer, larger ones",),
        sample=_SAMPLE,
    )


SMALL_MESSAGES = RunRule(
    id="small_messages",
    default_threshold=0.1,
    looks_for="many small messages",
    description=(
        "A rank sends at least 1,000 point-to-point messages of at most 1 KiB. Without waiting "
        "and polling, such messages cost the busiest rank 10 % of the longest rank's time without "
        "start-up."
    ),
    check=small_messages,
)

"""The words and colours of the section on waiting."""

from reportgen.model.schema import Measure
from reportgen.sections.blocks import Column
from reportgen.sections.colours import AMBER, BLUE, CYAN, OLIVE, PURPLE, RED

# Each kind's label, its words after "waiting" in a sentence, and its colour.
KINDS: dict[str, tuple[str, str, str]] = {
    Measure.LATE_SENDER: ("Late sender", "for late senders", AMBER),
    Measure.LATE_RECEIVER: ("Late receiver", "for late receivers", BLUE),
    Measure.WAIT_AT_BARRIER: ("At barrier", "at barriers", RED),
    Measure.WAIT_AT_NXN: ("At N × N", "at all-to-all collectives", PURPLE),
    Measure.LATE_BROADCAST: ("Late broadcast", "for the roots of broadcasts", CYAN),
    Measure.EARLY_REDUCE: ("Early reduce", "at the roots of reductions", OLIVE),
}
GUIDE = (
    "A wait state is the time in an MPI call before the partner that it needs has arrived; a "
    "faster network would not shorten it. Late sender: a receive waits for a send to begin. Late "
    "receiver: a send is blocked until its receive is posted. At barrier and at N × N (such as "
    "MPI_Allreduce): waiting for the last rank. Late broadcast: waiting for the root. Early "
    "reduce: the root waits for the first contribution. The critical path leads back from the "
    "run's end, always to the rank that was waited for; only work on it can shorten the run."
)

PLACES = (
    Column("place", "Call", "The MPI call that waits, and its callers from the inside out", "name"),
    Column("label", "Kind", "What it waits for", "word"),
    Column("time_s", "Waiting", "Summed over the ranks", "s"),
    Column("share", "Waiting %", "As a share of all waiting", "share", bar=True),
    Column("count", "Waits", "How many calls had to wait", "count"),
    Column("waiters", "Who waits", "The ranks that wait here"),
    Column("cause", "For whom", "The rank that is waited for longest, and its share", "word"),
)
CAUSES = (
    Column("name", "Late rank", "A rank that others wait for", "word"),
    Column("time_s", "Waited for", "The others' waiting for it, summed", "s"),
    Column("own_s", "Own delay", "The part in which it was not itself waiting for a rank", "s"),
    Column("share", "Own delay %", "As a share of all ranks' own delays", "share", bar=True),
    Column("waiting_ranks", "Ranks waiting", "How many ranks wait for it", "count"),
    Column("label", "Mostly as", "The kind of wait that it causes most", "word"),
    Column("function", "Meanwhile in", "Where it mostly is while they wait; sampled", "name"),
)
PATH_FUNCTIONS = (
    Column("function", "Function", "A function that runs on the critical path", "name"),
    Column("time_s", "On the path", "Its self time on the path", "s"),
    Column("share", "Path %", "As a share of the path's length", "share", bar=True),
    Column("mean_s", "Mean per rank", "Its self time without waiting, averaged over ranks", "s"),
    Column(
        "imbalance_s",
        "Imbalance",
        "Time on the path beyond that mean: what an even distribution could save",
        "s",
    ),
)
PATH_RANKS = (
    Column("name", "Rank", "A rank that the critical path runs on", "word"),
    Column("time_s", "On the path", "How long the path stays on it", "s"),
    Column("share", "Path %", "As a share of the path's length", "share", bar=True),
)
COVERAGE = (
    Column("function", "Function", "An MPI function that can wait for another rank", "name"),
    Column("time_s", "Time", "Summed over the ranks", "s"),
    Column("matched_s", "Analysed", "In calls whose partners were recorded", "s"),
    Column("inferred_s", "Inferred", "In calls whose partners are inferred or partly missing", "s"),
    Column("not_analysed_s", "Not analysed", "In calls whose waiting is unknown", "s"),
)

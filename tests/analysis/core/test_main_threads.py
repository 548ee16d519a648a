"""Which thread of a process is its main one."""

import pytest

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.builder import RunBuilder
from reportgen.model.schema import TrackKind


def main_thread(process_id, rank, functions):
    """`functions` holds, by thread id, what was measured on that thread, or None."""
    builder = RunBuilder("test")
    process = builder.track(TrackKind.PROCESS, process_id, rank=rank)
    threads = {ident: builder.track(TrackKind.THREAD, ident, parent=process) for ident in functions}
    measured = {threads[ident]: name for ident, name in functions.items() if name}
    builder.set_table(
        "profile",
        track=list(measured),
        stack=[builder.stack([builder.frame(builder.function(n))]) for n in measured.values()],
        metric=[builder.metric("time", "ns", sampled=False)] * len(measured),
        self=[1e9] * len(measured),
    )
    analysis = RunAnalysis(builder.finish("test", "test"))
    main = analysis.main_threads_by_process[process]
    assert analysis.main_threads.to_dict() == ({} if rank is None else {rank: main})
    return int(analysis.tracks["ident"][main])


@pytest.mark.parametrize(
    ("process_id", "rank", "functions", "expected"),
    [
        (1, 1, {0: "solve", 1: "solve"}, 0),
        (1, 1, {0: None, 1: "solve"}, 0),
        (0, 0, {0: "solve", 1: "MPI_Send"}, 1),
        (70, None, {71: "solve", 70: "solve"}, 70),
        (70, None, {71: "MPI_Test", 70: "solve"}, 70),
        (70, None, {70: None, 71: "solve", 72: "solve"}, 71),
        (70, None, {71: "solve", 72: "MPI_Send"}, 72),
    ],
)
def test_main_thread(process_id, rank, functions, expected):
    assert main_thread(process_id, rank, functions) == expected

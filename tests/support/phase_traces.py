"""MPI and OpenMP runs for the timeline. Times are milliseconds."""

from hpc_builders import Trace, ns

from reportgen.model.columns import make_table

CYCLES, INSTRUCTIONS = 3_000_000, 2_000_000


def late_sender():
    """Rank 1 waits 30 for rank 0's message; then rank 0 waits 18 for rank 1 to broadcast."""
    trace = Trace(3)
    trace.call(0, "solve", 0, 40)
    trace.send(0, 1, 40, 42, tag=7, bytes=2048, datatype="<b>MPI_DOUBLE</b>")
    trace.call(1, "solve", 0, 10)
    trace.receive(1, 0, 10, 50, tag=7, bytes=2048, datatype="<b>MPI_DOUBLE</b>")
    trace.call(2, "solve", 0, 30)
    times = [(62, 100), (80, 100), (80, 99)]
    trace.collective("MPI_Bcast", "broadcast", times, root=1, sent=0, received=1024)
    metrics = [
        trace.builder.metric(name, "count", sampled=False)
        for name in ("PAPI_TOT_CYC", "PAPI_TOT_INS")
    ]
    run = trace.run()
    values = {"span": [0, 0], "metric": metrics, "self": [CYCLES, INSTRUCTIONS]}
    node = int(run["tracks"]["kind"].to_pylist().index("host"))
    # 1 MiB in the first half, and 3 MiB in the second.
    counters = {
        "track": [node] * 5,
        "time": [0, ns(50), ns(100), 0, ns(50)],
        "name": ["network"] * 3 + ["power"] * 2,
        "series": [""] * 5,
        "value": [0, 2**20, 2**22, 1500, 250],
        "unit": ["bytes"] * 3 + ["W"] * 2,
        "cumulative": [True] * 3 + [False] * 2,
    }
    return run.with_tables(
        span_values=make_table("span_values", values), counters=make_table("counters", counters)
    )


def team():
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    trace.parallel(0, "loop@a.c:3", 20, 80, [(20, 80), (20, 80)])
    for thread, done in enumerate((40, 79)):
        trace.call(0, "work", 20, done, thread)
        trace.call(0, "!$omp implicit barrier", done, 80, thread)
    return trace.run()


def ring(ranks, steps, start_up=0):
    """Each step takes 10: every rank computes for 6, and then passes a message on for 4."""
    trace = Trace(ranks, [f"node{rank // 16}" for rank in range(ranks)])
    for rank in range(ranks):
        if start_up:
            trace.call(rank, "MPI_Init", 0, start_up)
        trace.call(rank, "run", start_up, start_up + 10 * steps)
        for time in range(start_up, start_up + 10 * steps, 10):
            trace.call(rank, "solve", time, time + 6)
            trace.send(rank, (rank + 1) % ranks, time + 6, time + 7)
            trace.receive(rank, (rank - 1) % ranks, time + 7, time + 10)
    return trace.run()

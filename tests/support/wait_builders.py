"""Random MPI programs that are played through, and recorded with clocks of one's choice."""

import random

from hpc_builders import Trace

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import TrackKind

STEPS = ("message", "exchange", "barrier", "allreduce", "broadcast", "reduce")


def played(seed, ranks=5, steps=40, kinds=STEPS, clock=None, groups=None, missing=()):
    """`clock(rank, time)` is what a rank's clock reads; `groups` replace the world."""
    rng, trace, now = random.Random(seed), Trace(ranks), [0.0] * ranks
    read = clock or (lambda rank, time: time)

    def times(rank, end):
        result = read(rank, now[rank]), read(rank, end)
        now[rank] = end
        return result

    def cost():
        return rng.uniform(0.01, 0.05)

    for _ in range(steps):
        for rank in range(ranks):
            trace.call(rank, rng.choice("ab"), *times(rank, now[rank] + rng.uniform(0.1, 5)))
        kind = rng.choice(kinds)
        members = rng.choice(groups) if groups else range(ranks)
        if kind == "message":
            sender, receiver = rng.sample(members, 2)
            arrives = max(now[sender], now[receiver]) + cost()
            sent = arrives if rng.random() < 0.5 else now[sender] + 0.005
            trace.send(sender, receiver, *times(sender, sent))
            trace.receive(receiver, sender, *times(receiver, arrives))
        elif kind == "exchange":
            posted = list(now)
            for rank in range(ranks):
                left, right = (rank - 1) % ranks, (rank + 1) % ranks
                calls = [times(rank, now[rank] + 0.001) for _ in range(2)]
                end = max(posted[rank], posted[left]) + cost()
                done = trace.call(rank, "MPI_Waitall", *times(rank, end))
                trace.receive(rank, left, *calls[0], "MPI_Irecv", done, tag=1)
                trace.send(rank, right, *calls[1], "MPI_Isend", done, tag=1)
        else:
            root, last = rng.choice(members), max(now[rank] for rank in members)
            needs = {
                "broadcast": dict.fromkeys(members, now[root]),
                "reduce": dict.fromkeys(members, 0) | {root: last},
            }.get(kind, dict.fromkeys(members, last))
            parts = {r: times(r, max(now[r], needs[r]) + cost()) for r in members}
            trace.collective(
                "MPI_Bcast" if kind == "broadcast" else f"MPI_{kind.title()}",
                kind,
                {rank: part for rank, part in parts.items() if rank not in missing},
                root=root if kind in ("broadcast", "reduce") else None,
                communicator=trace.builder.communicator("", members),
            )
    return trace.run()


def profile(times, measures=()):
    """Milliseconds by function under `main` for each rank; measures as kind, rank, name, time."""
    builder = RunBuilder("profile")
    builder.world_size = len(times)
    metric = builder.metric("time", "ns", sampled=False)
    processes = [builder.track(TrackKind.PROCESS, n, rank=n) for n in range(len(times))]
    threads = [builder.track(TrackKind.THREAD, 0, parent=process) for process in processes]

    def stack(name):
        return builder.stack([builder.frame(builder.function(one)) for one in ("main", name)])

    builder.set_rows(
        "profile",
        [
            (thread, stack(name), metric, time * 1e6, 10)
            for thread, own in zip(threads, times, strict=True)
            for name, time in own.items()
        ],
    )
    rows = [(threads[rank], stack(name), kind, time * 1e6) for kind, rank, name, time in measures]
    builder.set_rows("measures", rows)
    return builder.finish("profile", "cubex")

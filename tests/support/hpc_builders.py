"""MPI and OpenMP runs written from a few lines. Times are milliseconds."""

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE, TrackKind

MS = 1_000_000


def ns(milliseconds):
    return round(milliseconds * MS)


class Trace:
    """Calls return their span, which `done=` of a non-blocking operation takes."""

    def __init__(self, ranks=2, hosts=None):
        """`ranks=0` is a process without MPI, which is addressed as rank 0."""
        self.builder = builder = RunBuilder("trace")
        builder.world_size = ranks or None
        self.processes = []
        for rank in range(ranks or 1):
            name = hosts[rank] if hosts else "node"
            host = builder.track(TrackKind.HOST, name, name)
            number = rank if ranks else None
            self.processes.append(builder.track(TrackKind.PROCESS, rank, "", host, number))
            self.thread(rank)
        self.world = builder.communicator("MPI_COMM_WORLD", range(ranks)) if ranks else NONE
        self.spans = []
        self.rows = {name: [] for name in ("messages", "collectives", "regions", "teams")}

    def thread(self, rank, number=0):
        return self.builder.track(TrackKind.THREAD, number, "", self.processes[rank])

    def call(self, rank, name, start, end, thread=0):
        frame = self.builder.frame(self.builder.function(name))
        self.spans.append((self.thread(rank, thread), ns(start), ns(end) - ns(start), frame))
        return len(self.spans) - 1

    def _operation(self, table, rank, name, start, end, time, done, **fields):
        span = self.call(rank, name, start, end)
        row = {"track": self.thread(rank), "time": ns(time), "span": span, "rank": rank}
        row |= {"done": span if done is None else done, "communicator": self.world}
        self.rows[table].append(row | fields)
        return span

    def send(self, rank, peer, start, end, name="MPI_Send", done=None, **fields):
        fields = {"kind": "send", "peer": peer, "tag": 0, "bytes": 8} | fields
        return self._operation("messages", rank, name, start, end, start, done, **fields)

    def receive(self, rank, peer, start, end, name="MPI_Recv", done=None, **fields):
        fields = {"kind": "receive", "peer": peer, "tag": 0, "bytes": 8} | fields
        time = end if done is None else sum(self.spans[done][1:3]) / MS
        return self._operation("messages", rank, name, start, end, time, done, **fields)

    def collective(self, name, operation, times, done=None, **fields):
        """`times` holds the start and end by rank, as a list or a dict."""
        for rank, (start, end) in times.items() if isinstance(times, dict) else enumerate(times):
            own = done and done[rank]
            self._operation(
                "collectives", rank, name, start, end, start, own, operation=operation, **fields
            )

    def parallel(self, rank, name, start, end, threads):
        """An instance. `threads` holds each one's start and end; add their spans with `call`."""
        region = len(self.rows["regions"])
        length = ns(end) - ns(start)
        row = {"track": self.thread(rank), "start": ns(start), "duration": length, "level": 0}
        self.rows["regions"].append(row | {"name": name})
        for number, (first, last) in enumerate(threads):
            row = {"region": region, "track": self.thread(rank, number), "start": ns(first)}
            self.rows["teams"].append(row | {"duration": ns(last) - ns(first)})

    def run(self, name="trace"):
        track, start, duration, frame = np.array(self.spans).T
        row_of = self.builder.set_linked_spans(
            track=track, start=start, duration=duration, frame=frame
        )
        self.builder.extent = (int(start.min()), int((start + duration).max()))
        for table, rows in self.rows.items():
            keys = dict.fromkeys(key for row in rows for key in row)
            columns = {key: [row.get(key) for row in rows] for key in keys}
            for link in {"span", "done"} & columns.keys():
                columns[link] = [NONE if span == NONE else row_of[span] for span in columns[link]]
            self.builder.set_table(table, **columns)
        return self.builder.finish(name, "table")

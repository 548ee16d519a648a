"""MPI profiles from a few lines, and traces of many ranks. Times are milliseconds."""

from hpc_builders import ns

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import TrackKind


class Profile:
    def __init__(self, ranks, pooled=False):
        self.builder = builder = RunBuilder("profile")
        builder.world_size = ranks
        self.metric = builder.metric("time", "ns", sampled=False)
        numbers = [None] if pooled else range(ranks)
        self.processes = [builder.track(TrackKind.PROCESS, n, rank=n) for n in numbers]
        self.threads = [builder.track(TrackKind.THREAD, 0, parent=p) for p in self.processes]
        self.rows = {"profile": [], "totals": [], "measures": []}

    def add(self, rank, path, own, calls=1, **measures):
        builder, track = self.builder, self.threads[rank]
        stack = builder.stack([builder.frame(builder.function(name)) for name in path.split(";")])
        self.rows["profile"].append((track, stack, self.metric, ns(own), calls))
        self.rows["measures"] += [(track, stack, *measure) for measure in measures.items()]

    def total(self, rank, name, own, total, calls=1):
        row = (self.threads[rank], self.builder.function(name), self.metric, ns(own), ns(total))
        self.rows["totals"].append((*row, calls))

    def run(self):
        for table, rows in self.rows.items():
            self.builder.set_rows(table, rows)
        return self.builder.finish("profile", "table")

"""OpenMP traces and profiles written from a few lines. Times are milliseconds."""

from hpc_builders import Trace, ns

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import TrackKind

REGION, BARRIER = "!$omp parallel @a.c:1", "!$omp implicit barrier @a.c:9"


class Teams(Trace):
    def loop(self, start, work, rank=0, name=REGION, barrier=BARRIER):
        """Each thread works for its time and waits for the slowest. Returns the end."""
        end = start + max(work)
        self.parallel(rank, name, start, end, [(start, end)] * len(work))
        for thread, length in enumerate(work):
            self.call(rank, name, start, end, thread)
            self.call(rank, "solve", start, start + length, thread)
            self.call(rank, barrier, start + length, end, thread)
        return end

    def queue(self, start, threads, hold):
        """Each thread holds one lock in turn. Returns the end."""
        end, name = start + threads * hold, "!$omp parallel @a.c:20"
        self.parallel(0, name, start, end, [(start, end)] * threads)
        for thread in range(threads):
            entered = start + thread * hold
            self.call(0, name, start, end, thread)
            self.call(0, "!$omp critical @a.c:22", start, entered + hold, thread)
            self.call(0, "!$omp critical sblock @a.c:22", entered, entered + hold, thread)
            self.call(0, "!$omp implicit barrier @a.c:29", entered + hold, end, thread)
        return end


def uneven_run():
    """20 of serial work, then four threads that work 20, 40, 60 and 80."""
    trace = Teams(0)
    trace.call(0, "main", 0, 100)
    trace.loop(20, [20, 40, 60, 80])
    return trace.run()


def profile_run(threads):
    """`threads` holds for each a dict from a path, such as "main;solve", to self time and calls.

    A star after a name puts that frame inside a loop.
    """
    builder = RunBuilder("profile")
    process, rows = builder.track(TrackKind.PROCESS, 0), []
    metric = builder.metric("time", "ns", sampled=False)
    for number, paths in enumerate(threads):
        track = builder.track(TrackKind.THREAD, number, "", process)
        for path, (own, calls) in paths.items():
            frames = [
                builder.frame(builder.function(name.rstrip("*")), in_loop=name.endswith("*"))
                for name in path.split(";")
            ]
            rows.append((track, builder.stack(frames), metric, ns(own), calls))
    builder.set_rows("profile", rows)
    return builder.finish("profile", "cubex")

"""The thread and the call path of a record."""

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import Level, TrackKind
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.caliper.columns import Column
from reportgen.readers.caliper.records import CALL_PATH, Record, Recording
from reportgen.readers.summaries import own_code_op, pooled_thread, process_track, whole_number

OUTSIDE_REGIONS = "[outside regions]"
SAMPLED_FUNCTION = "source.function#cali.sampler.pc"
_MODULE, _LOCATION = "module#cali.sampler.pc", "sourceloc#cali.sampler.pc"
_THREADS = ("omp.thread.id", "pthread.id")
# These mark the program's own code, whatever it is called.
_OWN_CODE = ("function", "region", "annotation", "loop")

# Attribute and name of each level.
Path = tuple[tuple[str, str], ...]


def path_of(record: Record) -> Path:
    if record.stack:
        return tuple((CALL_PATH, name) for name in record.stack)
    if SAMPLED_FUNCTION in record.values:
        return (*record.regions, (CALL_PATH, str(record.values[SAMPLED_FUNCTION])))
    return record.regions or (("", OUTSIDE_REGIONS),)


class Stacks:
    def __init__(self, records: list[Record], builder: RunBuilder) -> None:
        self._builder = builder
        levels = {level for record in records for level in record.regions}
        attributes = {attribute for attribute, _ in levels}
        self._has_loops = "loop" in attributes
        self._wraps_mpi = "mpi.function" in attributes
        # Only the sampled function's binary is recorded, but it is the same where that one calls.
        self._binaries = {
            path_of(record)[-1]: str(record.values[_MODULE])
            for record in records
            if _MODULE in record.values and path_of(record)[-1][0] == CALL_PATH
        }
        self._functions = Memo[tuple[str, str], int](self._function)
        self._stacks = Memo[tuple[Path, str], int](self._stack)

    def of(self, record: Record) -> int:
        return self._stacks[path_of(record), str(record.values.get(_LOCATION, ""))]

    def of_path(self, path: Path) -> int:
        return self._stacks[path, ""]

    def _function(self, level: tuple[str, str]) -> int:
        attribute, name = level
        if attribute == "mpi.function":
            return self._builder.function(name, "MPI")
        binary = self._binaries.get(level, "")
        op = own_code_op(name) if self._wraps_mpi and attribute in _OWN_CODE else None
        return self._builder.function(demangle(name), module_label(binary), binary, op=op)

    def _stack(self, key: tuple[Path, str]) -> int:
        path, location = key
        file, _, text = location.rpartition(":")
        line = whole_number(text) or None
        frames, in_loop = [], False if self._has_loops else None
        for depth, level in enumerate(path, 1):
            in_loop = True if level[0] == "loop" else in_loop
            place = (file, line) if line and depth == len(path) else (None, None)
            function = self._functions[level]
            frames.append(self._builder.frame(function, place[0], place[1], in_loop=in_loop))
        return self._builder.stack(frames)


def _counted(recording: Recording, time: Column | None) -> int:
    """The most ranks that one record pools."""
    if time is None or time.is_of_one_process:
        return 0
    return max(whole_number(time.ranks(record)) or 0 for record in recording.records)


class Threads:
    def __init__(self, recording: Recording, time: Column | None, builder: RunBuilder) -> None:
        self._builder, metadata = builder, recording.metadata
        self._own_rank = whole_number(metadata.get("mpi.rank"))
        ranks = {self._rank(record) for record in recording.records}
        known = sorted(rank for rank in ranks if rank is not None)
        size = whole_number(metadata.get("mpi.world.size")) or 0
        if not size:
            # Programs without MPI state a job size of 1 too.
            size = max(whole_number(metadata.get("jobsize")) or 0, _counted(recording, time))
            size = size if size > 1 else 0
        if size > 1 and not known and time and time.is_of_one_process:
            message = f"The file holds one of the job's {size} ranks, and does not say which."
            builder.note(Level.INFO, message)
            size = 0
        if len(known) == 1:
            # Records from before MPI_Init carry no rank yet.
            self._own_rank = known[0]
        self._pooled = None if known else pooled_thread(builder, size)
        self.ranks_per_track = 1 if known else max(size, 1)
        self.process: dict[int, int] = {}
        self._tracks = Memo[tuple[int | None, str], int](self._track)
        if known:
            # One rank's own file does not tell how many there were.
            builder.world_size = max(size, known[-1] + 1) if size or len(known) > 1 else None
            for rank in known:
                self._tracks[rank, "0"]

    def _rank(self, record: Record) -> int | None:
        rank = whole_number(record.values.get("mpi.rank"))
        return self._own_rank if rank is None else rank

    def _track(self, key: tuple[int | None, str]) -> int:
        rank, thread = key
        process = process_track(self._builder, "", rank, rank)
        track = self._builder.track(TrackKind.THREAD, thread, parent=process)
        self.process[track] = process
        return track

    def of(self, record: Record) -> int:
        thread = next((str(record.values[key]) for key in _THREADS if key in record.values), None)
        if self._pooled is not None and (thread is None or self._builder.world_size):
            return self._pooled
        return self._tracks[self._rank(record), thread or "0"]

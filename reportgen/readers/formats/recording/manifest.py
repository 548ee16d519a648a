"""recording.json: what was run, where, and how it ended."""

import signal
from typing import Annotated, Literal

import msgspec

from reportgen.readers.source import Source
from reportgen.units import seconds

FORMAT, VERSION = "reportgen-recording", 1
MANIFEST = "recording.json"
# These lie in the folder's `data`.
USAGE, LOGS = "usage.csv", ("stdout.txt", "stderr.txt")

Ending = Literal["finished", "time up", "size limit", "key", "signal", "interrupted", "failure"]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Time = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Amount = Annotated[float, msgspec.Meta(ge=0, lt=1e15)]
Rate = Annotated[float, msgspec.Meta(ge=0, lt=1e24)]


class Cpu(msgspec.Struct):
    cpu: Count
    socket: Count | None = None
    die: Count | None = None
    core: Count | None = None
    node: Count | None = None


class Rank(msgspec.Struct):
    rank: Count
    pid: Count
    host: str
    # Those that it may run on, as in "0-3,8".
    cpus: str


class Host(msgspec.Struct):
    name: str = ""
    system: str = ""
    processor: str = ""
    memory_bytes: Time | None = None
    cpus: list[Cpu] = []


class NodeLoad(msgspec.Struct):
    """How a node's CPUs were shared. The fields are the columns of the model's `node_loads`."""

    host: str
    usable_cpus: Count | None = None
    rank_cpus: Count | None = None
    quota_cpus: Amount | None = None
    watched_s: Amount | None = None
    program_cpu_s: Amount | None = None
    other_cpu_s: Amount | None = None
    steal_s: Amount | None = None
    throttled_s: Amount | None = None
    ready_s: Amount | None = None
    busy_threads: Count | None = None
    involuntary_switches: Time | None = None


class MeasuredCeilings(msgspec.Struct):
    """The most bytes and operations per second that one team of threads reached."""

    threads: Count
    memory: Rate
    fp64: Rate
    fp32: Rate
    # Other work ran meanwhile, or the threads did not keep their CPUs.
    is_disturbed: bool = False


class RecordingManifest(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = VERSION
    generator: str = ""
    command: list[str]
    # Empty where only the ceilings were measured.
    tool: str
    # The command with the profiler in its place.
    launched: list[str] = []
    working_folder: str = ""
    settings: dict[str, str] = {}
    environment: dict[str, str] = {}
    labels: dict[str, str] = {}
    host: Host = msgspec.field(default_factory=Host)
    ranks: list[Rank] = []
    loads: list[NodeLoad] = []
    ceilings: list[MeasuredCeilings] = []
    # Processes in the profile that ran only for the sake of the recording.
    own_pids: list[Count] = []
    # The same for each rank, since another node may use the same ids.
    own_pids_by_rank: dict[Count, list[Count]] = {}
    # On the recording machine's wall clock.
    start_ns: Time
    end_ns: Time
    # Without the profiler's own start and end, where that is known.
    program_start_ns: Time | None = None
    program_end_ns: Time | None = None
    # After a late start.
    collection_start_ns: Time | None = None
    # When the program was asked to stop.
    collection_end_ns: Time | None = None
    ended: Ending
    # Negative for the signal that killed it.
    exit_status: int | None = None
    # What went wrong beside the program, in sentences.
    problems: list[str] = []
    # The profiler's output, relative to `data`.
    profiles: list[str] = []
    # The FILE:LINE of each parallel region, by the function that the compiler made of it.
    region_places: dict[str, str] = {}

    @property
    def lifetime(self) -> tuple[int, int]:
        """The program's, as far as it can be told from the profiler's."""
        start = self.program_start_ns or self.start_ns
        return start, max(self.program_end_ns or self.end_ns, start)

    @property
    def is_simulated(self) -> bool:
        """Whether the program ran on valgrind's processor, so that its times say nothing of it."""
        return self.tool == "callgrind"

    @property
    def length(self) -> str:
        start, end = self.lifetime
        return seconds((end - start) / 1e9)

    @property
    def failure(self) -> str | None:
        """Why the recording is not that of a good run."""
        if self.ended == "interrupted":
            return f"The recording was interrupted after {self.length}."
        if self.ended != "failure":
            return None
        if not self.exit_status:
            return " ".join(self.problems) or "The recording failed."
        return f"The program {describe_exit(self.exit_status)} after {self.length}."


def describe_exit(status: int) -> str:
    # A shell or a launcher in between reports a signal as 128 and its number.
    number = -status if status < 0 else status - 128
    name = next((one.name for one in signal.Signals if one == number), None)
    if status < 0:
        return f"was killed by {name or f'signal {number}'}"
    return f"failed with exit status {status}" + (f" ({name})" if name else "")


def read_manifest(source: Source) -> RecordingManifest:
    text = source.whole(source.text_chunks())
    try:
        version = msgspec.json.decode(text).get("format_version")
        if type(version) is int and version > VERSION:
            raise source.error(f"has format version {version}, which needs a later reportgen")
        return msgspec.json.decode(text, type=RecordingManifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise source.error(f"is no usable manifest of a recording: {error}") from error

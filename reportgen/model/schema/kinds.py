"""The enumerations of the model, most of which text columns hold."""

from enum import StrEnum


class RunState(StrEnum):
    """What a diagnostic says about how far a run can be trusted as evidence."""

    # The recorded program crashed or was interrupted.
    FAILED = "failed"
    # It was stopped as planned.
    STOPPED = "stopped"
    # A part of what was measured is missing.
    INCOMPLETE = "incomplete"
    # The profiler gave one thread's time to another's functions. Only the sum is right.
    MIXED_THREADS = "mixed threads"
    # Another input, such as a repetition, could not be read. This run is not affected.
    INPUT_SKIPPED = "input skipped"
    # The command of `ab` read nothing of the checkouts that it was meant to compare.
    CHECKOUT_UNUSED = "checkout unused"


class BenchmarkState(StrEnum):
    """Why a benchmark has no value."""

    FAILED = "failed"
    SKIPPED = "skipped"


class EventKind(StrEnum):
    """What --include chooses from."""

    HOST = "host"
    DEVICE = "device"
    MPI = "mpi"
    OPENMP = "openmp"
    SAMPLES = "samples"
    MEMORY = "memory"
    COUNTERS = "counters"
    MARKS = "marks"


class MessageOpening(StrEnum):
    """How the diagnostics begin that go on to quote a file's name or content.

    --redact replaces those whole, in stored bundles too, so these values never change.
    """

    SKIPPED = "Skipped: "
    UNMATCHED_ENTRY = "The entry for "
    UNMATCHED_PATTERN = "The pattern "
    UNREAD_COLUMNS = "These columns are not read: "
    MISSING_IMAGE = "The image "


class TrackKind(StrEnum):
    HOST = "host"
    PROCESS = "process"
    THREAD = "thread"
    DEVICE = "device"
    STREAM = "stream"
    # Spans on these three are shown, but they are not work: they overlap or repeat other spans.
    QUEUE = "queue"
    ASYNC = "async"
    ANNOTATION = "annotation"


class FactGroup(StrEnum):
    LAUNCH = "launch"
    SESSION = "session"
    ENVIRONMENT = "environment"
    DEVICE = "device"


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class MessageKind(StrEnum):
    SEND = "send"
    RECEIVE = "receive"
    PUT = "put"
    GET = "get"


class Collective(StrEnum):
    """Forms with varying counts, such as MPI_Gatherv, count as the plain one."""

    BARRIER = "barrier"
    BROADCAST = "broadcast"
    SCATTER = "scatter"
    GATHER = "gather"
    REDUCE = "reduce"
    ALLGATHER = "allgather"
    ALLTOALL = "alltoall"
    ALLREDUCE = "allreduce"
    REDUCE_SCATTER = "reduce-scatter"
    SCAN = "scan"
    # Making or freeing a communicator, window or file.
    OTHER = "other"


class MeasureKind(StrEnum):
    """What a profile states of a call path beside its cost. Times are nanoseconds."""

    BYTES_SENT = "bytes_sent"
    BYTES_RECEIVED = "bytes_received"
    BYTES_READ = "bytes_read"
    BYTES_WRITTEN = "bytes_written"
    LATE_SENDER = "late_sender"
    LATE_RECEIVER = "late_receiver"
    WAIT_AT_BARRIER = "wait_at_barrier"
    WAIT_AT_NXN = "wait_at_nxn"
    LATE_BROADCAST = "late_broadcast"
    EARLY_REDUCE = "early_reduce"
    CRITICAL_PATH = "critical_path"


class StatedKey(StrEnum):
    """What a tool worked out itself. Seconds are sums over CPUs, but the elapsed and queued."""

    ELAPSED = "elapsed_s"
    # The most by which a coarse clock makes the elapsed time too long.
    ELAPSED_ERROR = "elapsed_error_s"
    CPU_TIME = "cpu_time_s"
    # What was taken off the wall time, since other programs held the processors.
    QUEUED = "queued_s"
    USEFUL = "useful_s"
    MPI = "mpi_time_s"
    OMP_IMBALANCE = "omp_imbalance_s"
    OMP_SCHEDULING = "omp_scheduling_s"
    OMP_SERIAL = "omp_serial_s"
    CPUS = "cpus"
    NODES = "nodes"
    MPI_CALLS = "mpi_calls"
    OMP_REGIONS = "omp_regions"
    OMP_TASKS = "omp_tasks"
    CYCLES = "cycles"
    INSTRUCTIONS = "instructions"
    PARALLEL_EFFICIENCY = "parallel_efficiency"
    MPI_EFFICIENCY = "mpi_parallel_efficiency"
    LOAD_BALANCE = "load_balance"
    LOAD_BALANCE_IN_NODE = "load_balance_in_node"
    LOAD_BALANCE_ACROSS_NODES = "load_balance_across_nodes"
    COMMUNICATION_EFFICIENCY = "communication_efficiency"
    OMP_EFFICIENCY = "omp_parallel_efficiency"
    OMP_LOAD_BALANCE = "omp_load_balance"
    OMP_SCHEDULING_EFFICIENCY = "omp_scheduling_efficiency"
    OMP_SERIALISATION = "omp_serialisation_efficiency"
    # Bundles hold it under TALP's own name.
    OFFLOAD_EFFICIENCY = "deviceOffloadEfficiency"

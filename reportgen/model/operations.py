"""Operation classes, and the one classifier that gives them to functions of every format."""

import re
from enum import StrEnum

from reportgen.model import mpi_names
from reportgen.model.interning import cached_by_name
from reportgen.model.kernel_names import is_communication_kernel
from reportgen.model.name_search import NameFilter
from reportgen.model.openmp_constructs import (
    BODY_CONSTRUCTS,
    POSSIBLE_CONSTRUCTS,
    Construct,
    construct_of,
    is_openmp_library,
)
from reportgen.model.runtimes import (
    WITH_LIBRARY,
    RuntimeRole,
    is_script,
    names_with_roles,
    role_of,
    split_library,
)


class Op(StrEnum):
    COMPUTE = "computation"
    SYSTEM = "operating system"
    MEMORY = "memory management"
    IO = "I/O"
    WAIT = "waiting"
    IDLE = "idle"
    LOCK = "lock"
    BARRIER = "OpenMP barrier"
    OPENMP = "OpenMP runtime"
    MPI_POINT_TO_POINT = "MPI point to point"
    MPI_COLLECTIVE = "MPI collective"
    MPI_SYNC = "MPI synchronisation"
    MPI_ONE_SIDED = "MPI one-sided"
    MPI_SINGLE_IO = "MPI single I/O"
    MPI_COLLECTIVE_IO = "MPI collective I/O"
    MPI_OTHER = "MPI other"
    # UPC and SHMEM.
    GET = "remote get"
    PUT = "remote put"
    PGAS_BARRIER = "global barrier"
    COMMUNICATION = "communication"
    DEVICE_API = "device API"
    DEVICE_WAIT = "waiting for a device"
    KERNEL = "kernel"
    COMMUNICATION_KERNEL = "communication kernel"
    TRANSFER = "transfer"
    ANNOTATION = "annotation"


MPI_OPS = frozenset(op for op in Op if op.name.startswith("MPI_"))
OPENMP_OPS = frozenset({Op.BARRIER, Op.OPENMP})
PGAS_OPS = frozenset({Op.GET, Op.PUT, Op.PGAS_BARRIER})
# Time in these is spent on someone else's progress: it is no hotspot and no load.
WAITING_OPS = frozenset(
    {Op.WAIT, Op.IDLE, Op.LOCK, Op.BARRIER, Op.MPI_SYNC, Op.PGAS_BARRIER, Op.DEVICE_WAIT}
)
# These call no user code, so whatever runs below them is part of the same operation.
ENCLOSING_OPS = (
    MPI_OPS | PGAS_OPS | {Op.MEMORY, Op.IDLE, Op.COMMUNICATION, Op.DEVICE_API, Op.DEVICE_WAIT}
)

_MPI_CLASSES = {
    Op.MPI_SINGLE_IO: mpi_names.SINGLE_IO,
    Op.MPI_COLLECTIVE_IO: mpi_names.COLLECTIVE_IO,
    Op.MPI_SYNC: mpi_names.SYNC,
    Op.MPI_COLLECTIVE: mpi_names.COLLECTIVE,
    Op.MPI_POINT_TO_POINT: mpi_names.POINT_TO_POINT,
    Op.MPI_ONE_SIDED: mpi_names.ONE_SIDED,
}
_PGAS_CALL = re.compile(r"_*(?:p?shmemx?|nvshmemx?|[bg]?upc[ri]?|gasp_upc)_(\w+?)_*(?:\(\))?")
_PGAS_CLASSES = {
    Op.LOCK: r"(?:^|_)(?:un)?lock(?:_attempt)?$",
    Op.PGAS_BARRIER: r"(?:^|_)(?:barrier|sync|fence|quiet|notify|wait)(?:_|$)",
    Op.GET: r"(?:^|_)(?:(?:mem|i)?get(?:mem|\d+)?|g$|fetch$)(?:_|$)",
    Op.PUT: r"(?:^|_)(?:(?:mem|i)?put(?:mem|\d+)?|p$|memcpy|memset|atomic)(?:_|$)",
    Op.COMMUNICATION: r"broadcast|collect|alltoall|to_all|reduce|^all_(?:scatter|gather|exchange)",
}

# Every other construct is the runtime's own work.
_OPENMP_CLASSES = dict.fromkeys(BODY_CONSTRUCTS, Op.COMPUTE) | {
    Construct.BARRIER: Op.BARRIER,
    Construct.LOCK: Op.LOCK,
    Construct.IDLE: Op.WAIT,
}

_LIBC = r"(?:_+GI_)?_*(?:libc_)?"
_PYTHON_BUILTIN = r"(?:<built-in (?:method|function) )?"
_CLASSES = {
    Op.DEVICE_WAIT: (
        r"(?:cuda|hip|cu|ze(?=[A-Z]))\w*Synchronize\w*|clFinish|clWaitForEvents"
        r"|vk(?:WaitFor\w+|WaitSemaphores\w*|(?:Queue|Device)WaitIdle)"
    ),
    Op.DEVICE_API: (
        r"(?:cuda|hip|cu|ze|vk)[A-Z]\w+|cl(?:Enqueue|Create|Build|Compile|Link|Clone|Get|Set|Retain"
        r"|Release|Unload|Flush|SVM|Command|Finalize|(?:Host|Device|Shared)?Mem)\w*"
    ),
    Op.COMMUNICATION: r"(?:nccl|rccl|gloo|xccl|ucc|mpi):[\w ]+|c10d::\w+|record_param_comms",
    Op.IO: (
        rf"{_LIBC}(?:p?(?:read|write)v?(?:64)?|open(?:at)?(?:64)?|close|f(?:data)?sync"
        r"|(?:IO_)?f(?:read|write|open|close|flush|gets|puts)(?:64)?|send(?:to|msg|file)?)"
        r"|fs\.sync\.\w+|vfs_(?:read|write)"
        rf"|{_PYTHON_BUILTIN}(?:_?io\.open|posix\.(?:read|write|open|l?stat|fsync|listdir))>?"
        r"|<method '(?:read|write|recv|send|flush)\w*' of '_(?:io\.(?!String|Bytes)|socket\.|ssl\.)"
        r"\w+' objects>"
    ),
    Op.MEMORY: (
        rf"{_LIBC}(?:(?:int_|je_|tc_|mi_)?(?:malloc|calloc|realloc|c?free)|posix_memalign"
        r"|mmap(?:64)?|munmap|s?brk)|operator (?:new|delete)\b.*|runtime\.(?:mallocgc|gc\w+)"
        r"|(?:Minor|Major)GC|(?:minor|major) GC|V8\.GC\w*"
    ),
}
# Symbol versions and compiler clones, as in `read@@GLIBC_2.2` and `free.part.0`.
_SYMBOL_SUFFIX = r"(?:@.*|\.(?:part|isra|constprop|cold)\b.*)?"
_CLASSIFIER = re.compile(
    "(?:"
    + "|".join(f"(?P<{op.name}>{rule})" for op, rule in _CLASSES.items())
    + ")"
    + _SYMBOL_SUFFIX
)
_ROLE_CLASSES = {
    **dict.fromkeys(
        (
            RuntimeRole.WAIT,
            RuntimeRole.SELF_WAIT,
            RuntimeRole.IDLE_WORKER,
            RuntimeRole.SELF_IDLE_WORKER,
        ),
        Op.WAIT,
    ),
    **dict.fromkeys((RuntimeRole.LOCK, RuntimeRole.SELF_LOCK), Op.LOCK),
    **dict.fromkeys(
        (RuntimeRole.SYSTEM_CALL, RuntimeRole.SCHEDULER, RuntimeRole.INTERRUPT), Op.SYSTEM
    ),
    RuntimeRole.IDLE: Op.IDLE,
    RuntimeRole.RECEIVE: Op.IO,
    RuntimeRole.GARBAGE_COLLECTION: Op.MEMORY,
}
_KERNEL_MODULE = re.compile(r"\[(?:guest\.)?kernel\b.*|vmlinux.*|.*\.ko(?:\.\w+)?")
_TRANSFER = re.compile(r"(?<![a-z])(?:mem)?(?:cpy|copy)?([hdpa])(?:to|2)([hdpa])(?![a-z])")
_TRANSFER_WORDS = re.compile(r"(host|device|peer)_?to_?(host|device|peer)")


def is_kernel_module(module: str) -> bool:
    return bool(_KERNEL_MODULE.fullmatch(module))


def classify_by_role(name: str, module: str = "", path: str = "") -> Op | None:
    """The class of a wait or other known function of a system or runtime, and None for others."""
    role = role_of(name, module, path)
    return _ROLE_CLASSES[role] if role else None


@cached_by_name
def classify(name: str, module: str = "", path: str = "") -> Op:
    """The class of a function that runs on the host."""
    if op := classify_by_role(name, module, path):
        return op
    if is_script(module):
        return Op.COMPUTE
    library, name = split_library(name)
    module = library or module
    if function := mpi_names.mpi_function(name, module):
        matching = (op for op, rule in _MPI_CLASSES.items() if re.fullmatch(rule, function))
        return next(matching, Op.MPI_OTHER)
    if call := _PGAS_CALL.fullmatch(name.lower()):
        matching = (op for op, rule in _PGAS_CLASSES.items() if re.search(rule, call[1]))
        return next(matching, Op.COMPUTE)
    if construct := construct_of(name, module):
        return _OPENMP_CLASSES.get(construct, Op.OPENMP)
    if match := _CLASSIFIER.fullmatch(name):
        return Op[str(match.lastgroup)]
    return Op.SYSTEM if is_kernel_module(module) else Op.COMPUTE


def telling_names() -> NameFilter:
    """Every pattern that `classify` tries on a name. Other names get the class of their place."""
    others = NameFilter(fullmatch=(f"(?i){_PGAS_CALL.pattern}", _CLASSIFIER))
    return names_with_roles() | WITH_LIBRARY | POSSIBLE_CONSTRUCTS | mpi_names.SPELLED | others


def makes_names_tell(module: str, path: str) -> bool:
    """Whether any name may have a class of its own in this place."""
    return is_script(module) or is_script(path) or is_openmp_library(module)


@cached_by_name
def classify_kernel(name: str) -> Op:
    return Op.COMMUNICATION_KERNEL if is_communication_kernel(name) else Op.KERNEL


def transfer_kind(name: str) -> str:
    """HtoD, DtoH, DtoD, PtoP, HtoH or memset; "copy" if the name does not tell the direction."""
    lower = name.lower()
    if "memset" in lower or "fillbuffer" in lower:
        return "memset"
    if match := _TRANSFER.search(lower) or _TRANSFER_WORDS.search(lower):
        # A CUDA array is device memory.
        source, target = (side[0].upper().replace("A", "D") for side in match.groups())
        return f"{source}to{target}"
    return "copy"

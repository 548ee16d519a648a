"""What a collective did, from its arguments or else from names."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reportgen.model.kernel_names import kernel_base_name
from reportgen.model.numbers import as_whole_number

UNKNOWN = "unknown"
# No member can finish one of these before all have begun.
SYNCHRONISING = frozenset({"allreduce", "allgather", "reduce-scatter", "alltoall", "barrier"})

# In a name without underscores. A word comes before those that it contains.
_OPERATIONS = {
    "allreduce": "allreduce",
    "crossdevicereduce": "allreduce",
    "allgather": "allgather",
    "reducescatter": "reduce-scatter",
    "alltoall": "alltoall",
    "broadcast": "broadcast",
    "bcast": "broadcast",
    "barrier": "barrier",
    "sendrecv": "sendrecv",
    "send": "send",
    "recv": "recv",
    "reduce": "reduce",
    "gather": "gather",
    "scatter": "scatter",
}
# Name, bytes, and how PyTorch, C++ and NCCL spell it.
_TYPES = (
    ("float64", 8, "double|f64"),
    ("float32", 4, "float|f32"),
    ("float16", 2, "half|f16"),
    ("bfloat16", 2, "bf16|nv_bfloat16|hip_bfloat16|rccl_bfloat16"),
    ("float8", 1, r"float8_\w+|f8e\w+|fp8\w*"),
    ("int64", 8, "long|long int|long long|i64"),
    ("int32", 4, "int|i32"),
    ("int16", 2, "short|short int"),
    ("int8", 1, "char|signed char|i8"),
    ("uint64", 8, "u64|unsigned long|long unsigned int"),
    ("uint32", 4, "u32|unsigned int"),
    ("uint8", 1, "byte|unsigned char|u8"),
    ("bool", 1, "bool"),
    ("complex64", 8, "complexfloat|complex<float>"),
    ("complex128", 16, "complexdouble|complex<double>"),
)
_REDUCED_TYPE = re.compile(
    r"_(?:Sum|Prod|Min|Max|MinMax|PreMulSum|SumPostDiv)_+(\w+?)(?:_[A-Z]|\b)"
)
_REDUCING = ("allreduce", "reduce", "reduce-scatter")
_MAX_COUNT = 2**56


class CollectiveSignature(NamedTuple):
    operation: str
    datatype: str | None
    # The whole buffer, as NCCL's own tests count it: of an allgather, its output.
    bytes: int | None
    group_size: int | None
    group: str | None


def _operation_of(name: str) -> str | None:
    letters = kernel_base_name(name).lower().replace("_", "")
    return next((known for word, known in _OPERATIONS.items() if word in letters), None)


def _parse_datatype(spelled: object) -> tuple[str | None, int | None]:
    if not isinstance(spelled, str):
        return None, None
    # NCCL's own ranges state a size, and no type.
    if spelled == "bytes":
        return None, 1
    word = spelled.lower().removeprefix("c10::").removeprefix("torch.").removeprefix("nccl")
    for name, size, spellings in _TYPES:
        if re.fullmatch(f"{name}(?:_t)?|{spellings}", word):
            return name, size
    return None, None


def _parse_count(value: object) -> int | None:
    return as_whole_number(value, 0, _MAX_COUNT)


def _first_item(values: object) -> object:
    return values[0] if isinstance(values, list) and values else None


def _element_count(operation: str, arguments: Mapping[str, Any], members: int | None) -> int | None:
    given, result = (_parse_count(arguments.get(f"{side} msg nelems")) for side in ("In", "Out"))
    if given is None and isinstance(shape := _first_item(arguments.get("Input Dims")), list):
        sides = [side for side in map(_parse_count, shape) if side is not None]
        given = _parse_count(math.prod(sides)) if shape and len(sides) == len(shape) else None
    if operation in ("allgather", "gather"):
        whole = _parse_count(given * members) if given and members else None
        return whole or (result if result and result > (given or 0) else None)
    return max(given or 0, result or 0) or given


def collective_signature(
    names: Sequence[str], arguments: Mapping[str, Any], world_size: int | None
) -> CollectiveSignature:
    """Describes a call. `names` are best first; `world_size` is the default group size."""
    stated = str(arguments.get("Collective name", ""))
    operation = next(filter(None, map(_operation_of, [stated, *names])), UNKNOWN)
    datatype, size = _parse_datatype(
        arguments.get("dtype") or _first_item(arguments.get("Input type"))
    )
    # Kernels that only move data are compiled for bytes, whatever they are given.
    if not datatype and operation in _REDUCING and (typed := _REDUCED_TYPE.search(names[-1])):
        datatype = _parse_datatype(typed[1])[0]
    members = _parse_count(arguments.get("Group size")) or world_size
    elements = _element_count(operation, arguments, members)
    group = arguments.get("Process Group Name")
    return CollectiveSignature(
        operation,
        datatype,
        elements * size if size and elements is not None else None,
        members,
        None if group in (None, "") else str(group),
    )

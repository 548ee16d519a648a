"""How rocprofv3 writes threads, kernels and copies as track events."""

import re
from typing import Any

from reportgen.model.numbers import as_whole_number
from reportgen.model.operations import Op, classify, classify_kernel
from reportgen.readers.formats.chrome.events import MISSING

THREAD = re.compile(r"THREAD \d+ \((\d{1,18})\)")
STREAM = re.compile(
    r"(?:COMPUTE|COPY to) AGENT \[(?P<agent>\d{1,9})\] (?P<name>(?:QUEUE|THREAD) \[\d+\]).*"
    r"|(?P<stream>STREAM \[\W*\d+\W*\])\s*"
)
KERNELS, COPIES = "kernel_dispatch", "memory_copy"
CORRELATION = "corr_id"
_CALLS = ("hip_api", "hsa_api", "rccl_api", "marker_api", "rocdecode_api", "rocjpeg_api")
_RUNNING_NUMBERS = ("begin_ns", "end_ns", "delta_ns", CORRELATION, "ancestor_id", "dispatch_id")
_DIRECTION = re.compile(r"(?:MEMORY_COPY_)?(H|D)(?:OST|EVICE)_TO_(H|D)(?:OST|EVICE)")


def normalise_event(
    category: str, name: str, args: dict[str, Any]
) -> tuple[str, dict[str, Any], int]:
    """An event's name and arguments as the model spells them, and its correlation id."""
    if category not in (KERNELS, COPIES, *_CALLS):
        return name, args, MISSING
    correlation = as_whole_number(args[CORRELATION])
    args = {key: value for key, value in args.items() if key not in _RUNNING_NUMBERS}
    if category == COPIES and (direction := _DIRECTION.fullmatch(name)):
        name = f"Memcpy {direction[1]}to{direction[2]}"
    # Only the products of the three dimensions are written, and the grid counts work-items.
    block, items = (as_whole_number(args.get(key), 1) for key in ("workgroup_size", "grid_size"))
    if block and items:
        args |= {"block": [block, 1, 1], "grid": [-(-items // block), 1, 1]}
    if "group_segment_size" in args:
        args["shared memory"] = args.pop("group_segment_size")
    return name, args, MISSING if correlation is None else correlation


def classify_event(category: str, name: str) -> Op | None:
    if category in ("hip_api", "hsa_api"):
        return Op.DEVICE_WAIT if classify(name) == Op.DEVICE_WAIT else Op.DEVICE_API
    if category == KERNELS:
        return classify_kernel(name)
    return Op.TRANSFER if category == COPIES else None


def agent_number(args: dict[str, Any], name: str) -> int | None:
    """The device that did some work. A copy to the host is its source's."""
    key = "src_agent" if name == "Memcpy DtoH" else "dst_agent"
    digits = re.search(r"\d{1,9}", str(args.get("agent", args.get(key, ""))))
    return int(digits[0]) if digits else None

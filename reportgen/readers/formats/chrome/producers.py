"""What each producer's rows and categories mean: host work, device work, or no work at all."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from reportgen.model.interning import cached_by_name
from reportgen.model.operations import Op, classify, classify_kernel
from reportgen.model.runtimes.pseudo_frames import is_pseudo_frame
from reportgen.readers.formats.chrome.events import PACKET, EventKind, PidTid, id_text


class SpanRole(Enum):
    HOST = auto()
    DEVICE = auto()
    # Ranges that label or repeat work which other spans already show.
    HOST_ANNOTATION = auto()
    DEVICE_ANNOTATION = auto()
    SUMMARY = auto()
    # What dotnet-trace puts above and below each stack.
    PSEUDO_FRAME = auto()


@dataclass(frozen=True)
class SpanClass:
    role: SpanRole
    op: Op | None = None
    device: str = ""


@dataclass
class TrackNames:
    """What metadata events say about rows."""

    processes: dict[str, str]
    threads: dict[PidTid, str]


_KINETO_HOST = {"cpu_op", "Operator", "user_annotation", "python_function"}
_KINETO_API = {"cuda_runtime", "cuda_driver", "Runtime", "xpu_runtime", "mtia_runtime"}
_KINETO_KERNELS = {"kernel", "Kernel"}
_KINETO_TRANSFERS = {"gpu_memcpy", "gpu_memset", "Memcpy", "Memset"}
# TensorFlow 1 and XLA name a device's process after it; rocprof calls it GPU0.
_DEVICE_PROCESS = re.compile(
    r"(?:^|\s)/(?:device:)?[GT]PU:(\d+)(?:/(\S+))?|^GPU(\d+)$", re.IGNORECASE
)
_TRANSFER_NAME = re.compile(r"mem(?:cpy|set)", re.IGNORECASE)


def producer_name(header: dict[str, Any], names: TrackNames, categories: set[str]) -> str | None:
    processes = set(names.processes.values())
    other = header.get("otherData")
    signs = {
        "PyTorch profiler": "schemaVersion" in header or bool(categories & {"cpu_op", "Operator"}),
        "clang": "beginningOfTime" in header
        or any(re.match(r"clang(-\d+)?$", p) for p in processes),
        "VizTracer": "viztracer_metadata" in header,
        "Bazel": isinstance(other, dict) and ("output_base" in other or "bazel_version" in other),
        "Node.js": any(category.startswith("node,") for category in categories),
        "Chromium": bool(processes & {"Browser", "Renderer"}),
        "XLA profiler": any(name.endswith("/host:CPU") for name in processes),
        "TensorFlow timeline": any(name.endswith(" Compute") for name in processes),
        "rocprof": bool(processes & {"CPU HIP API", "CPU HSA API", "COPY"}),
    }
    return next((name for name, present in signs.items() if present), None)


class ProducerConventions:
    def __init__(self, producer: str | None, names: TrackNames, categories: set[str]) -> None:
        self.producer = producer
        self._names = names
        # Others may call a category "kernel" and mean an operating system's.
        self.is_kineto = producer == "PyTorch profiler" or bool(
            categories & (_KINETO_API - {"Runtime"})
        )

    @property
    def writes_children_first(self) -> bool:
        return self.producer in ("clang", "VizTracer")

    def meaning(
        self, kind: EventKind, row: PidTid, read_args: Callable[[], dict[str, Any]]
    ) -> SpanClass:
        """The arguments are those of any one event of this kind on this row."""
        if self.is_kineto and kind.category in _KINETO_HOST:
            return SpanClass(SpanRole.HOST)
        args = read_args()
        if kind.category == PACKET:
            return SpanClass(
                SpanRole.DEVICE_ANNOTATION, Op.ANNOTATION, id_text(args.get("device", 0))
            )
        like_kineto = self.is_kineto or ("stream" in args and "device" in args)
        if like_kineto and (meaning := self._kineto(kind, id_text(args.get("device", row.pid)))):
            return meaning
        if kind.category == "sampleEvent" and is_pseudo_frame(kind.name):
            return SpanClass(SpanRole.PSEUDO_FRAME)
        if self.producer == "clang" and kind.name.startswith("Total "):
            return SpanClass(SpanRole.SUMMARY)
        if self.producer == "Bazel" and self._names.threads.get(row) == "Critical Path":
            return SpanClass(SpanRole.HOST_ANNOTATION, Op.ANNOTATION)
        return self._named_device(kind, row) or SpanClass(SpanRole.HOST)

    def _kineto(self, kind: EventKind, device: str) -> SpanClass | None:
        if kind.category in _KINETO_KERNELS:
            return SpanClass(SpanRole.DEVICE, classify_kernel(kind.name), device)
        if kind.category in _KINETO_TRANSFERS:
            return SpanClass(SpanRole.DEVICE, Op.TRANSFER, device)
        if kind.category == "gpu_user_annotation":
            return SpanClass(SpanRole.DEVICE_ANNOTATION, Op.ANNOTATION, device)
        if kind.category == "cuda_sync":
            return SpanClass(SpanRole.DEVICE_ANNOTATION, Op.DEVICE_WAIT, device)
        if kind.category in ("Trace", "overhead"):
            return SpanClass(SpanRole.HOST_ANNOTATION, Op.ANNOTATION)
        if kind.category in _KINETO_API:
            op = classify(kind.name)
            return SpanClass(SpanRole.HOST, op if op == Op.DEVICE_WAIT else Op.DEVICE_API)
        return SpanClass(SpanRole.HOST) if kind.category in _KINETO_HOST else None

    def _named_device(self, kind: EventKind, row: PidTid) -> SpanClass | None:
        process = self._names.processes.get(row.pid, "")
        if self.producer == "rocprof" and process == "COPY":
            return SpanClass(SpanRole.DEVICE, Op.TRANSFER, "copy engine")
        match = _DEVICE_PROCESS.search(process)
        if not match or self.is_kineto:
            return None
        device, part = match[1] or match[3], match[2]
        if self.producer == "TensorFlow timeline":
            if not part:
                return None
            is_only_stream = part == "stream:all" and not self._has_streams(match[0].strip())
            is_work = is_only_stream or bool(re.match(r"stream:\d", part))
        elif match[3]:
            is_work = True
        else:
            thread = self._names.threads.get(row, "")
            is_work = thread.startswith("Stream") or ("TPU" in process and thread == "XLA Ops")
        if not is_work:
            return SpanClass(SpanRole.DEVICE_ANNOTATION, Op.ANNOTATION, device)
        op = Op.TRANSFER if _TRANSFER_NAME.match(kind.name) else classify_kernel(kind.name)
        return SpanClass(SpanRole.DEVICE, op, device)

    def _has_streams(self, all_streams: str) -> bool:
        single = re.compile(re.escape(all_streams.removesuffix("all")) + r"\d")
        return any(single.match(name) for name in self._names.processes.values())


_LOCATED_NAMES = (
    # PyTorch, VizTracer and JAX.
    re.compile(r"(?P<path>.+?)\((?P<line>\d{1,9})\): .+"),
    re.compile(r".+? \((?P<path>.+):(?P<line>\d{1,9})\)"),
    re.compile(r"\$(?P<path>.+?):(?P<line>\d{1,9}) .+"),
)


@cached_by_name
def source_location(name: str) -> tuple[str, int] | None:
    """The file and line that a Python function's event name holds."""
    if len(name) < 1000:
        for form in _LOCATED_NAMES:
            if match := form.fullmatch(name):
                return match["path"], int(match["line"])
    return None

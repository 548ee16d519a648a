"""Prints a snapshot as checked, flat JSON. It runs as a script, and imports nothing of reportgen.

A pickle can execute code only through the classes and functions that it names, and it is given
none. What it can still do, such as asking for endless memory, ends with this process.
"""

import json
import pickle
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

_MAX_SIZE, _MAX_TIME_US = 2**48, 2**62 // 1000
_ALLOCATOR = re.compile(r"unwind|CapturedTraceback|gather(?:_with_cpp)?\(|Allocator|gatherContext")
_BACKWARD = re.compile(r"torch::autograd::.*(?:Backward\w*|AccumulateGrad)::apply")
Frame = tuple[str, str, int]


class DataOnlyUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        named = repr(f"{module}.{name}"[:80])
        raise pickle.UnpicklingError(f"the pickle names {named}; code is never loaded from one")


def _as_whole_number(value: object, limit: int) -> int | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value <= limit else None


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _relevant_frames(frames: list[Frame]) -> list[Frame]:
    """The Python frames. The backward pass has none, and ends at its autograd node."""
    if python := [frame for frame in frames if frame[1].endswith(".py")]:
        return python
    node = next((n for n, frame in enumerate(frames) if _BACKWARD.search(frame[0])), 0)
    return [frame for frame in frames[node:] if not _ALLOCATOR.search(frame[0])]


class Flattener:
    def __init__(self) -> None:
        self.skipped = 0
        self.frames: dict[Frame, int] = {}
        self.stacks: dict[tuple[int, ...], int] = {}
        # A pickle shares its frames, so their identities tell a known stack quickly.
        self._known: dict[tuple[int, ...], int] = {}

    def objects(self, value: object) -> Iterator[dict[Any, Any]]:
        for item in value if isinstance(value, list | tuple) else ():
            if isinstance(item, dict):
                yield item
            else:
                self.skipped += 1

    def stack(self, given: object) -> int:
        key = tuple(map(id, given)) if isinstance(given, list | tuple) else ()
        if key not in self._known:
            frames = [
                (
                    _text(f.get("name")),
                    _text(f.get("filename")),
                    _as_whole_number(f.get("line"), 2**31) or 0,
                )
                for f in self.objects(given)
            ]
            path = [self.frames.setdefault(f, len(self.frames)) for f in _relevant_frames(frames)]
            self._known[key] = self.stacks.setdefault(tuple(path[::-1]), len(self.stacks))
        return self._known[key]

    def events(self, trace: object) -> Iterator[tuple[str, int | None, int, int | None, int]]:
        """Action, address, size, time and stack."""
        for event in self.objects(trace):
            action, size = (
                _text(event.get("action")),
                _as_whole_number(event.get("size"), _MAX_SIZE),
            )
            if size is None:
                self.skipped += action != "snapshot"
            elif action != "free_requested":
                stack = self.stack(event.get("frames") if action == "alloc" else ())
                address = _as_whole_number(event.get("addr"), 2**64)
                yield (
                    action,
                    address,
                    size,
                    _as_whole_number(event.get("time_us"), _MAX_TIME_US),
                    stack,
                )

    def blocks(self, segment: dict[Any, Any]) -> Iterator[tuple[int, int, int]]:
        """Address, size and stack of those in use."""
        address = _as_whole_number(segment.get("address"), 2**64) or 0
        for block in self.objects(segment.get("blocks")):
            address = _as_whole_number(block.get("address"), 2**64) or address
            if (size := _as_whole_number(block.get("size"), _MAX_SIZE)) is None:
                self.skipped += 1
                continue
            if block.get("state") == "active_allocated":
                # Before PyTorch 2.1, a block's frames stood in its history.
                origin = next(self.objects(block.get("history")), block)
                yield address, size, self.stack(origin.get("frames"))
            address += size


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        if file.peek(1)[:1] == b"\x80":
            try:
                return DataOnlyUnpickler(file).load()
            except EOFError as error:
                raise SystemExit("the pickle is cut off") from error
        return json.load(file)


def extract(path: Path) -> dict[str, Any]:
    snapshot, flat = _load(path), Flattener()
    # torch.cuda.memory_snapshot() gives the segments alone.
    snapshot = snapshot if isinstance(snapshot, dict) else {"segments": snapshot}
    if not isinstance(snapshot.get("segments"), list | tuple):
        raise SystemExit("it has no list of segments")
    traces, settings = snapshot.get("device_traces"), snapshot.get("allocator_settings")
    content = {
        "segments": [
            (
                _as_whole_number(segment.get("device"), 2**16) or 0,
                _as_whole_number(segment.get("total_size"), _MAX_SIZE) or 0,
                list(flat.blocks(segment)),
            )
            for segment in flat.objects(snapshot["segments"])
        ],
        "traces": [list(flat.events(t)) for t in (traces if isinstance(traces, list) else ())],
        "settings": isinstance(settings, dict) and _text(settings.get("PYTORCH_CUDA_ALLOC_CONF")),
    }
    return content | {
        "frames": list(flat.frames),
        "stacks": list(flat.stacks),
        "skipped": flat.skipped,
    }


if __name__ == "__main__":
    text = json.dumps(extract(Path(sys.argv[1])), ensure_ascii=False)
    sys.stdout.buffer.write(text.encode(errors="replace"))

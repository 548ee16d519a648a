"""Recordings of memory, written from a few lines."""

from collections.abc import Iterable

from builders import event


class Heaptrack:
    """Stacks are outermost first, as in "main;work". Function number n allocates at line 10 n."""

    def __init__(self) -> None:
        self.lines = ["v 10400 3", "X ./app --fast", "I 1000 100", "s 8 /opt/app", "s a /src/app.c"]
        self._functions: dict[str, int] = {}
        self._nodes: dict[tuple[int, int], int] = {}
        self._kinds: dict[tuple[str, int], int] = {}

    def _kind(self, stack: str, size: int) -> int:
        if (stack, size) not in self._kinds:
            node = 0
            for name in stack.split(";"):
                if name not in self._functions:
                    self._functions[name] = n = len(self._functions) + 1
                    self.lines += [
                        f"s {len(name):x} {name}",
                        f"i {n:x}000 1 {n + 2:x} 2 {10 * n:x}",
                    ]
                key = (self._functions[name], node)
                if key not in self._nodes:
                    self._nodes[key] = len(self._nodes) + 1
                    self.lines.append(f"t {key[0]:x} {node:x}")
                node = self._nodes[key]
            self._kinds[stack, size] = len(self._kinds)
            self.lines.append(f"a {size:x} {node:x}")
        return self._kinds[stack, size]

    def take(self, stack: str, size: int, times: int = 1) -> "Heaptrack":
        line = f"+ {self._kind(stack, size):x}"
        self.lines += [line] * times
        return self

    def free(self, stack: str, size: int, times: int = 1) -> "Heaptrack":
        line = f"- {self._kind(stack, size):x}"
        self.lines += [line] * times
        return self

    def churn(self, stack: str, size: int, times: int) -> "Heaptrack":
        kind = self._kind(stack, size)
        self.lines += [f"+ {kind:x}", f"- {kind:x}"] * times
        return self

    def clock(self, ms: int) -> "Heaptrack":
        self.lines.append(f"c {ms:x}")
        return self

    def __str__(self) -> str:
        return "\n".join(self.lines) + "\n"


def three_phases(table: int = 6000) -> str:
    """Over 400 ms, with one event or two in each 100 ms.

    held from    50 ms        133 ms        167 ms    250 ms        350 ms
    load         6000         6000          6000      0             0
    parse        0            1000          2000      2000          1000
    """
    file = Heaptrack().take("main;load", table).clock(100)
    file.take("main;run;parse", 1000, 2).clock(200).free("main;load", table).clock(300)
    return str(file.free("main;run;parse", 1000).clock(400))


def massif(snapshots: Iterable[tuple[int, int, str]], unit: str = "ms") -> str:
    """Each snapshot has a time, its bytes, and the lines below its tree's root if it has one."""
    text = f"desc: (none)\ncmd: ./app\ntime_unit: {unit}\n"
    for number, (time, size, tree) in enumerate(snapshots):
        text += f"#-----------\nsnapshot={number}\n#-----------\ntime={time}\nmem_heap_B={size}\n"
        text += f"mem_heap_extra_B=8\nmem_stacks_B=0\nheap_tree={'detailed' if tree else 'empty'}\n"
        text += f"n1: {size} (heap allocation functions) malloc/new/new[]\n{tree}\n" * bool(tree)
    return text


def memory_event(time: float, size: int, address: int | None, device: int = 0, **more: int) -> dict:
    """As PyTorch's profiler writes it."""
    arguments = {"Bytes": size, "Device Type": 1, "Device Id": device}
    arguments |= {"Addr": address} if address else {}
    arguments |= {"Total Allocated": more["level"]} if more else {}
    return event("i", "[memory]", time, s="t", args=arguments)

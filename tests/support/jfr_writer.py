"""Made-up flight recordings, with a part of the JDK's types. Times are given in milliseconds."""

import struct

START_NS = 1_700_000_000 * 10**9
_START_TICKS, _TICKS_PER_MS = 5_000_000, 2_000_000
_IN_CODE = "startTime:long duration:long eventThread:@Thread stackTrace:@StackTrace"
_SAMPLE = "startTime:long sampledThread:@Thread stackTrace:@StackTrace state:@ThreadState"
_ALLOCATION = "startTime:long eventThread:@Thread stackTrace:@StackTrace objectClass:@Class"
_COLLECTION = "startTime:long duration:long gcId:int"
# `@` marks a constant, and `*` an array.
_TYPES = {
    **dict.fromkeys(("long", "int", "boolean", "float", "java.lang.String"), ""),
    "java.lang.Thread": "osName:String osThreadId:long javaName:String javaThreadId:long "
    "virtual:boolean",
    "java.lang.Class": "name:@Symbol",
    "jdk.types.Symbol": "string:String",
    "jdk.types.ThreadState": "name:String",
    "jdk.types.FrameType": "description:String",
    "jdk.types.Method": "type:@Class name:@Symbol descriptor:@Symbol",
    "jdk.types.StackFrame": "method:@Method lineNumber:int type:@FrameType",
    "jdk.types.StackTrace": "truncated:boolean frames:*StackFrame",
    "jdk.ExecutionSample": _SAMPLE,
    "jdk.NativeMethodSample": _SAMPLE,
    "jdk.CPUTimeSample": f"{_IN_CODE} samplingPeriod:long",
    "profiler.WallClockSample": f"{_SAMPLE} samples:int",
    "jdk.ObjectAllocationSample": f"{_ALLOCATION} weight:long",
    "jdk.ObjectAllocationInNewTLAB": f"{_ALLOCATION} allocationSize:long tlabSize:long",
    "jdk.ObjectAllocationOutsideTLAB": f"{_ALLOCATION} allocationSize:long",
    "jdk.JavaMonitorEnter": f"{_IN_CODE} monitorClass:@Class previousOwner:@Thread",
    "jdk.ThreadPark": f"{_IN_CODE} parkedClass:@Class",
    "jdk.ThreadSleep": _IN_CODE,
    "jdk.ZAllocationStall": _IN_CODE,
    "jdk.SocketRead": f"{_IN_CODE} host:String",
    "jdk.GarbageCollection": f"{_COLLECTION} name:String cause:@String sumOfPauses:long",
    "jdk.GCPhasePause": _COLLECTION,
    "jdk.GCHeapSummary": "startTime:long when:String heapUsed:long",
    "jdk.GCHeapConfiguration": "startTime:long maxSize:long",
    "jdk.CPULoad": "startTime:long jvmUser:float jvmSystem:float machineTotal:float",
    "jdk.CPUInformation": "startTime:long cpu:String hwThreads:int",
    "jdk.JVMInformation": "startTime:long jvmVersion:String jvmArguments:String "
    "javaArguments:String pid:long",
    "jdk.InitialEnvironmentVariable": "startTime:long key:String value:String",
    "jdk.ThreadStart": "startTime:long thread:@Thread parentThread:@Thread",
    "jdk.ActiveSetting": "startTime:long id:long name:String value:String",
    "jdk.DataLoss": "startTime:long",
}
_FULL_NAMES = {name.rpartition(".")[2]: name for name in _TYPES}
_IN_TICKS = ("duration", "sumOfPauses", "samplingPeriod")


def varint(number):
    number, packed = number % 2**64, b""
    while number > 0x7F and len(packed) < 8:
        packed, number = packed + bytes([number & 0x7F | 0x80]), number >> 7
    return packed + bytes([number])


def _string(text):
    return b"\0" if text is None else b"\3" + varint(len(text.encode())) + text.encode()


def _counted(parts):
    return varint(len(parts := list(parts))) + b"".join(parts)


def _event(type_id, body):
    """The size has a fixed width, as it has in the JDK's longer events."""
    body = varint(type_id) + body
    size = len(body) + 4
    return bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14 | 0x80, 0]) + body


def _fields(type):
    for field in _TYPES[type].split():
        name, _, kind = field.partition(":")
        yield name, _FULL_NAMES[kind.lstrip("@*")], kind[0]


def _frame(text):
    """`demo/Shop.pack:7`, or `libc.so!read` as async-profiler gives native code."""
    text, _, line = text.rpartition(":") if text[-1].isdigit() else (text, "", "-1")
    owner, mark, name = text.rpartition("!" if "!" in text else ".")
    method = {"type": owner, "name": name, "descriptor": "()L;" if mark == "!" else "()V"}
    return {"method": method, "lineNumber": int(line) % 2**32, "type": "Interpreted"}


class Chunk:
    def __init__(self, length_ms=1000, *, start_ms=0, first_id=2):
        self._length_ms, self._start_ms = length_ms, start_ms
        self._ids = {name: id for id, name in enumerate(_TYPES, first_id)}
        self._pools = {name: {} for name in _TYPES}
        self._events = []

    def add(self, type, at=0, **values):
        """A thread is a number or a name with one. A stack is `a;b`, the outermost frame first."""
        values["startTime"] = _START_TICKS + round((at - self._start_ms) * _TICKS_PER_MS)
        values |= {
            name: round(values[name] * _TICKS_PER_MS) for name in _IN_TICKS if name in values
        }
        thread, stack = values.get("by", 1), values.get("stack")
        values |= {"eventThread": thread, "sampledThread": thread, "stackTrace": stack}
        type = _FULL_NAMES[type]
        self._events.append(_event(self._ids[type], self._value(type, values)))
        return self

    def samples(self, stack, first_ms, last_ms, **values):
        for at in range(first_ms, last_ms, 10):
            self.add("ExecutionSample", at + 10, stack=stack, **values)
        return self

    def setting(self, type, **settings):
        for name, value in settings.items():
            self.add("ActiveSetting", id=self._ids[_FULL_NAMES[type]], name=name, value=value)
        return self

    def collection(self, at, duration, cause="G1 Evacuation Pause"):
        own = {"duration": duration, "gcId": at}
        self.add("GarbageCollection", at, name="G1New", cause=cause, sumOfPauses=duration, **own)
        return self.add("GCPhasePause", at, **own)

    def _value(self, type, value):
        if type in ("long", "int"):
            return varint(value or 0)
        if type in ("boolean", "float"):
            return struct.pack("?" if type == "boolean" else ">f", value or 0)
        if type == "java.lang.String":
            return _string(value)
        if not isinstance(value, dict):
            value = self._spell_out(type, value)
        return b"".join(
            self._field(kind, mark, value.get(name)) for name, kind, mark in _fields(type)
        )

    def _spell_out(self, type, value):
        if type == "jdk.types.StackTrace":
            frames = [_frame(one) for one in reversed(value.removeprefix("...;").split(";"))]
            return {"truncated": value.startswith("...;"), "frames": frames}
        if type == "java.lang.Thread":
            name, id = value if isinstance(value, tuple) else (f"worker-{value}", value)
            return {
                "javaName": name,
                "osThreadId": 100 + id,
                "javaThreadId": id,
                "virtual": not name,
            }
        return {next(_fields(type))[0]: value}

    def _field(self, type, mark, value):
        if mark == "*":
            return _counted(self._value(type, one) for one in value)
        if mark != "@":
            return self._value(type, value)
        if value is None:
            return varint(0)
        packed, pool = self._value(type, value), self._pools[type]
        # Keys that take all nine bytes, for methods.
        return varint(pool.setdefault(packed, len(pool) + (2**63 if "Method" in type else 1)))

    def _metadata(self):
        strings = {}

        def element(tag, children=(), **attributes):
            words = [tag, *(str(word) for pair in attributes.items() for word in pair)]
            tag, *rest = (varint(strings.setdefault(word, len(strings))) for word in words)
            return tag + varint(len(attributes)) + b"".join(rest) + _counted(children)

        marks = {"@": {"constantPool": "true"}, "*": {"dimension": 1}}
        classes = [
            element(
                "class",
                [
                    element("field", name=name, **{"class": self._ids[kind]}, **marks.get(mark, {}))
                    for name, kind, mark in _fields(type)
                ],
                id=id,
                name=type,
                **({"superType": "jdk.jfr.Event"} if "startTime" in _TYPES[type] else {}),
            )
            for type, id in self._ids.items()
        ]
        root = element("root", [element("metadata", classes), element("region", gmtOffset=0)])
        return _event(0, bytes(3) + _counted(map(_string, strings)) + root)

    def __bytes__(self):
        """The constants come last, after the events that use them."""
        pools = _counted(
            varint(self._ids[type]) + _counted(varint(key) + packed for packed, key in pool.items())
            for type, pool in self._pools.items()
            if pool
        )
        body = self._metadata() + b"".join(self._events)
        checkpoint = _event(1, bytes(4) + pools)
        places = (68 + len(body) + len(checkpoint), 68 + len(body), 68)
        times = (START_NS + self._start_ms * 10**6, self._length_ms * 10**6)
        clock = (_START_TICKS, _TICKS_PER_MS * 1000)
        return (
            b"FLR\0" + struct.pack(">HH7qI", 2, 1, *places, *times, *clock, 1) + body + checkpoint
        )


MAIN = "demo/Shop.main:3"
PARK = "java/util/concurrent/locks/LockSupport.park:211;jdk/internal/misc/Unsafe.park"
LOCK = "java/util/concurrent/locks/ReentrantLock$NonfairSync"


def everything():
    """One second with an event of most kinds."""
    chunk = Chunk().samples(f"{MAIN};demo/Shop.pack:7", 0, 300).collection(300, 200)
    chunk.setting("JavaMonitorEnter", enabled="true", threshold="10 ms")
    chunk.add("JVMInformation", jvmVersion="VM (17.0.1+6)", javaArguments="demo.Shop 5", pid=7)
    chunk.add("CPUInformation", hwThreads=4).add("GCHeapConfiguration", maxSize=2**30)
    chunk.add("GCHeapSummary", 300, when="Before GC", heapUsed=9000)
    chunk.add("GCHeapSummary", 500, when="After GC", heapUsed=1000)
    chunk.add("CPULoad", 500, jvmUser=0.25, jvmSystem=0.125, machineTotal=0.5)
    for at in (0, 100):
        chunk.add("ObjectAllocationSample", at, stack=MAIN, objectClass="[B", weight=4096)
    waits = {"by": 2, "duration": 250, "stack": f"{MAIN};demo/Till.pay:9"}
    chunk.add("JavaMonitorEnter", 500, monitorClass="demo/Till", previousOwner=1, **waits)
    chunk.add("ThreadPark", 500, duration=100, stack=f"{MAIN};{PARK}", parkedClass=LOCK)
    return chunk.add("NativeMethodSample", 900, stack=f"{MAIN};java/util/zip/CRC32.update")

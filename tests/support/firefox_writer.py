"""Profiles of the Firefox Profiler. A sample is `(path, ms, weight, CPU microseconds)`.

A path is frames joined by `;`, or None. `name@Idle` gives a frame a category.
"""

CATEGORIES = ["Other", "Idle", "GC / CC"]
LIBRARIES = [
    {"name": name, "path": f"/opt/{name}", "debugName": name, "breakpadId": f"{digit * 32}0"}
    for name, digit in (("app", "A"), ("libz.so", "B"))
]
_META = {
    "interval": 1,
    "startTime": 1.7e12,
    "stackwalk": 1,
    "sampleUnits": {"threadCPUDelta": "µs"},
    "categories": [{"name": name} for name in CATEGORIES],
}


def _tables(samples):
    """The frames' names and categories, the stacks as caller and frame, and each sample's."""
    frames, stacks, rows = {}, {}, []
    for path, *_ in samples:
        stack = None
        for text in path.split(";") if path else ():
            stack = stacks.setdefault((stack, frames.setdefault(text, len(frames))), len(stacks))
        rows.append(stack)
    names = [text.removesuffix("@Idle").removesuffix("@GC / CC") for text in frames]
    marks = [text[len(name) + 1 :] for text, name in zip(frames, names, strict=True)]
    return names, [CATEGORIES.index(mark) if mark else None for mark in marks], list(stacks), rows


def _rows(columns, data):
    return {"schema": {name: n for n, name in enumerate(columns.split())}, "data": data}


def gecko(samples, markers=(), pid=7, start_ms=0, **more):
    """One process. A marker is its name, start, end, phase and payload."""
    names, categories, stacks, rows = _tables(samples)
    listed = [[row, time, cpu] for row, (_, time, _, cpu) in zip(rows, samples, strict=True)]
    thread = {
        "name": "GeckoMain",
        "pid": pid,
        "tid": pid,
        "stringTable": names + [marker[0] for marker in markers],
        "frameTable": _rows("location category", [list(pair) for pair in enumerate(categories)]),
        "stackTable": _rows("prefix frame", stacks),
        "samples": _rows("stack time threadCPUDelta", listed),
        "markers": _rows(
            "name startTime endTime phase data",
            [[len(names) + n, *marker[1:]] for n, marker in enumerate(markers)],
        ),
    }
    libraries = [LIBRARIES[0] | {"start": 0x1000, "end": 0x2000, "offset": 0x100}]
    meta = _META | {"version": 34, "startTime": _META["startTime"] + start_ms}
    return {"libs": libraries, "meta": meta, "threads": [thread], **more}


def processed(samples, version=49, weight_type="samples"):
    """One thread. A frame that starts with `z:` is in the second library."""
    names, categories, stacks, rows = _tables(samples)
    library = [int(name.startswith("z:")) for name in names]
    strings = [name.removeprefix("z:") for name in names]
    _, times, weights, cpu = map(list, zip(*samples, strict=True))
    each = list(range(len(names)))
    tables = {
        "stackTable": {"prefix": [s[0] for s in stacks], "frame": [s[1] for s in stacks]},
        "frameTable": {"func": each, "category": categories},
        "funcTable": {"name": each, "resource": library},
        "resourceTable": {"lib": [0, 1]},
    }
    listed = {"stack": rows, "weight": weights, "weightType": weight_type, "threadCPUDelta": cpu}
    if version >= 50:
        listed["timeDeltas"] = [b - a for a, b in zip([0, *times], times, strict=False)]
    else:
        listed["time"] = times
    if version >= 66:
        callers = enumerate(tables["stackTable"].pop("prefix"))
        tables["stackTable"]["prefixOffset"] = [0 if p is None else n - p for n, p in callers]
    if version >= 70:
        tables["frameTable"]["lib"], tables["resourceTable"] = library, {}
    thread = {"name": "app", "pid": "7", "tid": "7", "samples": listed}
    profile = {"meta": _META | {"preprocessedProfileVersion": version}, "threads": [thread]}
    (profile if version >= 41 else thread)["libs"] = LIBRARIES
    (profile.setdefault("shared", {}) if version >= 56 else thread)["stringArray"] = strings
    (profile["shared"] if version >= 60 else thread).update(tables)
    return profile


def counter(name, category, readings):
    return {"name": name, "category": category, "samples": _rows("time count", readings)}


def allocation(time, stack, size):
    data = {"type": "JS allocation", "size": size, "stack": {"samples": _rows("stack", [[stack]])}}
    return "JS allocation", time, 0, 0, data


PROGRAM = [
    ("main;solve", 1, 1, 1000),
    ("main;solve", 2, 1, 900),
    ("main;z:0x20", 3, 1, 500),
    ("main;z:0x30", 13, 10, 0),
    (None, 14, 1, 100),
]


def browser():
    samples = [
        ("(root);0x1010;draw (https://a.test/app.js:3:9)[2];0x1020", 1, 1, 800),
        ("(root);loop@Idle;0x1030", 2, 1, 0),
    ]
    markers = [("Paint", 1, 0, 2, {"type": "Text"}), ("Paint", 0, 2, 3), allocation(1, 3, 64)]
    counters = [counter("malloc", "Memory", [[1, 4096], [2, -96]])]
    return gecko(samples, markers, counters=counters, processes=[gecko(samples, pid=8)])

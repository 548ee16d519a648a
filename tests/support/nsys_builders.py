"""Exports of Nsight Systems, written a row at a time. Times are nanoseconds."""

import sqlite3
from contextlib import closing

import reportgen

PID = 100


def global_id(pid=PID, tid=0):
    return 1 << 48 | pid << 24 | tid


MAIN = global_id(PID, PID)


class Export:
    def __init__(self):
        self.tables = {"StringIds": []}
        self._ids = {}
        self.text("")

    def text(self, value):
        if value not in self._ids:
            self._ids[value] = len(self._ids)
            self.add("StringIds", id=self._ids[value], value=value)
        return self._ids[value]

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)
        return self

    def named(self, table, name, start, end, tid=MAIN, key="nameId", **row):
        return self.add(table, start=start, end=end, globalTid=tid, **{key: self.text(name)}, **row)

    def call(self, name, start, end, correlation=0, tid=MAIN, **row):
        table = "CUPTI_ACTIVITY_KIND_RUNTIME"
        return self.named(table, name, start, end, tid, correlationId=correlation, **row)

    def work(self, kind, start, end, correlation=0, pid=PID, **row):
        place = {"deviceId": 0, "streamId": 7, "globalPid": global_id(pid)}
        row = place | {"start": start, "end": end, "correlationId": correlation} | row
        return self.add(f"CUPTI_ACTIVITY_KIND_{kind}", **row)

    def kernel(self, name, start, end, correlation=0, **row):
        return self.work("KERNEL", start, end, correlation, demangledName=self.text(name), **row)

    def nvtx(self, text, start, end=None, kind=59, tid=MAIN, **row):
        row |= {"text": text, "start": start, "end": end, "eventType": kind, "globalTid": tid}
        return self.add("NVTX_EVENTS", **row)

    def chain(self, table, ident, *frames):
        """Innermost first, each a name or `name@module`."""
        for depth, frame in enumerate(frames):
            symbol, _, module = frame.partition("@")
            names = {"symbol": self.text(symbol), "module": self.text(f"/lib/{module or 'app'}")}
            self.add(table, id=ident, stackDepth=depth, **names)
        return self

    def mpi(self, table, name, start, end, tid=MAIN, **row):
        return self.named(f"MPI_{table}_EVENTS", name, start, end, tid, "textId", **row)

    def setting(self, name, value):
        return self.add("META_DATA_CAPTURE", name=name, value=value)

    def variables(self, **values):
        for name, value in values.items():
            self.setting("PROCESS_0:ENVIRONMENT_VARIABLE", f'{name}="{value}"')
        return self

    def stream(self, name, content):
        names = {"filenameId": self.text(f"/tmp/pid_100_{name}"), "contentId": self.text(content)}
        return self.add("ProcessStreams", globalPid=global_id(), **names)

    def write(self, path, rename=lambda table: table):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in self.tables.items():
                columns = sorted({column for row in rows for column in row})
                listed = ", ".join(f'"{column}"' for column in columns)
                database.execute(f"CREATE TABLE {rename(table)} ({listed})")
                database.executemany(
                    f"INSERT INTO {rename(table)} VALUES ({', '.join('?' * len(columns))})",
                    [[row.get(column) for column in columns] for row in rows],
                )
        return path

    def load(self, folder, **options):
        (run,) = reportgen.load(self.write(folder / "run.sqlite"), **options)
        return run


def spans_of(run):
    """Each span as a dict, with its function's `name` and `op`, its track's `row` and `kind`."""
    functions, tracks = run["functions"].to_pylist(), run["tracks"].to_pylist()
    return [
        span
        | {key: functions[function][key] for key in ("name", "op", "module")}
        | {"row": tracks[span["track"]]["name"], "kind": tracks[span["track"]]["kind"]}
        for span, function in zip(run["spans"].to_pylist(), run.span_functions, strict=True)
    ]


def picked(rows, *keys):
    rows = rows if isinstance(rows, list) else rows.to_pylist()
    return [tuple(row[key] for key in keys) for row in rows]


def path_of(run, stack):
    parents, names = run["stacks"]["parent"].to_pylist(), run["functions"]["name"].to_pylist()
    path = []
    while stack >= 0:
        path.insert(0, names[run.stack_functions[stack]])
        stack = parents[stack]
    return ";".join(path)

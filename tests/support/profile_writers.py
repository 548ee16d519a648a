"""HPC profiles written from a few lines, and short ways to read what becomes of them."""

import gzip
import json
import struct
import zlib
from xml.sax.saxutils import escape

import reportgen
from reportgen.analysis.run_analysis import RunAnalysis


def load_files(folder, files, **options):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    (run,) = reportgen.load(folder / next(iter(files)), **options)
    return run


def by_name(run, value="self", metric="time"):
    analysed = RunAnalysis(run)
    rows = next(rows for m, rows in analysed.by_function.items() if m.name == metric)
    return {analysed.name_of(function): rows.at[function, value] for function in rows.index}


def path_names(run):
    names = run["functions"]["name"].to_pylist()
    paths = []
    for parent, function in zip(
        run["stacks"]["parent"].to_pylist(), run.stack_functions, strict=True
    ):
        paths.append(names[function] if parent < 0 else f"{paths[parent]};{names[function]}")
    return paths


def by_path(run, table="profile", value="self", **where):
    """Sums in the model's units."""
    paths, sums = path_names(run), {}
    for row in run[table].to_pylist():
        if row[value] and where.items() <= row.items():
            sums[paths[row["stack"]]] = sums.get(paths[row["stack"]], 0) + row[value]
    return sums


def classes(run):
    return {row["name"]: row["op"] for row in run["functions"].to_pylist()}


def messages(run):
    return " ".join(run["diagnostics"]["message"].to_pylist())


def tar(members):
    """With wrong checksums, as CubeW 4.8 writes them."""
    content = b""
    for name, body in members.items():
        header = name.encode().ljust(124, b"\0") + b"%011o\0" % len(body)
        content += (header.ljust(257, b"\0") + b"ustar").ljust(512, b"\0")
        content += body + bytes(-len(body) % 512)
    return content + bytes(1024)


def cube_members(paths, metrics, threads=(1,), order="<", packed=False):
    """`paths` are in preorder, and a name may end in |paradigm|role.

    A metric is its name, with its parent's before a slash; type; value type; unit; and the row of
    values at each position.
    """
    regions = list(dict.fromkeys(path.split(";")[-1] for path in paths))
    xml = '<?xml version="1.0"?><cube version="4.4"><attr key="Creator" value="Score-P"/><metrics>'
    members, depth = {}, 0
    for number, (name, kind, value_type, unit, rows) in enumerate(metrics):
        xml += "</metric>" * (depth - name.count("/"))
        depth = name.count("/") + 1
        xml += f'<metric id="{number}" type="{kind}"><uniq_name>{name.split("/")[-1]}</uniq_name>'
        xml += f"<dtype>{value_type}</dtype><uom>{unit}</uom>"
        rows = rows if isinstance(rows, dict) else dict(enumerate(rows))
        index = struct.pack(f"{order}IHBI{len(rows)}I", 1, 0, 1, len(rows), *rows)
        code = "q" if "INT" in value_type else "d"
        blocks = [struct.pack(f"{order}{len(row)}{code}", *row) for row in rows.values()]
        if packed:
            blocks = list(map(zlib.compress, blocks))
            sizes = [struct.pack(f"{order}3q", 0, 0, len(block)) for block in blocks]
            blocks = [struct.pack(f"{order}q", len(blocks)), *sizes, *blocks]
        members[f"{number}.data"] = b"Z" * packed + b"CUBEX.DATA" + b"".join(blocks)
        members[f"{number}.index"] = b"CUBEX.INDEX" + index
    xml += "</metric>" * depth + "</metrics><program>"
    for number, region in enumerate(regions):
        name, paradigm, role, *_ = [*region.split("|"), "", ""]
        paradigm = paradigm or ("mpi" if name.startswith("MPI_") else "compiler")
        xml += f'<region id="{number}" mod="/src/app.c" begin="{number + 1}">'
        xml += f"<name>{escape(name)}</name><paradigm>{paradigm}</paradigm>"
        xml += f"<role>{role or 'function'}</role></region>"
    depth = 0
    for number, path in enumerate(paths):
        xml += "</cnode>" * (depth - path.count(";"))
        depth = path.count(";") + 1
        xml += f'<cnode id="{len(paths) - number}" calleeId="{regions.index(path.split(";")[-1])}">'
    xml += "</cnode>" * depth + "</program><system><systemtreenode><name>machine M</name>"
    for rank, count in enumerate(threads):
        xml += f"<systemtreenode><name>node n{rank}</name><class>node</class><locationgroup>"
        xml += f"<rank>{rank}</rank><type>process</type>"
        for thread in range(count):
            xml += f'<location Id="{sum(threads[:rank]) + thread}"><rank>{thread}</rank>'
            xml += "<type>thread</type></location>"
        xml += "</locationgroup></systemtreenode>"
    anchor = f"{xml}</systemtreenode></system></cube>".encode()
    return members | {"anchor.xml": gzip.compress(anchor, mtime=0) if packed else anchor}


def tau_profile(timers, events=(), metric="TIME"):
    """A timer is its name, calls, self, total and perhaps groups; an event name, count and mean."""
    lines = [
        f"{len(timers)} templated_functions_MULTI_{metric}",
        "# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute><name>Hostname</name>"
        "<value>n&amp;1</value></attribute></metadata>",
    ]
    for name, calls, own, total, *groups in timers:
        lines.append(
            f'"{name}" {calls} 0 {own} {total} 0 GROUP="{"|".join(groups) or "TAU_USER"}" '
        )
    lines += ["0 aggregates", f"{len(events)} userevents", "# eventname numevents max min mean"]
    lines += [f'"{name}" {count} {mean} {mean} {mean} 0' for name, count, mean in events]
    return "\n".join(lines) + "\n"


def cali(records, units=None, **metadata):
    """A record is a path, as `name` or `attribute:name` joined by semicolons, and its values."""
    lines, ids = [], {}

    def node(attribute, data, parent=None):
        if (attribute, data, parent) not in ids:
            ids[attribute, data, parent] = number = len(ids) + 12
            text = str(data).replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
            above = "" if parent is None else f",parent={parent}"
            lines.append(f"__rec=node,id={number},attr={attribute},data={text}{above}")
        return ids[attribute, data, parent]

    def attribute(name, properties=65):
        unit = (units or {}).get(name)
        above = node(attribute("attribute.unit"), unit, 5) if unit else 3
        return node(8, name, node(10, properties, above))

    for path, values in records:
        at = None
        for level in filter(None, path.split(";")):
            kind, _, name = level.rpartition(":")
            at = node(attribute(kind or "region", 84 if "#" in kind else 268), name, at)
        names = "=".join(str(attribute(name)) for name in values)
        reference = "" if at is None else f"ref={at},"
        lines.append(
            f"__rec=ctx,{reference}attr={names},data={'='.join(map(str, values.values()))}"
        )
    at = None
    for key, value in metadata.items():
        at = node(attribute(key, 512), value, at)
    return "\n".join(lines + [f"__rec=globals,ref={at}"] * bool(metadata)) + "\n"


def spot(least, most, total, ranks):
    values = {"min": least, "max": most, "avg": total / ranks, "sum": total}
    return {f"{step}#inclusive#sum#time.duration": value for step, value in values.items()}


def mpip(*sections, end=True):
    """A section is its title and its lines."""
    lines = ["@ mpiP", "@ Command : ./app -n 3", "@ MPI Task Assignment : 0 a"]
    for title, *rows in [*sections, *[("End of Report",)] * end]:
        lines += ["-" * 30, f"@--- {title} -----", "-" * 30, *rows]
    return "\n".join(lines) + "\n"


def talp(**parts):
    return json.dumps({"dlbVersion": "3.5.0"} | parts, indent=1)


class _Binary(bytearray):
    def __init__(self, kind, sections):
        super().__init__(b"HPCTOOLKIT" + kind + b"\4\0" + bytes(16 * sections))

    def put(self, content):
        self.extend(bytes(-len(self) % 8) + content)
        return len(self) - len(content)

    def text(self, text):
        return self.put(text.encode() + b"\0")

    def section(self, number, layout, *values):
        struct.pack_into("<Q", self, 24 + 16 * number, self.put(struct.pack(f"<{layout}", *values)))


def hpctoolkit(tree, metrics, profiles, traces=None):
    """A context is its id, a function's name or "loop" or "line", a line, and its children.

    The entry point has the id 1. A profile is a rank, a thread, and by context id the inclusive
    value of each metric. A trace is times and context ids, by position in `profiles`.
    """
    meta = _Binary(b"meta", 8)
    meta.section(0, "QQ", meta.text("title"), 0)
    kinds = [meta.text(kind) for kind in ("NODE", "RANK", "THREAD")]
    meta.section(1, "QB", meta.put(struct.pack("<3Q", *kinds)), 3)
    point, execution = (meta.put(struct.pack("<QB7x", 0, kind)) for kind in (1, 2))
    described = b""
    for number, name in enumerate(metrics):
        scopes = meta.put(struct.pack("<QH6xQH6x", point, 2 * number, execution, 2 * number + 1))
        # Longer than today's record, as a later version may write it.
        described += struct.pack("<QQQH14x", meta.text(name), scopes, 0, 2)
    meta.section(2, "QIBB", meta.put(described), len(metrics), 40, 16)
    module, file = (meta.put(struct.pack("<8xQ", meta.text(p))) for p in ("/bin/app", "src/a/b.c"))

    def children(contexts):
        content = b""
        for ident, name, line, *below in contexts:
            if name in ("loop", "line"):
                head, words = (2, 0, 1 if name == "loop" else 2, 2), (file, line)
            else:
                function = struct.pack("<QQQQI4x", meta.text(name), module, 0, file, line)
                head, words = (1, 1, 0, 1), (meta.put(function),)
            content += struct.pack(f"<QQI4B8x{len(words)}Q", *children(below), ident, *head, *words)
        return len(content), meta.put(content)

    entry = struct.pack("<QQIHxxQ", *children(tree), 1, 1, meta.text("main thread"))
    meta.section(3, "QHB", meta.put(entry), 1, 32)

    profile, infos = _Binary(b"prof", 2), struct.pack("<40xI4x", 1)
    for rank, thread, contexts in profiles:
        values, index = b"", b""
        for ident, each in sorted(contexts.items()):
            index += struct.pack("<IQ", ident, len(values) // 10)
            values += b"".join(struct.pack("<Hd", 2 * n + 1, value) for n, value in enumerate(each))
        ids = b"".join(struct.pack("<BxxxI8x", *pair) for pair in enumerate((0, rank, thread)))
        block = len(values) // 10, profile.put(values), len(contexts), profile.put(index)
        infos += struct.pack("<QQI4xQQ8x", *block, profile.put(struct.pack("<H6x", 3) + ids))
    profile.section(0, "QIB", profile.put(infos), len(profiles) + 1, 48)
    files = {"meta.db": bytes(meta), "profile.db": bytes(profile)}
    if traces:
        trace, headers = _Binary(b"trce", 1), b""
        for number, samples in traces.items():
            start = trace.put(b"".join(struct.pack("<QI", *sample) for sample in samples))
            headers += struct.pack("<I4xQQ", number + 1, start, len(trace))
        trace.section(0, "QIB", trace.put(headers), len(traces), 24)
        files["trace.db"] = bytes(trace)
    return files

"""Maps a Cube report's metrics to the model's tables."""

import re
from xml.etree.ElementTree import Element

import numpy as np

from reportgen.errors import InputError
from reportgen.limits import LimitError
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, NS_PER_S, FactGroup, Level, MeasureKind
from reportgen.readers.common.aggregate_profiles import (
    TableAccumulator,
    as_input_errors,
    companion_source,
    set_elapsed,
    time_metric,
    zero_implausible,
)
from reportgen.readers.common.text import decode
from reportgen.readers.formats.cubex import anchor, archive
from reportgen.readers.formats.cubex.anchor import CallNodes, CubeMetric, add_tracks
from reportgen.readers.formats.cubex.call_paths import (
    CubeCallPaths,
    MetricValues,
    subtract_values,
    sum_values,
    without_callees,
)
from reportgen.readers.source import Source

# Score-P, Scalasca's analyser and post-processing each have their own names.
_MEASURES = {
    MeasureKind.BYTES_SENT: "bytes_sent bytes_sent_p2p bytes_sent_coll bytes_cout bytes_put",
    MeasureKind.BYTES_RECEIVED: (
        "bytes_received bytes_rcvd bytes_received_p2p bytes_received_coll bytes_cin bytes_get"
    ),
    MeasureKind.BYTES_READ: "io_bytes_read",
    MeasureKind.BYTES_WRITTEN: "io_bytes_written",
    MeasureKind.LATE_SENDER: "mpi_latesender",
    MeasureKind.LATE_RECEIVER: "mpi_latereceiver",
    MeasureKind.WAIT_AT_BARRIER: "mpi_barrier_wait",
    MeasureKind.WAIT_AT_NXN: "mpi_wait_nxn",
    MeasureKind.LATE_BROADCAST: "mpi_latebroadcast",
    MeasureKind.EARLY_REDUCE: "mpi_earlyreduce",
    MeasureKind.CRITICAL_PATH: "critical_path",
}
_NO_COUNTER = re.compile(r"visits|(?:io_)?bytes(?!_leaked).*|(?:syncs|comms|mpi_|task_migration).*")
_SETTING = re.compile(r"^(SCOREP_\w+)=['\"]?(.*?)['\"]?$", re.MULTILINE)


class _CubeReport:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self._source, self._builder = source, builder
        self._members = archive.read_tar_members(source)
        if "anchor.xml" not in self._members:
            raise source.error("has no anchor.xml, which is written last: the file may be cut off")
        with as_input_errors(source, "anchor.xml"):
            text = decode(archive.anchor_bytes(self._members["anchor.xml"], source), builder)
            self.anchor = anchor.parse(text)
            self.nodes = CallNodes(self.anchor)
            calls_mpi = any(
                region.paradigm == "mpi" or region.name.startswith("MPI_Init")
                for region in self.nodes.regions
            )
            self.locations = add_tracks(self.anchor, builder, calls_mpi=calls_mpi)
            self.metrics = {
                metric.name: metric
                for metric in anchor.metrics_of(self.anchor)
                if metric.value_type in archive.VALUE_TYPES
                and f"{metric.ident}.data" in self._members
            }

    def values(self, name: str) -> MetricValues | None:
        """Self values; times are nanoseconds."""
        if (metric := self.metrics.get(name)) is None:
            return None
        index = self._members.get(f"{metric.ident}.index", memoryview(b""))
        data = self._members[f"{metric.ident}.data"]
        shape = len(self.nodes.regions), len(self.locations.track)
        try:
            with as_input_errors(self._source, f"the metric {name}"), np.errstate(all="ignore"):
                positions, matrix = archive.stored_rows(
                    index, data, metric.value_type, shape, self._source
                )
                matrix *= NS_PER_S if metric.unit == "sec" else 1
        except InputError as error:
            if name == "time" or isinstance(error, LimitError):
                raise
            self._builder.incomplete(f"The metric {name} is damaged and was left out.")
            return None
        matrix = zero_implausible(self._builder, matrix)
        matrix[:, self.locations.track == NONE] = 0
        if not metric.inclusive:
            return sum_values([MetricValues(positions, matrix)])
        inclusive = sum_values([MetricValues(self.nodes.inclusive_order[positions], matrix)])
        return without_callees(inclusive, self.nodes.included_in)

    def time(self) -> MetricValues | None:
        time = self.values("time") or self.values("execution")
        idle = self.metrics.get("omp_idle_threads")
        # Post-processing charges idle workers with the serial code that the main thread ran.
        if time and idle and "time" in idle.above and (idle_time := self.values(idle.name)):
            return subtract_values(time, idle_time)
        return time

    def measure(self, names: list[str]) -> MetricValues | None:
        present = [self.metrics[name] for name in names if name in self.metrics]
        known = {metric.name for metric in present}
        outermost = (self.values(m.name) for m in present if not known.intersection(m.above))
        parts = [values for values in outermost if values]
        return sum_values(parts) if parts else None


def _is_counter(metric: CubeMetric) -> bool:
    return not metric.above and metric.unit != "sec" and not _NO_COUNTER.fullmatch(metric.name)


def read(source: Source, builder: RunBuilder) -> None:
    report = _CubeReport(source, builder)
    time, visits = report.time(), report.values("visits")
    paths = CubeCallPaths(report.nodes, time, builder)
    calls = visits and paths.calls(visits)
    track = report.locations.track

    profile, measures = TableAccumulator("profile"), TableAccumulator("measures")

    def add(metric: int, own: MetricValues) -> None:
        own = sum_values([own, calls.scaled(0)]) if calls else own
        counts = np.maximum(calls.at(own.nodes), 0) if calls else np.full_like(own.matrix, np.nan)
        cells = row, location = np.nonzero((own.matrix != 0) | (counts > 0))
        stack = paths.stack[own.nodes[row]]
        profile.add(track[location], stack, metric, own.matrix[cells], counts[cells])

    if time:
        own = _clip_negative_times(paths.costs(time), builder)
        add(time_metric(builder), own)
        set_elapsed(builder, own.matrix.sum(axis=0)[report.locations.on_host].max(initial=0))
    for metric in filter(_is_counter, report.metrics.values()):
        if (counted := report.values(metric.name)) and counted.matrix.any():
            unit = "bytes" if metric.unit == "bytes" else "count"
            add(builder.metric(metric.name, unit, sampled=False), paths.costs(counted))
    for kind, names in _MEASURES.items():
        if measured := report.measure(names.split()):
            own = paths.costs(measured)
            cells: tuple[Array, ...] = np.nonzero(own.matrix > 0)
            stack = paths.stack[own.nodes[cells[0]]]
            measures.add(track[cells[1]], stack, kind.value, own.matrix[cells])
    profile.store(builder)
    measures.store(builder)
    _add_facts(source, report.anchor, builder)


def _clip_negative_times(time: MetricValues, builder: RunBuilder) -> MetricValues:
    message = "Callees took longer than their caller, whose self time is taken as 0."
    builder.note(Level.INFO, message, np.count_nonzero(time.matrix < -1000))
    return MetricValues(time.nodes, np.maximum(time.matrix, 0))


def _add_facts(source: Source, root: Element, builder: RunBuilder) -> None:
    stated = {attribute.get("key"): attribute.get("value") for attribute in root.iterfind("attr")}
    for key, label in (("Creator", "Producer"), ("Cube Version", "Cube version")):
        if stated.get(key):
            builder.fact(FactGroup.SESSION, label, stated[key])
    if stated.get("CLUSTERING") == "ON":
        message = "Score-P clustered the iterations. They are shown by cluster, not one by one."
        builder.note(Level.INFO, message)
    for path in source.companions:
        if path.name == "scorep.cfg":
            text = companion_source(source, path).text_head.decode()
            for key, value in _SETTING.findall(text):
                if value:
                    builder.fact(FactGroup.ENVIRONMENT, key, value)

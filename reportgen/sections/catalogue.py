"""The built-in sections: their ids, their order, and what builds them."""

from collections.abc import Callable, Iterator
from importlib import import_module
from operator import attrgetter
from typing import NamedTuple

from reportgen.analysis import counters, display, gpu, kernels, memory, ranks, source
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.parallel import is_parallel, uses_resources
from reportgen.analysis.report import RunReport
from reportgen.sections.blocks import Absent, Section
from reportgen.sections.charts import charts_section
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.functions import functions_section
from reportgen.sections.hotspots import hotspots_section
from reportgen.sections.information import diagnostics_section, information_section
from reportgen.sections.summary import findings_section, summary_section
from reportgen.sections.timeline.section import run_timeline_section

# None is for a section whose absence another one already names.
Build = Callable[[Context], Section | Absent | None]


class Heading(NamedTuple):
    id: str
    title: str


def _where(applies: Callable[[Analysed], bool], module: str, otherwise: Absent | None) -> Build:
    """A section whose module is imported only for the runs that it concerns."""

    def build(context: Context) -> Section | Absent | None:
        if not applies(context.analysed):
            return otherwise
        section: Build = import_module(f"reportgen.sections.{module}").section
        return section(context)

    return build


_HAS_MPI, _HAS_OPENMP = attrgetter("has_mpi"), attrgetter("has_openmp")
_NO_MPI = Absent("MPI", "mpirun eztrace -t openmpi ./app, or Score-P")
_NO_OPENMP = Absent("OpenMP", "eztrace -t openmp ./app, or Score-P")
_NO_GPU = Absent("GPU", "nsys profile ./app, or torch.profiler.profile(activities=[CPU, CUDA])")
_NO_COUNTERS = Absent("Counters", "perf stat -d -o counters.txt ./app")
_NO_MEMORY = Absent("Memory", "heaptrack ./app, or memray run app.py")
# In the order of the report. Those of plug-ins stand between the two.
_RESULTS: dict[str, Build] = {
    "summary": summary_section,
    "findings": findings_section,
    "efficiency": _where(is_parallel, "efficiency", None),
    "ranks": _where(ranks.applies, "ranks.groups", None),
    "mpi": _where(_HAS_MPI, "mpi.calls", _NO_MPI),
    "communication": _where(_HAS_MPI, "mpi.traffic", None),
    "waits": _where(_HAS_MPI, "mpi.waits", None),
    "openmp": _where(_HAS_OPENMP, "openmp.regions", _NO_OPENMP),
    "devices": _where(gpu.applies, "gpu.devices", _NO_GPU),
    "steps": _where(gpu.applies, "gpu.steps", None),
    "kernels": _where(kernels.applies, "kernels.kernels", None),
    "launches": _where(kernels.applies, "kernels.launches", None),
    "transfers": _where(kernels.applies, "kernels.transfers", None),
    "collectives": _where(gpu.applies, "gpu.collectives", None),
    "frames": _where(display.applies, "display.frames", None),
    "hotspots": hotspots_section,
    "functions": functions_section,
    "slices": _where(source.applies, "source.slices", None),
    "counters": _where(counters.applies, "counters.counters", _NO_COUNTERS),
    "memory": _where(memory.applies, "memory.memory", _NO_MEMORY),
    "source": _where(source.applies, "source.source", None),
    "timeline": run_timeline_section,
    "charts": charts_section,
    "resources": _where(uses_resources, "resources", None),
}
_RECORDS: dict[str, Build] = {
    "files": _where(lambda analysed: len(analysed.run["logs"]) > 0, "logs", None),
    "information": information_section,
    "diagnostics": diagnostics_section,
}
_OF_REPORTS = (
    *("notes", "budgets", "runs", "changes", "totals"),
    *("scaling", "regions", "pop", "study", "study-findings"),
)
_OF_FUNCTIONS = ("hotspots", "functions", "charts")
SECTION_IDS = (*_RESULTS, *_RECORDS, *_OF_REPORTS)


def builders_of(run: RunReport) -> dict[str, Build]:
    results = _RESULTS
    if display.has_only_frames(run._details.analysed):
        results = {id: build for id, build in results.items() if id not in _OF_FUNCTIONS}
    if not run._details.added:
        return results | _RECORDS
    from reportgen.sections.plugins import added_builders

    return results | added_builders(run) | _RECORDS


def _has_costs(context: Context) -> bool:
    metric = context.analysed.primary
    return bool(metric and context.analysed.by_function[metric]["self"].sum())


# The sections that take long to build, with their titles and a quick test for their presence.
_FORESEEN: dict[str, tuple[str, Callable[[Context], object]]] = {
    "summary": ("Summary", lambda _: True),
    "hotspots": ("Hotspots", attrgetter("analysed.primary")),
    "functions": ("Function view", _has_costs),
    "timeline": ("Timeline", attrgetter("events")),
    "charts": ("Charts", _has_costs),
    "information": ("Run information", lambda _: True),
}


def sections_of(run: RunReport) -> Iterator[Heading]:
    """Those that the run's page would have."""
    context = Context(run, "sum", Colours())
    for id, build in builders_of(run).items():
        if id in _FORESEEN:
            title, is_present = _FORESEEN[id]
            if is_present(context):
                yield Heading(id, title)
        elif isinstance(section := build(context), Section):
            yield Heading(id, section.title)

"""axe-core finds nothing on a page that has every kind of section."""

from pathlib import Path

import pytest
from builders import gpu_span, trace_text, write_file
from counter_builders import two_phases
from frame_builders import HEADER, presents
from gpu_builders import training

import reportgen

ROOT = Path(__file__).parents[2]
EXAMPLES, AXE = ROOT / "examples", ROOT / "node_modules/axe-core/axe.min.js"
KINDS = {
    *("summary", "findings", "efficiency", "mpi", "communication", "waits", "openmp", "devices"),
    *("steps", "kernels", "launches", "transfers", "frames", "hotspots", "functions", "counters"),
    *("memory", "source", "timeline", "charts", "files", "information", "diagnostics"),
    "key-figures",
}
COPY = gpu_span("Memcpy HtoD (Pageable -> Device)", 4000, 50, cat="gpu_memcpy", bytes=1 << 20)
# A table's first rows stand for the rest, which would take most of the time.
VIOLATIONS = """async (options) => {
  const context = { exclude: ["tbody tr:nth-child(n + 3)"] };
  const { violations } = await axe.run(context, { resultTypes: ["violations"], ...options });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    runs = reportgen.load(
        EXAMPLES / "mpi/balanced",
        write_file(folder / "gpu.json", trace_text([*training([(1000,)] * 3)[0], COPY])),
        EXAMPLES / "hotline/heaptrack.gz",
        write_file(folder / "perf.txt", two_phases()),
        write_file(folder / "frames.csv", HEADER + presents([10] * 8)),
        merge=True,
        logs=[write_file(folder / "out.log", "done")],
        source_roots=[EXAMPLES / "hotline"],
    )
    reportgen.write(reportgen.analyse(runs), html=folder / "report.html")
    return folder / "report.html"


def test_axe_finds_nothing_in_either_theme(open_report, everything):
    assert AXE.exists(), "Run `make test` or `npm install` to get axe-core."
    page = open_report(everything)
    assert (
        set(page.evaluate("[...document.querySelectorAll('section')].map((s) => s.id.slice(5))"))
        >= KINDS
    )
    page.wait_for_selector(".js-plotly-plot")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    assert page.evaluate(VIOLATIONS, {}) == []
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(VIOLATIONS, {"runOnly": ["color-contrast", "link-in-text-block"]}) == []

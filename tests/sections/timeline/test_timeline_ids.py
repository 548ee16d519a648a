"""The correlation ids that travel in the page."""

from builders import gpu_span, span, trace_text, write_file

import reportgen
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.timeline.events import collect_events
from reportgen.sections.colours import Colours
from reportgen.sections.timeline.coarsen import downsample_events
from reportgen.sections.timeline.viewer_data import viewer_data


def test_a_kernel_has_its_own_id_only_once_its_launch_is_merged_away(tmp_path):
    events = []
    for n in range(200):
        events.append(span("launch", 20 * n, 1, args={"correlation": n + 1}, cat="cuda_runtime"))
        events.append(gpu_span("gemm", 20 * n + 5, 10, correlation=n + 1))
    [run] = reportgen.load(write_file(tmp_path / "t.json", trace_text(events, schemaVersion=1)))
    whole = collect_events(RunAnalysis(run))
    for timeline, name in ((whole, "launch"), (downsample_events(whole, 0.5), "gemm")):
        header, tables = viewer_data(timeline, Colours())
        ids = tables["correlations"]
        assert ids["ident"].tolist() == list(range(1, 201))
        assert {header["names"]["name"][n] for n in tables["spans"]["name"][ids["span"]]} == {name}

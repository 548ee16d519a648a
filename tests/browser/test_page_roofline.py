from builders import write_file
from driving import chart, legend
from roofline_builders import ROOFLINE_SET, ncu


def test_kernels_are_points_below_the_roofs_on_log_axes(open_report, report_from, tmp_path):
    path = write_file(tmp_path / "kernels.csv", ncu(("<b>k</b>", ROOFLINE_SET)))
    page = open_report(report_from(path, charts=True))
    panel = chart(page, "roofline-gpu")
    assert legend(panel) == ["<b>k</b>", "memory 931 GiB/s", "fp32 12.3 TFLOP/s"]
    axes = "plot => [plot.layout.xaxis.type, plot.layout.yaxis.type]"
    assert panel.locator(".js-plotly-plot").evaluate(axes) == ["log", "log"]
    assert panel.locator(".scatterlayer .point").count() == 1

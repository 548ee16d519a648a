"""What the HTML file holds, read without a browser."""

import base64
import json
import math
import re
from xml.etree import ElementTree

import plotly.graph_objects as go
import pytest
from builders import EXAMPLES, process_name, span, trace_text, write_file
from reading import packed_data, pdf_pages

from reportgen.sections.labels import short_label

pytestmark = pytest.mark.slow

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


@pytest.fixture
def html(cli, tmp_path):
    def build(*arguments):
        done = cli("build", *arguments)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "report.html").read_text("utf-8")

    return build


@pytest.fixture
def many_threads(tmp_path):
    events = [span("work", 0, 10 * tid, tid=tid) for tid in range(1, 41)]
    return write_file(tmp_path / "many.json", trace_text(events))


def pictures(page):
    markup = page.partition("<script")[0]
    return [ElementTree.fromstring(svg) for svg in re.findall(r"<svg .*?</svg>", markup, re.DOTALL)]


def test_plotly_accepts_every_figure(html, small_trace, many_threads):
    page = html(small_trace, many_threads, EXAMPLES / "pytorch/gpu")
    kinds = set()
    for name in ("data-run1", "data-run2", "data-run3"):
        for panel in json.loads(packed_data(page)[name])["charts"].values():
            for variant in panel["variants"]:
                figure = go.Figure(variant["charts"][0]["data"], variant["charts"][0]["layout"])
                kinds |= {
                    (trace.type, getattr(trace, "orientation", None)) for trace in figure.data
                }
    assert kinds == {("pie", None), ("bar", "h"), ("bar", "v"), ("scatter", None)}


def test_every_picture_is_well_formed_and_coloured_by_attributes(
    html, hostile_trace, many_threads, tmp_path
):
    odd = write_file(tmp_path / "odd.json", trace_text([span("bell\x07 nul\x00", 0, 5)]))
    instant = write_file(tmp_path / "instant.json", trace_text([span("instant", 3, 0)]))
    found = pictures(html(hostile_trace, many_threads, odd, instant))
    assert len(found) > 20
    for picture in found:
        assert picture.get("aria-label") or picture.get("aria-hidden")
        for node in picture.iter():
            assert node.tag not in ("script", "img", "image", "a", "style")
            assert "style" not in node.attrib
            assert not re.search("nan|inf", node.get("d", ""))


def test_static_bars_and_slices_are_as_large_as_their_values(html, small_trace):
    by_title = {picture.get("aria-label"): picture for picture in pictures(html(small_trace))}

    def shapes(title):
        return [node.get("d") for node in by_title[title] if node.find("title") is not None]

    widths = [float(re.search(r"h([\d.]+)", shape)[1]) for shape in shapes("Largest total values")]
    totals = [106, 100, 60, 40, 30, 26, 24]
    assert [width / widths[0] * 106 for width in widths] == pytest.approx(totals, abs=0.1)

    # The first slice starts at the top, and its outer edge passes its middle to reach its end.
    x, top, radius = map(
        float, re.match(r"M(\S+) (\S+)A(\S+)", shapes("Largest self values")[0]).groups()
    )
    end = re.search(r"(\S+) (\S+)L", shapes("Largest self values")[0])
    angle = math.atan2(float(end[1]) - x, top + radius - float(end[2]))
    assert angle / math.tau == pytest.approx(0.45, abs=0.001)


def test_a_function_keeps_its_colour_and_each_run_starts_with_clear_ones(
    html, small_trace, tmp_path
):
    other = write_file(tmp_path / "b.json", trace_text([span("new", 0, 9), span("solve", 10, 5)]))
    data = packed_data(html(small_trace, other))
    first, second = (
        json.loads(data[name])["charts"]["self"]["variants"][0]["charts"][0]["data"][0]["marker"][
            "colors"
        ]
        for name in ("data-run1", "data-run2")
    )
    assert len(set(first)) == 7
    assert second == [first[1], first[0]]


def test_a_short_label_keeps_the_caller():
    label = "geometry::Sphere::intersect ← shading::soft_shadow"
    assert short_label(label, 26) == "intersect ← soft_shadow"


def test_the_summary_says_what_ran_and_what_was_not_recorded(html, small_trace):
    page = html(small_trace)
    facts = re.sub("<[^>]*>", "", re.search(r'(?s)<p class="facts">.*?</p>', page)[0])
    assert "Machine node-a" in facts
    assert "Command ./server --jobs 2" in facts
    assert '<p class="note unrecorded">Not recorded: CPU time.</p>' in page


def test_a_trimmed_profile_keeps_the_largest_and_counts_the_rest(html, tmp_path, three_rows_only):
    stacks = write_file(tmp_path / "stacks", "".join(f"main;f{n} {n}\n" for n in range(1, 11)))
    profile = json.loads(packed_data(html(stacks))["data-run1"])["profile"]
    assert sorted(profile["functions"]["name"]) == ["f10", "f9", "main"]
    assert (profile["pathsLeftOut"], profile["functionsLeftOut"]) == (8, 8)
    assert profile["metrics"][0]["wholeByThread"] == [55]


def test_secrets_reach_no_output(cli, tmp_path):
    events = [
        process_name(100, "server --api-key hunter1"),
        span("curl --password hunter2", 0, 50, args={"token": "hunter3"}),
    ]
    # Enough variables for the table to be packed for the viewer too.
    env = {f"OMP_PLAIN_{n}": "harmless" for n in range(8)} | {"DB_PASSWORD": "hunter4"}
    argv = ["./server", "--token=hunter5", "postgres://me:hunter6@db/x"]
    write_file(tmp_path / "t.json", trace_text(events, env=env, argv=argv))

    def everything(*options):
        done = cli("build", "t.json", "--json", "r.json", "--tables", "csv", *options)
        page = (tmp_path / "report.html").read_text("utf-8")
        files = [tmp_path / "r.json", *(tmp_path / "csv").iterdir()]
        return {
            "terminal": done.stderr + cli("inspect", "t.json").stdout,
            "page": page,
            "packed": b"".join(packed_data(page).values()).decode(errors="replace"),
            "tables": "".join(path.read_text("utf-8") for path in files),
        }

    for name, text in everything("--show-secrets").items():
        assert "hunter" in text, name
    masked = everything("--pdf", "r.pdf") | {"pdf": "".join(pdf_pages(tmp_path / "r.pdf"))}
    for name, text in masked.items():
        assert "hunter" not in text, name
        assert "***" in text, name
    assert "harmless" in masked["packed"] and "harmless" in masked["pdf"]


def notes_in(page):
    return re.search(r'<div class="notes">(.*?)</div>', page, re.DOTALL)[1]


def test_notes_keep_markdown_and_lose_all_that_runs(html, small_trace, tmp_path):
    text = (
        "# Größe\n\n**bold** [site](https://example.org/) [run](javascript:alert(1)) "
        "[file](file:///x)\n\n|a|\n|-|\n|1|\n\n<script>alert(2)</script><style>*{}</style>"
        '<iframe src="x"></iframe><p onclick="alert(3)" style="color:red">plain</p>'
    )
    write_file(tmp_path / "notes.md", text.encode("utf-16"))
    notes = notes_in(html(small_trace, "--notes", "notes.md"))
    for kept in ("<h3>Größe</h3>", "<strong>bold</strong>", "<td>1</td>", "<p>plain</p>"):
        assert kept in notes
    assert re.findall(r'href="([^"]*)"', notes) == ["https://example.org/"]
    assert not re.search("alert|style|iframe", notes)


def test_notes_embed_local_images_and_name_those_left_out(html, cli, small_trace, tmp_path):
    write_file(tmp_path / "docs/my plot.gif", PIXEL)
    write_file(tmp_path / "docs/fake.png", "private text")
    sources = ["my%20plot.gif", "https://images.invalid/a.png", "gone.png", "fake.png"]
    write_file(tmp_path / "docs/notes.md", " ".join(f"![alt]({source})" for source in sources))
    page = html(small_trace, "--notes", "docs/notes.md")
    embedded = f"data:image/gif;base64,{base64.b64encode(PIXEL).decode()}"
    assert re.findall(r'src="([^"]*)"', notes_in(page)) == [embedded]
    assert re.findall(r"The image (\S+) was left out", page) == sources[1:]
    assert (
        cli("build", small_trace, "--notes", "docs/notes.md", "-o", "docs/my plot.gif").returncode
        == 2
    )

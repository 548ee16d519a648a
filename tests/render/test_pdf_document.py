"""The PDF, read back with poppler and pypdf."""

import io
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import pypdf
import pytest
from builders import EXAMPLES, span, trace_text, write_file
from reading import pdf_pages

import reportgen
from reportgen.render.pdf import html_to_pdf

pytestmark = pytest.mark.slow

POINTS_PER_MM = 72 / 25.4


def build(folder, *inputs, **options):
    reportgen.write(reportgen.analyse(reportgen.load(*inputs), **options), pdf=folder / "r.pdf")
    return folder / "r.pdf"


@pytest.fixture(scope="module")
def single(tmp_path_factory, small_trace):
    return build(tmp_path_factory.mktemp("pdf"), small_trace, title="Größe")


@pytest.fixture(scope="module")
def several(tmp_path_factory, hostile_trace):
    folder = tmp_path_factory.mktemp("pdf")
    long = "Long" * 60
    events = [span(long + str(n), 0, 9, cat=long, tid=n) for n in range(2)]
    wordy = write_file(
        folder / f"{'n' * 120}.json", trace_text(events, command=long, host=long, env={long: long})
    )
    return build(folder, EXAMPLES / "pytorch/gpu/trace.json.gz", hostile_trace, wordy, title=long)


def words(path):
    """For each page its width and height, and the right and lower edge of each word."""
    root = ElementTree.fromstring(subprocess.check_output(["pdftotext", "-bbox", path, "-"]))
    for page in root.findall(".//{*}page"):
        edges = [(float(word.get("xMax")), float(word.get("yMax")), word.text) for word in page]
        yield float(page.get("width")), float(page.get("height")), edges


def test_the_first_page_says_what_ran_how_long_where_and_what_to_do(single):
    first, *others = pdf_pages(single)
    for text in (
        "Größe",
        "./server --jobs 2",
        "100 ms",
        "Where the time went",
        "45.0 %",
        "Next step",
    ):
        assert text in first
    assert "solve libmath 90.0 ms 45.0 % 106 ms 53.0 % 2" in " ".join([first, *others])
    for number, page in enumerate(others, 2):
        assert page.startswith("Größe small")
        assert page.endswith(f"Page {number} of {len(others) + 1}")


def test_bookmarks_and_contents_lead_to_their_sections(single):
    reader, pages = pypdf.PdfReader(single), pdf_pages(single)
    marks = {mark.title: reader.get_destination_page_number(mark) for mark in reader.outline}
    assert {"Summary", "Findings", "Hotspots", "Function view", "Charts", "Diagnostics"} < set(
        marks
    )
    contents = " ".join(pages).partition("Contents")[2]
    for title, index in marks.items():
        # The answer stands without its heading.
        assert title in pages[index] or (title, index) == ("Summary", 0)
        assert re.search(rf"{title} (\d+)", contents)[1] == str(index + 1)


def test_charts_are_vectors_and_fonts_are_embedded(single):
    assert len(subprocess.check_output(["pdfimages", "-list", single]).splitlines()) == 2
    assert "Largest total values" in " ".join(pdf_pages(single))
    fonts = subprocess.check_output(["pdffonts", single], text=True).splitlines()[2:]
    assert {line.split()[-5] for line in fonts} == {"yes"}


def test_each_run_has_a_bookmark_with_its_sections(several, hostile_trace):
    outline = pypdf.PdfReader(several).outline
    runs = outline[-6:]
    assert outline[0].title == "Overview"
    assert [mark.title for mark in runs[::2]] == ["train.py", hostile_trace.stem, "n" * 120]
    assert ["GPU" in [mark.title for mark in below] for below in runs[1::2]] == [True, True, False]


def test_nothing_leaves_the_margin_and_no_page_is_mostly_empty(several):
    pages = list(words(several))
    for number, (width, height, edges) in enumerate(pages, 1):
        assert [text for right, _, text in edges if right > width - 14 * POINTS_PER_MM] == [], (
            number
        )
        lowest = max(bottom for _, bottom, _ in edges if bottom < height - 16 * POINTS_PER_MM)
        assert lowest > height / 2 or number == len(pages), number


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    path = tmp_path_factory.mktemp("pdf") / "r.pdf"
    folders = [
        EXAMPLES / f"scaling/traces/{r}/np{n}" for r in ("gather", "tiles") for n in (2, 4, 8)
    ]
    runs = reportgen.load(*folders, pattern="{revision}/np{size}")
    reportgen.write(reportgen.analyse(runs, scaling="strong"), pdf=path)
    return path


def test_a_sweep_of_six_takes_few_pages_and_fills_them(sweep):
    *pages, _ = words(sweep)
    assert len(pages) < 12
    for number, (_, height, edges) in enumerate(pages, 1):
        lowest = max(bottom for _, bottom, _ in edges if bottom < height - 16 * POINTS_PER_MM)
        assert lowest > 0.6 * height, number


def test_a_link_names_the_page_of_its_section(sweep):
    pages = [page.replace("\xa0", " ") for page in pdf_pages(sweep)]
    links = re.findall(r"See the (\w+)(?: \(page (\d+)\))?", " ".join(pages))
    assert {"efficiency", "regions"} <= {what for what, _ in links}
    assert all(number for _, number in links)
    number = next(int(number) for what, number in links if what == "regions")
    assert "Time by region A worker is" in pages[number - 1]


def test_hostile_names_stay_text(several, hostile_names):
    text = " ".join(pdf_pages(several))
    assert [name for name in hostile_names if name not in text] == []
    links = [
        link.get_object()
        for page in pypdf.PdfReader(several).pages
        for link in page.get("/Annots", ())
    ]
    assert links and not any("/A" in link for link in links)


@pytest.fixture
def server():
    """The address of a server on the loopback interface, and the paths that were asked of it."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", asked
        listening.shutdown()


def svg(content):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="200" height="40">{content}</svg>'


def test_the_renderer_fetches_nothing_even_if_markup_asks(server, tmp_path):
    address, asked = server
    private = write_file(tmp_path / "private.svg", svg('<text y="20">PRIVATE</text>')).as_uri()
    markup = (
        f'<link rel="stylesheet" href="{address}/css"><link rel="attachment" href="{private}">'
        f'<p>shown</p><img src="{address}/png"><img src="{private}">'
    )
    reader = pypdf.PdfReader(io.BytesIO(html_to_pdf(markup)))
    assert (reader.pages[0].extract_text(), dict(reader.attachments), asked) == ("shown", {}, [])


def test_an_image_in_the_notes_is_drawn_but_can_fetch_nothing(server, small_trace, tmp_path):
    address, asked = server
    private = write_file(tmp_path / "private.svg", svg('<text y="20">PRIVATE</text>')).as_uri()
    nested = "".join(f'<image href="{url}" width="99" height="40"/>' for url in (private, address))
    write_file(tmp_path / "plot.svg", svg(f'<text y="20">DRAWN</text>{nested}'))
    notes = write_file(tmp_path / "notes.md", f"![](plot.svg) ![]({address}/png) ![]({private})")
    text = " ".join(pdf_pages(build(tmp_path, small_trace, notes=notes)))
    assert ("DRAWN" in text, "PRIVATE" in text, asked) == (True, False, [])


def assert_only_the_pdf_is_missing(done, folder, cause):
    assert done.returncode == 3
    (message,) = [line for line in done.stderr.splitlines() if "error" in line]
    assert cause in message and "apt-get install libpango" in message and "fonts-" in message
    assert (folder / "report.html").stat().st_size
    assert (folder / "r.pdf").read_text() == "old"


def test_missing_pango(cli, small_trace, tmp_path, monkeypatch):
    # The real WeasyPrint, in a process where the loader finds no Pango.
    hide_pango = """
import cffi
load = cffi.FFI.dlopen
cffi.FFI.dlopen = lambda self, name, *flags: load(self, name.replace("pango", "absent"), *flags)
"""
    write_file(tmp_path / "site/sitecustomize.py", hide_pango)
    write_file(tmp_path / "r.pdf", "old")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert_only_the_pdf_is_missing(cli("build", small_trace, "--pdf", "r.pdf"), tmp_path, "Pango")


def test_missing_fonts(cli, small_trace, tmp_path, monkeypatch):
    write_file(tmp_path / "r.pdf", "old")
    monkeypatch.setenv("FONTCONFIG_FILE", str(write_file(tmp_path / "fonts.conf", "<fontconfig/>")))
    done = cli("build", small_trace, "--pdf", "r.pdf")
    assert_only_the_pdf_is_missing(done, tmp_path, "no font is installed")

"""The PDF as a document to keep: PDF/A-3b, with its numbers attached."""

import base64
import io
import json
from dataclasses import replace

import pypdf
import pytest
from builders import load_one, span, trace_text
from PIL import Image

import reportgen
from reportgen.render.pdf import html_to_pdf, pdf_attachment_json, print_html, render_pdf
from reportgen.sections import build_pages
from reportgen.sections.blocks import Page

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def letter(small_trace):
    report = reportgen.analyse(reportgen.load(small_trace))
    (page,) = build_pages(report)
    page = replace(page, sections=[one for one in page.sections if one.id == "hotspots"])
    return pypdf.PdfReader(io.BytesIO(render_pdf(report, [page], "Letter")))


def test_it_declares_pdf_a_3b_on_the_chosen_paper(letter):
    catalog = letter.trailer["/Root"]
    metadata = catalog["/Metadata"].get_data().decode()
    assert 'pdfaid:part="3"' in metadata and 'pdfaid:conformance="B"' in metadata
    assert catalog["/OutputIntents"][0]["/S"] == "/GTS_PDFA1"
    assert {one.get_object()["/AFRelationship"] for one in catalog["/AF"]} == {"/Data"}
    assert {(p.mediabox.width, p.mediabox.height) for p in letter.pages} == {(8.5 * 72, 11 * 72)}


def test_the_summary_and_the_tables_are_attached(letter):
    (run,) = json.loads(letter.attachments["report.json"][0])["runs"]
    assert run["summary"]["elapsed_s"] == pytest.approx(0.1)
    rows = [row for table in run["tables"].values() for row in table if "total" in row]
    assert (rows[0]["name"], rows[0]["self"]) == ("solve", pytest.approx(0.09))
    assert run["tables"].keys() == run["about"].keys()


def test_the_attachment_does_not_grow_with_the_input(tmp_path):
    def attached(count):
        run = load_one(tmp_path, trace_text(span(f"f{n:04}", n * 10, 5) for n in range(count)))
        report = reportgen.analyse([run])
        return pdf_attachment_json(report, build_pages(report))

    few, many = attached(100), attached(2000)
    assert len(many) < 1.5 * len(few)
    assert max(t["rows_left_out"] for t in json.loads(many)["runs"][0]["about"].values()) > 1900


def test_images_are_not_smoothed_and_missing_characters_are_replaced():
    image = io.BytesIO()
    Image.new("RGB", (4, 4)).save(image, "PNG")
    address = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    # No font has this character, which Unicode does not assign.
    html = print_html("a\U000dfff0b", [Page("run1", "", "", [])]).replace(
        "</body>", f'<img src="{address}"></body>'
    )
    page = pypdf.PdfReader(io.BytesIO(html_to_pdf(html))).pages[0]
    assert "a\ufffdb" in page.extract_text().replace(" ", "")
    assert [one.indirect_reference["/Interpolate"].value for one in page.images] == [False]


def test_an_unknown_paper_is_refused():
    with pytest.raises(reportgen.InputError, match="choose from A4, Letter"):
        print_html("title", [], paper="A3; }")

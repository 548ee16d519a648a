"""Chart labels in scripts whose letters are joined, reordered, combined or wide."""

import subprocess
from xml.etree import ElementTree

import pytest
from builders import write_file

from reportgen.render.pdf import html_to_pdf
from reportgen.render.plotly_charts import escape_label
from reportgen.render.svg.canvas import FONT_SIZE, Canvas, fit_text
from reportgen.units import shorten

ARABIC, HEBREW = "حساب_المصفوفة", "חישוב_מטריצה"
NAMES = (
    ARABIC,
    HEBREW,
    f"load_{ARABIC}(12)",
    f"{HEBREW}::run 3",
    fit_text(ARABIC * 3, 100),
    "e\u0301x",
)
STYLE = "<style>body { font: 12px 'DejaVu Sans' } p { margin: 0 0 8px }</style>"


def words_by_line(folder, html):
    """Each line's words as poppler finds them on the page, with their width and right edge."""
    path = write_file(folder / "labels.pdf", html_to_pdf(STYLE + html))
    root = ElementTree.fromstring(subprocess.check_output(["pdftotext", "-bbox", path, "-"]))
    lines = {}
    for word in root.findall(".//{*}word"):
        left, right = float(word.get("xMin")), float(word.get("xMax"))
        lines.setdefault(round(float(word.get("yMax"))), []).append((left, right, word.text))
    return [sorted(words) for _, words in sorted(lines.items())]


@pytest.mark.slow
def test_labels_in_the_pdf_are_set_as_body_text_is(tmp_path):
    canvas = Canvas(400, "Names")
    for row, name in enumerate(NAMES):
        canvas.text(300, 10 + 20 * row, name, anchor="end")
    svg = str(canvas.finish(20 * len(NAMES))).replace('font-family="', 'font-family="DejaVu Sans, ')
    lines = words_by_line(tmp_path, "".join(f"<p>{name}</p>" for name in NAMES) + svg)
    body, labels = lines[: len(NAMES)], lines[len(NAMES) :]
    for expected, found in zip(body, labels, strict=True):
        # Mirrored letters come in another order, and unjoined ones are wider.
        assert [word for *_, word in found] == [word for *_, word in expected]
        width = expected[-1][1] - expected[0][0]
        assert found[-1][1] - found[0][0] == pytest.approx(width, abs=0.5)
        assert found[-1][1] == pytest.approx(labels[0][-1][1], abs=0.5)


@pytest.mark.slow
def test_a_picture_that_places_its_own_letters_keeps_their_places(tmp_path):
    svg = '<svg width="300" height="30"><text x="0 100 200" y="20">abc</text></svg>'
    ((a, b, c),) = words_by_line(tmp_path, svg)
    assert (b[0] - a[0], c[0] - b[0]) == pytest.approx((75, 75), abs=0.1)


@pytest.mark.slow
def test_a_value_stays_to_the_right_of_its_name_in_a_legend(tmp_path):
    ((_, *amount),) = words_by_line(tmp_path, f"<p>{escape_label(ARABIC, 40)} 21.4 %</p>")
    assert [word.strip("\N{LEFT-TO-RIGHT MARK}") for *_, word in amount] == ["21.4", "%"]


def test_a_shortened_name_keeps_marks_with_their_letters():
    for limit in range(4, 16):
        head, tail = shorten("कि" * 9, limit).split("…")
        assert head.replace("कि", "") == tail.replace("कि", "") == ""


def test_ideographs_are_cut_to_the_room_that_squares_need():
    assert len(fit_text("矩阵计算" * 9, 10 * FONT_SIZE + 1)) == 10
    assert fit_text("矩阵计算", 4 * FONT_SIZE + 1) == "矩阵计算"

"""Sections, notes, logo, accent and footer, as flags, keys and arguments."""

import base64
import random
import re

import pytest
from builders import ROOT, span, trace_text, write_file
from reading import pdf_pages

import reportgen
from reportgen.render.accent import accent_css
from reportgen.render.pdf import print_html
from reportgen.sections import build_pages, sections_of

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "house-style"


@pytest.fixture(scope="module")
def runs(small_trace):
    return reportgen.load(small_trace)


def pages_of(runs, options=None, **style):
    report = reportgen.analyse(runs, style=reportgen.house_style(**style), **options or {})
    return build_pages(report)


def ids(page):
    return [section.id for section in page.sections]


def dangling(html):
    return set(re.findall(r'href="#([^"]*)"', html)) - set(re.findall(r' id="([^"]+)"', html))


def test_sections_come_in_the_order_given(runs):
    (page,) = pages_of(runs, sections=["hotspots", "mpi,summary"])
    assert ids(page) == ["hotspots", "summary"]
    assert [absent.title for absent in page.absent] == ["MPI"]
    assert page.timeline is None


@pytest.mark.parametrize("sections", ["findings", "summary", "hotspots", "scaling", "timeline"])
@pytest.mark.parametrize("count", [1, 2])
def test_no_link_leads_to_a_section_that_was_left_out(runs, tmp_path, sections, count):
    report = reportgen.analyse(runs * count, style=reportgen.house_style(sections=sections))
    assert len(report.runs[0].tables["findings"])
    reportgen.write(report, html=tmp_path / "r.html", max_size="150kB")
    html = (tmp_path / "r.html").read_text()
    assert "<section" in html
    assert not dangling(html)
    assert not dangling(print_html("t", build_pages(report)))


def test_repairs_and_failed_checks_cannot_be_hidden(tmp_path):
    cut = trace_text([span("a", 0, 10), span("b", 20, 10)])[:-25]
    damaged = reportgen.load(write_file(tmp_path / "cut.json", cut))
    (page,) = pages_of(damaged, {"budgets": ["elapsed_s>1"]}, sections=["hotspots"])
    assert ids(page) == ["hotspots", "diagnostics", "budgets"]
    assert "was not chosen" in page.sections[1].blocks[0].prose[0]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"sections": ["hotspot"]}, "no such section. Did you mean hotspots"),
        ({"sections": []}, "at least one"),
        ({"section_notes": {"timelin": "x"}}, "Did you mean timeline"),
        ({"section_notes": {"summary": EXAMPLE / "none.md"}}, "none.md: the notes cannot be read"),
        ({"accent": "red;}"}, "hexadecimal"),
        ({"logo": EXAMPLE / "hotspots.md"}, "no PNG, JPEG or SVG"),
        ({"logo": EXAMPLE / "none.png"}, "no such file"),
        ({"footer": "x" * 241}, "240 characters"),
        ({"audience": "boss"}, "brief, full"),
    ],
)
def test_a_choice_that_cannot_be_followed_is_refused(choice, message):
    with pytest.raises(reportgen.InputError, match=message):
        reportgen.house_style(**choice)


def test_notes_are_cleaned_and_the_footer_stays_text(runs):
    notes = {"summary": "**Aim** <script>x()</script> ![a](https://example.invalid/a.png)"}
    style = reportgen.house_style(section_notes=notes, footer="<b>R&D</b>")
    report = reportgen.analyse(runs, style=style)
    html = print_html("t", build_pages(report))
    assert html.index('class="verdict"') < html.index("<strong>Aim</strong>")
    assert "x()" not in html
    assert "&lt;b&gt;R&amp;D&lt;/b&gt;" in html
    assert "fetches nothing" in report.runs[0].tables["diagnostics"]["message"].iloc[0]


def contrast(*colours):
    """As WCAG 2 defines it."""

    def luminance(colour):
        shares = [value / 255 for value in bytes.fromhex(colour[1:])]
        linear = [v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in shares]
        return sum(w * v for w, v in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    low, high = sorted(map(luminance, colours))
    return (high + 0.05) / (low + 0.05)


def test_text_in_any_accent_can_be_read_in_light_and_dark():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    dice = random.Random(1)
    for accent in [
        "#ffffff",
        "#000000",
        "#ffff00",
        *(f"#{dice.randbytes(3).hex()}" for _ in range(60)),
    ]:
        css = accent_css(accent, on_paper=False)
        text, soft = (
            re.search(rf"--{name}: light-dark\((#\w+), (#\w+)\)", css).groups()
            for name in ("accent", "accent-soft")
        )
        for theme, grounds in enumerate([("#ffffff", "#f5f6f9"), ("#1a1f28", "#12161d")]):
            assert all(contrast(text[theme], one) >= 4.5 for one in (*grounds, soft[theme]))
    assert "--accent: #1f66ad" in accent_css("#1f66ad", on_paper=True)
    assert reportgen.house_style(accent="#F0a").accent == "#ff00aa"


def test_the_example_reaches_the_page_and_the_pdf(cli, tmp_path, small_trace):
    config = EXAMPLE / "reportgen.toml"
    flags = ["--sections", "hotspots", "--section-note", "summary=Unseen", "--pdf", "r.pdf"]
    assert cli("build", small_trace, "--config", config, *flags).returncode == 0
    html, pages = (tmp_path / "report.html").read_text(), pdf_pages(tmp_path / "r.pdf")
    logo = base64.b64encode((EXAMPLE / "logo.svg").read_bytes()).decode()
    assert f'<img class="logo" src="data:image/svg+xml;base64,{logo}"' in html
    assert "--brand: #0b7a5f" in html
    assert "the performance channel" in html
    assert "Unseen" not in html
    assert "production size" in pages[0]
    assert all("For internal use" in page for page in pages)


def test_flags_win_over_single_keys_of_a_table(cli, tmp_path, small_trace):
    (tmp_path / "a.md").write_text("from the file")
    (tmp_path / "reportgen.toml").write_text(
        'audience = "brief"\n[section-note-file]\nsummary = "a.md"\n'
        "[finding]\ndominant_hotspot = 0.9\ntiny_calls = false\n"
    )
    flags = ["--finding", "dominant_hotspot=30%", "--section-note", "summary=from the flag"]
    assert cli("build", small_trace, *flags).returncode == 0
    html = (tmp_path / "report.html").read_text().replace("\xa0", " ")
    assert "dominant_hotspot from 30 %. Switched off: tiny_calls." in html
    assert "from the flag" in html
    assert "from the file" not in html


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('finding = "tiny_calls=off"', "must be a table"),
        ('[finding]\ntitle = "Nightly"', "must stand above the first table"),
        ("[finding]\ntiny_calls = 20", "write a percentage"),
        ("[section-note]\nsummary = 3", "must be a text"),
        ('[findings]\ntiny_calls = "off"', "Did you mean finding?"),
        ('logo = "report.html"', "cannot be the logo"),
    ],
)
def test_a_wrong_key_is_named_before_anything_is_read(cli, tmp_path, text, message):
    (tmp_path / "reportgen.toml").write_text(text)
    done = cli("build", "missing.json")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_no_output_overwrites_the_logo(runs, tmp_path):
    logo = write_file(tmp_path / "logo.svg", (EXAMPLE / "logo.svg").read_text())
    report = reportgen.analyse(runs, style=reportgen.house_style(logo=logo))
    with pytest.raises(reportgen.InputError, match="is also an input"):
        reportgen.write(report, html=logo)


def test_inspect_foresees_the_sections_of_the_page(runs, two_events, tmp_path):
    stacks = write_file(tmp_path / "stacks.folded", "main;hot 3\n")
    for run in [*runs, *reportgen.load(two_events, stacks)]:
        report = reportgen.analyse([run])
        (page,) = build_pages(report)
        assert list(sections_of(report.runs[0])) == [(one.id, one.title) for one in page.sections]


def test_of_many_repetitions_only_the_median_has_a_page(tmp_path):
    for size in (1, 2, 4):
        for name, length in zip("123", (130, 100, 110), strict=True):
            text = trace_text([span("solve", 0, length * 1000 // size, cat="a")]).encode()
            damaged = text.replace(b'"a"', b'"\xff"')
            write_file(tmp_path / f"np{size}" / f"{name}.json", damaged if name == "1" else text)
    runs = reportgen.load(tmp_path, pattern="np{size}/{repetition}.json")
    overview, *pages = pages_of(runs, {"scaling": "strong"})
    assert [page.anchor for page in pages] == ["run3", "run6", "run9"]
    assert len(overview.sections[-1].blocks[0].rows.query("level == 'warning'")) == 3
    html = print_html("t", [overview, *pages])
    contents = re.search(r'<nav class="contents">.*?</nav>', html, re.DOTALL)[0]
    assert 'href="#overview-scaling"' in contents
    assert "Of the 9 runs, 3 have a report of their own" in html

"""A folder of templates that replace the built-in ones."""

import pytest
from builders import write_file

import reportgen
from reportgen.render.pdf import print_html
from reportgen.sections import build_pages

pytestmark = pytest.mark.slow


@pytest.fixture
def report_with(tmp_path, small_trace):
    def make(text, name="page.html.j2", title="<i>Nightly</i>"):
        path = tmp_path / "own" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, text)
        style = reportgen.house_style(templates=tmp_path / "own")
        return reportgen.analyse(reportgen.load(small_trace), title=title, style=style)

    return make


def html_of(report, folder):
    reportgen.write(report, html=folder / "r.html", max_size="1.5MB")
    return (folder / "r.html").read_text()


def test_an_override_extends_its_namesake_and_is_escaped(report_with, tmp_path):
    own = '{% extends "page.html.j2" %}{% block closing %}<p id="own">{{ title }}</p>{% endblock %}'
    report = report_with(own)
    html = html_of(report, tmp_path)
    addition = '<p id="own">&lt;i&gt;Nightly&lt;/i&gt;</p>'
    assert addition in html
    plain = reportgen.analyse([report.runs[0].analysis.run], title=report.title)
    assert html.replace(addition, "") == html_of(plain, tmp_path)


def test_overrides_reach_the_pdf(report_with):
    own = '{% extends "print.html.j2" %}{% block opening %}{{ report.runs[0].summary.threads }} cheers{% endblock %}'  # noqa: E501
    report = report_with(own, "print.html.j2")
    assert "3 cheers" in print_html("t", build_pages(report), report)


def test_a_partial_can_be_replaced(report_with, tmp_path):
    own = "{% macro finding(page, finding) %}<li>Own {{ finding.id }}</li>{% endmacro %}"
    html = html_of(report_with(own, "partials/findings.html.j2"), tmp_path)
    assert "<li>Own dominant_hotspot</li>" in html


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("a\n\n{% if %}", "page.html.j2", r"own.page\.html\.j2: line 3: Expected an expression"),
        ("{{ 1 | nothing }}", "page.html.j2", "line 1: No filter named 'nothing'"),
        (b"\xff\xfe\x00", "page.html.j2", "page.html.j2: cannot be read as UTF-8"),
        ("", "page.htm.j2", "Did you mean page.html.j2"),
    ],
)
def test_a_template_that_cannot_be_compiled_is_refused(report_with, text, name, message):
    with pytest.raises(reportgen.InputError, match=message):
        report_with(text, name)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{{ titel }}", "'titel' is undefined"),
        ("{{ 1 / 0 }}", "ZeroDivisionError"),
        ('{% include "../secret.txt" %}', "there is no template"),
        ("{{ title.__class__ }}", "unsafe"),
        ("{{ tables.pd }}", "unsafe"),
        ("{{ pages[0].style.templates.joinpath('made').touch() }}", "unsafe"),
        ("{{ pages[0].sections[-2].blocks[-2].rows.to_csv() }}", "unsafe"),
        ("{{ pages.clear() }}", "unsafe"),
    ],
)
def test_a_failing_template_is_named_and_other_outputs_are_kept(report_with, tmp_path, line, cause):
    report = report_with(f"first\n{line}")
    with pytest.raises(
        reportgen.OutputError, match=rf"page\.html\.j2: line 2: .*{cause}"
    ) as raised:
        reportgen.write(report, html=tmp_path / "r.html", json=tmp_path / "r.json")
    assert raised.value.written == [tmp_path / "r.json"]
    assert not (tmp_path / "own" / "made").exists()

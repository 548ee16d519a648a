"""What a message says, and how it keeps to its size."""

import random
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from comparing import calls, compared
from mail_server import attached, bodies, parsed
from scaling_builders import table_study

import reportgen
from reportgen.analysis.core.style import Style
from reportgen.delivery.attachments import AttachmentSource
from reportgen.delivery.headers import Envelope
from reportgen.delivery.message import MessageOptions, compose_message
from reportgen.errors import OutputError

pytestmark = pytest.mark.slow

ENVELOPE = Envelope.parse("ci@example.com", ["a@example.com"])
SAFE_TAGS = {*"html head meta title body table tr td th div span p h1 h2 a b br code".split()}  # noqa: SIM905
BASE = {"solve": 600, "read": 400}


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.text += " " * (tag in ("td", "br", "div", "p"))

    def handle_data(self, data):
        self.text += data

    @property
    def bars(self):
        cells = [one for tag, one in self.elements if tag == "td" and one.get("height") == "12"]
        return [cell["width"] for cell in cells]


def mailed(report, **choices):
    letter = MessageOptions(ENVELOPE, **{"attach": ()} | choices)
    return parsed(compose_message(AttachmentSource(report), letter).content)


def assert_both_say(message, *phrases):
    text, html = bodies(message)
    for form in (text, Markup(html).text):
        assert [phrase for phrase in phrases if phrase not in form] == []


@pytest.fixture(scope="module")
def small(small_trace):
    return reportgen.analyse(reportgen.load(small_trace), title="Nightly")


def test_a_run_has_figures_findings_and_bars_of_cells(small):
    message = mailed(small, link="https://example.com/r.html?a=1&b=2")
    assert_both_say(message, "Elapsed 100 ms", "Threads 3", "solve 45.0 %", "Findings", "Next step")
    text, html = bodies(message)
    # The parts of the run's time come first. Then 90, 26, 24, 20 and 16 of 200 ms.
    assert_both_say(message, "How the program spent the elapsed 100 ms")
    assert Markup(html).bars[-5:] == ["45%", "13%", "12%", "10%", "8%"]
    links = [one["href"] for tag, one in Markup(html).elements if tag == "a"]
    assert links == ["https://example.com/r.html?a=1&b=2"]
    assert links[0] in text
    assert message["Subject"].endswith("(100 ms run) | Nightly")
    assert message["X-Reportgen-Result"] is None


@pytest.mark.parametrize(
    ("candidate", "budgets", "verdict"),
    [
        ({"solve": 900, "read": 400}, [], "Regression: 30 % slower, mostly in solve"),
        ({"solve": 300, "read": 400}, [], "Improvement: 30 % faster, mostly in solve"),
        ({"solve": 620, "read": 400}, [], "No regression: 2 % slower"),
        (BASE, [], "No regression: no change in time"),
        ({"solve": 690, "read": 400}, [], "Regression: solve adds 9 % to the run"),
        (BASE, ["elapsed_s<0.5", "elapsed_s<0.6"], "Budget broken: run time and 1 more"),
        (
            {"solve": 1600, "read": 400},
            ["elapsed_s<1"],
            "Regression and broken budget: 100 % slower, mostly in solve",
        ),
    ],
)
def test_the_subject_carries_the_verdict(candidate, budgets, verdict):
    report = compared(BASE, candidate, budgets=budgets, title="Nightly")
    message = mailed(report, subject_prefix="[perf]")
    assert message["Subject"] == f"[perf] {verdict} | Nightly"
    assert message["X-Reportgen-Result"] == ("passed" if report.passed else "failed")


def test_a_regression_is_named_with_its_numbers():
    message = mailed(compared(BASE, {"solve": 900, "read": 300}))
    assert_both_say(
        message,
        *("20 % slower", "noise is unknown", "checks failed", "1.00 s → 1.20 s (+20.0 %)"),
        *("solve +300 ms", "read \N{MINUS SIGN}100 ms", "+50.0 % ✗ regressed", "✓ improved"),
    )
    assert Markup(bodies(message)[1]).bars == ["100%", "33%"]


def test_a_scaling_study(tmp_path):
    report = table_study(tmp_path, "size,time_s\n1,8\n2,5\n4,4\n")
    message = mailed(report)
    assert message["Subject"].startswith("Strong scaling efficiency 50 % at size 4 |")
    assert_both_say(message, "2 5.00 s 1.60 80.0 %", "4 4.00 s 2.00 50.0 %")


def test_many_runs_are_trimmed_and_say_so():
    report = reportgen.analyse([calls({"f": 100 + n}, name=f"job-{n}") for n in range(15)])
    assert_both_say(mailed(report), "15 runs", "job-11 111 ms", "The full report has 3 more runs.")


def test_names_stay_text_and_nothing_is_fetched(hostile_trace, hostile_names):
    runs = reportgen.load(hostile_trace)
    title = "Größe <img src=x>\r\nBcc: b@example.com\r\n\r\n=?utf-8?q?=0ACc:_c?="
    for report in (
        reportgen.analyse(runs, title=title),
        reportgen.compare(runs, runs, title=title),
    ):
        message = mailed(report)
        assert (message["Bcc"], message["Cc"]) == (None, None)
        assert message["Subject"].endswith("Bcc: b@example.com =?utf-8?q?=0ACc:_c?=")
        markup = Markup(bodies(message)[1])
        assert {tag for tag, _ in markup.elements} <= SAFE_TAGS - {"a"}
        assert not [one for _, one in markup.elements if "src" in one or "url(" in str(one)]
        assert hostile_names[0] in markup.text


def test_the_body_stays_under_100_kb_with_huge_names():
    def times(factor):
        return {f"{n}{'関<' * 2000}{n}": (100 + n) * factor for n in range(40)}

    budgets = [f"elapsed_s<0.{n}" for n in range(1, 40)]
    message = mailed(compared(times(1), times(2), budgets=budgets, title="長" * 50_000))
    assert len(message.get_body(("html",)).get_payload()) < 100_000
    assert_both_say(message, "more checks.")


def test_the_house_style(small):
    styled = replace(small, style=Style(accent="#aa3377", footer="For <internal> use"))
    message = mailed(styled)
    assert_both_say(message, "For <internal> use")
    assert "solid #aa3377" in bodies(message)[1]


def test_the_limit_holds_for_any_sizes(small, monkeypatch):
    """The files here are noise of a chosen size; the HTML shrinks to 20 kB at the least."""
    generator, seen = random.Random(3), set()

    def make(source, kind):
        if kind == "pdf":
            return generator.randbytes(
                15_000 if source.report.style.audience == "brief" else 50_000
            )
        if source.max_size < 20_000:
            raise OutputError("too small")
        return generator.randbytes(min(source.max_size, 70_000))

    monkeypatch.setattr(AttachmentSource, "make", make)
    for limit in range(16_000, 200_000, 9_973):
        content = compose_message(
            AttachmentSource(small), MessageOptions(ENVELOPE, max_size=limit)
        ).content
        assert len(content) <= limit
        assert max(map(len, content.split(b"\r\n"))) <= 998
        message = parsed(content)
        sizes = {name: len(file) for name, file in attached(message).items()}
        pdf, html = sizes.get("report.pdf", 0), sizes.get("report.html", 0)
        text = bodies(message)[0]
        facts = (pdf == 0, pdf == 15_000, html == 0, 0 < html < 70_000)
        phrases = ("PDF is left out", "PDF is the brief", "report is left out", "has less detail")
        assert tuple(phrase in text for phrase in phrases) == facts
        seen |= {phrase for phrase in phrases if phrase in text} or {"all"}
    assert len(seen) == 5


def test_a_real_report_is_coarsened_to_fit(small):
    content = compose_message(
        AttachmentSource(small), MessageOptions(ENVELOPE, attach=["html"], max_size=700_000)
    ).content
    assert len(content) <= 700_000
    assert_both_say(parsed(content), "The attached HTML report has less detail")
    assert b"to fit the size limit" in attached(parsed(content))["report.html"]


def test_a_limit_below_the_body_is_an_error(small):
    with pytest.raises(OutputError, match="raise --max-message-size"):
        mailed(small, max_size=2000)

"""The first page, the brief, the mail, its subject and the Markdown tell the same story."""

import html
import re

import pytest
from comparing import calls
from mail_server import bodies, parsed
from scaling_builders import table_runs

import reportgen
from reportgen.analysis.core.checks import GateContext
from reportgen.delivery.attachments import AttachmentSource
from reportgen.delivery.headers import Envelope
from reportgen.delivery.message import MessageOptions, compose_message
from reportgen.model.schema import Level, RunState
from reportgen.render.markdown import render_markdown
from reportgen.sections.digest import Digest, build_digest

STUDY = "size,time_s\n1,8\n2,5\n4,5\n"


def run(name, **times):
    return calls(times, name=name)


def failed(name):
    cause = "The program failed with exit status 3."
    return run(name, solve=9).with_diagnostic(
        Level.WARNING, "outcome", cause, state=RunState.FAILED
    )


def plain(text):
    return " ".join(re.sub(r"[`*\\\u200b]", "", text).split())


def visible(markup):
    markup = re.sub(
        r"(?s)<(script|style|title|svg)\b.*?</\1>|<div style=\"display:none.*?</div>", "", markup
    )
    return plain(html.unescape(re.sub(r"<[^>]*>", "", markup)))


def mail_of(report):
    options = MessageOptions(Envelope.parse("ci@example.com", ["a@example.com"]), attach=())
    return parsed(compose_message(AttachmentSource(report), options).content)


def summaries(make, folder):
    """The text of each output, and the mail."""
    texts = {}
    for audience in ("brief", "full"):
        report = make(folder, title="T", style=reportgen.house_style(audience=audience))
        reportgen.write(report, html=folder / "r.html", max_size="400kB")
        texts[audience] = visible((folder / "r.html").read_text("utf-8"))
    mail = mail_of(report)
    texts["mail as text"] = plain(bodies(mail)[0])
    texts["mail as HTML"] = visible(bodies(mail)[1])
    texts["markdown"] = plain(render_markdown(report).decode())
    return texts, mail


def analysed(*runs, **given):
    return lambda _, **options: reportgen.analyse(runs, **given, **options)


def compared(old, new):
    return lambda _, **options: reportgen.compare([old], [new], **options)


def study(folder, **options):
    return reportgen.analyse(table_runs(folder, STUDY), scaling="strong", **options)


A, B = run("a", solve=900, read=100), run("b", solve=1800, read=200)
HOTSPOT = "solve takes 90 % of the traced time"
HEADLINE = "No known flaw shows in this recording, and the most time goes to solve."
# The report, then its outcome, subject, checks, headline and first finding.
CASES = {
    "one run": (
        analysed(A),
        (None, f"{HOTSPOT} (1.00 s run)", "", HEADLINE, HOTSPOT),
    ),
    "broken budget": (
        analysed(A, budgets=["elapsed_s<0.5"]),
        (
            "failed",
            "Budget broken: run time 1.00 s, against a limit of 500 ms",
            "The check failed",
            HEADLINE,
            HOTSPOT,
        ),
    ),
    "invalid budget": (
        analysed(A, budgets=["samples<5"]),
        (
            "invalid",
            "Invalid: the budget samples<5 is not recorded",
            "The check is invalid",
            "Invalid: the budget samples<5 is not recorded: this",
            HOTSPOT,
        ),
    ),
    "several runs": (
        analysed(A, B),
        (
            None,
            "2 runs, 2 findings",
            "",
            "Of the 2 runs, the longest is b, with 2.00 s.",
            f"b: {HOTSPOT}",
        ),
    ),
    "scaling study": (
        study,
        (
            None,
            "Strong scaling efficiency 40 % at size 4",
            "",
            "The program gains little beyond size 2.",
            "Scaling stops paying beyond size 2",
        ),
    ),
    "comparison": (
        compared(A, B),
        (
            "failed",
            "Regression: 100 % slower, mostly in solve",
            "2 of 2 checks failed",
            "100 % slower; 90 of the 100 percentage points are in solve.",
            HOTSPOT,
        ),
    ),
    "invalid comparison": (
        compared(A, failed("c")),
        (
            "invalid",
            "Invalid: the run c failed",
            "3 of 3 checks are invalid",
            "Invalid: the run c failed. The program failed with exit status 3.",
            "",
        ),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", CASES)
def test_all_give_the_same_outcome_headline_and_first_finding(kind, tmp_path):
    make, (outcome, subject, checks, headline, finding) = CASES[kind]
    texts, mail = summaries(make, tmp_path)
    assert (mail["X-Reportgen-Outcome"], mail["Subject"]) == (outcome, f"{subject} | T")
    if kind == "several runs":
        # Their first page is a table, with each run's own verdict and findings behind it.
        del texts["full"]
    for name, text in texts.items():
        assert checks in text, name
        assert headline in text, name
        # A comparison's mail and Markdown open in plainer words, and end with the headline.
        assert finding in text[0 if kind == "comparison" else text.index(headline) :], name
    first = (
        re.search(r"1\. (.*)", texts["markdown"]),
        re.search(r"-- .*?1\. (.*)", texts["mail as text"]),
    )
    assert (
        all(match[1].startswith(finding) for match in first) if finding else first == (None, None)
    )


@pytest.mark.slow
def test_findings_of_several_runs_are_ranked_and_listed_once(tmp_path):
    texts, _ = summaries(analysed(A, run("c", parse=2700, read=300), B), tmp_path)
    del texts["full"]
    for name, text in texts.items():
        assert re.findall(r"(\w): (\w+) takes 90 %", text) == [("c", "parse"), ("b", "solve")], name
        assert "A finding that recurs is listed once" in text, name


@pytest.mark.slow
def test_a_failed_run_comes_before_the_headline(tmp_path):
    texts, _ = summaries(analysed(A, failed("c")), tmp_path)
    for name, text in texts.items():
        assert text.index("c: The program failed") < text.index(HEADLINE), name


def test_a_warning_that_runs_share_counts_once():
    runs = [one.with_diagnostic(Level.WARNING, "a.json", "Odd.") for one in (A, B)]
    report = reportgen.analyse(runs)
    assert bodies(mail_of(report))[0].count("a.json: Odd.") == 1
    assert b"The inputs gave 1 warning;" in render_markdown(report)


def test_a_finding_that_is_switched_off_does_not_count_as_checked():
    style = reportgen.house_style(findings={"dominant_hotspot": None})
    text, _ = bodies(mail_of(reportgen.analyse([A], style=style)))
    assert "No findings under the thresholds in force." in text


def test_a_subject_is_not_cut_at_a_full_stop_in_a_name():
    report = reportgen.compare([A], [failed("Vol. 2")], title="T")
    assert mail_of(report)["Subject"] == "Invalid: the run Vol. 2 failed | T"


def test_a_missing_baseline_has_a_short_form():
    report = reportgen.analyse([A], gate=GateContext(problems=["none is on main. Add one."]))
    assert build_digest(report).short_headline == "a run could not be compared with a baseline"


@pytest.mark.slow
@pytest.mark.parametrize("kind", CASES)
def test_markdown_builds_no_figures_or_charts(kind, tmp_path, monkeypatch):
    monkeypatch.delattr(Digest, "visuals")
    monkeypatch.delattr("reportgen.sections.digest.Visuals")
    assert re.match(rb"### (.*: )?T\n", render_markdown(CASES[kind][0](tmp_path, title="T")))

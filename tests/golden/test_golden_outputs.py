"""What people read in the reports on the examples, against the files beside this one.

After an intended change, run `pytest tests/golden --update-golden` and read the difference.
"""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from builders import EXAMPLES
from mail_server import parsed

import reportgen

HERE = Path(__file__).parent
HISTORY = EXAMPLES / "history"
CASES = {
    "cpu": [EXAMPLES / "perf/perf.txt.gz"],
    "gpu": [EXAMPLES / "pytorch/gpu"],
    "mpi": [EXAMPLES / "mpi/imbalanced"],
    "memory": [EXAMPLES / "hotline/heaptrack.gz"],
    "scaling": [EXAMPLES / "scaling/timings.csv", "--scaling", "strong"],
    "comparison": [HISTORY / "build-08.prof", "--baseline", HISTORY / "build-0[1-5].prof"],
    "brief": [HISTORY / "build-08.prof", "--audience", "brief", "--budget", "traced_time_s<0.25"],
}
MAIL = ("--from", "ci@example.com", "--to", "team@example.com", "--attach", "none")
FILES = ("-o", "r.html", "--json", "r.json", "--markdown", "r.md", "--eml", "r.eml")


class PageText(HTMLParser):
    """The visible text of the page's sections, a line for each block and without charts."""

    HIDDEN = ("head", "script", "style", "svg", "nav", "template", "details", "pre")
    BLOCKS = ("p", "li", "tr", "div", "h1", "h2", "h3", "h4", "caption", "figcaption")

    def __init__(self, html):
        super().__init__()
        self.parts, self.hidden = [], 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.hidden += tag in self.HIDDEN
        self.parts.append("\n" if tag in self.BLOCKS else " " if tag in ("td", "th", "dd") else "")

    def handle_endtag(self, tag):
        self.hidden -= tag in self.HIDDEN

    def handle_data(self, data):
        self.parts.append("" if self.hidden else data.replace("\n", " "))

    def __str__(self):
        lines = (" ".join(line.split()) for line in "".join(self.parts).splitlines())
        return "\n".join(filter(None, lines))


def table_shapes(document):
    """Each table's columns and number of rows, for the last run and across runs."""
    tables = document["runs"][-1]["tables"] | document["tables"]
    return "\n".join(
        f"{name} ({len(rows)}): {' '.join(rows[0])}" for name, rows in tables.items() if rows
    )


@pytest.mark.parametrize("name", CASES)
def test_the_outputs_are_as_they_were(name, cli, tmp_path, request):
    sections = () if name == "brief" else ("--sections", "summary,findings")
    done = cli("mail", *CASES[name], *sections, *FILES, "--jobs", "1", *MAIL)
    mail = parsed((tmp_path / "r.eml").read_bytes())
    parts = {
        "Exit code": done.returncode,
        "Page": PageText((tmp_path / "r.html").read_text("utf-8")),
        "Markdown": (tmp_path / "r.md").read_text("utf-8"),
        "Subject": mail["Subject"],
        "Mail": mail.get_body(("plain",)).get_content().replace("\r\n", "\n"),
        "JSON": table_shapes(json.loads((tmp_path / "r.json").read_bytes())),
    }
    text = "\n".join(f"===== {title}\n{str(part).strip()}\n" for title, part in parts.items())
    text = text.replace(reportgen.__version__, "VERSION")
    path = HERE / f"{name}.txt"
    if request.config.getoption("--update-golden"):
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")

"""A comparison joined with the diff of a git checkout."""

import json
import random
import shutil
from dataclasses import replace

import pytest
from builders import load_one
from comparing import changes, compared
from parser_profiles import PARSER, SLOW_ESCAPE, changed, parser_run, profile_bytes
from repositories import commit, git

import reportgen
from reportgen.analysis import run_report
from reportgen.analysis.core.checks import GateContext
from reportgen.model.code_changes import CodeChanges, bare_name, site_of_remote
from reportgen.model.history import BuildHistory, PastBuild
from reportgen.model.labels import BASELINE_BUILD, BASELINE_OF
from reportgen.model.redaction import redact
from reportgen.readers.checkout.definitions import find_definitions
from reportgen.readers.checkout.diffs import FileDiff
from reportgen.sections.digest import build_digest

UTIL = (
    '"""Helpers."""\n\n\ndef escape(text):\n    return text.replace("<", "&lt;")\n'
    "\n\ndef other():\n    pass\n"
)
SLOW_LINES = '    password = "correct-horse-9"  # ```<b>\n    return "".join(c for c in text)\n'
SLOW_UTIL = UTIL.replace('    return text.replace("<", "&lt;")\n', SLOW_LINES)
MAIN = "def main():\n    pass\n" + "\n" * 17 + "def render():\n    escape(1)\n"


@pytest.fixture
def history(tmp_path):
    folder = tmp_path / "work"
    base = commit(folder, "Start", {"parser/util.py": UTIL, "parser/main.py": MAIN})
    git(folder, "remote", "add", "origin", "https://bot:s3cret-t0ken@github.com/example/parser.git")
    slow = commit(folder, "Escape in one pass <b>", {"parser/util.py": SLOW_UTIL})
    head = commit(folder, "Add a note", {"NOTES": "text"})
    return folder, base, slow, head


def slowed(history, checkout=None, change=lambda run: run):
    folder, base, _, head = history
    runs = parser_run(commit=base), parser_run(SLOW_ESCAPE, commit=head)
    return compared(*map(change, runs), checkout=checkout or folder)


def test_the_cause_has_its_hunk_commit_and_link(history):
    _, base, slow, head = history
    report, site = slowed(history), "https://github.com/example/parser"
    (cause,) = report.comparison.lead.causes
    assert (cause.file, cause.line, cause.changed) == ("parser/util.py", 4, True)
    assert cause.url == f"{site}/blob/{head}/parser/util.py#L4"
    assert cause.commits == [(slow, "Escape in one pass <b>", f"{site}/commit/{slow}")]
    assert '-    return text.replace("<", "&lt;")\n+    password = "***"' in cause.hunks
    commits = build_digest(report).causes.commits
    assert [one.subject for one in commits.items] == ["Add a note", "Escape in one pass <b>"]
    assert commits.url == f"{site}/compare/{base}...{head}"


@pytest.mark.slow
def test_a_bundle_keeps_the_diff_without_the_checkout(history, tmp_path):
    outputs = {"bundle": tmp_path / "r.zip", "markdown": tmp_path / "r.md"}
    reportgen.write(slowed(history), html=tmp_path / "r.html", **outputs)
    page, markdown = ((tmp_path / name).read_text() for name in ("r.html", "r.md"))
    assert "Escape in one pass &lt;b&gt;" in page
    assert "````diff\n@@ " in markdown
    assert not any(secret in page + markdown for secret in ("s3cret-t0ken", "correct-horse"))
    shutil.rmtree(history[0])
    (cause,) = reportgen.analyse(reportgen.load(outputs["bundle"])).comparison.lead.causes
    assert "for c in text" in cause.hunks
    hidden = reportgen.analyse(reportgen.load(outputs["bundle"], redact=True))
    assert [(one.hunks, one.changed) for one in hidden.comparison.lead.causes] == [("", None)]


def test_redaction_and_a_style_without_source_leave_the_text_out(history):
    assert not build_digest(slowed(history, change=redact)).causes.commits
    report = slowed(history)
    report = replace(report, style=replace(report.style, sections=("summary",)))
    assert [one.hunks for one in build_digest(report).causes.items] == [()]


def test_the_changed_caller_comes_before_the_callee_that_it_calls_more_often(history):
    folder, _, _, base = history
    (folder / "parser/main.py").write_text(MAIN + "    escape(2)\n")
    runs = parser_run(commit=base), parser_run(changed("escape", calls=10_000, own=250))
    rows = compared(*runs, checkout=folder).tables["causes"]
    assert rows[["name", "changed"]].to_numpy().tolist() == [["render", True], ["escape", False]]
    assert rows["url"].isna().all()


def test_a_creep_has_the_diff_from_its_start_and_is_analysed_once(history, monkeypatch):
    folder, base, slow, head = history
    analysed, analyse = [], run_report.analyse_run
    monkeypatch.setattr(
        run_report, "analyse_run", lambda run, **_: analysed.append(1) or analyse(run)
    )
    builds = [PastBuild(base[:8], base), PastBuild(slow[:8], slow, failed=True)]
    past = BuildHistory([PastBuild("first"), *builds], [])
    old = [
        parser_run(edits, commit=hash, **{BASELINE_OF: "0", BASELINE_BUILD: str(number)})
        for number, (edits, hash) in enumerate([({}, base), ({}, base), (SLOW_ESCAPE, slow)])
    ]
    gate = GateContext(histories={"0": past})
    report = compared(old, parser_run(SLOW_ESCAPE, commit=head), checkout=folder, gate=gate)
    (cause,) = report.comparison.lead.causes
    assert (cause.name, cause.changed, cause.effect) == ("escape", True, pytest.approx(0.3))
    assert len(analysed) == 4


def test_a_shallow_clone_gives_what_it_has(history, tmp_path):
    folder, base, _, _ = history
    git(tmp_path, "clone", "--depth=1", folder.as_uri(), "clone")
    assert [one.changed for one in slowed(history, tmp_path / "clone").comparison.lead.causes] == [
        None
    ]
    git(folder, "tag", "base", base)
    git(tmp_path / "clone", "fetch", "--depth=1", "origin", "base")
    report = slowed(history, tmp_path / "clone")
    assert [one.changed for one in report.comparison.lead.causes] == [True]
    assert not build_digest(report).causes.commits.items


def test_functions_of_a_binary_are_found_and_followed_by_name(tmp_path):
    text = "static int\n{}(int n)\n{{\n    return n;\n}}\n\nint sum(int n) {{\n    return {};\n}}\n"
    base = commit(tmp_path / "c", "Start", {"app.c": text.format("fill", "n")})
    head = commit(tmp_path / "c", "More", {"app.c": text.format("load", "n * n")})
    old, new = (
        replace(load_one(tmp_path, stacks), labels={"commit": hash})
        for stacks, hash in (
            ("main;fill 60\nmain;sum 40\n", base),
            ("main;load 60\nmain;sum 90\n", head),
        )
    )
    report = compared(old, new, checkout=tmp_path / "c")
    assert changes(report, "function")["load"]["change"] == 0
    (cause,) = report.comparison.lead.causes
    assert (cause.name, cause.file, cause.line, cause.changed) == ("sum", "app.c", 7, True)


@pytest.mark.slow
def test_an_archive_and_a_mail_name_the_cause(history, cli, monkeypatch):
    from reportgen.archive import store
    from reportgen.delivery.body import Letterhead, render_body
    from reportgen.delivery.content import build_parts

    folder, base, slow, head = history
    monkeypatch.chdir(folder)
    for hash, functions, code in ((base, PARSER, 0), (head, PARSER | SLOW_ESCAPE, 1)):
        (folder / "parser.prof").write_bytes(profile_bytes(functions))
        words = ("--gate", "--label", f"commit={hash}", "--max-size", "150kB")
        assert cli("archive", "add", "../perf", "parser.prof", *words).returncode == code
    cause = store.read(folder.parent / "perf").entries[-1].cause
    assert (cause.name, cause.file, cause.commits) == ("escape", "parser/util.py", [slow])
    report = slowed(history)
    parts = build_parts(report, build_digest(report), 12)
    body = render_body(Letterhead(report.title, report.style), parts, None, [])
    assert '+    return "".join(c for c in text)' in body.text
    assert f'/commit/{slow}">{slow[:8]}</a></code> Escape in one pass &lt;b&gt;' in body.html


@pytest.mark.slow
def test_revisions_name_the_commits_of_plain_files(history, cli, monkeypatch):
    monkeypatch.chdir(history[0])
    for name, functions in (("a.prof", PARSER), ("b.prof", PARSER | SLOW_ESCAPE)):
        (history[0] / name).write_bytes(profile_bytes(functions))
    cli("compare", "a.prof", "b.prof", "--revisions", "HEAD~2,main", "--json", "r.json")
    (row,) = json.loads((history[0] / "r.json").read_text())["tables"]["causes"]
    assert (row["name"], row["line"], row["changed"]) == ("escape", 4, True)


@pytest.mark.parametrize(
    ("remote", "link"),
    [
        ("git@github.com:o/r.git", "https://github.com/o/r/blob/h/a%20b.c#L3"),
        ("ssh://git@ssh.github.com:443/o/r", "https://github.com/o/r/blob/h/a%20b.c#L3"),
        ("https://ci:t@gitlab.com/g/s/r.git", "https://gitlab.com/g/s/r/-/blob/h/a%20b.c#L3"),
        ("https://u@bitbucket.org/o/r.git", "https://bitbucket.org/o/r/src/h/a%20b.c#lines-3"),
        ("http://gitea.lan:3000/o/r/?token=t", "http://gitea.lan:3000/o/r/src/commit/h/a%20b.c#L3"),
        ("git@code.example.org:o/r", "https://code.example.org/o/r/-/blob/h/a%20b.c#L3"),
        ("https://elsewhere.example.org/o/r", None),
        ("/srv/github.com/r.git", None),
        ('https://github.com/o/"><script>', None),
    ],
)
def test_links(remote, link):
    site = site_of_remote(remote, {"code.example.org": "gitlab"}) or (None, None)
    assert CodeChanges("b", "h", 1, False, *site, [], [], []).line_url("a b.c", 3) == link


@pytest.mark.parametrize(
    ("language", "text", "found"),
    [
        (
            "python",
            "class A:\n    async def f(\n        a,\n    ):\n        g(a)\n\n    x = 1",
            (2, 5),
        ),
        (
            "cpp",
            "void A::f(int a) const\n{\n#if X\n  if (a) {\n  }\n#endif\n}\nint g(int);",
            (1, 7),
        ),
        ("javascript", "export const f = async (a) => {\n  on(a, () => {\n  });\n};", (1, 4)),
        ("java", "class A {\n  public int f(int a) throws E {\n    g(a);\n  }\n}", (2, 4)),
        ("c", "__attribute__((noinline)) long f(long n){ long h=0;\n  return h; }", (1, 2)),
        ("c", "API(1) void /* hot */ f(int n) /* a; b */\n{\n  g(n);\n}", (1, 4)),
        ("cpp", "template <class T = int> void f(T n) {\n  g(n);\n}", (1, 3)),
        ("go", "func (s *S) f(a int) (int, error) {\n\treturn g(a)\n}", (1, 3)),
        ("rust", "pub(crate) fn f<T>(a: T)\nwhere\n    T: A,\n{\n    g(a)\n}", (1, 6)),
        ("ruby", "def self.f\n  g(1)\nend", (1, 3)),
        ("fortran", "subroutine f(a)\ndo i = 1, 2\nend do\nend subroutine f", (1, 4)),
    ],
)
def test_definitions(language, text, found):
    assert find_definitions(text.split("\n"), language) == [("f", *found)]


@pytest.mark.parametrize(
    "name",
    ["ns::Grid<std::pair<int, int>>::f(int) const", "main.(*S).f", "f.isra.0", "__m_MOD_f", "f'2"],
)
def test_bare_names(name):
    assert bare_name(name) == "f"


def test_an_edit_belongs_to_its_own_function_alone():
    draw = random.Random(3)
    for _ in range(100):
        edited, body = {draw.randrange(4) for _ in range(2)}, []
        for number in range(4):
            lines = [f"     step_{n}()" for n in range(draw.randint(1, 3))]
            if number in edited:
                lines.insert(draw.randint(0, len(lines)), draw.choice("+-") + "    extra()")
            gone = ["-def gone():", "-    pass"] * draw.randrange(2)
            body += [f" def f{number}():", *lines, *gone, *[" "] * draw.randrange(2)]
        diff = FileDiff.parse("a.py", body)
        assert {n for n, one in enumerate(diff.definitions) if diff.hunks_of([one])} == edited

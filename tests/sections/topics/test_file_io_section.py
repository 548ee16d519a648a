import pytest
from builders import load_one
from darshan_writer import DarshanLog, every_module

import reportgen
from reportgen.analysis.topics.file_io.tables import costliest_files

pytestmark = pytest.mark.slow


def test_the_page_has_every_view_and_keeps_paths_as_text(tmp_path):
    log = every_module().access("/tmp/<b>x</b>", "read", 1, 1, 1)
    report = reportgen.analyse([load_one(tmp_path, log.to_bytes())])
    reportgen.write(report, html=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    wanted = ("Request sizes", "I/O over time", "by rank and time", "Ranks", "rank 1 › MPI-IO")
    assert [words for words in wanted if words not in page] == []
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_many_numbered_files_are_one_bar(tmp_path):
    log = DarshanLog(ranks=2).access("/run1/input", "read", 1, 1, 4)
    for number in range(10):
        log.access(f"/run1/part.{number}", "write", 1, 1, 1)
    (run,) = reportgen.analyse([load_one(tmp_path, log.to_bytes())]).runs
    assert costliest_files(run.analysis, 8).to_dict("index") == {
        "/run1/part.# (10 files)": {"read": 0, "write": 5},
        "/run1/input": {"read": 2, "write": 0},
    }

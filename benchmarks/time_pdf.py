"""Prints the CPU seconds that `--pdf` adds to a build of this input, and the PDF's pages.

Reading, analysis and sections serve the HTML as well, and are not counted.
"""

import io
import os
import sys

from pypdf import PdfReader

import reportgen
from reportgen.render.pdf import render_pdf
from reportgen.sections import build_pages


def cpu_s() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


if __name__ == "__main__":
    report = reportgen.analyse(reportgen.load(sys.argv[1], jobs=1))
    pages = build_pages(report)
    started = cpu_s()
    document = render_pdf(report, pages)
    print(cpu_s() - started, len(PdfReader(io.BytesIO(document)).pages))

"""The report that the public functions return, with what only the later layers can make."""

from functools import cached_property

from reportgen.analysis import report
from reportgen.analysis.core.prose import join_sentences, to_plain_text
from reportgen.sections.digest import build_digest


class Report(report.Report):
    """The results for all runs. `tables` holds those that compare runs.

    In a notebook it shows its first page.
    """

    @cached_property
    def verdict(self) -> str:
        """The first sentences of the report."""
        digest = build_digest(self)
        failures = [(f"{name}: {cause}",) for name, cause in digest.failed_runs]
        sentences = (digest.headline, digest.verdict, digest.caveats, digest.details)
        return to_plain_text(join_sentences(*failures, *sentences, *digest.other_parts))

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {self.verdict}>"

    def _repr_html_(self) -> str:
        from reportgen.render.notebook import render_notebook_cell

        return render_notebook_cell(self, self.verdict)

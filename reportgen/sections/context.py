"""What a section is built from."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from reportgen.analysis.core.hotspots import Aggregate
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_report import RunReport
from reportgen.analysis.timeline.events import TimelineEvents, collect_events
from reportgen.model.profile import Metric
from reportgen.sections.blocks import Control
from reportgen.sections.colours import Colours


@dataclass(frozen=True)
class Context:
    report: RunReport
    aggregate: Aggregate
    colours: Colours

    @property
    def analysis(self) -> RunAnalysis:
        return self.report.analysis

    def table(self, name: str, metric: Metric | None = None) -> pd.DataFrame:
        """A table of the run, or its rows for one metric. Empty if it was not recorded."""
        rows = self.report.tables.get(name, pd.DataFrame())
        return rows[rows["metric"] == metric.name] if metric and len(rows) else rows

    @cached_property
    def events(self) -> TimelineEvents | None:
        """What the timeline shows, or None where nothing has a time."""
        events = collect_events(self.analysis) if self.analysis.run.extent else None
        return events if events and events.count else None

    @property
    def metric_control(self) -> Control:
        names = [metric.name for metric in self.analysis.metrics]
        return Control("metric", "Metric", [(name, name) for name in names], names[0])

"""What a section is built from."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.hotspots import Aggregate
from reportgen.analysis.report import RunReport
from reportgen.model.profile import Metric
from reportgen.sections.blocks import Control
from reportgen.sections.colours import Colours
from reportgen.sections.timeline.events import Events, collect_events


@dataclass(frozen=True)
class Context:
    report: RunReport
    aggregate: Aggregate
    colours: Colours

    @property
    def analysed(self) -> Analysed:
        return self.report._details.analysed

    def table(self, name: str, metric: Metric | None = None) -> pd.DataFrame:
        """A table of the run, or its rows for one metric. Empty if it was not recorded."""
        rows = self.report.tables.get(name, pd.DataFrame())
        return rows[rows["metric"] == metric.name] if metric and len(rows) else rows

    @cached_property
    def events(self) -> Events | None:
        """What the timeline shows, or None where nothing has a time."""
        events = collect_events(self.analysed) if self.analysed.run.extent else None
        return events if events and events.count else None

    @property
    def metric_control(self) -> Control:
        names = [metric.name for metric in self.analysed.metrics]
        return Control("metric", "Metric", [(name, name) for name in names], names[0])

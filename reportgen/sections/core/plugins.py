"""What plug-ins returned, as blocks."""

from functools import partial

from reportgen.analysis.plugins import content
from reportgen.analysis.run_report import RunReport
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    SectionContent,
    Table,
    Text,
)
from reportgen.sections.colours import BLUE
from reportgen.sections.context import Context
from reportgen.sections.spec import SectionSpec
from reportgen.units import format_value

_MAX_BARS, _SHOWN_ROWS = 20, 15


def plugin_specs(run: RunReport) -> list[SectionSpec]:
    return [
        SectionSpec(id, given.title, given.help, build=partial(_section, id))
        for id, given in run.added.items()
    ]


def _section(id: str, context: Context) -> SectionContent:
    given = context.report.added[id]
    blocks = [_block(f"{id}-{number}", part) for number, part in enumerate(given.content, 1)]
    return SectionContent(given.help, blocks)


def _block(id: str, part: str | content.Figures | content.Table | content.Bars) -> Block:
    if isinstance(part, str):
        return Text((part,), "plain")
    if isinstance(part, content.Figures):
        return Figures(
            [
                Figure(label, None if value is None else format_value(value, unit))
                for label, (value, unit) in part.values.items()
            ]
        )
    return _table(id, part) if isinstance(part, content.Table) else _bars(id, part)


def _table(id: str, given: content.Table) -> Table:
    # These two names mean something of their own in a block.
    keys = {name: f"{name}_" if name in ("link", "depth") else name for name in given.rows.columns}
    columns = [
        Column(key, name, name, given.units.get(name, "name"), given.units.get(name) == "share")
        for name, key in keys.items()
    ]
    rows = given.rows.rename(columns=keys)
    return Table(id, given.title, columns, rows, _SHOWN_ROWS, len(rows) > _SHOWN_ROWS)


def _bars(id: str, given: content.Bars) -> Block:
    if not any(given.values.values()):
        return Text((f"{given.title}: there is nothing to draw.",))
    labels = list(given.values)[:_MAX_BARS]
    values, count = [given.values[label] for label in labels], len(given.values)
    caption = f"The first {_MAX_BARS} of {count:,}." if count > _MAX_BARS else ""
    colours = [BLUE] * len(labels)
    chart = CategoryChart("bars", given.unit, labels, values, colours, caption, adds_up=False)
    return Charts([ChartPanel(id, given.title, {(): [chart]}, wide=True)])

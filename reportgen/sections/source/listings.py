"""A function's source and assembly, with the cost of each line."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.source.costs import Places, function_costs, instruction_costs, line_costs
from reportgen.model.code_costs import OF_MEMORY
from reportgen.model.columns import Array
from reportgen.model.profile import Metric
from reportgen.sections.blocks import Column
from reportgen.sections.blocks.listing import Listing, ListingCell, ListingRow
from reportgen.sections.source.highlighting import Tokens, instruction_tokens, source_tokens
from reportgen.units import compact, counted, format_value, percent

_HEAT_STEPS = (0.02, 0.08, 0.2, 0.45)
_NEGLIGIBLE = 0.005

Rows = list[dict[str, Any]]


class _Measure(NamedTuple):
    column: Column
    metric: Metric
    # By place, and the function's own.
    values: Array
    whole: float


class _Costs:
    """Those of one function's places."""

    def __init__(self, analysed: Analysed, places: Places, function: int, *keys: str) -> None:
        own = places.about[places.about["function"] == function]
        self._rows = {key: row for row, key in enumerate(zip(*(own[k] for k in keys), strict=True))}
        self._in_loop = own["in_loop"].to_numpy()
        self.measures = list(self._measures(analysed, places, function, own.index.to_numpy()))
        self._shown: set[int] = set()

    @staticmethod
    def _measures(
        analysed: Analysed, places: Places, function: int, rows: Array
    ) -> Iterator[_Measure]:
        for position, (metric, costs) in enumerate(places.costs.items()):
            own, total = (costs[value].to_numpy()[rows] for value in ("self", "total"))
            whole = {
                v: function_costs(analysed)[metric][v].to_numpy()[function]
                for v in ("self", "total")
            }
            calls = total.sum() > own.sum() * (1 + _NEGLIGIBLE)
            if metric in OF_MEMORY:
                help = f"Bytes {metric.name} here and in what is called from here"
                found = [(metric.name.capitalize(), help, total, whole["total"])]
            else:
                label = compact(metric.name, 16) if position else "Self"
                found = [(label, f"Share of the function's own {metric.name}", own, whole["self"])]
                if calls and not position:
                    help = f"Share of the function's {metric.name} with all that it calls"
                    found.append(("Total", help, total, whole["total"]))
            for label, help, values, its_whole in found:
                if values.any():
                    yield _Measure(Column(label, label, help, "share"), metric, values, its_whole)

    def row(
        self, key: tuple[Hashable, ...], label: str, tokens: Tokens, in_loop: bool
    ) -> ListingRow:
        at = self._rows.get(key)
        if at is None or not any(one.values[at] for one in self.measures):
            return ListingRow(label, tokens, (), in_loop)
        self._shown.add(at)
        cells = [_cell(one, one.values[at]) for one in self.measures]
        # Where little of the cost is the function's own, its costliest call leads on.
        lead = max(
            (one for one in self.measures if one.metric == self.measures[0].metric),
            key=lambda one: one.values.max() * (2 if one is self.measures[0] else 1),
        )
        return ListingRow(
            label, tokens, cells, in_loop or self._in_loop[at], at == lead.values.argmax()
        )

    def unseen(self, what: str) -> str:
        """What the rows so far leave out, as a sentence."""
        if not self.measures:
            return f"The profile knows no {what} of this function, only its cost as a whole."
        first = self.measures[0]
        share = 1 - first.values[list(self._shown)].sum() / first.whole
        return (
            f"{percent(share)} of its cost lies on no {what} shown." if share > _NEGLIGIBLE else ""
        )


def _cell(measure: _Measure, value: float) -> ListingCell | None:
    if not value:
        return None
    share = value / measure.whole
    texts = format_value(share, "share"), format_value(value, measure.metric.unit)
    text, tip = reversed(texts) if measure.metric in OF_MEMORY else texts
    return ListingCell(text, tip, 1 + bisect_right(_HEAT_STEPS, share))


def _by_function(table: pa.Table) -> Mapping[int, Rows]:
    found: dict[int, Rows] = {}
    for row in table.to_pylist():
        found.setdefault(row["function"], []).append(row)
    return found


def _doubts(rows: Rows) -> list[str]:
    return list(dict.fromkeys(row["doubt"] for row in rows if row["doubt"]))


class Listings:
    def __init__(self, analysed: Analysed) -> None:
        self._analysed = analysed
        self._sources = _by_function(analysed.run["sources"])
        self._instructions = _by_function(analysed.run["instructions"])

    def of(self, function: int) -> list[Listing]:
        """Its source, and then its assembly, as far as each is known."""
        found = [self._source(function)] if function in self._sources else []
        if function in self._instructions:
            found.append(self._assembly(function, is_folded=bool(found)))
        return found

    @cached_property
    def _wholes(self) -> dict[Metric, float]:
        return {m: rows["self"].sum() for m, rows in function_costs(self._analysed).items()}

    def about(self, function: int) -> str:
        """Its part in the run."""
        analysed, parts = self._analysed, []
        for position, (metric, rows) in enumerate(function_costs(analysed).items()):
            own, total = rows[["self", "total"]].to_numpy()[function]
            if metric in OF_MEMORY and total:
                parts.append(f"{format_value(total, 'bytes')} {metric.name}")
            elif total and not own and not position:
                parts.append(f"total {format_value(total, metric.unit)}, all in what it calls")
            elif total and not position:
                share = percent(own / self._wholes[metric])
                parts.append(
                    f"self {format_value(own, metric.unit)}, {share} of the {analysed.noun(metric)}"
                )
                if total > own * (1 + _NEGLIGIBLE) and not analysed.paths_are_estimated:
                    parts.append(f"total {format_value(total, metric.unit)}")
        return " · ".join(filter(None, [analysed.functions["module"].iat[function], *parts]))

    def _source(self, function: int) -> Listing:
        costs = _Costs(self._analysed, line_costs(self._analysed), function, "file", "line")
        parts: list[tuple[str, Sequence[ListingRow]]] = []
        previous = None
        for stretch in self._sources[function]:
            file = stretch["file"] or ""
            lines = enumerate(
                source_tokens(file, stretch["text"] or ""), stretch["first_line"] or 1
            )
            rows = [costs.row((file, n), str(n), tokens, False) for n, tokens in lines]
            parts.append(("" if file == previous else file, rows))
            previous = file
        return Listing(
            self._analysed.name_of(function),
            self.about(function),
            [one.column for one in costs.measures],
            parts,
            _doubts(self._sources[function]),
            costs.unseen("line"),
        )

    def _assembly(self, function: int, *, is_folded: bool) -> Listing:
        costs = _Costs(self._analysed, instruction_costs(self._analysed), function, "address")
        given = self._instructions[function]
        parts: list[tuple[str, list[ListingRow]]] = []
        previous = -2
        for one in given:
            if (number := one["number"] or 0) != previous + 1:
                parts.append(("", []))
            address, previous = one["address"] or 0, number
            tokens = instruction_tokens(one["text"] or "")
            parts[-1][1].append(costs.row((address,), f"{address:x}", tokens, bool(one["in_loop"])))
        skid = "A sample lands on the costly instruction or just after it."
        return Listing(
            "Assembly" if is_folded else self._analysed.name_of(function),
            counted(len(given), "instruction") if is_folded else self.about(function),
            [one.column for one in costs.measures],
            parts,
            _doubts(given),
            f"{skid} {costs.unseen('instruction')}".strip(),
            is_folded,
        )

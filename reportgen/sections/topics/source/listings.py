"""A function's highlighted source and assembly, with the cost of each line."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    String,
    _TokenType,
    is_token_subtype,
)

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.source.costs import (
    CostsInFunction,
    LocationCosts,
    costs_in_function,
    function_costs,
    instruction_costs,
    line_costs,
    run_costs,
)
from reportgen.model.code_costs import MEMORY_METRICS
from reportgen.model.profile import Metric
from reportgen.readers.symbolization.languages import language_of
from reportgen.sections.blocks import Column
from reportgen.sections.blocks.listing import Listing, ListingCell, ListingRow
from reportgen.units import compact, format_count, format_value, percent

Tokens = list[tuple[str, str]]

# The first that fits counts.
_TOKEN_KINDS = (
    (Comment.Preproc, "keyword"),
    (Comment.PreprocFile, "string"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (String, "string"),
    (Number, "literal"),
    (Name.Function, "defined"),
    (Name.Class, "defined"),
    (Name.Builtin, "type"),
    (Name.Decorator, "type"),
)
_INSTRUCTION = re.compile(r"(\S*)(.*?)((?:<|# |// ).*)?", re.DOTALL)

_HEAT_STEPS = (0.02, 0.08, 0.2, 0.45)
_NEGLIGIBLE_SHARE = 0.005

Rows = list[dict[str, Any]]


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False, startinline=True)


@cache
def _token_kind(token: _TokenType) -> str:
    return next((kind for family, kind in _TOKEN_KINDS if is_token_subtype(token, family)), "")


def source_tokens(file: str, text: str) -> list[Tokens]:
    """Each line of the text as pieces with a kind, which the stylesheet colours."""
    lines: list[Tokens] = [[]]
    # Unlike get_tokens, this leaves line ends as they are.
    tokens = _lexer(language_of(file) or "text").get_tokens_unprocessed(f"{text}\n")
    for _, token, piece in tokens:
        kind = _token_kind(token)
        for number, part in enumerate(piece.split("\n")):
            if number:
                lines.append([])
            if lines[-1] and (lines[-1][-1][1] == kind or not part.strip()):
                lines[-1][-1] = (lines[-1][-1][0] + part, lines[-1][-1][1])
            elif part:
                lines[-1].append((part, kind))
    plain = text.split("\n")
    # A lexer that loses its way in a part of a file must not change the text.
    if ["".join(piece for piece, _ in line) for line in lines[:-1]] != plain:
        return [[(line, "")] for line in plain]
    return lines[:-1]


def instruction_tokens(text: str) -> Tokens:
    match = _INSTRUCTION.fullmatch(text)
    assert match is not None
    return [
        pair for pair in zip(match.groups(""), ("keyword", "", "comment"), strict=True) if pair[0]
    ]


class _CostColumn(NamedTuple):
    column: Column
    metric: Metric
    costs: CostsInFunction


class _FunctionCosts:
    """The costs of one function's lines or instructions."""

    def __init__(
        self, analysis: RunAnalysis, places: LocationCosts, function: int, *keys: str
    ) -> None:
        own = places.about[places.about["function"] == function]
        self._rows = {key: row for row, key in enumerate(zip(*(own[k] for k in keys), strict=True))}
        self._in_loop = own["in_loop"].to_numpy()
        self.measures = list(self._measures(analysis, places, function))
        self._shown: set[int] = set()

    @staticmethod
    def _measures(
        analysis: RunAnalysis, places: LocationCosts, function: int
    ) -> Iterator[_CostColumn]:
        for position, metric in enumerate(places.costs):
            own, total = costs_in_function(analysis, places, function, metric)
            if metric in MEMORY_METRICS:
                help = f"Bytes {metric.name} here and in what is called from here"
                found = [(metric.name.capitalize(), help, total)]
            else:
                label = compact(metric.name, 16) if position else "Self"
                found = [(label, f"Share of the function's own {metric.name}", own)]
                if not position and total.exceeds(own, _NEGLIGIBLE_SHARE):
                    help = f"Share of the function's {metric.name} with all that it calls"
                    found.append(("Total", help, total))
            for label, help, costs in found:
                if costs.values.any():
                    yield _CostColumn(Column(label, label, help, "share"), metric, costs)

    def row(
        self, key: tuple[Hashable, ...], label: str, tokens: Tokens, in_loop: bool
    ) -> ListingRow:
        at = self._rows.get(key)
        if at is None or not any(one.costs.values[at] for one in self.measures):
            return ListingRow(label, tokens, (), in_loop)
        self._shown.add(at)
        cells = [_cell(one, at) for one in self.measures]
        # Where little of the cost is the function's own, its costliest call leads on.
        lead = max(
            (one for one in self.measures if one.metric == self.measures[0].metric),
            key=lambda one: one.costs.values.max() * (2 if one is self.measures[0] else 1),
        )
        return ListingRow(
            label, tokens, cells, in_loop or self._in_loop[at], at == lead.costs.values.argmax()
        )

    def unlisted_cost_note(self, what: str) -> str:
        """What the rows so far leave out, as a sentence."""
        if not self.measures:
            return f"The profile knows no {what} of this function, only its cost as a whole."
        share = self.measures[0].costs.share_outside(list(self._shown))
        return (
            f"{percent(share)} of its cost lies on no {what} shown."
            if share > _NEGLIGIBLE_SHARE
            else ""
        )


def _cell(measure: _CostColumn, place: int) -> ListingCell | None:
    if not (value := measure.costs.values[place]):
        return None
    share = measure.costs.shares[place]
    texts = format_value(share, "share"), format_value(value, measure.metric.unit)
    text, tip = reversed(texts) if measure.metric in MEMORY_METRICS else texts
    return ListingCell(text, tip, 1 + bisect_right(_HEAT_STEPS, share))


def _rows_by_function(table: pa.Table) -> Mapping[int, Rows]:
    found: dict[int, Rows] = {}
    for row in table.to_pylist():
        found.setdefault(row["function"], []).append(row)
    return found


def _listing_warnings(rows: Rows) -> list[str]:
    return list(dict.fromkeys(row["doubt"] for row in rows if row["doubt"]))


class Listings:
    def __init__(self, analysis: RunAnalysis) -> None:
        self._analysis = analysis
        self._sources = _rows_by_function(analysis.run["sources"])
        self._instructions = _rows_by_function(analysis.run["instructions"])

    def of(self, function: int) -> list[Listing]:
        """Its source, and then its assembly, as far as each is known."""
        found = [self._source(function)] if function in self._sources else []
        if function in self._instructions:
            found.append(self._assembly(function, is_folded=bool(found)))
        return found

    def about(self, function: int) -> str:
        """The function's module and its cost in the run, as one line."""
        analysis, parts = self._analysis, []
        for position, (metric, rows) in enumerate(function_costs(analysis).items()):
            own, total = rows[["self", "total"]].to_numpy()[function]
            if metric in MEMORY_METRICS and total:
                parts.append(f"{format_value(total, 'bytes')} {metric.name}")
            elif total and not own and not position:
                parts.append(f"total {format_value(total, metric.unit)}, all in what it calls")
            elif total and not position:
                share = percent(own / run_costs(analysis)[metric])
                parts.append(
                    f"self {format_value(own, metric.unit)}, {share} of the {analysis.noun(metric)}"
                )
                if total > own * (1 + _NEGLIGIBLE_SHARE) and not analysis.paths_are_estimated:
                    parts.append(f"total {format_value(total, metric.unit)}")
        return " · ".join(filter(None, [analysis.functions["module"].iat[function], *parts]))

    def _source(self, function: int) -> Listing:
        costs = _FunctionCosts(self._analysis, line_costs(self._analysis), function, "file", "line")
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
            self._analysis.name_of(function),
            self.about(function),
            [one.column for one in costs.measures],
            parts,
            _listing_warnings(self._sources[function]),
            costs.unlisted_cost_note("line"),
        )

    def _assembly(self, function: int, *, is_folded: bool) -> Listing:
        costs = _FunctionCosts(
            self._analysis, instruction_costs(self._analysis), function, "address"
        )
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
            "Assembly" if is_folded else self._analysis.name_of(function),
            format_count(len(given), "instruction") if is_folded else self.about(function),
            [one.column for one in costs.measures],
            parts,
            _listing_warnings(given),
            f"{skid} {costs.unlisted_cost_note('instruction')}".strip(),
            is_folded,
        )

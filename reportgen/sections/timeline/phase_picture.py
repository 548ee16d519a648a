"""The static timeline of an MPI or OpenMP run: all of its ranks or threads, by phase."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.timeline.events import TimelineEvents
from reportgen.analysis.timeline.phases import phase_shares
from reportgen.analysis.topics.ranks import roles
from reportgen.model.columns import Array, Columns
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.sections.blocks import Stroke, TimelinePicture, TimelineRow
from reportgen.sections.colours import OPERATION_COLOURS
from reportgen.units import format_count, natural_order

_MAX_ROWS = 32
_MAX_ARROWS = 200
_MAX_STEPS = 1000


def _threads_to_draw(events: TimelineEvents) -> tuple[list[int], str]:
    """The threads to draw, in order, and a note on those left out."""
    analysis = events.analysis
    count = len(analysis.tracks)
    used = sum(
        np.bincount(events.tables[k]["track"], minlength=count) for k in ("spans", "samples")
    )
    threads = analysis.tracks[(used > 0) & analysis.run.tracks_of(TrackKind.THREAD)]
    note = ""
    if len(threads) > _MAX_ROWS and len(analysis.run.ranks) > 1:
        mains = threads[threads.index.isin(analysis.main_threads)]
        if len(mains) < len(threads):
            note = (
                f" Main threads only: {format_count(len(threads) - len(mains), 'other')} left out."
            )
        threads = mains
    keys = zip(threads["rank"].fillna(NONE), threads["process"], threads["ident"], strict=True)
    order = dict(zip(threads.index, ((r, p, natural_order(i)) for r, p, i in keys), strict=True))
    return sorted(order, key=order.__getitem__), note


def _label(analysis: RunAnalysis, group: Sequence[int], one_per_rank: bool) -> str:
    first, last = (analysis.tracks.iloc[group[end]] for end in (0, -1))
    if len(group) == 1:
        return f"rank {first['rank']}" if one_per_rank else str(first["place"])
    noun, key = ("ranks", "rank") if one_per_rank else ("threads", "ident")
    return f"{noun} {first[key]}\N{EN DASH}{last[key]}"


def _rows(analysis: RunAnalysis, threads: list[int]) -> list[tuple[str, list[int]]]:
    """Labels and threads. Where neighbours share a row, representatives and outliers lead."""
    ranks = analysis.tracks["rank"].iloc[threads]
    one_per_rank = len(threads) > 1 and bool(ranks.notna().all()) and ranks.is_unique
    shown = roles(analysis) if one_per_rank and len(threads) > _MAX_ROWS else {}
    thread_of = dict(zip(ranks, threads, strict=True))
    rows = [(f"{role}: rank {r}", [thread_of[r]]) for r, role in shown.items() if r in thread_of]
    alone = {own[0] for _, own in rows}
    size = -(-len(threads) // (_MAX_ROWS - len(rows)))
    # Blocks of a power of two follow the nodes and the usual decompositions.
    size = 1 << (size - 1).bit_length() if rows else size
    for first in range(0, len(threads), size):
        block = threads[first : first + size]
        if others := [thread for thread in block if thread not in alone]:
            rows.append((_label(analysis, block, one_per_rank), others))
    return rows


def _strokes(table: Columns, row: Array, to: Array) -> list[Stroke]:
    start, end = table["start"] / NS_PER_S, (table["start"] + table["duration"]) / NS_PER_S
    strokes = zip(
        start.tolist(), row[table["track"]].tolist(), end.tolist(), row[to].tolist(), strict=True
    )
    return sorted(stroke for stroke in strokes if NONE not in (stroke[1], stroke[3]))


def _message_arrows(events: TimelineEvents, row: Array, grouped: bool) -> tuple[list[Stroke], str]:
    table = events.tables.get("arrows")
    if not table or not (count := len(table["start"])):
        return [], ""
    if grouped or count > _MAX_ARROWS:
        return [], f" The interactive timeline shows the {format_count(count, 'message')}."
    return _strokes(table, row, table["track"] + table["distance"]), " Arrows are messages."


def _critical_path_strokes(events: TimelineEvents, row: Array) -> tuple[list[Stroke], str]:
    table = events.tables.get("critical")
    if not table or not len(table["start"]):
        return [], ""
    longest = np.argsort(-table["duration"], kind="stable")[:_MAX_STEPS]
    note = " The heavy line is the critical path"
    if len(longest) < len(table["start"]):
        note += f", by the {_MAX_STEPS:,} longest of its {len(table['start']):,} steps"
    table = {name: values[longest] for name, values in table.items()}
    return _strokes(table, row, table["track"]), note + "."


def phase_picture(events: TimelineEvents, edges: Array) -> TimelinePicture | None:
    analysis = events.analysis
    threads, note = _threads_to_draw(events)
    if not threads:
        return None
    members = _rows(analysis, threads)
    size = max(len(own) for _, own in members)
    row = np.full(len(analysis.tracks), NONE)
    for number, (_, own) in enumerate(members):
        row[own] = number
    shares = phase_shares(analysis, events.tables, row, edges)
    classes = {list(OPS)[op]: own for op, own in shares.items() if own.any()}
    if not classes:
        return None
    rows = [
        TimelineRow(
            label,
            (),
            (),
            [(OPERATION_COLOURS[op], own[number].tolist()) for op, own in classes.items()],
        )
        for number, (label, _) in enumerate(members)
    ]
    caption = "Colour is the phase; where several fall together, each has its share of the height."
    if len(members[0][1]) < size:
        caption += " The groups' representatives and the outliers come first."
        caption += f" Each further row is the mean of up to {size} other ranks."
    elif size > 1:
        caption += f" A row is the mean of up to {size}."
    (arrows, on_arrows), (path, on_path) = (
        _message_arrows(events, row, size > 1),
        _critical_path_strokes(events, row),
    )
    legend = [(str(op), OPERATION_COLOURS[op]) for op in classes]
    caption += note + on_path + on_arrows
    return TimelinePicture(
        edges[0] / NS_PER_S, edges[-1] / NS_PER_S, rows, legend, caption, arrows, path
    )

"""Instances of parallel regions, and each thread's time in them."""

from typing import NamedTuple

import numpy as np

from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import find_parents
from reportgen.model.schema import NONE
from reportgen.model.trees import depths, levels
from reportgen.readers.formats.otf2.events import EventRows, concat_in_file_order
from reportgen.readers.formats.otf2.eztrace import uses_ompt
from reportgen.readers.formats.otf2.pairing import latest_before, nest_records
from reportgen.readers.formats.otf2.records import EventType, Paradigm
from reportgen.readers.formats.otf2.regions import OMPT_PARALLEL, OMPT_TASK
from reportgen.readers.formats.otf2.trace import Otf2Trace


class Teams(NamedTuple):
    """Both have a `location`, a `time` and an `end`."""

    # With the `call` that each is forked from, and the `body`, a call that gives it its name.
    instances: EventRows
    # With their `instance`.
    members: EventRows


def _intervals(trace: Otf2Trace, begins: EventRows, ends: EventRows) -> EventRows:
    brackets = nest_records(
        concat_in_file_order([begins.having(opens=True), ends.having(opens=False)])
    )
    rows = brackets.records.take(brackets.opener)
    end = brackets.ends(trace.events.locations["last"])
    return rows.having(end=end, process=trace.layout.process[rows["location"]])


def _first_after(rows: EventRows, candidates: EventRows) -> Array:
    """The first candidate that begins inside each row on its location, or NONE."""
    found = np.searchsorted(candidates["position"], rows["position"])
    found[found == len(candidates)] = NONE
    inside = follow(found, candidates["location"]) == rows["location"]
    return np.where(inside & (follow(found, candidates["time"]) <= rows["end"]), found, NONE)


def _teams_from_forks(trace: Otf2Trace) -> Teams:
    forks, joins = (trace.events[kind] for kind in (EventType.FORK, EventType.JOIN))
    of_openmp = (rows.take(rows["paradigm"] == Paradigm.OPENMP) for rows in (forks, joins))
    instances = _intervals(trace, *of_openmp)
    members = _intervals(
        trace, trace.events[EventType.TEAM_BEGIN], trace.events[EventType.TEAM_END]
    )
    body = _first_after(members, trace.spans)
    # EZTrace ends the team just before it leaves the region.
    members = members.having(end=np.maximum(members["end"], follow(body, trace.spans["end"], 0)))

    master = _first_after(instances, members)
    instances = instances.having(
        communicator=follow(master, members["communicator"]),
        body=follow(master, body),
        call=trace.calls.around(instances),
    ).take(master != NONE)
    instance = latest_before(members, instances, "process", "communicator")
    instance[master[master != NONE]] = np.arange(len(instances))
    return Teams(instances, members.having(instance=instance))


def _teams_from_ompt(trace: Otf2Trace) -> Teams:
    """EZTrace's OMPT module has no forks: the master has a region, and each thread a task."""

    def named(name: str) -> EventRows:
        call = np.flatnonzero(trace.regions.named(name)[trace.spans["region"]])
        rows = trace.spans.take(call)
        return rows.having(body=call, process=trace.layout.process[rows["location"]])

    instances, members = named(OMPT_PARALLEL), named(OMPT_TASK)
    instance = latest_before(members, instances, "process")
    own = np.isin(members["parent"], instances["body"])
    instance[own] = np.searchsorted(instances["body"], members["parent"][own])
    # A worker leaves the closing barrier only when the next region wakes it, or never.
    limit = np.full(len(trace.spans), np.iinfo(np.int64).max)
    until = follow(instance, instances["end"], np.iinfo(np.int64).max)
    limit[members["body"]] = np.maximum(until, members["time"])
    for level in levels(trace.spans["parent"])[1:]:
        limit[level] = np.minimum(limit[level], limit[trace.spans["parent"][level]])
    for name in ("time", "end"):
        np.minimum(trace.spans[name], limit, out=trace.spans[name])
    trace.spans["unfinished"][~trace.events.locations["is_cut"][trace.spans["location"]]] = False
    return Teams(instances.having(call=instances["parent"]), members.having(instance=instance))


def find_teams(trace: Otf2Trace) -> Teams | None:
    """Must come before the spans are stored, since it may shorten some."""
    if uses_ompt(trace.regions):
        return _teams_from_ompt(trace)
    return _teams_from_forks(trace) if len(trace.events[EventType.FORK]) else None


def _nesting_levels(instances: EventRows, members: EventRows) -> Array:
    """An instance is nested in the one whose team its forking thread is in."""
    member = np.searchsorted(members["position"], instances["position"]) - 1
    parent = np.full(len(instances), NONE, np.int64)
    # A thread's earlier memberships may have ended: walk out through those around them.
    outer = find_parents(members["location"], members["time"], members["end"])
    active = np.flatnonzero(follow(member, members["location"]) == instances["location"])
    while len(active):
        inside = members["end"][member[active]] > instances["time"][active]
        parent[active[inside]] = members["instance"][member[active[inside]]]
        active = active[~inside]
        member[active] = outer[member[active]]
        active = active[member[active] != NONE]
    # Only damage makes a parent that is not the older one, and that could close a circle.
    parent[follow(parent, instances["time"]) >= instances["time"]] = NONE
    return depths(parent)


def write_teams(trace: Otf2Trace, teams: Teams, row_of: Array) -> None:
    instances, members = teams
    until = follow(members["instance"], instances["end"])
    members = members.having(end=np.minimum(members["end"], until))
    members = members.take((members["instance"] != NONE) & (members["time"] <= members["end"]))
    names = np.array([*(code.name for code in trace.regions.codes), "parallel region"], object)
    trace.builder.set_table(
        "regions",
        track=trace.layout.track[instances["location"]],
        start=instances["time"],
        duration=instances["end"] - instances["time"],
        name=names[follow(instances["body"], trace.spans["region"])],
        stack=follow(follow(instances["call"], row_of), column(trace.builder.spans, "stack")),
        level=_nesting_levels(instances, members),
    )
    trace.builder.set_table(
        "teams",
        region=members["instance"],
        track=trace.layout.track[members["location"]],
        start=members["time"],
        duration=members["end"] - members["time"],
    )

"""The summary's chart of where the time went."""

from collections.abc import Hashable, Sequence

import pandas as pd

from reportgen.analysis.core.hotspots import function_operations, self_shares, self_shares_by_host
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.time_shares import (
    Activity,
    ChargedShare,
    charged_shares,
    charged_shares_by_host,
    charges_callers,
    place_of_share,
)
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.labels import mixed_threads_note
from reportgen.model.operations import Op
from reportgen.sections.blocks import CategoryChart, ChartPanel
from reportgen.sections.colours import OPERATION_COLOURS, PALETTE
from reportgen.sections.context import Context
from reportgen.units import compact

_MAX_BARS = 5
_MIN_NAME_LENGTH, _MAX_LABEL_LENGTH = 24, 36
_GREY = OPERATION_COLOURS[Op.WAIT]
_PREFIXES = {Activity.WAITING: "Waits in ", Activity.LOCKS: "Locks in ", Activity.MPI: "MPI in "}


def _colour(context: Context, function: int) -> str:
    is_wait = function_operations(context.analysis).iat[function] in (Op.WAIT, Op.IDLE)
    return _GREY if is_wait else context.colours.function(context.analysis.name_of(function))


def _bars(
    labels: list[str], shares: list[float], colours: list[str], caption: str
) -> CategoryChart | None:
    caption += " Waits are grey." if _GREY in colours else ""
    return CategoryChart("bars", "share", labels, shares, colours, caption) if labels else None


def _self_chart(context: Context, shares: "pd.Series[float]") -> CategoryChart | None:
    """`shares` are by function, the largest first."""
    analysis, top = context.analysis, shares[shares > 0].head(_MAX_BARS)
    assert analysis.primary
    return _bars(
        list(map(analysis.name_of, top.index)),
        top.tolist(),
        [_colour(context, function) for function in top.index],
        f"Each function's own share of the {analysis.noun(analysis.primary)}.",
    )


def _charged_label(analysis: RunAnalysis, share: ChargedShare) -> str:
    name, place = analysis.name_of(share.function), place_of_share(analysis, share)
    before, after = _PREFIXES.get(share.activity, ""), f" ({place.label})" if place else ""
    if before or after:
        # Left to the chart, a long name would crowd out the line.
        name = compact(name, max(_MIN_NAME_LENGTH, _MAX_LABEL_LENGTH - len(before + after)))
    return before + name + after


def _charged_chart(context: Context, shares: Sequence[ChargedShare]) -> CategoryChart | None:
    analysis = context.analysis
    assert analysis.primary
    whole = analysis.noun(analysis.primary)
    if analysis.starts_or_ends_mpi.any():
        whole += " outside the start and end of MPI"
    caption = (
        f"Shares of the {whole}. Library, runtime and kernel code counts for its nearest caller "
        "in your code"
    )
    is_own = ownership(analysis).is_own
    has_none = any(one.activity == Activity.WORK and not is_own[one.function] for one in shares)
    return _bars(
        [_charged_label(analysis, one) for one in shares],
        [one.share for one in shares],
        [_GREY if one.activity in _PREFIXES else _colour(context, one.function) for one in shares],
        caption + (", if it has one." if has_none else "."),
    )


def time_panel(context: Context, id: str, chart: CategoryChart | None) -> ChartPanel | None:
    analysis = context.analysis
    time = "host's time" if analysis.devices else "time"
    title = f"Where the {time} went" if analysis.measures_time else "Where the events occurred"
    return ChartPanel(id, title, {(): [chart]}) if chart else None


def costliest_panel(context: Context) -> ChartPanel | None:
    analysis = context.analysis
    if analysis.primary is None:
        return None
    own = self_shares(analysis, analysis.primary)
    charged = charged_shares(analysis, _MAX_BARS) if charges_callers(analysis) else []
    leading = dict.fromkeys([*(one.function for one in charged), *own.index[: len(PALETTE)]])
    # This is a run's first chart of functions, so its colours begin here.
    context.colours.begin_run(map(analysis.name_of, list(leading)[: len(PALETTE)]))
    if mixed_threads_note(analysis.run):
        return None
    chart = _charged_chart(context, charged) if charged else _self_chart(context, own)
    return time_panel(context, "costliest", chart)


def costliest_charts_by_host(context: Context) -> dict[Hashable, CategoryChart | None]:
    analysis = context.analysis
    if analysis.primary is None:
        return {}
    if charges_callers(analysis):
        charged = charged_shares_by_host(analysis, _MAX_BARS)
        return {host: _charged_chart(context, shares) for host, shares in charged}
    own = self_shares_by_host(analysis, analysis.primary)
    return {host: _self_chart(context, shares) for host, shares in own.items()}

"""Calling the rules and sections of plug-ins on analysed runs."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from reportgen.analysis.core import input_tables
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.ranking import findings_table, rank_findings
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.plugins import content
from reportgen.analysis.plugins.rules import Finding as PluginFinding
from reportgen.analysis.plugins.rules import Rule as PluginRule
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_report import RunReport
from reportgen.entry_points import Plugin, collect_plugin_failures, load_plugins
from reportgen.model.labels import is_bare_time
from reportgen.model.schema import Level


def apply_plugins(
    runs: Iterable[RunReport],
    plugins: list[Plugin],
    thresholds: Thresholds,
    section_ids: Collection[str],
    *,
    strict: bool,
) -> Iterator[RunReport]:
    """`section_ids` are those of the built-in sections."""
    with collect_plugin_failures(strict=strict) as unloaded:
        checks = [one for one in plugins if one.kind == "rules" and not thresholds.is_off(one.name)]
        rules = load_plugins(
            checks,
            lambda target: isinstance(target, PluginRule),
            "a reportgen.plugin.Rule",
            _built_in_rule_ids() if checks else (),
        )
        builders = [one for one in plugins if one.kind == "sections"]
        sections = load_plugins(builders, callable, "a function", section_ids)
    for run in runs:
        found, added = [], {}
        with collect_plugin_failures(strict=strict) as failures:
            is_empty = is_bare_time(run.analysis.run)
            for plugin, rule in () if is_empty else rules.items():
                with plugin.catch_failures():
                    threshold = thresholds.of(plugin.name, rule.threshold)
                    given = rule.check(_copy(run), threshold) or ()
                    found += [_convert_finding(run, plugin.name, threshold, one) for one in given]
            run = _with_more_findings(run, found)
            for plugin, build in () if is_empty else sections.items():
                with plugin.catch_failures():
                    if (section := build(_copy(run))) is not None:
                        if not isinstance(section, content.Section):
                            raise TypeError("it must return a reportgen.plugin.Section or None")
                        added[plugin.name] = section
        run = replace(run, added=added)
        yield _with_failures(run, [*unloaded, *failures])
        unloaded = []


def _built_in_rule_ids() -> list[str]:
    from reportgen.analysis.rule_catalogue import all_rules

    return [rule.id for rule in all_rules()]


def _copy(run: RunReport) -> RunReport:
    """A plug-in that changes its tables must not change the report's."""
    tables = {name: table.copy(deep=False) for name, table in run.tables.items()}
    return replace(run, summary=dict(run.summary), tables=tables)


def _convert_finding(run: RunReport, id: str, threshold: float, given: PluginFinding) -> Finding:
    if not isinstance(given, PluginFinding):
        raise TypeError("a rule must yield reportgen.plugin.Finding")
    return Finding(
        id=id,
        severity=given.severity or severity_of(run.analysis, given.gain_s),
        title=(given.title,),
        value=given.value,
        threshold=threshold,
        measured=(given.measured,),
        place=given.place,
        next_step=(given.next_step,),
        evidence=Evidence(given.section, "See the details"),
        gain_s=given.gain_s,
        assumption=given.assumption,
    )


def _with_more_findings(run: RunReport, more: list[Finding]) -> RunReport:
    if not more:
        return run
    findings = rank_findings([*run.findings, *more])
    tables = {**run.tables, "findings": findings_table(findings)}
    return replace(run, tables=tables, findings=findings)


def _with_failures(run: RunReport, failures: list[str]) -> RunReport:
    """Only the report says so: the run's own data, which a bundle keeps, stays as it is."""
    if not failures:
        return run
    noted = run.analysis.run
    for failure in failures:
        noted = noted.with_diagnostic(Level.WARNING, "plug-ins", failure)
    diagnostics = input_tables.diagnostics_table(RunAnalysis(noted))
    return replace(run, tables={**run.tables, "diagnostics": diagnostics})

from reportgen.analysis.findings.finding import Rule

RULES: dict[str, Rule] = {}

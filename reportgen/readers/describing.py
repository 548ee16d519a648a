from collections.abc import Mapping, Sequence

from reportgen.model.run import Run


def describe(
    runs: list[Run], pattern: str | None, entries: Sequence[Mapping[str, object]]
) -> list[Run]:
    return runs

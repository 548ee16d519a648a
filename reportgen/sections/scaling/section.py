from reportgen.analysis.hotspots import Aggregate
from reportgen.analysis.scaling.study import Study
from reportgen.sections.blocks import Section
from reportgen.sections.colours import Colours


def with_scaling(
    overview: list[Section], study: Study, aggregate: Aggregate, colours: Colours
) -> list[Section]:
    return overview

"""Each layer imports only those before it."""

import ast

import pytest
from builders import ROOT

LAYERS = (
    *("model", "readers", "analysis", "sections", "render", "api"),
    *("archive", "delivery", "record", "cli"),
)
PACKAGE = ROOT / "reportgen"


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: a relative import would hide its layer"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("reportgen."))


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_no_layer_imports_a_later_one(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    files = [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]
    assert files
    assert [(path, name) for path in files for name in imported_layers(path) if name in later] == []

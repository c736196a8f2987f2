import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import onnxc

ROOT = Path(onnxc.__file__).parent


def module_name(path):
    return ".".join(("onnxc", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__")


def imported_by(source, modules):
    """Imports count wherever they stand: in a function, or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "write imports in full"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)


def check_acyclic(sources):
    imports = {name: set(imported_by(source, sources)) & sources.keys() for name, source in sources.items()}
    TopologicalSorter(imports).prepare()


def test_no_import_cycle_passes_through_analysis():
    # The layers above cannot import back, which test_layers.py checks.
    check_acyclic({module_name(path): path.read_text() for path in (ROOT / "analysis").rglob("*.py")})


def test_a_cycle_through_type_checking_counts():
    with pytest.raises(CycleError):
        check_acyclic({"p.a": "from p import b", "p.b": "if TYPE_CHECKING:\n    from p.a import A"})

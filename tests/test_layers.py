import ast
import re
from pathlib import Path

import numpy as np
import onnxc.patterns
import pytest

import onnxc
import onnxc.extend
from tests.surface import documented_members, members

PATTERNS = Path(onnxc.patterns.__file__).parent
PUBLIC = {"onnxc": onnxc.__all__, "onnxc.extend": onnxc.extend.__all__}


def private_uses(source, own=frozenset(), depth=1):
    """Imports and attributes that a user's helper could not rely on. `own` holds the helpers' own attribute names.

    A relative import of up to `depth` dots stays within patterns/.
    Attributes are judged by name: one is private if some shared class has it, and no class documents it.
    """
    documented = documented_members()
    shared = {name for owner in documented for name in members(getattr(onnxc.extend, owner))}
    general = map(dir, (int, list, set, dict, np, np.ndarray))
    hidden = shared.difference(*documented.values(), onnxc.extend.DType.__members__, own, *general)
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (name.name for name in names if name.name.startswith("onnxc.") and name.name not in PUBLIC)
            case ast.ImportFrom(level=level) if level > depth:
                yield ast.unparse(node)
            case ast.ImportFrom(module=str(module), level=0, names=names) if module.partition(".")[0] == "onnxc":
                yield from (f"{module}.{name.name}" for name in names if name.name not in PUBLIC.get(module, ()))
            case ast.Attribute(attr=name) if name in hidden or (name.startswith("_") and name not in own):
                yield ast.unparse(node)


def own_attributes(source):
    """The members of the classes that it defines."""
    classes = "\n".join(ast.unparse(node) for node in ast.parse(source).body if isinstance(node, ast.ClassDef))
    return {"".join(found) for found in re.findall(r"(?m)^    (?:def )?(\w+)[:(]|self\.(\w+)", classes)}


def test_built_in_helpers_use_only_the_public_api():
    sources = {path.relative_to(PATTERNS): path.read_text() for path in PATTERNS.rglob("*.py")}
    own = {"_replace", "_make", "__init__"}.union(*map(own_attributes, sources.values()))
    assert len(sources) > 30
    assert own.isdisjoint({"target", "inference", "registry"})
    assert [(path, use) for path, text in sources.items() for use in private_uses(text, own, len(path.parts))] == []


def test_built_in_rules_import_only_helpers():
    sources = [*PATTERNS.rglob("*.pat"), *(PATTERNS.parent / "dialects").rglob("*.pat")]
    modules = {found for path in sources for found in re.findall(r"from (onnxc\S*) import", path.read_text())}
    assert len(modules) > 30
    assert [name for name in modules if not name.startswith("onnxc.patterns.") and name not in PUBLIC] == []


@pytest.mark.parametrize(
    "source",
    [
        "import onnxc.ir",
        "from onnxc import ir",
        "from onnxc.ir import DType",
        "from onnxc.extend import OpRef",
        "from ...ir import DType",
        "build.target.inference",
        "emit.build.nodes.append(node)",
        "emit._shared",
    ],
)
def test_a_private_use_is_seen(source):
    assert list(private_uses(source))

import re
from pathlib import Path

import onnxc

LAYERS = [
    "diagnostics", "assumptions", "ir", "schema", "serde", "analysis", "target", "rewrite", "runtime", "pat",
    "pipeline", "passes", "api", "extend", "cli",
]  # fmt: skip


def test_each_layer_imports_only_from_those_above():
    root = Path(onnxc.__file__).parent
    upward = [
        f"{path.relative_to(root)} imports {imported}"
        for rank, layer in enumerate(LAYERS)
        for path in (*root.glob(f"{layer}/**/*.py"), *root.glob(f"{layer}.py"))
        for imported in re.findall(r"^\s*(?:from|import) onnxc\.(\w+)", path.read_text(), re.MULTILINE)
        if imported in LAYERS[rank + 1 :]
    ]
    assert upward == []

"""Keeps released .pat files working: they could import whatever a built-in helper module had itself imported."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from onnxc.pat.syntax import Import

_HELPERS = "onnxc.patterns.helpers."
_MODULES = {
    "collections.abc": "Callable Mapping Sequence",
    "functools": "wraps",
    "typing": "Any",
    "onnxc.analysis.weights": "file_range sample",
    "onnxc.extend": "Array Builder DType Declined Graph Tensor TensorType Value builds",
    "onnxc.ir.clone": "Cloner",
    "onnxc.ir.dims": "Expr differ substitute",
    "onnxc.pat.functions": "dtype elements length rank",
    "onnxc.rewrite.literals": "constant",
    "onnxc.rewrite.rule": "OpRef",
    "onnxc.serde.spill": "spilled",
}
_HOMES = {name: f"{module}:{name}" for module, names in _MODULES.items() for name in names.split()} | {
    "conv_channels": "onnxc.extend:Channels.of_conv",
    "offset_channels": "onnxc.extend:Channels.of_offsets",
    "transposed_channels": "onnxc.extend:Channels.of_transposed",
}


def former_imports(item: Import) -> dict[str, Any]:
    """Those that the statement asks for. The module's own names take precedence."""
    if not item.origin.startswith(_HELPERS):
        return {}
    return {name.id: resolve_name(_HOMES[name.id]) for name in item.names if name.id in _HOMES}

"""What a custom pass works with."""

from __future__ import annotations

from collections.abc import Mapping

from onnxc.ir import Array, Diagnostic, Node, OnnxcError, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Rule


class Editor:
    """A view of the model being compiled, with its types inferred. All edits go through `apply`."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation

    @property
    def opsets(self) -> Mapping[str, int]:
        return dict(self._compilation.model.opsets)

    def nodes(self) -> list[Node]:
        """Every node in order, those of subgraphs and local functions too."""
        self._compilation.infer()
        return list(self._compilation.model.walk())

    def data(self, value: Value) -> Array | None:
        """The value's elements, if they are known at compile time."""
        return self._compilation.infer().constants.of(value)

    def apply(self, *rules: Rule) -> int:
        """Run rules until none matches. Returns the number of rewrites."""
        return self._compilation.apply(rules).rewrites

    def warn(self, message: str, node: Node | None = None) -> None:
        self._compilation.warn("custom-pass", message, node.path if node else "")

    def error(self, message: str, node: Node | None = None, remedy: str = "") -> OnnxcError:
        """An error to raise. Nothing is written then."""
        return OnnxcError(Diagnostic("custom-pass", message, node.path if node else "", remedy))

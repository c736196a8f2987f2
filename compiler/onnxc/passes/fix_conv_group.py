"""fix-conv-group: derive a convolution's group from its shapes."""

from __future__ import annotations

from onnxc.passes.compilation import Compilation


def run(compilation: Compilation) -> None:
    compilation.apply(compilation.builtin_rules("repair/conv_group.pat"))

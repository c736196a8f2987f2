"""rename: give inputs and outputs other names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, OnnxcError
from onnxc.passes.interface.lookup import value_named
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit, Source
from onnxc.pipeline.pass_base import EditingPass
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class Rename(EditingPass):
    name = "rename"

    rename: Mapping[str, str] = field(default_factory=dict)

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        model, rewriter = compilation.model, compilation.rewriter
        interface = dict.fromkeys([*model.graph.inputs, *model.graph.outputs])
        names = {value_named(old, interface, "input or output"): new for old, new in self.rename.items()}
        for name, count in Counter(names.get(value, value.name) for value in interface).items():
            if count > 1:
                raise UsageError(Diagnostic("cannot-edit", f"two inputs or outputs would be named '{name}'"))
        inner = [v for graph in model.graph.graphs() for v in graph.values() if v not in interface]
        in_the_way = [value for value in inner if value.name in names.values()]
        if pinned := next((value for value in (*names, *in_the_way) if value.pinned), None):
            message = f"training info or an annotation refers to '{pinned.name}', so it must keep its name"
            raise OnnxcError(Diagnostic("cannot-edit", message, model.graph.path))
        for name in names.values():
            model.value_names.fresh(name)  # so that no later pass takes it
        for value in in_the_way:
            rewriter.rename(value, model.value_names.fresh(value.name))
        for value, name in names.items():
            rewriter.record("rename", Kind.ADAPT, model.graph.path, f"'{value.name}' is now '{name}'")
            rewriter.rename(value, name)
        sources = {new: Source(old) for old, new in self.rename.items()}
        return InterfaceEdit(sources, sources)

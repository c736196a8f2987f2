"""Replaces custom ops by the onnxscript functions that the user gave as their decompositions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from onnx import FunctionProto, ModelProto

from onnxc.diagnostics import UsageError
from onnxc.ir import Attribute, Diagnostic, Function, Model, Node, OnnxcError, OpDef
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.inliner import drop_unused_imports
from onnxc.rewrite.rewriter import Rewriter
from onnxc.serde import lift

_DOMAIN = "onnxc.decomposition"


def as_library(op: str, function: Any) -> ModelProto:
    """A model that holds the function, first, and those that it calls."""
    library = ModelProto()
    if isinstance(function, FunctionProto):
        library.functions.append(function)
    elif hasattr(function, "to_function_proto"):
        library.functions.extend(script.to_function_proto() for script in _with_callees(function))
    else:
        message = f"the decomposition of {op} is a {type(function).__name__}"
        raise UsageError(Diagnostic("bad-decomposition", message, remedy="decorate it with @onnxscript.script()"))
    return library


def _with_callees(script: Any) -> Iterator[Any]:
    yield script
    yield from script.function_ir.get_called_functions().values()


@dataclass(frozen=True)
class ExpandCustomOps(Pass):
    """The manager runs it first, where the user has given decompositions."""

    name = "expand-custom-ops"

    def run(self, compilation: Compilation) -> None:
        model, rewriter, domains = compilation.model, compilation.rewriter, set()
        for key, library in compilation.libraries.items():
            if nodes := [node for node in model.walk() if node.op.key == key and not model.callee(node)]:
                domains |= {nodes[0].op.domain, *(function.domain for function in library.functions)}
                entry = _add_functions(rewriter, lift(library, compilation.registry), key)
                for node in nodes:
                    _call(rewriter, node, entry)
        if not domains:
            return
        compilation.inline(lambda function: function.domain == _DOMAIN)
        drop_unused_imports(model, domains)
        if not compilation.opsets_ahead:  # or they would be adapted twice
            for root, target in compilation.targets():
                compilation.legalizer(target).run(root, rewriter)


def _add_functions(rewriter: Rewriter, library: Model, key: str) -> Function:
    """They go under names that the model's own functions cannot have. Returns the first."""
    for node in library.walk():
        if library.callee(node):
            rewriter.set_op(node, OpDef(_DOMAIN, node.op.name, 1, known=False), key)
    for function in library.functions.values():
        function.domain, function.overload = _DOMAIN, key
        rewriter.add_function(function)
    return next(iter(library.functions.values()))


def _call(rewriter: Rewriter, node: Node, function: Function) -> None:
    extra = [f"'{name}'" for name in node.attrs if name not in function.attrs]
    extra += [f"{len(node.inputs)} inputs"] * (len(node.inputs) > len(function.body.inputs))
    extra += [f"{len(node.outputs)} outputs"] * (len(node.outputs) > len(function.body.outputs))
    if extra:
        message = f"the node has {' and '.join(extra)}, unlike its decomposition {function.name}"
        raise OnnxcError(Diagnostic("bad-decomposition", message, node.path, "extend the function"))
    for name, default in node.default_attrs.items():
        if name not in node.attrs:
            rewriter.set_attribute(node, name, Attribute(node.op.attrs[name].kind, default))
    rewriter.set_op(node, OpDef(_DOMAIN, function.name, 1, known=False), function.overload)

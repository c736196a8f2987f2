"""Replaces custom ops by the onnxscript functions that the user gave as their decompositions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from onnx import FunctionProto, ModelProto

from onnxc.diagnostics import UsageError
from onnxc.ir import Attribute, Diagnostic, Function, Model, Node, OnnxcError, OpDef
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.inliner import drop_unused_imports, inline_functions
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


def expand_custom_ops(compilation: Compilation, libraries: Mapping[str, ModelProto], *, adapt: bool) -> None:
    """With `adapt`, the new nodes are brought to the model's opsets; otherwise a later pass does that."""
    model, domains = compilation.model, set()
    for key, library in libraries.items():
        if nodes := [node for node in model.walk() if node.op.key == key and not model.callee(node)]:
            domains |= {nodes[0].op.domain, *(function.domain for function in library.functions)}
            entry = _add_functions(model, lift(library, compilation.registry), key)
            for node in nodes:
                _call(node, entry)
    if not domains:
        return
    compilation.invalidate()
    inline_functions(compilation.rewriter, compilation.target(), lambda function: function.domain == _DOMAIN)
    drop_unused_imports(model, domains)
    compilation.invalidate()
    for root, opsets in model.roots() if adapt else ():
        compilation.legalizer(opsets).run(root, compilation.rewriter)


def _add_functions(model: Model, library: Model, key: str) -> Function:
    """They go under names that the model's own functions cannot have. Returns the first."""
    for node in library.walk():
        if library.callee(node):
            node.op, node.overload = OpDef(_DOMAIN, node.op.name, 1, known=False), key
    for function in library.functions.values():
        function.domain, function.overload = _DOMAIN, key
        model.functions[function.id] = function
    return next(iter(library.functions.values()))


def _call(node: Node, function: Function) -> None:
    extra = [f"'{name}'" for name in node.attrs if name not in function.attrs]
    extra += [f"{len(node.inputs)} inputs"] * (len(node.inputs) > len(function.body.inputs))
    extra += [f"{len(node.outputs)} outputs"] * (len(node.outputs) > len(function.body.outputs))
    if extra:
        message = f"the node has {' and '.join(extra)}, unlike its decomposition {function.name}"
        raise OnnxcError(Diagnostic("bad-decomposition", message, node.path, "extend the function"))
    defaults = {name: Attribute(s.kind, s.default) for name, s in node.op.attrs.items() if s.default is not None}
    node.attrs = defaults | node.attrs
    node.op, node.overload = OpDef(_DOMAIN, function.name, 1, known=False), function.overload

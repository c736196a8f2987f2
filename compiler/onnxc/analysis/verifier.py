"""Judges a model whose types have been inferred. Nothing is written unless it passes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnxc.analysis.structure import scope_problems
from onnxc.ir import AttrRef, Diagnostic, DType, Function, Graph, Model, Node, Severity, TensorType, Type
from onnxc.ir.diagnostics import did_you_mean
from onnxc.ir.types import kind_of
from onnxc.schema import Registry
from onnxc.schema.signature import Misfit, misfits


def verify(model: Model, registry: Registry) -> list[Diagnostic]:
    found = [*_interface_problems(model.graph), *_ir_version_problems(model, registry)]
    for root, opsets in model.roots():
        found += scope_problems(root)
        for node in root.walk():
            found += _op_problems(node, opsets, model, registry)
            found += _stale_types(node)
    for function in model.functions.values():
        found += _function_problems(function, model, registry)
    return list(dict.fromkeys(found))


def ir_version_needed(model: Model, registry: Registry) -> int:
    imports = (item for _, opsets in model.roots() for item in opsets.items())
    return max((registry.dialects[d].ir_version_for(v) for d, v in imports if d in registry.dialects), default=3)


def contradicts(declared: Type | None, inferred: Type | None) -> bool:
    kinds = kind_of(declared), kind_of(inferred)
    if all(kinds) and kinds[0] != kinds[1]:
        return True
    if not (isinstance(declared, TensorType) and isinstance(inferred, TensorType)):
        return False
    if declared.shape is None or inferred.shape is None:
        return False
    dims = zip(declared.shape, inferred.shape)
    return len(declared.shape) != len(inferred.shape) or any(
        isinstance(a, int) and isinstance(b, int) and a != b for a, b in dims
    )


def _interface_problems(graph: Graph) -> Iterator[Diagnostic]:
    for value in (*graph.inputs, *graph.outputs):
        if (value.declared or value.type) is None:
            message = f"'{value.name}' is part of the model's interface but has no type"
            yield Diagnostic("untyped-interface", message, graph.path, "declare its type")


def _ir_version_problems(model: Model, registry: Registry) -> Iterator[Diagnostic]:
    if model.ir_version < (needed := ir_version_needed(model, registry)):
        message = f"IR version {model.ir_version} is too low for the opsets, which need {needed}"
        # Runtimes load such models, and exporters write many.
        yield Diagnostic("ir-version-too-low", message, remedy="run the repair pass", severity=Severity.WARNING)


def _op_problems(node: Node, opsets: Mapping[str, int], model: Model, registry: Registry) -> Iterator[Diagnostic]:
    op = node.op
    if (opset := opsets.get(op.domain)) is None:
        message = f"domain '{op.domain or 'ai.onnx'}' is used but not imported"
        yield Diagnostic("missing-import", message, node.path, "run the repair pass")
    elif not op.known:
        yield from _unknown_op_problems(node, model, registry)
    elif (selected := registry.select(op.domain, op.name, opset)) is None or selected.version != op.version:
        given = f"has {selected}" if selected else f"has no {op.name}"
        message = f"the node is written for {op}, but opset {opset} {given}"
        yield Diagnostic("wrong-op-version", message, node.path, "run the adapt-opset pass")
    elif op.deprecated:
        yield Diagnostic("deprecated-op", f"{op} is deprecated", node.path, "run the adapt-opset pass")
    if op.known:
        for misfit in misfits(node, op, registry.facts_of(op)):
            severity = Severity.ERROR if registry.is_strict(op.domain) else Severity.WARNING
            yield Diagnostic(misfit.code, misfit.message, node.path, _remedy(misfit, node), severity)


def _remedy(misfit: Misfit, node: Node) -> str:
    if misfit.hint:
        return misfit.hint
    if misfit.code.startswith("type-"):
        half = any(value.dtype is DType.f16 for value in node.operands)
        return f"run the {'fix-fp16' if half else 'repair'} pass"
    if misfit.code == "attribute-range":
        return f"run the {'fix-conv-group' if misfit.message.startswith('group=') else 'repair'} pass"
    return "correct the node, or export the model again"


def _unknown_op_problems(node: Node, model: Model, registry: Registry) -> Iterator[Diagnostic]:
    op = node.op
    if function := model.callee(node):
        if len(node.inputs) > len(function.body.inputs) or len(node.outputs) > len(function.body.outputs):
            message = f"the call has more inputs or outputs than function {op}"
            yield Diagnostic("bad-call", message, node.path, "export the model again")
    elif registry.newest_opset(op.domain) is not None:
        remedy = did_you_mean(op.name, registry.names(op.domain)) or "check that your runtime provides it"
        message = f"{op} is no standard op; it is passed through untouched"
        yield Diagnostic("unknown-op", message, node.path, remedy, Severity.WARNING)


def _stale_types(node: Node) -> Iterator[Diagnostic]:
    for value in node.outputs:
        if value is not None and value.declared is not None and contradicts(value.declared, value.type):
            message = f"'{value.name}' is recorded as {value.declared} but is {value.type}"
            yield Diagnostic("stale-type", message, node.path, "run the repair pass")


def _function_problems(function: Function, model: Model, registry: Registry) -> Iterator[Diagnostic]:
    for node in function.body.walk():
        op, opset = node.op, model.opsets.get(node.op.domain)
        differs = op.known and opset and opset != function.opsets.get(op.domain, opset)
        if differs and registry.select(op.domain, op.name, opset or 0) is not op:
            message = f"the function uses {op}, which the model's opset {opset} does not select"
            yield Diagnostic("function-opset", message, node.path, "run the adapt-opset pass")
        for attribute in node.attrs.values():
            if isinstance(attribute.value, AttrRef) and attribute.value.name not in function.attrs:
                message = f"the function has no attribute '{attribute.value.name}'"
                yield Diagnostic("bad-reference", message, node.path, "export the model again")

"""The last way to be rid of an op: the function body in its schema."""

from __future__ import annotations

import onnx

from onnxc.ir import Attribute, Function, Node, Value
from onnxc.ir.clone import Cloner
from onnxc.rewrite.rule import Declined, Plan
from onnxc.schema.signature import misfits
from onnxc.serde.lift import Lifter
from onnxc.serde.lower import Lowerer
from onnxc.serde.type_protos import lower_type
from onnxc.target import Target


def schema_body(node: Node, target: Target) -> Plan | None:
    """The nodes by which onnx itself defines the op, each at the version that the body was written for."""
    if "unstable_body" in node.op.traits or node.depends_on_caller or node.subgraphs():
        return None
    if (function := _function_of(node, target)) is None:
        return None
    body = function.body
    defaults = {name: Attribute(node.op.attrs[name].kind, value) for name, value in node.default_attrs.items()}
    values: dict[Value, Value | None] = {value: node.input(index) for index, value in enumerate(body.inputs)}
    cloner = Cloner(target.inference.model, values, f"{node.op.name}/", defaults | node.attrs)
    nodes = cloner.nodes(body)
    results = [cloner.lookup(value) for value in body.outputs[: len(node.outputs)]]
    plan = Plan(nodes, [new if new and new.producer else None for new in results])
    for new in nodes:
        new.origin = None
        while new.inputs and new.inputs[-1] is None:
            new.inputs.pop()
        target.inference.node(new)
    for new in nodes:
        if not new.op.known or any(misfits(new, new.op, target.registry.facts_of(new.op))):
            plan.discard()
            raise Declined(f"the function body of {node.op} does not suit this node")
    return plan


def _function_of(node: Node, target: Target) -> Function | None:
    schema = node.op.schema
    if schema is None:
        return None
    if schema.has_context_dependent_function:
        opset = max(schema.context_dependent_function_opset_versions)
        serialized = _specialized_body(node, opset)
    elif schema.function_opset_versions:
        opset = max(schema.function_opset_versions)
        serialized = schema.get_function_with_opset_version(opset)
    else:
        return None
    proto = onnx.FunctionProto.FromString(serialized)
    opsets = {"": opset} | {entry.domain: entry.version for entry in proto.opset_import}
    return Lifter(target.registry, opsets).function(proto) if proto.node else None


def _specialized_body(node: Node, opset: int) -> bytes:
    if any(value.dtype is None for value in node.operands):
        raise Declined("its input types are not known")
    inputs = [value and Value(f"x{index}") for index, value in enumerate(node.inputs)]
    outputs = [value and Value(f"y{index}") for index, value in enumerate(node.outputs)]
    proto = Lowerer().node(Node(node.op, inputs, node.attrs, outputs), onnx.NodeProto())
    types = [lower_type(v.type if v else None, onnx.TypeProto()).SerializeToString() for v in node.inputs]
    try:
        body: bytes = node.op.schema.get_context_dependent_function_with_opset_version(
            opset, proto.SerializeToString(), types
        )
    except Exception as error:  # onnx raises several unrelated classes
        raise Declined(f"onnx gives no function body for this node: {error}") from None
    return body

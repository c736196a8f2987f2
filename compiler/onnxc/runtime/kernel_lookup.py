"""Which nodes the installed onnxruntime has a kernel for."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

import onnx

from onnxc.ir import Diagnostic, DType, Model, Node, Severity
from onnxc.ir.types import dtype_of_kind, kind_of
from onnxc.runtime.backends.base import RunError, UnsupportedError
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.kernel_tables import CPU, full_name, kernel_table
from onnxc.schema import Registry
from onnxc.serde.single_node import lower_alone
from onnxc.serde.type_protos import lower_type
from onnxc.target import Cause, Constraint, Reason, Target


class KernelLookup:
    """One provider's table, as it applies to a model with these opsets. What is not known counts as present."""

    def __init__(self, provider: str | None, opsets: Mapping[str, int], registry: Registry) -> None:
        self.provider = full_name(provider or CPU)
        self.opsets = opsets
        self.registry = registry
        self._table = kernel_table(self.provider)
        self._loads: dict[bytes, bool] = {}

    def lacks(self, node: Node) -> bool:
        op = node.op
        if not op.known or op.key == "Constant":
            return False
        if op.schema is None and self.registry.is_strict(op.domain) and op.key not in kernel_table(CPU):
            return False  # a user's own op, whose kernel they load themselves
        if any(kernel.serves(op) and kernel.takes(node) for kernel in self._table.get(op.key, ())):
            return False
        return not (self.provider == CPU and self._may_be_rewritten(node) and self._loads_alone(node))

    def describe(self, node: Node) -> str:
        kinds = dict.fromkeys(filter(None, (kind_of(value.type) for value in node.operands)))
        types = ", ".join(str(dtype_of_kind(kind) or kind) for kind in kinds)
        serves = any(kernel.serves(node.op) for kernel in self._table.get(node.op.key, ()))
        return f"{self.provider} has no kernel for {node.op}" + (f" on {types}" if serves and types else "")

    def last_opset_with_kernel(self, node: Node) -> int | None:
        """The highest opset that selects an older version with a kernel for these types."""
        op = node.op
        versions = self.registry.versions(op.domain, op.name)
        for older, newer in reversed(list(pairwise(versions))):
            other = self.registry.version(op.domain, op.name, older)
            twin = Node(other, node.inputs)
            if older < op.version and any(k.serves(other) and k.takes(twin) for k in self._table.get(op.key, ())):
                return newer - 1
        return None

    def _may_be_rewritten(self, node: Node) -> bool:
        """onnxruntime itself casts float16 nodes to float32, and expands ops that have a function body."""
        schema: Any = node.op.schema
        if schema is None and node.op.key not in self._table:
            return True  # its own ops may have a body too, which their schemas do not show
        has_body = schema is not None and (schema.function_opset_versions or schema.has_context_dependent_function)
        return bool(has_body) or any(value.dtype is DType.f16 for value in (*node.operands, *node.results))

    def _loads_alone(self, node: Node) -> bool:
        """The table does not show what onnxruntime would make of the node, so ask for a session."""
        if node.depends_on_caller or node.subgraphs() or any(kind_of(v.type) is None for v in node.operands):
            return True
        model = _alone(node, self.opsets, self.registry)
        if (key := model.SerializeToString()) not in self._loads:
            try:
                OnnxRuntime(threads=1).load(model)
                self._loads[key] = True
            except RunError as error:
                self._loads[key] = not isinstance(error, UnsupportedError) and "Could not find" not in str(error)
        return self._loads[key]


class HasKernel(Constraint):
    """A node is legal if one of these providers runs it. The last is the one that a refusal names."""

    depends_on_versions = True

    def __init__(self, *providers: str | None) -> None:
        self.providers = list(dict.fromkeys(full_name(provider or CPU) for provider in providers))
        self._kernels: dict[Hashable, list[KernelLookup]] = {}

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        if (key := tuple(target.opsets.items())) not in self._kernels:
            self._kernels[key] = [KernelLookup(name, dict(target.opsets), target.registry) for name in self.providers]
        if all(kernels.lacks(node) for kernels in self._kernels[key]):
            return Reason(Cause.TYPE, self._kernels[key][-1].describe(node))
        return None


def missing_kernels(model: Model, registry: Registry, provider: str | None = None) -> Iterator[Diagnostic]:
    """A finding for each node of an inferred model that the provider cannot run. It is a warning if the CPU can."""
    kernels, fallback = KernelLookup(provider, model.opsets, registry), KernelLookup(CPU, model.opsets, registry)
    if too_new := opset_too_new(model, registry):
        yield too_new
        return
    short = provider or "cpu"
    for node in model.walk():
        if kernels.lacks(node):
            severity = Severity.ERROR if fallback.lacks(node) else Severity.WARNING
            opset = kernels.last_opset_with_kernel(node)
            remedy = f"give --opset={opset}, where it has one, or " * bool(opset) + f"compile with --provider={short}"
            yield Diagnostic("no-kernel", kernels.describe(node), node.path, remedy, severity)


def opset_too_new(model: Model, registry: Registry) -> Diagnostic | None:
    opset = model.opsets.get("", 1)
    newest = next((v for v in range(opset, 0, -1) if _loads_opset(v, registry.dialects[""].ir_version_for(v))), opset)
    if newest == opset:
        return None
    message = f"the installed onnxruntime loads opsets up to {newest}, and the model is at {opset}"
    return Diagnostic("no-kernel", message, remedy=f"adapt to opset {newest} or lower")


@cache
def _loads_opset(opset: int, ir_version: int) -> bool:
    x, y = (onnx.helper.make_tensor_value_info(name, DType.f32, []) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "probe", [x], [y])
    imports = [onnx.helper.make_opsetid("", opset)]
    try:
        OnnxRuntime(threads=1).load(onnx.helper.make_model(graph, opset_imports=imports, ir_version=ir_version))
    except RunError:
        return False
    return True


def _alone(node: Node, opsets: Mapping[str, int], registry: Registry) -> onnx.ModelProto:
    opset = opsets.get("", 1)
    model = onnx.ModelProto(ir_version=registry.dialects[""].ir_version_for(opset))
    for domain, version in {"": opset, node.op.domain: opsets.get(node.op.domain, node.op.version)}.items():
        model.opset_import.add(domain=domain, version=version)
    model.graph.node.append(proto := lower_alone(node))
    for name, value in zip(proto.input, node.inputs):
        if value:
            lower_type(value.type, model.graph.input.add(name=name).type)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in proto.output if name)
    return model

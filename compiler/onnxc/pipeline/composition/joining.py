"""Makes one model of two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from onnx import ModelProto

from onnxc.diagnostics import Diagnostic
from onnxc.ir import Graph, Model, Value
from onnxc.pipeline.composition import names
from onnxc.pipeline.composition.connections import Connection, find_connections, fit_connections
from onnxc.pipeline.composition.parts import Part, aligned, used_domains
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.pipeline.report import in_model
from onnxc.rewrite.builder import Builder
from onnxc.serde.fields import copy_fields
from onnxc.serde.origins import REBUILT, GraphOrigin, ModelOrigin


class Joined(NamedTuple):
    model: Model
    diagnostics: list[Diagnostic]


def join(first: Part, second: Part, connect: Sequence[tuple[str, str]]) -> Joined:
    """The inputs and outputs that are not connected stay, the first model's first."""
    find_connections(first, second, connect)  # a wrong name shows before the passes take their time
    first, second = parts = aligned(first, second)
    connections = find_connections(first, second, connect)
    fit_connections(first, second, connections)
    for part in parts:
        raise_ir_version(part.compilation.rewriter, max(first.model.ir_version, second.model.ir_version))
    head, tail = first.model.graph, second.model.graph
    sources, sinks = {each.source for each in connections}, {each.sink for each in connections}
    names.separate_dims(first.model, second.model, connections)
    _copy_passed_inputs(second, sinks)
    inputs = [*head.inputs, *(value for value in tail.inputs if value not in sinks)]
    outputs = [*(value for value in head.outputs if value not in sources), *tail.outputs]
    names.separate_values(first, second, [*inputs, *outputs])
    names.separate_nodes(first.model, second.model)
    names.separate_functions(first.model, second.model)
    origin, opsets = _origin(first, second), _opsets(first.model, second.model)
    _append(head, tail, connections)
    head.outputs = outputs
    for value in inputs:
        value.type = value.declared or value.type
    functions = first.model.functions | second.model.functions
    model = Model(head, opsets, first.model.ir_version, functions, origin, False)
    for function in functions.values():
        function.opsets = {domain: model.opsets.get(domain, opset) for domain, opset in function.opsets.items()}
    return Joined(model, [found for p in parts for found in in_model(p.name, p.compilation.report.diagnostics)])


def _copy_passed_inputs(part: Part, sinks: set[Value]) -> None:
    """A connected input that is an output too must stay one, under its own name."""
    graph, rewriter = part.model.graph, part.compilation.rewriter
    for value in [value for value in dict.fromkeys(graph.outputs) if value in sinks]:
        build = Builder(part.compilation.target(), checked=False)
        rewriter.give_instead(value, build.op("Identity", value), build.nodes, value.declared)
        part.model.opsets.setdefault("", build.nodes[0].op.version)


def _append(head: Graph, tail: Graph, connections: Sequence[Connection]) -> None:
    sinks = {each.sink for each in connections}
    for source, sink in connections:
        sink.replace_uses(source)
    for value in tail.inputs:
        if value not in sinks:
            head.add_input(value)
    for value in tail.initializers:
        if value not in sinks:
            head.add_initializer(value)
    for value in tail.values():
        value.pinned = False
    tail.outputs = []
    for node in tail:
        tail.unlink(node)
        head.append(node)
    own, other = head.origin or GraphOrigin(), tail.origin or GraphOrigin()
    head.origin = GraphOrigin(
        own.proto,
        own.inputs | other.inputs,
        own.outputs + other.outputs,
        own.infos + other.infos,
        own.tensors | other.tensors,
        own.declared | other.declared,
    )


def _opsets(first: Model, second: Model) -> dict[str, int]:
    """They differ only where one model does not use the domain, or uses it for its functions."""

    return first.opsets | second.opsets | {domain: first.opsets[domain] for domain in used_domains(first)}


def _origin(first: Part, second: Part) -> ModelOrigin:
    """The first model's description, with the metadata of both."""
    own: ModelOrigin = first.model.origin
    other: ModelOrigin = second.model.origin
    proto = ModelProto()
    copy_fields(own.proto, proto, REBUILT["ModelProto"])
    entries = {entry.key: entry.value for entry in proto.metadata_props}
    proto.metadata_props.extend(entry for entry in other.proto.metadata_props if entry.key not in entries)
    lost = [f"'{e.key}' in its metadata" for e in other.proto.metadata_props if entries.get(e.key, e.value) != e.value]
    lost += ["its training info"] * bool(other.proto.training_info)
    lost += ["its quantization annotations"] * bool(other.proto.graph.quantization_annotation)
    if lost:
        second.compilation.note("metadata-lost", f"the joined model does not keep {', '.join(lost)}")
    return replace(
        own,
        proto=proto,
        path=None,
        data_files=list(dict.fromkeys([*own.data_files, *other.data_files])),
        has_checksums=own.has_checksums or other.has_checksums,
        file_size=own.file_size + other.file_size,
    )

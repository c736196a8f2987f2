"""The IR as text, for people. It is not read back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from onnxc.diagnostics import one_line
from onnxc.ir.attributes import AttrRef
from onnxc.ir.graph import Graph, Node, Value
from onnxc.ir.model import Function, Model
from onnxc.ir.ops import op_key
from onnxc.ir.tensors import SparseTensor, Tensor

_MOST_ELEMENTS = 12
_PLAIN_NAME = re.compile(r"[\w./:-]+")
_INDENT = "  "


def format_model(model: Model) -> str:
    lines = [f"model ir_version={model.ir_version} {_imports(model.opsets)}", ""]
    lines += _graph(f"graph {_name(model.graph.name)}", model.graph)
    for function in model.functions.values():
        lines += ["", *_graph(_function_title(function), function.body)]
    return "\n".join(map(one_line, lines)) + "\n"


def _function_title(function: Function) -> str:
    title = f"function {_name(op_key(function.domain, function.name))}"
    if function.overload:
        title += f":{_name(function.overload)}"
    attrs = [_name(key) + (f"={_literal(a.value)}" if a else "") for key, a in function.attrs.items()]
    return f"{title} {_imports(function.opsets)} " + (f"<{', '.join(attrs)}>" if attrs else "")


def _imports(opsets: Mapping[str, int]) -> str:
    imports = (f"{_name(domain or 'ai.onnx')}@{version}" for domain, version in opsets.items())
    return f"opsets=[{', '.join(imports)}]"


def _graph(title: str, graph: Graph) -> Iterator[str]:
    yield f"{title}({', '.join(map(_definition, graph.inputs))}) {{"
    for value in graph.initializers:
        role = "default" if value.is_input else "const"
        yield f"{_INDENT}%{_name(value.name)} = {role} {_literal(value.tensor)}"
    for node in graph:
        yield from (_INDENT + line for line in _node(node))
    yield f"{_INDENT}return {', '.join(map(_reference, graph.outputs))}"
    yield "}"


def _node(node: Node) -> Iterator[str]:
    regions = node.regions()
    arguments = [_reference(value) for value in node.inputs]
    arguments += [
        f"{_name(name)}={_literal(attribute.value)}"
        for name, attribute in node.attrs.items()
        if name not in dict(regions)
    ]
    op = _name(node.op.key) + (f"@{node.op.version}" if node.op.known else "")
    op += f":{_name(node.overload)}" if node.overload else ""
    line = f"{', '.join(map(_definition, node.outputs))} = {op}({', '.join(arguments)})"
    yield f"{line}  # {_name(node.name)}" if node.name else line
    for name, graph in regions:
        yield from (_INDENT + inner for inner in _graph(_name(name), graph))


def _reference(value: Value | None) -> str:
    return "none" if value is None else f"%{_name(value.name)}"


def _definition(value: Value | None) -> str:
    type_ = value and (value.type or value.declared)
    return f"{_reference(value)}: {type_}" if type_ else _reference(value)


def _name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else json.dumps(name)


def _literal(value: Any) -> str:
    match value:
        case AttrRef(name):
            return f"@{_name(name)}"
        case str():
            return json.dumps(value)
        case float():
            return str(np.float32(value))
        case list() if len(value) > _MOST_ELEMENTS:
            return f"[{', '.join(map(_literal, value[:3]))}, ... {len(value)} in all]"
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case SparseTensor():
            return f"sparse {value.type}"
        case Tensor() if value.dtype and 0 < value.size <= _MOST_ELEMENTS:
            elements = (_literal(e) if isinstance(e, str) else str(e) for e in value.numpy().flat)
            return f"{value.type} {{{', '.join(elements)}}}"
        case Tensor():
            return str(value.type)
    return str(value)

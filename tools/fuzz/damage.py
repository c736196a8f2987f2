"""Breaks valid models at random, to hold the verifier against onnx.checker."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any

import onnx
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto

_STANDARD_OPS = sorted(schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain)


def objection(model: ModelProto) -> str | None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError) as error:
        return " ".join(str(error).split())
    return None


def damage(model: ModelProto, chooser: random.Random) -> None:
    """One change, which may or may not make the model invalid."""
    graphs = list(_graphs(model.graph))
    graph = chooser.choice(graphs)
    nodes = [node for each in graphs for node in each.node] + [node for each in model.functions for node in each.node]
    names = [name for node in nodes for name in (*node.input, *node.output)]
    node = chooser.choice(nodes)
    match chooser.choice(["wiring", "wiring", "attribute", "attribute", "op", "graph", "graph", "graph"]):
        case "wiring":
            _rewire(node, names, chooser)
        case "attribute":
            _change_attribute(chooser.choice([node for node in nodes if node.attribute] or nodes), chooser)
        case "op":
            node.op_type = chooser.choice(_STANDARD_OPS)
        case _:
            _change_graph(graph, model, chooser)


def _graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _rewire(node: NodeProto, names: list[str], chooser: random.Random) -> None:
    side = chooser.choice([node.input, node.input, node.output])
    if not side or chooser.random() < 0.15:
        side.append(chooser.choice([*names, "fresh", ""]))
    elif chooser.random() < 0.15:
        side.pop()
    else:
        side[chooser.randrange(len(side))] = chooser.choice([*names, ""])


def _change_attribute(node: NodeProto, chooser: random.Random) -> None:
    if not node.attribute:
        node.attribute.append(onnx.helper.make_attribute("axis", chooser.randint(-5, 5)))
    elif (attribute := chooser.choice(node.attribute)).ref_attr_name or chooser.random() < 0.2:
        node.attribute.remove(attribute)
    elif attribute.type == AttributeProto.INT:
        attribute.i = chooser.randint(-5, 20)
    elif attribute.type == AttributeProto.INTS:
        _change_list(attribute.ints, chooser)
    elif attribute.type == AttributeProto.TENSOR:
        _change_list(attribute.t.dims, chooser)
    else:
        attribute.CopyFrom(onnx.helper.make_attribute(attribute.name, chooser.choice([1, 1.0, "x", [2]])))


def _change_list(numbers: Any, chooser: random.Random) -> None:
    if numbers and chooser.random() < 0.7:
        numbers[chooser.randrange(len(numbers))] = chooser.randint(-2, 5)
    else:
        numbers.append(chooser.randint(0, 3))


def _change_graph(graph: GraphProto, model: ModelProto, chooser: random.Random) -> None:
    described = chooser.choice([*graph.input, *graph.output, *graph.value_info]).type.tensor_type
    match chooser.randrange(12):
        case 0:
            described.elem_type = chooser.choice([0, 1, 6, 7, 9, 10, 11, 16])
        case 1 if described.shape.dim:
            described.shape.dim[-1].dim_value = chooser.randint(1, 7)
        case 2 if graph.initializer:
            _change_list(chooser.choice(graph.initializer).dims, chooser)
        case 3 if graph.initializer:
            graph.initializer[-1].raw_data = graph.initializer[-1].raw_data[::-1]
        case 4:
            model.opset_import[0].version = chooser.randint(7, 27)
        case 5:
            model.opset_import.pop()
        case 6:
            model.ir_version = chooser.randint(0, 4)
        case 7:
            graph.ClearField("name")
        case 8:
            graph.node.reverse()
        case 9:
            graph.input.append(graph.output[0])
        case 10:
            graph.output.append(graph.output[0])
        case _:
            described.shape.dim.add(dim_value=2)

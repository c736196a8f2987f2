"""Writes the generated models: python -m tools.benchmark.models KIND SIZE PATH."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import FunctionProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

OPSET = 17
WIDTH, HEADS = 32, 4
SIDE = 2048
"""That of a large weight, which takes 16 MiB."""


class Nodes:
    """Names things and spells constants as PyTorch's exporter does."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        name = f"/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [f"{name}_output_0"], name, **attributes))
        return f"{name}_output_0"

    def constant(self, data: Any) -> str:
        array = np.asarray(data, np.float32 if isinstance(data, float) else None)
        return self.op("Constant", value=numpy_helper.from_array(array))

    def weight(self, *shape: int) -> str:
        array = self.random.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)
        self.weights.append(numpy_helper.from_array(array, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def model(self, result: str, shape: Sequence[int | str], functions: Sequence[FunctionProto] = ()) -> ModelProto:
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("x", result))
        imports = [helper.make_opsetid("", OPSET), *([helper.make_opsetid("local", 1)] if functions else [])]
        graph = helper.make_graph(self.nodes, "main", [x], [y], self.weights)
        return helper.make_model(graph, opset_imports=imports, ir_version=8, functions=functions)

    def function(self, name: str, result: str) -> FunctionProto:
        return helper.make_function("local", name, ["x"], [result], self.nodes, [helper.make_opsetid("", OPSET)])


def transformer(nodes: int, path: Path) -> None:
    """Encoder layers with written-out norms and Gelu, whose Reshape targets are computed from Shape."""
    g = Nodes()

    def linear(x: str, given: int = WIDTH, made: int = WIDTH) -> str:
        return g.op("Add", g.weight(made), g.op("MatMul", x, g.weight(given, made)))

    def norm(x: str) -> str:
        centred = g.op("Sub", x, g.op("ReduceMean", x, axes=[-1]))
        variance = g.op("ReduceMean", g.op("Pow", centred, 2.0), axes=[-1])
        scaled = g.op("Div", centred, g.op("Sqrt", g.op("Add", variance, 1e-5)))
        return g.op("Add", g.op("Mul", scaled, g.weight(WIDTH)), g.weight(WIDTH))

    def reshape(x: str, *tail: int) -> str:
        dims = [g.op("Unsqueeze", g.op("Gather", g.op("Shape", x), axis, axis=0), [0]) for axis in (0, 1)]
        return g.op("Reshape", x, g.op("Concat", *dims, *([size] for size in tail), axis=0))

    def heads(x: str, *perm: int) -> str:
        return g.op("Transpose", reshape(linear(x), HEADS, WIDTH // HEADS), perm=perm)

    x = "x"
    while len(g.nodes) < nodes:
        scores = g.op("Div", g.op("MatMul", heads(x, 0, 2, 1, 3), heads(x, 0, 2, 3, 1)), (WIDTH // HEADS) ** 0.5)
        weights = g.op("Cast", g.op("Softmax", scores, axis=-1), to=TensorProto.FLOAT)
        context = g.op("Transpose", g.op("MatMul", weights, heads(x, 0, 2, 1, 3)), perm=[0, 2, 1, 3])
        x = norm(g.op("Add", linear(reshape(context, WIDTH)), x))
        wide = linear(x, made=2 * WIDTH)
        gelu = g.op("Mul", g.op("Mul", wide, g.op("Add", g.op("Erf", g.op("Div", wide, 2**0.5)), 1.0)), 0.5)
        x = norm(g.op("Add", g.op("Identity", linear(gelu, given=2 * WIDTH)), x))
    onnx.save(g.model(x, ["batch", "seq", WIDTH]), path)


def chain(nodes: int, path: Path) -> None:
    """Each node reads the one before, and half of them do nothing."""
    g, x = Nodes(), "x"
    for index in range(nodes // 4):
        x = g.op("Identity", g.op("Tanh", g.op("Cast", g.op(("Sin", "Cos")[index % 2], x), to=TensorProto.FLOAT)))
    onnx.save(g.model(x, ["batch", WIDTH]), path)


def fan_out(users: int, path: Path) -> None:
    """One value with many users, of which half repeat another, and one node that reads them all."""
    g = Nodes()
    hub = g.op("Identity", g.op("Tanh", "x"))
    spokes = [g.op("LeakyRelu", hub, alpha=(1 + index // 2) / users) for index in range(users)]
    onnx.save(g.model(g.op("Sum", *spokes), ["batch", WIDTH]), path)


def functions(count: int, path: Path) -> None:
    g, x, bodies = Nodes(), "x", []
    for index in range(count):
        f = Nodes()
        centred = f.op("Sub", "x", f.op("ReduceMean", f.op("Identity", "x"), axes=[-1]))
        bodies.append(f.function(f"Block{index}", f.op("Tanh", f.op("Mul", centred, 2.0 + index / count))))
        x = g.op(f"Block{index}", x, domain="local")
    onnx.save(g.model(x, ["batch", WIDTH], bodies), path)


def _heavy(weight: Callable[[Nodes], str], megabytes: int) -> ModelProto:
    g, x = Nodes(), "x"
    for _ in range(round(megabytes * 1e6 / (4 * SIDE**2))):
        x = g.op("MatMul", x, weight(g))
        x = g.op("Sub", x, g.op("ReduceMean", x, axes=[-1]))
    return g.model(x, ["batch", SIDE])


def inline_weights(megabytes: int, path: Path) -> None:
    onnx.save(_heavy(lambda g: g.weight(SIDE, SIDE), megabytes), path)


def listed_weights(megabytes: int, path: Path) -> None:
    """The weights are in `float_data`, as some older exporters write them."""

    def weight(g: Nodes) -> str:
        name, tensor = g.weight(SIDE, SIDE), g.weights[-1]
        tensor.float_data.extend(numpy_helper.to_array(tensor).ravel().tolist())
        tensor.ClearField("raw_data")
        return name

    onnx.save(_heavy(weight, megabytes), path)


def external_weights(megabytes: int, path: Path) -> None:
    with path.with_name(f"{path.name}.data").open("wb") as data:

        def weight(g: Nodes) -> str:
            name, tensor = g.weight(SIDE, SIDE), g.weights.pop()
            entries = {"location": f"{path.name}.data", "offset": data.tell(), "length": data.write(tensor.raw_data)}
            stub = TensorProto(name=f"{name}_{data.tell()}", dims=tensor.dims, data_type=tensor.data_type)
            stub.data_location = TensorProto.EXTERNAL
            for key, value in entries.items():
                stub.external_data.add(key=key, value=str(value))
            g.weights.append(stub)
            return stub.name

        onnx.save(_heavy(weight, megabytes), path)


def growing(megabytes: int, path: Path) -> None:
    """A function that holds a 16 MiB constant, called so often that inlining it gives this many megabytes."""
    f, g, x = Nodes(), Nodes(), "x"
    matrix = f.random.standard_normal((SIDE, SIDE), np.float32) / np.float32(SIDE**0.5)
    body = f.function("Project", f.op("MatMul", "x", matrix))
    for _ in range(round(megabytes * 1e6 / matrix.nbytes)):
        x = g.op("Project", x, domain="local")
    onnx.save(g.model(x, ["batch", SIDE], [body]), path)


def nested_loops(depth: int, path: Path) -> None:
    """Each loop makes its carried value longer, so the shape that it starts with does not hold."""

    def loop(level: int, given: str) -> NodeProto:
        step, going, x, goes_on, inner, y = (f"{name}_{level}" for name in ("step", "going", "x", "on", "inner", "y"))
        nodes = [
            loop(level + 1, x) if level + 1 < depth else helper.make_node("Tanh", [x], [inner]),
            helper.make_node("Concat", [inner, "x"], [y], axis=0),
            helper.make_node("Identity", [going], [goes_on]),
        ]
        info, flag, data = helper.make_tensor_value_info, TensorProto.BOOL, TensorProto.FLOAT
        inputs = [info(step, TensorProto.INT64, []), info(going, flag, []), info(x, data, None)]
        body = helper.make_graph(nodes, f"body_{level}", inputs, [info(goes_on, flag, []), info(y, data, None)])
        return helper.make_node("Loop", ["trips", "", given], [f"inner_{level - 1}" if level else "y"], body=body)

    g = Nodes()
    g.nodes.append(loop(0, "x"))
    g.weights.append(numpy_helper.from_array(np.array(1, np.int64), "trips"))
    model = g.model("y", ["batch", WIDTH])
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    onnx.save(model, path)


def _trees(op: str, count: int, depth: int, targets: int, **attributes: Any) -> ModelProto:
    """Full trees with random splits, each of which votes for one target."""
    random, size = np.random.default_rng(0), 2 ** (depth + 1) - 1
    nodes = np.arange(size)
    is_branch, leaves = nodes < size // 2, nodes[size // 2 :]
    voters = "class" if op == "TreeEnsembleClassifier" else "target"
    columns = {
        "nodes_treeids": np.repeat(np.arange(count), size),
        "nodes_nodeids": np.tile(nodes, count),
        "nodes_featureids": random.integers(WIDTH, size=count * size),
        "nodes_values": (random.standard_normal((count, size), np.float32) * is_branch).ravel(),
        "nodes_hitrates": np.ones(count * size, np.float32),
        "nodes_missing_value_tracks_true": np.zeros(count * size, int),
        "nodes_truenodeids": np.tile((2 * nodes + 1) * is_branch, count),
        "nodes_falsenodeids": np.tile((2 * nodes + 2) * is_branch, count),
        f"{voters}_treeids": np.repeat(np.arange(count), len(leaves)),
        f"{voters}_nodeids": np.tile(leaves, count),
        f"{voters}_ids": np.repeat(np.arange(count) % targets, len(leaves)),
        f"{voters}_weights": random.standard_normal(count * len(leaves), np.float32),
    }
    info = helper.make_tensor_value_info
    outputs = [info("label", TensorProto.INT64, [1])] * (voters == "class") + [
        info("y", TensorProto.FLOAT, [1, targets])
    ]
    node = helper.make_node(op, ["x"], [output.name for output in outputs], domain="ai.onnx.ml", **attributes)
    graph = helper.make_graph([node], "main", [info("x", TensorProto.FLOAT, [1, WIDTH])], outputs)
    imports = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(graph, opset_imports=imports, ir_version=8)
    add = model.graph.node[0].attribute.add
    add(name="nodes_modes", type="STRINGS", strings=[b"BRANCH_LEQ" if each else b"LEAF" for each in is_branch] * count)
    for name, column in columns.items():
        field = "floats" if column.dtype.kind == "f" else "ints"
        add(name=name, type=field.upper(), **{field: column.tolist()})
    return model


def forest(trees: int, path: Path) -> None:
    """Of depth 12, so each has 8,191 nodes."""
    onnx.save(_trees("TreeEnsembleRegressor", trees, 12, 1, n_targets=1), path)


def boosted(classes: int, path: Path) -> None:
    """With 50 trees of depth 6 for each class."""
    settings = {"classlabels_int64s": range(classes), "post_transform": "SOFTMAX"}
    onnx.save(_trees("TreeEnsembleClassifier", 50 * classes, 6, classes, **settings), path)


_MAKERS = (
    transformer, chain, fan_out, functions, inline_weights, listed_weights, external_weights, growing, nested_loops,
    forest, boosted,
)  # fmt: skip
KINDS = {make.__name__: make for make in _MAKERS}

if __name__ == "__main__":
    KINDS[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))

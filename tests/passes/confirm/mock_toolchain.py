"""A toolchain with planted faults: onnxruntime, but for what its arguments name. It serves the runners' protocol.

wrong=Op            adds 1 to the op's result
pair=First,Second   does so to Second, if it reads First and nothing else does
shared=One,Other    rejects a weight that both ops read
reject=Op           does not load the op
order=Op,a,b        drops the attribute b, if it comes after a
opset=N             loads no newer one
half                rounds each result to float16
level-up            quantizes each number to the next level
last-tie            gives the last of equal elements
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.helper import make_attribute, make_node


def then(graph, node, *steps):
    """Passes the node's result through more ops."""
    index, name = list(graph.node).index(node), node.output[0]
    node.output[0] = f"{name}.0"
    for number, (op, operands, attributes) in enumerate(steps, 1):
        result = name if number == len(steps) else f"{name}.{number}"
        graph.node.insert(index + number, make_node(op, [f"{name}.{number - 1}", *operands], [result], **attributes))


def plant(model, graph, fault, first="", second="", third=""):
    nodes = list(graph.node)
    readers = {name: [node for node in nodes if name in node.input] for node in nodes for name in node.input}
    for node in nodes:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                plant(model, attribute.g, fault, first, second, third)
        producers = [other for other in nodes if other.output[0] in node.input and len(readers[other.output[0]]) == 1]
        is_paired = fault == "pair" and node.op_type == second and first in [other.op_type for other in producers]
        names = [attribute.name for attribute in node.attribute]
        if is_paired or (fault, first) == ("wrong", node.op_type):
            then(graph, node, ("Add", ["mock.one"], {}))
        elif fault == "half" and node.op_type in ("MatMul", "Gemm", "Mul", "Tanh"):
            then(graph, node, ("Cast", [], {"to": 10}), ("Cast", [], {"to": 1}))
        elif fault == "level-up" and node.op_type == "QuantizeLinear":
            raised = f"{node.output[0]}.raised"
            graph.node.insert(list(graph.node).index(node), make_node("Add", node.input[:2], [raised]))
            node.input[0] = raised
        elif fault == "last-tie" and node.op_type == "ArgMax":
            node.attribute.append(make_attribute("select_last_index", 1))
        elif node.op_type != first:
            continue
        elif fault == "reject":
            raise RuntimeError(f"no kernel for {first}")
        elif fault == "shared" and second in [reader.op_type for reader in readers[node.input[1]]]:
            raise RuntimeError("a weight has two layouts")
        elif fault == "order" and {second, third} <= set(names) and names.index(second) < names.index(third):
            del node.attribute[names.index(third)]
    if fault == "opset" and any(each.version > int(first) for each in model.opset_import):
        raise RuntimeError("the opset is too new")


def run(folder, faults):
    model = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(model)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(1, np.float32), "mock.one"))
    for fault, _, words in (fault.partition("=") for fault in faults):
        plant(model, model.graph, fault, *words.split(","))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    names = json.loads((folder / "outputs.json").read_text())
    np.savez(folder / "results.npz", *session.run(names, dict(np.load(folder / "inputs.npz"))))


def serve(faults):
    if sys.argv[1:] == ["--release"]:
        print("mock 1.0")
        return
    for line in sys.stdin:
        try:
            run(Path(line.rstrip("\n")), faults)
            print("ok", flush=True)
        except Exception as error:
            print(*str(error).split(), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1:])

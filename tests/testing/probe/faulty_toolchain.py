"""onnxruntime with planted faults, as a server for the probe."""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def run(model, feeds):
    if model.opset_import[0].version > 17 or model.ir_version > 8:
        raise ValueError("too new")
    if any(data.ndim > 5 for data in feeds.values()):
        raise ValueError("too many axes")
    for node in model.graph.node:
        if node.op_type == "Softsign":
            raise ValueError("no such layer")
        if node.op_type == "Neg" and any(data.ndim == 0 for data in feeds.values()):
            os._exit(3)
        if node.op_type == "DynamicQuantizeLinear" and not any(data.any() for data in feeds.values()):
            raise ValueError("the scale is 0")
        if node.op_type == "Softmax":
            del node.attribute[:]  # so it always takes the last axis
        if node.op_type == "LeakyRelu" and not node.attribute:
            node.attribute.append(onnx.helper.make_attribute("alpha", 0.0))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def answer(folder):
    np.savez(folder / "results.npz", *run(onnx.load(folder / "model.onnx"), dict(np.load(folder / "inputs.npz"))))


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            answer(Path(line.strip()))
            print("ok", flush=True)
        except Exception as error:
            print(*str(error).split(), flush=True)

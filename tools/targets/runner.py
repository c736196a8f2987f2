"""A server for `onnxc target probe`: `python runner.py TOOLCHAIN`, in an environment that has the toolchain.

It imports nothing of onnxc, so it also serves as an example to copy.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

Feeds = dict[str, Any]
MODEL = "model.onnx"


def onnxruntime(feeds: Feeds, outputs: list[str]) -> Any:
    ort = import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(MODEL, options, ["CPUExecutionProvider"]).run(outputs, feeds)


@cache
def _openvino_core() -> Any:
    return import_module("openvino").Core()


def openvino(feeds: Feeds, outputs: list[str]) -> Any:
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return _openvino_core().compile_model(MODEL, "CPU", config)(feeds).to_tuple()


def opencv(feeds: Feeds, outputs: list[str]) -> Any:
    cv2 = import_module("cv2")
    cv2.setNumThreads(1)
    net = cv2.dnn.readNetFromONNX(MODEL)
    only_floats = cv2.getVersionMajor() < 5
    for name, data in feeds.items():
        net.setInput(cv2.Mat(data.astype(np.float32) if only_floats else data, wrap_channels=False), name)
    return net.forward(outputs)


def tract(feeds: Feeds, outputs: list[str]) -> Any:
    graph = import_module("tract").onnx().load(MODEL)
    ordered = [feeds[graph.input_name(index)] for index in range(graph.input_count())]
    return [result.to_numpy() for result in graph.into_model().into_runnable().run(ordered)]


def mnn(feeds: Feeds, outputs: list[str]) -> Any:
    library = import_module("MNN")
    expr = library.expr
    import_module("_tools").mnnconvert(["", "-f", "ONNX", "--modelFile", MODEL, "--MNNModel", "model.mnn"])
    if not Path("model.mnn").exists():
        raise RuntimeError("the converter failed")

    def variable(data: Any) -> Any:
        numpy_type, own_type = (np.float32, expr.float) if data.dtype.kind == "f" else (np.int32, expr.int)
        return expr.const(data.astype(numpy_type), list(data.shape), expr.NCHW, own_type)

    module = library.nn.load_module_from_file("model.mnn", list(feeds), outputs)
    results = [expr.convert(result, expr.NCHW) for result in module.forward(list(map(variable, feeds.values())))]
    return [np.array(result.read()) for result in results]


def ncnn(feeds: Feeds, outputs: list[str]) -> Any:
    """pnnx converts the model, and drops the batch axis."""
    library, pnnx = import_module("ncnn"), str(distribution("pnnx").locate_file("pnnx/pnnx"))
    shapes = [str(list(data.shape)) + ("f32" if data.dtype.kind == "f" else "i64") for data in feeds.values()]
    subprocess.run([pnnx, MODEL, "fp16=0", "inputshape=" + ",".join(shapes).replace(" ", "")], check=True)
    net = library.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_bf16_storage = False
    if net.load_param("model.ncnn.param") or net.load_model("model.ncnn.bin"):
        raise RuntimeError("ncnn cannot load the converted model")
    extractor = net.create_extractor()
    for index, data in enumerate(feeds.values()):
        sample = np.ascontiguousarray(data[0], np.float32 if data.dtype.kind == "f" else np.int32)
        extractor.input(f"in{index}", library.Mat(sample).clone())
    return [np.array(extractor.extract(f"out{index}")[1]) for index in range(len(outputs))]


def rknn(feeds: Feeds, outputs: list[str]) -> Any:
    """On the toolkit's simulator, which computes in float16."""
    toolkit = import_module("rknn.api").RKNN(verbose=False)
    try:
        toolkit.config(target_platform="rk3588")
        if toolkit.load_onnx(MODEL) or toolkit.build(do_quantization=False) or toolkit.init_runtime():
            raise RuntimeError("the toolkit cannot build the model")
        return toolkit.inference(list(feeds.values()), data_format=["nchw"] * len(feeds))
    finally:
        toolkit.release()


def serve(run: Callable[[Feeds, list[str]], Any]) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what the toolchain prints must not be taken for an answer
    for line in sys.stdin:
        os.chdir(line.rstrip("\n"))
        try:
            np.savez("results.npz", *run(dict(np.load("inputs.npz")), json.loads(Path("outputs.json").read_text())))
        except Exception as error:  # each toolchain has its own kinds
            print("error:", *str(error).split(), file=answers)
        else:
            print("ok", file=answers)


if __name__ == "__main__":
    serve({each.__name__: each for each in (onnxruntime, openvino, opencv, tract, mnn, ncnn, rknn)}[sys.argv[1]])

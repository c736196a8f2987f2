"""Converts models with onnx2tf, which writes the flatbuffer itself, and runs them on LiteRT's interpreter."""

from __future__ import annotations

import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import serving

_CONVERTED = "converted"


def release() -> str:
    import ai_edge_litert.interpreter  # noqa: F401 (they may be installed without what they need)
    import onnx2tf  # noqa: F401

    return f"LiteRT {version('ai-edge-litert')}, onnx2tf {version('onnx2tf')}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import onnx2tf
    from ai_edge_litert.interpreter import Interpreter

    shutil.rmtree(_CONVERTED, ignore_errors=True)
    onnx2tf.convert(
        serving.MODEL,
        output_folder_path=_CONVERTED,
        tflite_backend="flatbuffer_direct",
        keep_shape_absolutely_input_names=list(examples),  # or it would move their channels to the last axis
        not_use_onnxsim=True,
        verbosity="error",
    )
    interpreter = Interpreter(model_content=Path(_CONVERTED, "model_float32.tflite").read_bytes(), num_threads=1)
    inputs = interpreter.get_input_details()
    for tensor, data in zip(inputs, examples.values()):
        interpreter.resize_tensor_input(tensor["index"], data.shape)
    interpreter.allocate_tensors()

    def run(feeds: serving.Feeds) -> Any:
        interpreter.reset_all_variables()  # a fused LSTM keeps its state from one run to the next
        for tensor, data in zip(inputs, feeds.values()):
            interpreter.set_tensor(tensor["index"], data.astype(tensor["dtype"]))
        interpreter.invoke()
        return [interpreter.get_tensor(tensor["index"]) for tensor in interpreter.get_output_details()]

    return run


if __name__ == "__main__":
    serving.main(release, load)

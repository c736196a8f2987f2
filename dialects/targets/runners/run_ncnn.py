"""Converts models with pnnx, which drops the batch axis, and runs them on ncnn in float32."""

from __future__ import annotations

import subprocess
from importlib.metadata import distribution, version
from typing import Any

import numpy as np

import serving


def release() -> str:
    import ncnn

    return f"pnnx {version('pnnx')}, ncnn {ncnn.__version__}"


def _convert(examples: serving.Feeds) -> None:
    """By the program in pnnx's package, since importing that needs PyTorch."""
    pnnx = str(distribution("pnnx").locate_file("pnnx/pnnx"))
    shapes = [str(list(data.shape)) + ("f32" if data.dtype.kind == "f" else "i64") for data in examples.values()]
    if status := subprocess.call([pnnx, serving.MODEL, "fp16=0", "inputshape=" + ",".join(shapes).replace(" ", "")]):
        raise RuntimeError(f"pnnx failed with status {status}")


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import ncnn

    _convert(examples)
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_bf16_storage = False
    if net.load_param("model.ncnn.param") or net.load_model("model.ncnn.bin"):
        raise RuntimeError("ncnn cannot load the converted model")

    def run(feeds: serving.Feeds) -> Any:
        with net.create_extractor() as extractor:
            for index, data in enumerate(feeds.values()):
                sample = np.ascontiguousarray(data[0], np.float32 if data.dtype.kind == "f" else np.int32)
                extractor.input(f"in{index}", ncnn.Mat(sample).clone())
            results = [extractor.extract(f"out{index}") for index in range(len(outputs))]
            if any(status for status, _ in results):
                raise RuntimeError("ncnn cannot run the converted model")
            return [np.array(result) for _, result in results]

    return run


if __name__ == "__main__":
    serving.main(release, load)

"""Builds models with Rockchip's toolkit, and runs them on its simulator of the RK3588, which computes in float16."""

from __future__ import annotations

import weakref
from importlib.metadata import version
from typing import Any

import serving


def release() -> str:
    import rknn.api  # noqa: F401 (it may be installed without what it needs)

    return f"rknn-toolkit2 {version('rknn-toolkit2')}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    from rknn.api import RKNN

    toolkit = RKNN(verbose=False)

    def run(feeds: serving.Feeds) -> Any:
        if (results := toolkit.inference(list(feeds.values()), data_format=["nchw"] * len(feeds))) is None:
            raise RuntimeError("the simulator cannot run the model")
        return results

    weakref.finalize(run, toolkit.release)
    toolkit.config(target_platform="rk3588")
    if toolkit.load_onnx(serving.MODEL) or toolkit.build(do_quantization=False) or toolkit.init_runtime():
        raise RuntimeError("the toolkit cannot build the model")
    return run


if __name__ == "__main__":
    serving.main(release, load)

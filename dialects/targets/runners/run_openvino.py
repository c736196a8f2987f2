"""Runs models on OpenVINO's CPU plugin, in float32."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import serving


def release() -> str:
    import openvino

    return f"OpenVINO {openvino.get_version().partition('-')[0]}"


@lru_cache
def _core() -> Any:
    import openvino

    return openvino.Core()


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = _core().compile_model(serving.MODEL, "CPU", config)
    return lambda feeds: model(feeds).to_tuple()


if __name__ == "__main__":
    serving.main(release, load)

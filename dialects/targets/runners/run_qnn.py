"""Runs models on Qualcomm's HTP backend, through onnxruntime's QNN provider. It computes in float16.

On an x86 machine that is the emulator of a Snapdragon 8 Gen 3. A model fails if any of its nodes is left to the CPU.
"""

from __future__ import annotations

from functools import lru_cache
from importlib.metadata import version
from typing import Any

import serving

_CHIP = {"soc_model": "57", "htp_arch": "75"}


@lru_cache
def _devices() -> list[Any]:
    import onnxruntime
    import onnxruntime_qnn

    onnxruntime.register_execution_provider_library(onnxruntime_qnn.EP_NAME, onnxruntime_qnn.get_library_path())
    if not (
        devices := [device for device in onnxruntime.get_ep_devices() if device.ep_name == onnxruntime_qnn.EP_NAME]
    ):
        raise OSError("the QNN provider finds no device")
    return devices


def release() -> str:
    _devices()
    return f"onnxruntime-qnn {version('onnxruntime-qnn')}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import onnxruntime
    import onnxruntime_qnn

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    options.add_provider_for_devices(_devices(), {"backend_path": onnxruntime_qnn.get_qnn_htp_path(), **_CHIP})
    session = onnxruntime.InferenceSession(serving.MODEL, options)
    session.disable_fallback()  # or a run that fails would be repeated on the CPU
    return lambda feeds: session.run(outputs, feeds)


if __name__ == "__main__":
    serving.main(release, load)

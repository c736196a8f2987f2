"""Runs models on onnxruntime's CPU provider, with its optimizer on, as users do."""

from __future__ import annotations

import serving


def release() -> str:
    import onnxruntime

    return f"onnxruntime {onnxruntime.__version__}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(serving.MODEL, options, ["CPUExecutionProvider"])
    return lambda feeds: session.run(outputs, feeds)


if __name__ == "__main__":
    serving.main(release, load)

"""Runs models on OpenCV's dnn module."""

from __future__ import annotations

from typing import Any

import numpy as np

import serving


def release() -> str:
    import cv2

    return f"OpenCV {cv2.__version__}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import cv2

    cv2.setNumThreads(1)
    net = cv2.dnn.readNetFromONNX(serving.MODEL)
    has_only_floats = cv2.getVersionMajor() < 5

    def run(feeds: serving.Feeds) -> Any:
        for name, data in feeds.items():
            net.setInput(cv2.Mat(data.astype(np.float32) if has_only_floats else data, wrap_channels=False), name)
        return net.forward(outputs)

    return run


if __name__ == "__main__":
    serving.main(release, load)

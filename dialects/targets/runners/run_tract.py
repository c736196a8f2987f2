"""Runs models on tract, with its optimizer."""

from __future__ import annotations

import os

import serving

os.environ["RUST_BACKTRACE"] = "0"  # a backtrace would crowd the reason out of an error


def release() -> str:
    import tract

    return f"tract {tract.version()}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import tract

    graph = tract.onnx().load(serving.MODEL)
    names = [graph.input_name(index) for index in range(graph.input_count())]
    model = graph.into_model().into_runnable()
    return lambda feeds: [result.to_numpy() for result in model.run([feeds[name] for name in names])]


if __name__ == "__main__":
    serving.main(release, load)

"""Print a model's IR, with each op's version and each value's type."""

from __future__ import annotations

import argparse
import sys

from onnxc.cli import arguments


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_dialects(parser)


def run(args: argparse.Namespace) -> int:
    source = arguments.model_source(args.model)

    from onnxc.analysis.inference import Inference
    from onnxc.analysis.structure import fatal_problems
    from onnxc.ir.printer import format_model
    from onnxc.schema.registry import Registry, load_dialects
    from onnxc.serde import read_model

    registry = Registry(load_dialects(args.dialect))
    model = read_model(source, registry)
    if not fatal_problems(model):  # a model beyond repair is still worth reading
        Inference(model, registry).run()
    sys.stdout.write(format_model(model))
    return 0

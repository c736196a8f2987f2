"""Print a model's IR, with each op's version and each value's type."""

from __future__ import annotations

import argparse
import sys

from onnxc.cli import arguments


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_dialects(parser)
    arguments.add_data_dirs(parser)


def run(args: argparse.Namespace) -> int:
    source = arguments.model_source(args.model)

    from onnxc.analysis.shapes.inference import Inference
    from onnxc.analysis.verifier.structure import fatal_problems
    from onnxc.ir.printer import format_model
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    registry = Workspace(args.dialect).registry
    model = read_model(source, registry, args.data_dir)
    if not fatal_problems(model):  # a model beyond repair is still worth reading
        Inference(model, registry, nominal=True).run()
    sys.stdout.write(format_model(model))
    return 0

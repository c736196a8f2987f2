"""List the passes."""

from __future__ import annotations

import argparse

from onnxc.pipeline.catalog import DEFAULT_PIPELINE, PASSES


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: argparse.Namespace) -> int:
    width = max(map(len, PASSES))
    for name, summary in PASSES.items():
        print(f"{name:{width}}  {summary}")
    print(f"\nThe default is --passes={','.join(DEFAULT_PIPELINE)}")
    return 0

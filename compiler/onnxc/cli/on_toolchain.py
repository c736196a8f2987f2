"""What `verify` and `reduce` share, when a toolchain is named."""

from __future__ import annotations

import argparse
from typing import Any

from onnxc.cli import arguments

_SETTINGS = ("target", "toolchain_python", "run", "run_timeout")


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("on a toolchain")
    for name in _SETTINGS:
        arguments.add_setting(group, name, "the toolchain to run the model on" * (name == "target"))


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """Empty if no toolchain is named."""
    return {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}

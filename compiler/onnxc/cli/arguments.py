"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import IO, Any

from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.pipeline.options import SETTINGS


def add_model(parser: argparse.ArgumentParser) -> None:
    help_ = "a .onnx, .onnxtxt or .json file (default: standard input)"
    parser.add_argument("model", nargs="?", default="-", metavar="MODEL", help=help_)


def add_dialects(parser: argparse.ArgumentParser) -> None:
    help_ = "a TOML file that declares custom ops; repeatable"
    parser.add_argument("--dialect", action="append", default=[], type=Path, metavar="FILE", help=help_)


def add_patterns(parser: argparse.ArgumentParser) -> None:
    help_ = "a .pat file of rules, or a folder of them; repeatable"
    parser.add_argument("--patterns", action="append", default=[], type=Path, metavar="FILE", help=help_)


def add_pipeline(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--pipeline", metavar="NAME", help="take passes and settings from a named pipeline")
    parser.add_argument("--config", type=Path, metavar="FILE", help="where pipelines are (default: the nearest)")


def add_data_dirs(parser: argparse.ArgumentParser) -> None:
    help_ = "a folder where external data may lie; repeatable"
    parser.add_argument("--data-dir", action="append", default=[], type=Path, metavar="DIR", help=help_)


def add_setting(parser: argparse._ActionsContainer, name: str, help_: str = "", **more: Any) -> None:
    """The flag of a setting, spelt as `opt` has it."""
    setting = SETTINGS[name]
    takes = {"action": "append" if setting.is_repeatable else "store", "metavar": setting.metavar}
    more |= {"action": "store_true"} if setting.is_switch else takes
    parser.add_argument(setting.flag, dest=name, help=help_ or setting.help, **more)


def model_source(name: str) -> Path | IO[bytes]:
    if name != "-":
        return Path(name)
    if sys.stdin.isatty():
        raise UsageError(Diagnostic("no-model", "no model is given", remedy="name a file, or pipe one in"))
    return sys.stdin.buffer

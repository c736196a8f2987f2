"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import IO

from onnxc.diagnostics import Diagnostic, UsageError


def add_model(parser: argparse.ArgumentParser) -> None:
    help_ = "a .onnx, .onnxtxt or .json file (default: standard input)"
    parser.add_argument("model", nargs="?", default="-", metavar="MODEL", help=help_)


def add_dialects(parser: argparse.ArgumentParser) -> None:
    help_ = "a TOML file that declares custom ops; repeatable"
    parser.add_argument("--dialect", action="append", default=[], type=Path, metavar="FILE", help=help_)


def add_patterns(parser: argparse.ArgumentParser) -> None:
    help_ = "a .pat file of rules, or a folder of them; repeatable"
    parser.add_argument("--patterns", action="append", default=[], type=Path, metavar="FILE", help=help_)


def add_data_dirs(parser: argparse.ArgumentParser) -> None:
    help_ = "a folder where external data may lie; repeatable"
    parser.add_argument("--data-dir", action="append", default=[], type=Path, metavar="DIR", help=help_)


def model_source(name: str) -> Path | IO[bytes]:
    if name != "-":
        return Path(name)
    if sys.stdin.isatty():
        raise UsageError(Diagnostic("no-model", "no model is given", remedy="name a file, or pipe one in"))
    return sys.stdin.buffer

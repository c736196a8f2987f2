"""The onnxc command."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

import onnxc
from onnxc.cli import commands, console
from onnxc.cli.usage import Parser
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.interrupts import interruptible


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 on success, 1 on a diagnosed failure, 2 on wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may hold what the locale cannot encode
    arguments = sys.argv[1:] if arguments is None else arguments
    parsed = _parser(arguments[0] if arguments else "").parse_args(arguments)
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, 50, 50)  # a graph is many long-lived objects, and scanning them gains nothing
    atexit.register(gc.freeze)  # and the system frees them faster than a last collection would
    try:
        with interruptible():
            return int(parsed.handler(parsed))
    except OnnxcError as error:
        console.show(error.diagnostics)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail too
        return 1
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        console.show([Diagnostic("out-of-memory", "there is not enough memory for this model")])
        return 1
    except Exception as error:
        if os.environ.get("ONNXC_TRACEBACK"):
            raise
        remedy = "this is a bug in onnxc; set ONNXC_TRACEBACK=1 to see where"
        console.show([Diagnostic("internal-error", f"{type(error).__name__}: {error}", remedy=remedy)])
        return 1
    finally:
        gc.freeze()  # or the usual threshold would at once bring a scan of all that is young
        gc.unfreeze()
        gc.set_threshold(*thresholds)


def _parser(chosen: str = "") -> argparse.ArgumentParser:
    """If a command is chosen, the others are not loaded."""
    parser = Parser(prog="onnxc", description="A rewriting compiler for ONNX models.")
    parser.add_argument("--version", action="version", version=f"onnxc {onnxc.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = {found.name.rstrip("_"): found.name for found in pkgutil.iter_modules(commands.__path__)}
    for name in [chosen] if chosen in modules else modules:
        module = importlib.import_module(f"{commands.__name__}.{modules[name]}")
        command = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(handler=module.run)
        module.configure(command)
    return parser

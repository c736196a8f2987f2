"""The settings of a compilation. Each is a flag of `onnxc opt` and a keyword of `onnxc.optimize`."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean

_READ_BY = {
    "opset": "adapt-opset",
    "domain_opsets": "adapt-opset",
    "without_ops": "decompose",
    "dtype": "convert-fp16",
    "fp16_io": "convert-fp16",
    "keep_fp32": "convert-fp16",
}


def _count(given: Any) -> int:
    if isinstance(given, bool) or not (isinstance(given, numbers.Integral) or str(given).isdecimal()) or int(given) < 0:
        raise ValueError("expected a whole number, 0 or more")
    return int(given)


def _positive(given: Any) -> float:
    if not float(given) > 0:
        raise ValueError("expected a number above 0")
    return float(given)


def several(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | os.PathLike | Mapping) else tuple(given)


def words(given: Any) -> tuple[str, ...]:
    """From "a,b", or from a list of such strings."""
    return tuple(word.strip() for text in several(given) for word in text.split(",") if word.strip())


def sizes(given: Any) -> dict[str, int]:
    """From a mapping, or from "NAME=SIZE" strings."""
    pairs = given.items() if isinstance(given, Mapping) else [text.rpartition("=")[::2] for text in several(given)]
    if not all(name for name, _ in pairs):
        raise ValueError("expected a name, =, and a number")
    return {name: _count(size) for name, size in pairs}


def _folders(given: Any) -> tuple[Path, ...]:
    return tuple(map(Path, several(given)))


def _one_of(*choices: str) -> Callable[[Any], str]:
    def read(given: Any) -> str:
        if given not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return str(given)

    return read


def _switch(given: Any) -> bool:
    if not isinstance(given, bool):
        raise ValueError("expected true or false")
    return given


def _option(default: Any, read: Callable[[Any], Any], metavar: str, help: str, flag: str = "") -> Any:
    """`read` checks and converts what the user gives. An option with a collection as its default is repeatable."""
    action = "store_true" if read is _switch else "append" if isinstance(default, tuple | dict) else "store"
    argparse = {"help": help, "action": action} | ({"metavar": metavar} if metavar else {})
    return field(default_factory=lambda: default, metadata={"read": read, "flag": flag, "argparse": argparse})


@dataclass(frozen=True)
class Options:
    opset: int | None = _option(None, _count, "N", "the opset to adapt to (default: the model's own)")
    domain_opsets: Mapping[str, int] = _option({}, sizes, "DOMAIN=N", "the same for another domain", "--domain-opset")
    ir_version: int | None = _option(None, _count, "N", "the IR version to write, where the model allows it")
    dims: Mapping[str, int] = _option(
        {}, sizes, "NAME=SIZE", "infer-shapes: pin a symbolic dim; otherwise its size in test runs", "--dim"
    )
    inputs: tuple[Any, ...] = _option((), several, "DATA.npz", "inputs to verify or calibrate with; repeatable")
    verify: bool = _option(False, _switch, "", "run the result against the original, and write it only if they agree")
    tolerance: float | None = _option(None, _positive, "E", "the relative error that --verify and convert-fp16 allow")
    without_ops: tuple[str, ...] = _option((), words, "A,B", "decompose: the ops to remove")
    provider: str | None = _option(None, str, "NAME", "fit-kernels: the onnxruntime provider (default: cpu)")
    allow_lossy: bool = _option(False, _switch, "", "allow changes that lose precision")
    dtype: str = _option("f16", _one_of("f16", "bf16"), "f16|bf16", "convert-fp16: the narrow type")
    fp16_io: bool = _option(False, _switch, "", "convert-fp16: convert the graph's inputs and outputs too")
    keep_fp32: tuple[str, ...] = _option((), words, "A,B", "convert-fp16: op types or node name globs to leave")
    external_data: bool = _option(False, _switch, "", "write the weights to OUT.data")
    inline_data: bool = _option(False, _switch, "", "write the weights into OUT itself")
    data_dirs: tuple[Path, ...] = _option((), _folders, "DIR", "a folder where external data may lie", "--data-dir")
    max_rewrites: int | None = _option(None, _count, "N", "stop after N rewrites, to find a bad one")
    werror: bool = _option(False, _switch, "", "treat warnings as errors")

    def __post_init__(self) -> None:
        if self.external_data and self.inline_data:
            raise UsageError(
                Diagnostic("bad-option", "the weights cannot be both external and inline", remedy="choose one")
            )

    @property
    def external(self) -> bool | None:
        """None leaves it to the writer."""
        return self.external_data if self.external_data or self.inline_data else None

    def unused_by(self, passes: Sequence[object]) -> list[Diagnostic]:
        """A setting that no pass reads would leave the user with another model than they asked for."""
        # Dims also size the inputs that are generated for a run, and then they pin nothing.
        pins = {} if self.verify or "convert-fp16" in passes else {"dims": "infer-shapes"}
        return [
            Diagnostic("unused-option", f"{name} is set, but no pass reads it", remedy=f"add {reader} to the passes")
            for name, reader in (_READ_BY | pins).items()
            if reader not in passes and getattr(self, name) != getattr(Options(), name)
        ]

    @staticmethod
    def of(keywords: Mapping[str, Any]) -> Options:
        readers = {entry.name: entry.metadata["read"] for entry in fields(Options)}
        values = {}
        for name, given in keywords.items():
            if name not in readers:
                remedy = did_you_mean(name, readers) or f"the options are {', '.join(readers)}"
                raise UsageError(Diagnostic("unknown-option", f"there is no option '{name}'", remedy=remedy))
            try:
                if given is not None:
                    values[name] = readers[name](given)
            except (ValueError, TypeError, AttributeError) as error:
                raise UsageError(Diagnostic("bad-option", f"{name} cannot be {given!r}: {error}")) from None
        return Options(**values)

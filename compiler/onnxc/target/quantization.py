"""What a target file says of the quantized forms that its toolchain runs. docs/targets.md describes the keys."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from onnxc.ir import DType
from onnxc.schema.entries import EntryError, one_of, strings, table, typed

PRECISIONS = ("int8", "int4")
_WEIGHT_TYPES, _ACTIVATION_TYPES = ("i16", "i8", "u8", "i4", "u4"), ("u8", "i8", "u16")
_OPSET_OF_AXES, _OPSET_OF_BLOCKS = 13, 21


@dataclass(frozen=True)
class Form:
    """One way to quantize a layer. Signed types are symmetric, and unsigned ones have zero points."""

    name: str
    precisions: tuple[str, ...]
    ops: tuple[str, ...]
    weights: DType
    block: int = 0
    """How many weights of an output channel share a scale. With 0, all do."""
    activations: DType | None = None
    per_row: bool = False
    """Whether each row of the input gets its scale at run time."""
    quantizes_output: bool = False
    adds_pairs: bool = False
    """Whether the kernel adds neighbouring products in 16 bits, as x86 does without VNNI."""
    speed: float = 1.0
    """Of its products, as a multiple of float's."""
    depthwise_speed: float | None = None
    expands_on_load: bool = False
    """Whether the toolchain turns the weights into floats once, so that only the file gains."""

    @property
    def is_static(self) -> bool:
        return self.activations is not None and not self.per_row

    @property
    def least_opset(self) -> int:
        is_recent = self.block or self.weights.bits != 8 or self.activations is DType.u16
        return _OPSET_OF_BLOCKS if is_recent else _OPSET_OF_AXES


@dataclass(frozen=True)
class Quantization:
    forms: tuple[Form, ...] = ()
    unfuse: tuple[str, ...] = ()
    """The fused ops to take apart first, so that their products can be quantized."""
    prepare: tuple[Path | str, ...] = ()
    """The .pat files whose rewrites come before layers are looked for."""
    rules: tuple[Path | str, ...] = ()
    """Those that turn QuantizeLinear and DequantizeLinear into the toolchain's own ops."""
    simulated: bool = False
    """Whether errors are measured in float arithmetic, since onnxruntime's integer kernels would add their own."""
    remedy: str = ""
    """What to do instead, where there is no form."""

    @staticmethod
    def read(value: Any, rule_file: Callable[[str], Path | str]) -> Quantization:
        entries = table(value, *(each.name for each in fields(Quantization)))
        return Quantization(
            tuple(_form(name, entry) for name, entry in typed(entries.get("forms", {}), dict).items()),
            tuple(strings(entries.get("unfuse", []))),
            tuple(map(rule_file, strings(entries.get("prepare", [])))),
            tuple(map(rule_file, strings(entries.get("rules", [])))),
            typed(entries.get("simulated", False), bool),
            typed(entries.get("remedy", ""), str),
        )


def _form(name: str, value: Any) -> Form:
    given = {key: _KEYS[key](entry) for key, entry in table(value, *_KEYS).items()}
    if missing := [key for key in ("precisions", "ops", "weights") if key not in given]:
        raise EntryError(f"the form '{name}' does not give its {missing[0]}")
    form = Form(name, **given)
    if (form.per_row and not form.activations) or (form.quantizes_output and not form.is_static):
        raise EntryError(f"the form '{name}' needs activations, with static scales if it quantizes its output")
    if form.block and (form.activations or form.adds_pairs):
        raise EntryError(f"the form '{name}' has blocks, which only weights alone can have")
    return form


def _positive(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < float("inf"):
        raise EntryError(f"expected a positive number, found {value!r}")
    return float(value)


_KEYS: dict[str, Callable[[Any], Any]] = {
    "precisions": lambda value: tuple(one_of(name, PRECISIONS, "precision") for name in strings(value)),
    "ops": lambda value: tuple(strings(value)),
    "weights": lambda value: DType[one_of(value, _WEIGHT_TYPES, "type of weights")],
    "block": lambda value: int(_positive(typed(value, int))),
    "activations": lambda value: DType[one_of(value, _ACTIVATION_TYPES, "type of activations")],
    "speed": _positive,
    "depthwise_speed": _positive,
    **dict.fromkeys(("per_row", "quantizes_output", "adds_pairs", "expands_on_load"), lambda value: typed(value, bool)),
}

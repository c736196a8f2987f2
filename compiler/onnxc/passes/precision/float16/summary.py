"""Tells the user what convert-fp16 chose."""

from __future__ import annotations

from collections.abc import Mapping, Set

from onnxc.analysis.dataflow import element_type
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.casts import Unit, Units
from onnxc.rewrite.rule import Kind

_FEW_CASTS = 8


def summarize(
    compilation: Compilation, units: Units, moving: Set[Unit], wide: Mapping[Unit, str], outcome: str
) -> None:
    """Call it before the types change."""
    root, narrow, kept = units.root, units.new, compilation.report.kept_wide
    for unit in (unit for unit in units if unit not in moving):
        kept |= {node.path: wide.get(unit, f"{narrow} would take as many casts, or more") for node in unit.places}
        if unit.is_interface:
            message = f"despite --fp16-io, an input or output stays f32: {wide.get(unit)}"
            compilation.warn("io-kept-wide", message, root.path)
    for node in root.walk():
        if not node.op.known and any(element_type(value) is units.old for value in (*node.operands, *node.results)):
            kept[node.path] = "the types that it takes are not known"
    is_narrow = {node: unit in moving for unit in units for node in unit.nodes}
    heavy = [moves for node, moves in is_narrow.items() if "heavy" in node.op.traits]
    counts = f"{sum(is_narrow.values())} of {len(is_narrow)} float nodes compute in {narrow}"
    if heavy:
        counts += f", among them {sum(heavy)} of {len(heavy)} matrix products and convolutions"
    message = "; ".join(filter(None, [counts, outcome]))
    remedy = "--report gives the reason for each node that is left in f32"
    if moving:
        compilation.rewriter.record("convert", Kind.REWRITE, root.path, counts)
    if moving and 2 * sum(heavy) >= len(heavy):
        compilation.note("converted", message)
    else:
        compilation.warn("little-converted", message, remedy=remedy if is_narrow else "")
    _note_interface_casts(compilation, units, moving)
    overridable = any(value.is_input and value.tensor and not units.stored(value) for value in units.values)
    if overridable and not units.interface:
        message = "weights that are also graph inputs are part of the interface, and so are cast at run time"
        compilation.warn("weights-are-inputs", message, remedy="run freeze-initializers first")


def _note_interface_casts(compilation: Compilation, units: Units, moving: Set[Unit]) -> None:
    """On a GPU each Cast is a launch, which at a small batch costs as much as a matrix product."""
    root = units.root
    read = [value for value in root.inputs if any(units.of_use.get(use) in moving for use in value.uses)]
    count = len(read) + sum(units.of_value.get(value) in moving for value in root.outputs)
    if count > _FEW_CASTS and not units.interface:
        message = f"{count} inputs and outputs stay f32, and each takes a Cast on every run"
        compilation.note("interface-casts", message, remedy=f"give --fp16-io, if the caller can use {units.new}")

"""Mends attributes that say the right thing in the wrong way."""

from __future__ import annotations

from typing import Any

from onnxc.ir import Attribute, AttrKind, AttrRef, Node, Tensor
from onnxc.rewrite import literals
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind
from onnxc.schema import OpFacts


def mend_attributes(node: Node, facts: OpFacts, rewriter: Rewriter) -> None:
    for name, old in list(node.attrs.items()):
        spec = node.op.attrs.get(name)
        if spec is None or isinstance(old.value, AttrRef):
            continue
        new = old if old.kind is spec.kind else _as_kind(old, spec.kind)
        if new.kind is AttrKind.STRING and name in facts.values:
            words = [word for word, span in facts.values[name].items() if node.op.version in span]
            new = new if new.value in words else _as_spelt(new, words, spec.default)
        if new is not old:
            rewriter.set_attribute(node, name, new)
            detail = f"{name}={_show(old.value)} becomes {_show(new.value)}"
            rewriter.record("attribute_spelling", Kind.REPAIR, node.path, detail)


def drop_blank_slots(node: Node, rewriter: Rewriter) -> None:
    """Unnamed inputs and outputs beyond those that the op has."""
    inputs, outputs = list(node.inputs), list(node.outputs)
    for values, param_at in ((inputs, node.op.input_param), (outputs, node.op.output_param)):
        while values and values[-1] is None and param_at(len(values) - 1) is None:
            values.pop()
    if (inputs, outputs) != (node.inputs, node.outputs):
        rewriter.set_inputs(node, inputs)
        rewriter.keep_outputs(node, range(len(outputs)))
        rewriter.record("blank_slots", Kind.REPAIR, node.path, "unnamed extra inputs and outputs are dropped")


def _as_kind(old: Attribute, kind: AttrKind) -> Attribute:
    """2 for 2.0, [1] for 1 and the like, where the number stays the same."""
    numeric = (AttrKind.INT, AttrKind.INTS, AttrKind.FLOAT, AttrKind.FLOATS)
    if old.value == [] and kind.element:
        return Attribute(kind, [])
    if (old.kind, kind) == (AttrKind.STRING, AttrKind.STRINGS):
        return Attribute(kind, [old.value])
    if (old.kind, kind) == (AttrKind.STRINGS, AttrKind.STRING) and len(old.value) == 1:
        return Attribute(kind, old.value[0])
    if kind is AttrKind.TENSOR and old.kind in numeric:
        return literals.to_attribute(kind, old.value)
    if kind not in numeric or old.kind not in (*numeric, AttrKind.TENSOR):
        return old
    try:
        return literals.to_attribute(kind, old.value)
    except Declined:
        return old


def _as_spelt(old: Attribute, words: list[str], default: str | None) -> Attribute:
    """The word in its proper case, and "linear" for "bilinear". An empty one stands for the default."""
    given = old.value.lower()
    matches = (word for word in words if given in (word.lower(), f"bi{word}", f"tri{word}"))
    word = next(matches, None if given else default)
    return old if word is None else Attribute(old.kind, word)


def _show(value: Any) -> str:
    return str(value.type) if isinstance(value, Tensor) else repr(value)

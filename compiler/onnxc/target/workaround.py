"""What a run on a toolchain has shown: which nodes it gets wrong, and an equivalent that it gets right."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from onnxc.ir import AttrKind, Node, Value
from onnxc.schema.entries import EntryError, strings, table, typed

_PLAIN_KINDS = (AttrKind.INT, AttrKind.FLOAT, AttrKind.STRING, AttrKind.INTS, AttrKind.FLOATS, AttrKind.STRINGS)
_LONGEST_LIST = 16


@dataclass(frozen=True)
class Workaround:
    """It holds for each node of `op` that fits the other fields. None fits any.

    by          the name of an equivalent
    inputs      "const f32[4,?]" for each, or only "f32"
    attributes  all that are numbers, texts or short lists of them, by name
    operand     the input that gets a barrier or a private copy, if not the node itself is replaced
    after       the op that computes that input
    """

    op: str
    by: str
    inputs: tuple[str, ...] | None = None
    attributes: str | None = None
    operand: int | None = None
    after: str | None = None

    @staticmethod
    def at(node: Node, by: str = "", operand: int | None = None) -> Workaround:
        """For the nodes that are just like this one, as in the other layers of a network."""
        after = None if operand is None else _producer(node, operand)
        return Workaround(node.op.key, by, tuple(map(_form, node.inputs)), _attributes(node), operand, after)

    def widened(self) -> Workaround:
        """For any shapes and attributes."""
        dtypes = self.inputs and tuple(form.removeprefix("const ").partition("[")[0] for form in self.inputs)
        return replace(self, inputs=dtypes, attributes=None)

    def fits(self, node: Node) -> bool:
        if node.op.key != self.op or (self.operand is not None and node.input(self.operand) is None):
            return False
        own = Workaround.at(node, self.by, self.operand)
        return (
            self.inputs in (None, own.inputs, own.widened().inputs)
            and self.attributes in (None, own.attributes)
            and self.after in (None, own.after)
        )

    @staticmethod
    def read(entry: Any) -> Workaround:
        """From a table of a target file."""
        said = table(entry, "op", "by", "inputs", "attributes", "operand", "after")
        if not {"op", "by"} <= said.keys():
            raise EntryError("a workaround needs the keys op and by")
        for key, value in said.items():
            said[key] = tuple(strings(value)) if key == "inputs" else typed(value, int if key == "operand" else str)
        if said.get("operand", 0) < 0:
            raise EntryError("operands count from 0")
        return Workaround(**said)


def _form(value: Value | None) -> str:
    if value is None:
        return "none"
    dims = ",".join(str(dim) if isinstance(dim, int) else "?" for dim in value.shape or ())
    return "const " * (value.tensor is not None) + f"{value.dtype or '?'}[{'*' if value.shape is None else dims}]"


def _attributes(node: Node) -> str:
    plain = {name: each.value for name, each in sorted(node.attrs.items()) if each.kind in _PLAIN_KINDS}
    short = {name: v for name, v in plain.items() if not (isinstance(v, list) and len(v) > _LONGEST_LIST)}
    return ", ".join(f"{name}={value!r}" for name, value in short.items())


def _producer(node: Node, operand: int) -> str | None:
    value = node.input(operand)
    return value.producer.op.key if value and value.producer else None

"""An example in the words of a `match` and a `check`."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxc.ir import Array, AttrKind, DType, Graph, Tensor
from onnxc.runtime.rounding import TYPE_ATTRIBUTES
from onnxc.testing.rules.hunt.example import Example, Leaf, Role, Step

_MOST_SHOWN = 32


def describe_example(example: Example) -> str:
    """Such as `Clip(x, 0.0, 6.0) with x: input(f32([7.0]))`."""
    words = {name: _numbers(leaf.data) for name, leaf in example.leaves.items() if _is_literal(leaf)}
    domains = [f"{name}: {_domain(leaf)}" for name, leaf in example.leaves.items() if name not in words]
    reads = [name for step in example.steps for name in step.inputs]
    statements = []
    for step in example.steps:
        call, (first, *others) = _call(step, words), step.outputs or (None,)
        if first and not others and reads.count(first) + example.outputs.count(first) == 1:
            words[first] = call
            statements += [call] * (first in example.outputs)
        else:
            statements.append(f"{', '.join(name or '_' for name in step.outputs)} = {call}")
    return "; ".join(statements) + (f" with {', '.join(domains)}" if domains else "")


def _is_literal(leaf: Leaf) -> bool:
    return leaf.is_const and leaf.data.size <= (1 if leaf.role is Role.DATA else 8) and leaf.data.ndim <= 1


def _call(step: Step, words: dict[str, str]) -> str:
    inputs = [words.get(name, name) if name else "none" for name in step.inputs]
    attrs = [f"{name}={_attribute(name, kind, value)}" for name, (kind, value, _) in step.attrs.items()]
    return f"{step.op.key}({', '.join([*inputs, *attrs])})"


def _attribute(name: str, kind: AttrKind, value: Any) -> str:
    if isinstance(value, Tensor):
        return f"{value.dtype}({_numbers(value.numpy())})"
    if isinstance(value, Graph):
        return "graph(...)"
    if kind is AttrKind.INT and name in TYPE_ATTRIBUTES:
        return str(DType.from_code(value) or value)
    return _numbers(np.array(value, np.float32 if AttrKind.FLOAT in (kind, kind.element) else None))


def _domain(leaf: Leaf) -> str:
    if leaf.role is Role.OPAQUE:
        return str(leaf.type)
    data = leaf.data
    if 0 < data.size <= _MOST_SHOWN:
        text = f"{leaf.dtype}({_numbers(data)})"
        text = text if leaf.is_const else f"input({text})"
    else:
        text = f"{'const ' * leaf.is_const}{leaf.dtype}[{','.join(map(str, data.shape))}]"
        if data.size and data.dtype.kind in "fiu":
            text += f" from {data.min()!s} to {data.max()!s}"
    return f"{text} declared as {leaf.type}" if leaf.symbols or not leaf.is_ranked else text


def _numbers(array: Array) -> str:
    if array.ndim:
        return f"[{', '.join(_numbers(array[index, ...]) for index in range(len(array)))}]"
    item = array[()]
    return f'"{item}"' if isinstance(item, str) else str(item).lower()

"""Other values for every attribute of every op, whether or not the pattern names it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations
from typing import Any

import numpy as np

from onnxc.ir import ArrayTensor, Attribute, AttrKind, Tensor
from onnxc.runtime.inputs.flavours import RANGES, VARIED, Values
from onnxc.runtime.rounding import TYPE_ATTRIBUTES
from onnxc.schema import Registry
from onnxc.schema.dialect import OpFacts
from onnxc.testing.rules.hunt.example import Example, Role, Step
from onnxc.testing.rules.hunt.mutations.sizes import axes_by_size, resized
from onnxc.testing.rules.hunt.mutations.types import PRECISION_ATTRIBUTES


def other_attributes(example: Example, values: Values, registry: Registry) -> Iterator[Example]:
    rank = highest_rank(example)
    for place, step in enumerate(example.steps):
        facts = registry.facts_of(step.op)
        for name in step.op.attrs:
            old = step.attribute(name)
            # A name that a pattern uses twice matches only if both places change.
            twins = [
                i for i, other in enumerate(example.steps) if name in other.op.attrs and other.attribute(name) == old
            ]
            options = [new for new in _options(step, name, facts, rank, values) if new != old]
            if name in step.attrs and not step.op.attrs[name].required:
                options.append(None)
            for places in dict.fromkeys([(place,), tuple(twins) if twins[:1] == [place] else (place,)]):
                yield from (_with_attribute(example, places, name, new) for new in options)
        if "convolution" in step.op.traits:
            yield from _more_groups(example, place, values)


def highest_rank(example: Example) -> int:
    return max((leaf.data.ndim for leaf in example.having(Role.DATA).values()), default=1)


def _with_attribute(example: Example, places: Sequence[int], name: str, value: Any) -> Example:
    def changed(step: Step) -> Step:
        attrs = {key: attribute for key, attribute in step.attrs.items() if key != name}
        return replace(
            step, attrs=attrs if value is None else attrs | {name: Attribute(step.op.attrs[name].kind, value)}
        )

    return example.with_steps({place: changed(example.steps[place]) for place in places})


def _more_groups(example: Example, place: int, values: Values) -> Iterator[Example]:
    """Twice the groups need twice the channels somewhere."""
    grouped = _with_attribute(example, [place], "group", 2 * example.steps[place].attribute("group"))
    for size, axes in axes_by_size(example).items():
        for name, axis in axes:
            if axis == 1 and not example.leaves[name].symbols:
                yield resized(grouped, ((name, axis),), 2 * size, values.rng)


def _options(step: Step, name: str, facts: OpFacts, rank: int, values: Values) -> Sequence[Any]:
    spec, old = step.op.attrs[name], step.attribute(name)
    if spans := facts.values.get(name):
        words = [word for word, span in spans.items() if step.op.version in span]
        return {AttrKind.INT: [int(w) for w in words if w.isdigit()], AttrKind.STRING: words}.get(spec.kind, [])
    match spec.kind:
        case AttrKind.INT if name in TYPE_ATTRIBUTES:
            return [int(dtype) for dtype in (RANGES if name in PRECISION_ATTRIBUTES else VARIED)]
        case AttrKind.INT if name in facts.axes or name == "axis":
            return range(-rank - 1, rank + 1)
        case AttrKind.INT if spec.default in (0, 1) and old in (0, 1):
            return [0, 1]
        case AttrKind.INT:
            return [-1, 0, 1, 2] if old is None else sorted({0, 1, 2, old - 1, old + 1, 2 * old})
        case AttrKind.FLOAT:
            return [float(np.float32(number)) for number in other_numbers(old or 0.0, values) if abs(number) < 1e38]
        case AttrKind.INTS:
            return other_lists(old, rank)
        case AttrKind.FLOATS if old:
            return [[factor * number for number in old] for factor in (0.5, 1.5, -1)]
        case AttrKind.TENSOR if isinstance(old, Tensor) and old.dtype in VARIED:
            return [ArrayTensor(np.full_like(old.numpy(), number)) for number in (0, 1, 3)]
    return []


def other_numbers(old: float, values: Values) -> list[float]:
    mentioned = values.rng.permutation(values.boundaries)[:6].tolist()
    return list(dict.fromkeys([0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -2.5, 1e-3, 0 - old, 1.02 * old, *mentioned]))


def other_lists(old: Sequence[int] | None, rank: int) -> list[list[int]]:
    """Lists such as axes, permutations, strides and pads."""
    found: list[Sequence[int]] = [[0], [1], [-1], [0, -1]]
    for length in [len(old)] if old else [rank, rank - 2, 2 * (rank - 2)]:
        if length > 0:
            found += [[number] * length for number in (0, 1, 2)]
            found += [[1] + [0] * (length - 1), [0] * (length - 1) + [1], [1] * (length - 1) + [2]]
    for index, number in islice(enumerate(old or ()), 8):
        others = (number + 1, number - 1, 0, -1, number - rank if number >= 0 else number + rank)
        found += [[*(old or ())[:index], other, *(old or ())[index + 1 :]] for other in others]
    if old:
        found += [old[::-1], old[1:], [*old[1:], old[0]]]
    if not old or sorted(old) == list(range(len(old))):
        found += islice(permutations(range(len(old) if old else rank)), 1, 12)
    fitting = (tuple(option) for option in found if option and all(abs(number) < 2**63 for number in option))
    return [list(option) for option in dict.fromkeys(fitting) if list(option) != old]

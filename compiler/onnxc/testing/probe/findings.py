"""The cases that were tried for one op, and the limits that they show. Only what was seen to work is legal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from onnx import ModelProto

from onnxc.ir import Arity, AttrKind, DType, Node, OpDef
from onnxc.schema import Registry
from onnxc.testing.probe.features import Features
from onnxc.testing.probe.judge import Verdict
from onnxc.testing.probe.learning import Condition, Row, holds, spelled, written

_WORDY = (AttrKind.STRING, AttrKind.STRINGS)


class Attempt:
    def __init__(
        self, model: ModelProto, choices: tuple[int, ...], widths: tuple[int, ...], features: Features
    ) -> None:
        self.choices, self.widths = choices, widths
        self.verdict = Verdict.FAILS
        self._features = features
        self._site = features.site(model)
        self.node = self._site.node
        self.rank = max(value.rank or 0 for value in (*self.node.operands, *self.node.results))
        self.types = frozenset(_types(self.node))
        self.words = frozenset(_words(self.node))
        self.computed = frozenset(_computed(self.node))

    @property
    def is_bad(self) -> bool:
        return self.verdict is not Verdict.RIGHT

    @cached_property
    def row(self) -> Row:
        return self._features.values(self._site)


class Limit(NamedTuple):
    condition: str
    verdict: Verdict | None
    """None for a form that no attempt has shown to work."""


@dataclass
class Finding:
    op: OpDef
    verdicts: list[Verdict]
    works: bool = False
    types: dict[str, set[DType]] = field(default_factory=dict)
    limits: list[Limit] = field(default_factory=list)


def comparable(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Omits those with a type, a string or a run-time input that never worked, which explains their failure."""
    good = [attempt for attempt in attempts if not attempt.is_bad]
    types, words = {each for t in good for each in t.types}, {each for t in good for each in t.words}
    computed = {name for attempt in good for name in attempt.computed}
    return [t for t in attempts if t.types <= types and t.words <= words and t.computed <= computed]


def summarize(op: OpDef, attempts: Sequence[Attempt], conditions: Sequence[Condition], registry: Registry) -> Finding:
    finding = Finding(op, [attempt.verdict for attempt in attempts])
    if not (good := [attempt for attempt in attempts if not attempt.is_bad]) or () in conditions:
        return finding
    finding.works = True
    for param in (*op.inputs, *op.outputs):
        if dtypes := {dtype for attempt in good for name, dtype in attempt.types if name == param.name}:
            finding.types[param.name] = dtypes
    limits: dict[str, Verdict | None] = dict.fromkeys(_unseen(op, good, registry))
    for condition in conditions:
        is_wrong = any(
            attempt.verdict is Verdict.WRONG and holds(condition, attempt.row) for attempt in comparable(attempts)
        )
        limits[written(condition)] = Verdict.WRONG if is_wrong else Verdict.FAILS
    finding.limits = [Limit(*entry) for entry in limits.items()]
    return finding


def _unseen(op: OpDef, good: Sequence[Attempt], registry: Registry) -> Iterator[str]:
    nodes = [attempt.node for attempt in good]
    for index, param in enumerate(op.inputs):
        if param.arity is Arity.OPTIONAL and not any(node.input(index) for node in nodes):
            yield f"{param.name} != none"
        elif param.arity is not Arity.VARIADIC and not any(param.name in attempt.computed for attempt in good):
            yield f"not is_const({param.name})"
    for name, spec in op.attrs.items():
        words = sorted({word for attempt in good for attribute, word in attempt.words if attribute == name})
        if words and len(words) != len(registry.facts_of(op).values.get(name, ())):
            yield f"{name} != {words[0]}" if len(words) == 1 else f"{name} not in [{', '.join(words)}]"
        elif spec.kind not in (*_WORDY, AttrKind.GRAPH) and all(node.attr(name) == spec.default for node in nodes):
            yield f"{name} != {spelled(spec.default)}"
    if len(op.outputs) > (most := max(len(node.outputs) for node in nodes)):
        yield f"len(ys) > {most}"


def _computed(node: Node) -> Iterator[str]:
    return (param.name for param, value in zip(node.op.inputs, node.inputs) if value and value.tensor is None)


def _types(node: Node) -> Iterator[tuple[str, DType]]:
    """Of the first parameter of each type variable."""
    seen = set()
    for params, values in ((node.op.inputs, node.inputs), (node.op.outputs, node.outputs)):
        for param, value in zip(params, values):
            if param.type_var not in seen and len(param.kinds) > 1 and value and value.dtype:
                seen.add(param.type_var)
                yield param.name, value.dtype


def _words(node: Node) -> Iterator[tuple[str, str]]:
    return ((name, spelled(node.attr(name))) for name, spec in node.op.attrs.items() if spec.kind in _WORDY)

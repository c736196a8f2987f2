"""What differs between two models. Weights and nodes are paired by name and, failing that, by what they are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from onnxc.inspection.tensor_diff import fingerprint, tensor_change
from onnxc.ir import Attribute, Function, Graph, Model, Node, SparseTensor, Tensor, Value

T = TypeVar("T")
SECTIONS = ("model", "inputs", "outputs", "nodes", "weights")


class Difference(NamedTuple):
    """`change` is "added", "removed", "renamed" or "changed"."""

    section: str
    change: str
    name: str
    detail: str


def differences(old: Model, new: Model) -> list[Difference]:
    found = [*_tables("model", _header(old), _header(new))]
    for section in ("inputs", "outputs"):
        before, after = (_ports(model.graph, section) for model in (old, new))
        found += _tables(section, before, after)
        if [name for name in before if name in after] != [name for name in after if name in before]:
            found.append(Difference(section, "changed", "order", f"{', '.join(before)} -> {', '.join(after)}"))
    found += _Graphs().compare(old.graph, new.graph, "")
    for id_, function in old.functions.items():
        if twin := new.functions.get(id_):
            found += _Graphs().compare_bodies(function.body, twin.body, f"{_title(function)}/")
    return sorted(found, key=lambda difference: SECTIONS.index(difference.section))


def _tables(section: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Difference]:
    for name in {**old, **new}:
        if name not in new:
            yield Difference(section, "removed", name, old[name])
        elif name not in old:
            yield Difference(section, "added", name, new[name])
        elif old[name] != new[name]:
            yield Difference(section, "changed", name, f"{old[name]} -> {new[name]}")


def _header(model: Model) -> dict[str, str]:
    header = {"IR version": str(model.ir_version)}
    header |= {f"opset {domain or 'ai.onnx'}": str(version) for domain, version in model.opsets.items()}
    header |= {f"metadata {entry.key}": entry.value for entry in model.origin.proto.metadata_props}
    for function in model.functions.values():
        defaults = {name: default and _spelt(default.value) for name, default in function.attrs.items()}
        header[f"function {_title(function)}"] = f"opsets {sorted(function.opsets.items())}, attributes {defaults}"
    return header


def _title(function: Function) -> str:
    return ".".join(filter(None, function.id))


def _ports(graph: Graph, section: str) -> dict[str, str]:
    return {value.name: str(value.declared or "?") for value in getattr(graph, section)}


def _spelt(value: Any) -> str:
    match value:
        case Tensor() | SparseTensor():
            return fingerprint(value)
        case Graph():
            return "a graph"
        case list():
            return f"[{', '.join(map(_spelt, value))}]"
    return repr(value) if isinstance(value, str) else str(value)


def _attributes(attributes: Mapping[str, Attribute]) -> dict[str, str]:
    return {name: _spelt(attribute.value) for name, attribute in sorted(attributes.items())}


def _label(node: Node) -> str:
    return next((value.name for value in node.results), node.name)


def _paired(old: list[T], new: list[T], name: Callable[[T], str]) -> tuple[dict[T, T], list[T]]:
    """Those of one name, and the new ones that are left."""
    by_name = _grouped(new, name)
    pairs = {each: by_name[name(each)].pop(0) for each in old if by_name[name(each)]}
    taken = set(pairs.values())
    return pairs, [each for each in new if each not in taken]


def _grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


class _Graphs:
    def __init__(self) -> None:
        self._renamed: dict[Value, str] = {}
        """The new names of old values. Their readers have not changed for that."""

    def compare(self, old: Graph, new: Graph, prefix: str) -> Iterator[Difference]:
        yield from self._weights(old, new, prefix)
        pairs, added = _paired(list(old), list(new), _label)
        unpaired = _grouped(added, self._essence)
        for node in old:
            name = prefix + _label(node)
            if twin := pairs.get(node):
                if changes := list(self._changes(node, twin)):
                    yield Difference("nodes", "changed", name, f"{node.op.key}: {'; '.join(changes)}")
            elif twins := unpaired[self._essence(node)]:
                twin = twins.pop(0)
                self._renamed |= {value: other.name for value, other in zip(node.results, twin.results)}
                yield Difference("nodes", "renamed", name, f"{node.op.key}, now {_label(twin)}")
            else:
                yield Difference("nodes", "removed", name, node.op.key)
            regions = [sorted(each.regions(), key=lambda region: region[0]) for each in (node, twin) if each]
            for (attribute, body), (_, other) in zip(*regions) if twin else ():
                yield from self.compare_bodies(body, other, f"{name}/{attribute}/")
        left = {node for nodes in unpaired.values() for node in nodes}
        yield from (Difference("nodes", "added", prefix + _label(n), n.op.key) for n in added if n in left)

    def compare_bodies(self, old: Graph, new: Graph, prefix: str) -> Iterator[Difference]:
        """A subgraph or a function takes and gives its values by position."""
        self._renamed |= {value: other.name for value, other in zip(old.inputs, new.inputs)}
        yield from self.compare(old, new, prefix)
        for side in ("inputs", "outputs"):
            if (before := self._names(getattr(old, side))) != (after := self._names(getattr(new, side))):
                yield Difference("nodes", "changed", prefix + side, f"{before} -> {after}")

    def _weights(self, old: Graph, new: Graph, prefix: str) -> Iterator[Difference]:
        stored = {value: value.tensor for value in (*old.initializers, *new.initializers) if value.tensor}
        pairs, added = _paired(list(old.initializers), list(new.initializers), lambda value: value.name)
        lost = {value.type for value in old.initializers if value not in pairs}
        unpaired = _grouped(added, lambda value: fingerprint(stored[value]) if value.type in lost else None)
        found = {value.type for value in added}
        for value in old.initializers:
            name = prefix + value.name
            if twin := pairs.get(value):
                if change := tensor_change(stored[value], stored[twin]):
                    yield Difference("weights", "changed", name, change)
            elif value.type in found and (twins := unpaired[fingerprint(stored[value])]):
                self._renamed[value] = twins.pop(0).name
                yield Difference("weights", "renamed", name, f"{value.type}, now {self._renamed[value]}")
            else:
                yield Difference("weights", "removed", name, str(value.type))
        left = {value for values in unpaired.values() for value in values}
        yield from (Difference("weights", "added", prefix + v.name, str(v.type)) for v in added if v in left)

    def _names(self, values: Iterable[Value | None]) -> tuple[str, ...]:
        return tuple(self._renamed.get(value, value.name) if value else "" for value in values)

    def _essence(self, node: Node) -> Hashable:
        outputs = tuple(value is None for value in node.outputs)
        return node.op.key, node.overload, self._names(node.inputs), tuple(_attributes(node.attrs).items()), outputs

    def _changes(self, old: Node, new: Node) -> Iterator[str]:
        before, after = (
            {
                "op": node.op.key + f":{node.overload}" * bool(node.overload),
                "name": repr(node.name),
            }
            | {f"input {slot}": name for slot, name in enumerate(self._names(node.inputs)) if name}
            | {f"output {slot}": name for slot, name in enumerate(self._names(node.outputs)) if name}
            | {f"attribute {name}": text for name, text in _attributes(node.attrs).items()}
            for node in (old, new)
        )
        for _, change, name, detail in _tables("", before, after):
            yield f"{name} {detail}" if change == "changed" else f"{name} = {detail} is {change}"

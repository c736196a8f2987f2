"""What a rule is to the drivers, whether it was written in a .pat file or in Python."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, DType, Model, Node, OpDef, Value
from onnxc.ir.ops import op_key, split_key
from onnxc.rewrite.graph_index import GraphIndex
from onnxc.schema import Registry
from onnxc.target import Target

OUTLINE_DEPTH = 3
Outline: TypeAlias = frozenset[tuple[str, ...]]
"""The chains of ops that lead to a node, from the node back, and at most OUTLINE_DEPTH long."""


class Kind(StrEnum):
    ADAPT = "adapt"
    """Equal results at another version."""
    REWRITE = "rewrite"
    """Equal results within rounding."""
    REPAIR = "repair"
    """Other results, on purpose. Always reported."""
    ILLEGAL = "illegal"
    """No results: a toolchain cannot take the node. Targets ask such a rule for its reason, and no driver runs it."""


class Declined(Exception):
    """No error: a rule does not apply, because a fact is not known or a node cannot be built.

    Its text is a reason that any user may be shown, so source and the formulas of dims belong in `detail`.
    """

    def __init__(self, *reason: object, detail: str = "") -> None:
        super().__init__(*reason)
        self._detail = detail

    @property
    def detail(self) -> str:
        """The reason as the rule's author needs it."""
        return self._detail or str(self)


class Inapplicable(Declined):
    """The rule is for another kind of node, so this says nothing about why the node is stuck."""


class Refused(Declined):
    """The node is at fault, and has no one right reading."""


class OpRef(NamedTuple):
    """An op as a rule names it. Without a version, it stands for all that have the op's usual meaning."""

    key: str
    version: int | None = None

    def __str__(self) -> str:
        return self.key if self.version is None else f"{self.key}@{self.version}"

    @staticmethod
    def parse(text: str) -> OpRef:
        key, _, version = text.partition("@")
        return OpRef(op_key(*split_key(key)), int(version) if version else None)


@dataclass(slots=True)
class Plan:
    """Detached nodes, in order, and the value that stands for each output of the node that they replace."""

    nodes: list[Node]
    results: list[Value | None]
    rules: list[Rule] = field(default_factory=list)
    assumptions: frozenset[str] = frozenset()
    """What must hold of the model's inputs for the replacement to be right."""
    replaces: list[Value] = field(default_factory=list)
    """The values that `results` stand for, if they are not simply the outputs of one node."""
    error: float = 0.0
    """The share by which its rule says that it approximates."""

    def discard(self) -> None:
        discard(self.nodes)


@dataclass(frozen=True, slots=True)
class Mark:
    """A rule's request to compute these nodes in another element type."""

    nodes: list[Node]
    dtype: DType


@dataclass(slots=True)
class Site:
    """A node that a rule is tried on."""

    node: Node
    target: Target
    is_wanted: Callable[[Value], bool] = lambda value: value.is_used
    reasons: list[tuple[Rule, Declined]] = field(default_factory=list)
    """Why rules that matched did not apply."""
    wanted: dict[Rule, str] = field(default_factory=dict)
    """For each rule that needed an assumption which is not allowed, the last such assumption."""
    index: GraphIndex = field(default_factory=GraphIndex)
    declined_groups: set[Hashable] = field(default_factory=set)
    """Members of groups of siblings that a rule has declined. A driver shares this and `index` within one sweep."""


class Rule(ABC):
    name: str
    kind: Kind
    place: str = ""
    roots: Sequence[OpRef]
    toward: int | None = None
    """The version of the root's own op that an adapt rule leads to. None for a decomposition."""
    keeps_op: bool = False
    """Whether it emits the op that it matches, as a rule does that only changes a node's form."""
    matches_group: bool = False
    """Whether its pattern has other nodes than the root."""
    builtin: bool = False

    @property
    def matched_ops(self) -> Sequence[OpRef]:
        """All that its pattern names, and not only the roots."""
        return self.roots

    def fits(self, outline: Outline) -> bool:
        """False if the rule cannot match any node with this outline."""
        return True

    def suits_kind(self, site: Site) -> bool:
        """False if the rule applies to no node that has this one's op, attributes and types."""
        return True

    def is_disabled(self, site: Site) -> bool:
        """Every rule that a user can name asks this before it matches."""
        if disabled := self.name in site.target.disabled_rules:
            site.reasons.append((self, Declined(f"the rule {self.name} is disabled")))
        return disabled

    @abstractmethod
    def apply(self, site: Site) -> Plan | Mark | None:
        """Must leave the graph as it is."""

    def review(self, model: Model, registry: Registry) -> list[Diagnostic]:
        """What a user's rule probably gets wrong: notes, and errors that stop the compilation."""
        return []

    def why_illegal(self, site: Site) -> str | None:
        """The reason that an `illegal` rule gives against the node, if it is known to apply."""
        return None


class RuleSet:
    """Rules indexed by root op, so that a node never meets a rule that cannot match it."""

    def __init__(self, rules: Iterable[Rule], registry: Registry) -> None:
        self.registry = registry
        self._by_key: dict[str, list[Rule]] = {}
        self._by_op: dict[OpDef, list[Rule]] = {}
        self._by_ancestors: dict[Hashable, list[Rule]] = {}
        for rule in rules:
            for key in dict.fromkeys(root.key for root in rule.roots):
                self._by_key.setdefault(key, []).append(rule)

    def for_key(self, key: str) -> Sequence[Rule]:
        return self._by_key.get(key, ())

    def for_op(self, op: OpDef) -> Sequence[Rule]:
        if not op.known:
            rules = self.for_key(op.key)
            return rules and [rule for rule in rules if OpRef(op.key) in rule.roots]
        if (found := self._by_op.get(op)) is None:
            names = {OpRef(op.key, op.version)}
            if op.version in self.registry.bare_versions(op.domain, op.name):
                names.add(OpRef(op.key))
            found = self._by_op[op] = [rule for rule in self.for_key(op.key) if not names.isdisjoint(rule.roots)]
        return found

    def for_node(self, node: Node) -> Sequence[Rule]:
        """Narrows by the ops above the node too. Graphs repeat themselves, so the answer is usually at hand."""
        if not node.op.known:
            return self.for_op(node.op)
        parts: list[OpDef | str | None] = [node.op]
        for value in node.inputs:
            if value is not None and (parent := value.producer) is not None:
                parts += None, parent.op.key
                for above in parent.inputs:
                    if above is not None and above.producer is not None:
                        parts.append(above.producer.op.key)
        if (found := self._by_ancestors.get(key := tuple(parts))) is None:
            chains = outline(node)
            found = self._by_ancestors[key] = [rule for rule in self.for_op(node.op) if rule.fits(chains)]
        return found


class LazyRuleSet(RuleSet):
    """Fetches an op's rules when a node first needs them."""

    def __init__(self, fetch: Callable[[str], list[Rule]], registry: Registry) -> None:
        super().__init__((), registry)
        self._fetch = fetch

    def for_key(self, key: str) -> Sequence[Rule]:
        if key not in self._by_key:
            self._by_key[key] = self._fetch(key)
        return self._by_key[key]


def unknown_rule(name: str, known: Iterable[str]) -> UsageError:
    remedy = did_you_mean(name, known) or "give its file with --patterns; `onnxc pat list` lists the built-in rules"
    return UsageError(Diagnostic("unknown-rule", f"there is no rule '{name}'", remedy=remedy))


def outline(node: Node) -> Outline:
    chains: list[tuple[str, ...]] = [(root := node.op.key,)]
    for value in node.inputs:
        if value is not None and (parent := value.producer) is not None:
            chains.append((root, parent.op.key))
            chains += [(root, parent.op.key, v.producer.op.key) for v in parent.inputs if v and v.producer]
    return frozenset(chains)


def discard(nodes: Iterable[Node]) -> None:
    """Planned nodes use nothing, but the nodes inside their new subgraphs do. Borrowed subgraphs are spared."""
    for node in nodes:
        for subgraph in node.subgraphs():
            if subgraph.parent in (None, node) and node.graph is None:
                subgraph.clear()

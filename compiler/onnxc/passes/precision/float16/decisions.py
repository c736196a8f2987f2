"""Keeps wide whatever decides a shape or an index, since there the least error changes the result altogether."""

from __future__ import annotations

from collections.abc import Container, Set

from onnxc.analysis.dataflow import CASTS, Sources, all_operands, holds_floats, reachable
from onnxc.ir import Graph, Node, Value
from onnxc.passes.precision.float16.hazards import Hazards


def keep_decisions_exact(hazards: Hazards) -> None:
    """A heavy op stays wide only if decisions are all that it feeds, or one ArgMax would keep a whole model wide."""
    root, sources = hazards.root, hazards.estimate.sources
    deciding = _upstream([value for node in root.walk() for value in _deciding_operands(node)], sources)
    decisions = {value for value in deciding if _is_decision(value)}
    decisions |= {value for node in root.walk() if "gives_indices" in node.op.traits for value in node.results}
    decisions -= _returned(root, sources)
    decisions |= {value for node in root.walk() if "has_thresholds" in node.op.traits for value in node.results}
    reason = "it decides a shape or an index"
    hazards.add((value.producer for value in deciding if value.producer and _is_decision(value)), reason)
    hazards.add((node for node in root.walk() if "gives_indices" in node.op.traits), reason)
    if floats := [value for value in deciding if holds_floats(value)]:
        serving = _upstream(root.outputs, sources, stop=decisions, through_heavy=True)
        hazards.forget_walks()
        hazards.keep_exact(floats, reason, lambda node: not any(value in serving for value in node.results))


def _deciding_operands(node: Node) -> list[Value]:
    traits = node.op.traits
    if traits & {"gives_indices", "has_thresholds"}:
        return node.operands
    if not traits & {"copies_elements", "float_settings"} or node.op.key == "Where":
        return []
    params = ((node.op.input_param(slot), value) for slot, value in enumerate(node.inputs))
    return [v for p, v in params if p and v and p.type_var != node.op.outputs[0].type_var and not holds_floats(v)]


def _is_decision(value: Value) -> bool:
    """Whether it is where floats turn into something discrete."""
    if (node := value.producer) is None or "ignores_elements" in node.op.traits:
        return False
    return "gives_whole_numbers" in node.op.traits or (
        not holds_floats(value) and any(map(holds_floats, node.operands))
    )


def _upstream(
    values: list[Value], sources: Sources, stop: Container[Value] = (), *, through_heavy: bool = False
) -> Set[Value]:
    def before(value: Value) -> list[Value]:
        node = value.producer
        if value in stop or (node and "heavy" in node.op.traits and not through_heavy):
            return []
        if node and through_heavy and node.subgraphs():  # conditions, and whatever an unknown op captures
            return [*sources(value), *all_operands(node)]
        return sources(value)

    return reachable(values, before)


def _returned(root: Graph, sources: Sources) -> Set[Value]:
    """The values whose very elements are among the outputs, as the tokens of a decoding loop are."""

    def copied_from(value: Value) -> list[Value]:
        node = value.producer
        copies = sources.is_routed(value) or (node and ("copies_elements" in node.op.traits or node.op.key in CASTS))
        indices = _deciding_operands(node) if node else []
        return [source for source in sources(value) if source not in indices] if copies else []

    return reachable(root.outputs, copied_from)

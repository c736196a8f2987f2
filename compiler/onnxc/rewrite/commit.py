"""Commits a plan, which may replace the values of several nodes.

Such a plan goes before the first of those nodes, and so before every reader of a replaced value. Whatever it reads
that is computed later moves up with it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from onnxc.analysis.dataflow import all_operands
from onnxc.ir import Node, Value
from onnxc.rewrite.rule import Declined, Plan, Site

if TYPE_CHECKING:
    from onnxc.rewrite.legalizer import Legalizer
    from onnxc.rewrite.rewriter import Rewriter


def locate(site: Site, plan: Plan) -> tuple[Node, list[Node]]:
    """The node before which the plan goes, and the nodes that must move before it. Declines a cycle."""
    graph, position = site.node.graph, site.index.position
    replaced = _producers(plan.replaces)
    first = min(replaced, key=position)
    late: set[Node] = set()
    pending = [*filter(None, plan.results), *(value for node in plan.nodes for value in all_operands(node))]
    while pending:
        node = pending.pop().producer
        if node in replaced:
            raise Declined(f"the replacement depends on {node.label}, which it replaces")
        if node is not None and node.graph is graph and node not in late and position(node) > position(first):
            late.add(node)
            pending += all_operands(node)
    return first, sorted(late, key=position)


def legalized(site: Site, plan: Plan, legalizer: Legalizer) -> Plan:
    """The plan with nodes that the target allows. Raises Declined if there are none."""
    if not plan.replaces:
        return legalizer.complete(site.node, plan)
    stand_in = Node(site.node.op)
    stand_in.outputs = list(plan.replaces)  # not through the constructor, which would become their producer
    done = legalizer.complete(stand_in, plan)
    done.replaces = plan.replaces
    return done


def commit(site: Site, plan: Plan, rewriter: Rewriter, *, retype: bool) -> None:
    """The replaced values are gathered on one temporary node, which the rewriter replaces like any other."""
    if not plan.replaces:
        rewriter.replace(site.node, plan, site.target, retype=retype)
        return
    first, late = locate(site, plan)
    assert first.graph is not None
    for node in late:
        site.index.move_before(first, node)
    orphans = [_disown(value, rewriter) for value in plan.replaces]
    holder = Node(first.op, outputs=plan.replaces, name=first.name)
    holder.origin, first.origin, first.name = first.origin, None, ""
    first.graph.insert_before(first, holder)
    rewriter.replace(holder, plan, site.target, retype=retype)
    rewriter.pass_on_names(rewriter.erase_unused(orphans), plan)


def _disown(value: Value, rewriter: Rewriter) -> Value:
    """Give the producer an unused output in place of `value`, since its other outputs may keep it alive."""
    assert value.producer is not None
    orphan = Value(rewriter.model.value_names.fresh(f"{value.name}_unused"), value.type)
    value.producer.set_output(value.producer.outputs.index(value), orphan)
    return orphan


def _producers(values: Sequence[Value]) -> dict[Node, None]:
    return dict.fromkeys(value.producer for value in values if value.producer)

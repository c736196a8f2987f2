"""Turns what a rule returns into a plan, and holds it to what its kind promises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnxc.ir import Diagnostic, OnnxcError, OptionalType, SequenceType, TensorType, Type, Value, dims
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.commit import locate
from onnxc.rewrite.rule import Declined, Inapplicable, Kind, Plan, Rule, Site


class WrongRule(OnnxcError):
    """A rule's results do not fit the values that they replace."""

    @staticmethod
    def at(rule: Rule, site: Site, fault: str, remedy: str) -> WrongRule:
        place = f" ({rule.place})" if rule.place else ""
        return WrongRule(Diagnostic("wrong-rule", f"{rule.kind} {rule.name}{place} {fault}", site.node.path, remedy))


def plan_of(rule: Rule, site: Site, builder: Builder, results: Sequence[Any], replaced: Sequence[Value] = ()) -> Plan:
    """`results` stand for the `replaced` values or, without any, for the outputs of the site's node."""
    olds = replaced or site.node.outputs
    _check_count(rule, site, results, replaced)
    plan = builder.replacement(site, results, replaced)
    for number, (old, new) in enumerate(zip(olds, plan.results), 1):
        if rule.kind is not Kind.REPAIR and old and new and _conflict(old.type, new.type):
            what = f"'{old.name}'" if old.name else f"output {number}"
            if rule.builtin and _may_be_ill_formed(rule, site):
                raise Declined(f"the type of {what} does not follow from the inputs")
            remedy = "guard or mend the rule; only a `repair` may change a type or a shape"
            raise WrongRule.at(rule, site, f"changes {what} from {old.type} to {new.type}", remedy)
    if replaced:
        changed = [(old, new) for old, new in zip(replaced, plan.results) if old is not new]
        if not changed:
            raise Inapplicable("every value would be replaced by itself")
        plan.replaces, plan.results = [old for old, _ in changed], [new for _, new in changed]
        locate(site, plan)
    return plan


def _check_count(rule: Rule, site: Site, results: Sequence[Any], replaced: Sequence[Value]) -> None:
    """A rule may give an optional output that this node leaves out."""
    most = len(replaced) or max(len(site.node.outputs), len(site.node.op.outputs))
    if any(result is not None for result in results[most:]):
        raise WrongRule.at(rule, site, f"gives {len(results)} results in place of {most}", "give one for each value")


def _may_be_ill_formed(rule: Rule, site: Site) -> bool:
    """Then the model is the likelier culprit. Inference reports nothing in a branch that is never taken."""
    is_nested = site.node.graph is not None and site.node.graph.parent is not None
    return bool(site.target.inference.problems) or (is_nested and rule.kind is Kind.REWRITE)


def _conflict(old: Type | None, new: Type | None) -> bool:
    """Whether the two differ in a part that both know."""
    if old is None or new is None or old == new:
        return False
    if isinstance(old, TensorType) and isinstance(new, TensorType):
        if old.dtype and new.dtype and old.dtype != new.dtype:
            return True
        if old.shape is None or new.shape is None:
            return False
        pairs = zip(old.shape, new.shape)
        return len(old.shape) != len(new.shape) or any(
            one is not None and other is not None and dims.differ(one, other) for one, other in pairs
        )
    if isinstance(old, SequenceType | OptionalType) and isinstance(new, type(old)):
        return _conflict(old.element, new.element)
    return type(old) is not type(new)

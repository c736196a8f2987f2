"""Rules out a rule by the guards that read only its root's types and attributes, without matching.

The answer holds for every node of that kind, so a model of many layers asks once.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onnxc.analysis.strict import FAULTS
from onnxc.ir import Node, OnnxcError, Value
from onnxc.pat.data import truth
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.functions import FUNCTIONS
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Comprehension, Form, Name, Term, conjuncts, is_form, options
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.helpers import takes_builder
from onnxc.rewrite.rule import Declined, Site

_OF_TYPES = frozenset(["dtype", "shape", "rank", "dim", "size", "is_float", "is_int", "is_signed"])
"""They read only the type of their first argument."""
_OF_DATA = frozenset(["len", "is_static", "opset", "has_op"])
"""They take a builder, but ask it nothing that varies from node to node."""


def is_screened_out(scope: Scope, site: Site) -> bool:
    """Whether a guard fails however the root is matched."""
    root = scope.block.root
    calls = [(call, ref) for call in options(root.pattern) if isinstance(call, Call) and (ref := scope.op_ref(call))]
    if root.starred or scope.block.replaced or len(calls) < len([*options(root.pattern)]):
        return False
    results = dict(zip((target.id for target in root.targets), site.node.outputs))
    ways = (way for call, ref in calls if ref.key == site.node.op.key for way in _bindings(call, site.node))
    return all(_fails(scope, site, {name: v for name, v in (way | results).items() if v is not None}) for way in ways)


def _bindings(call: Call, node: Node) -> Iterator[dict[str, Any]]:
    """What the call's own names would be, for each order of the inputs."""
    attrs = {_name(term): node.attrs[key.id].value for key, term in call.keywords if key.id in node.attrs}
    names = [] if any(is_form(term, "spread") for term in call.args) else [*map(_name, call.args)]
    yield attrs | dict(zip(names, node.inputs))
    if "commutative" in node.op.traits and len(node.inputs) == 2:
        yield attrs | dict(zip(names, node.inputs[::-1]))


def _name(term: Term) -> str:
    if isinstance(term, Form) and term.op in ("?", "const", "shared"):
        return _name(term.operands[0])
    return term.id if isinstance(term, Name) else ""


def _fails(scope: Scope, site: Site, bound: dict[str, Any]) -> bool:
    evaluator = Evaluator(scope, bound, site, Builder(site.target))

    def is_false(condition: Term) -> bool:
        try:
            return _is_decided(condition, scope, bound) and not truth(evaluator.value(condition))
        except Declined:
            return True
        except (OnnxcError, *FAULTS):  # it counts on a guard before it
            return False

    block = scope.block
    required = (guard.condition for guard in block.requires if guard.keyword == "require")
    if any(is_false(part) for condition in required for part in conjuncts(condition)):
        return True
    return all(arm.guard and any(map(is_false, conjuncts(arm.guard))) for arm in block.arms)


def _is_decided(term: Term, scope: Scope, bound: dict[str, Any]) -> bool:
    """Whether it reads no more than attributes, and the types of tensors."""
    if isinstance(term, Name):
        return term.id in bound and not isinstance(bound[term.id], Value)
    if isinstance(term, Call):
        name = term.callee.id
        function = scope.module.names.get(name) or FUNCTIONS.get(name)
        if name in _OF_TYPES and function is FUNCTIONS[name] and isinstance(subject := term.args[0], Name):
            return subject.id in bound and all(_is_decided(part, scope, bound) for part in term.args[1:])
        if name not in _OF_DATA and (not callable(function) or takes_builder(function)):
            return False
    parts = filter(None, term.children())
    return not isinstance(term, Comprehension) and all(_is_decided(part, scope, bound) for part in parts)

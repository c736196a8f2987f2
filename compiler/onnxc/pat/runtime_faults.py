"""The faults of the installed onnxruntime, as its built-in target states them."""

from __future__ import annotations

from functools import cache

from onnxc.rewrite.conditions import Conditions
from onnxc.rewrite.rule import Kind, LazyRuleSet, Rule
from onnxc.schema import Registry
from onnxc.target.loader import installed_onnxruntime, load_target


def runtime_faults(registry: Registry) -> Conditions:
    """The nodes that its CPU provider rejects or computes wrongly, although it has a kernel or a body for the op."""
    name = installed_onnxruntime()

    def fetch(key: str) -> list[Rule]:
        from onnxc.pat.library import builtin_rules_for  # lark takes time to load

        return [rule for place in _places(name) for rule in builtin_rules_for(place, key) if rule.kind is Kind.ILLEGAL]

    return Conditions(name, LazyRuleSet(fetch, registry))


def runtime_detours() -> list[Rule]:
    """The ways round them that only its target has."""
    from onnxc.pat.library import builtin_rules  # lark takes time to load

    return [
        rule for place in _places(installed_onnxruntime()) for rule in builtin_rules(place) if rule.kind is Kind.ADAPT
    ]


@cache
def _places(target: str) -> list[str]:
    return [str(place) for place in load_target(target, Registry()).rules]

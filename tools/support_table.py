"""Writes docs/support.md from the dialect files and the rules.

python -m tools.support_table
"""

from __future__ import annotations

import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from onnxc.ir import Node, OpDef
from onnxc.ir.ops import op_key
from onnxc.passes.legalize.adapt_opset import OLDEST_TARGET
from onnxc.pat.library import builtin_rules
from onnxc.pat.modules import Defined
from onnxc.pat.rule import PatRule
from onnxc.pat.syntax import Call
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rule import Declined, Kind, Plan, RuleSet, Site
from onnxc.schema import Registry
from onnxc.target import Target
from onnxc.testing.rules.domains import SYMBOL_SIZES, cases_of
from onnxc.testing.rules.left_side import LeftSide
from onnxc.testing.rules.opsets import source_opsets

PAGE = Path(__file__).parent.parent / "docs" / "support.md"
_DOMAINS = {"": "The default domain", "ai.onnx.ml": "ai.onnx.ml"}
_RAISED = re.compile(r'raise Declined\(\s*"([^"]+)"')
_INTRODUCTION = f"""\
# Operator support

Every op [converts](opsets.md) to each opset from {OLDEST_TARGET}, or from 1 in `ai.onnx.ml`, and has a
decomposition, so that `--without-ops` can name it. This page lists the exceptions.
`python -m tools.support_table` writes it from the rules.

A node is also refused where a rule needs a rank, a size or an element type that is not known, or where no type of the
target holds its values.
"""


class _Support(NamedTuple):
    name: str
    lowest: int
    is_decomposed: bool
    refusals: list[str]


class _Table:
    def __init__(self) -> None:
        self.registry = Registry()
        rules = (*builtin_rules("legalize/versions"), *builtin_rules("legalize/decompose"))
        self.rules = [rule for rule in rules if rule.kind is Kind.ADAPT]
        self.rule_set = RuleSet([*self.rules, *builtin_rules("legalize/attributes")], self.registry)

    def page(self) -> str:
        return "\n".join([_INTRODUCTION, *map(self._section, _DOMAINS), self._microsoft_section()])

    def _section(self, domain: str) -> str:
        ops = [self._support(domain, name) for name in self.registry.names(domain)]
        parts = [f"## {_DOMAINS[domain]}\n"]
        if stopped := [f"{op.name} ({op.lowest})" for op in ops if op.lowest > _floor(domain)]:
            parts.append(_listing("These go no lower than the opset shown", stopped))
        parts.append(_listing("These have no decomposition", [op.name for op in ops if not op.is_decomposed]))
        return "\n".join([*parts, _refusal_table({op.name: op.refusals for op in ops})])

    def _microsoft_section(self) -> str:
        rules = {name: self._rules_for("com.microsoft", name) for name in self.registry.names("com.microsoft")}
        refusals = {name: _all_reasons(found) for name, found in rules.items() if found}
        lead = "Only these are decomposed, and only with the parameters that their rules name"
        return "\n".join(["## com.microsoft\n", _listing(lead, refusals), _refusal_table(refusals)])

    def _rules_for(self, domain: str, name: str) -> list[PatRule]:
        return [rule for rule in self.rules if any(root.key == op_key(domain, name) for root in rule.roots)]

    def _support(self, domain: str, name: str) -> _Support:
        ops = [self.registry.version(domain, name, version) for version in self.registry.versions(domain, name)]
        rules = self._rules_for(domain, name)
        samples = [sample for rule in rules for sample in self._samples(rule)]
        is_decomposed = any(rule.toward is None for rule in rules)
        handled = self._handled_by_another_rule(samples)
        reasons = [reason for reason in _all_reasons(rules) if not any(reason in text for text in handled)]
        if not is_decomposed:
            reasons += _lost_parameters(ops, rules)
        return _Support(name, self._lowest(ops, rules, samples), is_decomposed, reasons)

    def _samples(self, rule: PatRule) -> Iterator[tuple[Node, Target]]:
        """The first case of each `check`."""
        for check in rule.scope.block.checks:
            if (case := next(cases_of(check, rule.scope), None)) is None:
                continue
            opsets = source_opsets(rule, case, self.registry)
            left = LeftSide(rule.scope, case, opsets, self.registry, [], SYMBOL_SIZES[0])
            with suppress(Declined):
                yield left.build(), left.target

    def _lowest(self, ops: list[OpDef], rules: list[PatRule], samples: list[tuple[Node, Target]]) -> int:
        domain = ops[0].domain
        floor, lowest = _floor(domain), ops[-1].version
        for older, newer in reversed(list(pairwise(ops))):
            step = self.registry.facts_of(newer).steps[newer.version]
            has_rule = any(rule.toward is not None and rule.toward <= older.version for rule in rules)
            if step.needs_rule(upward=False) and not has_rule and not newer.deprecated:
                break
            lowest = older.version
        for opset in range(floor, lowest):
            for node, target in samples:
                goal = Target(target.inference, {**target.opsets, domain: opset})
                if Legalizer(goal, lambda: self.rule_set).can_legalize(node):
                    return opset
        return max(lowest, floor)

    def _handled_by_another_rule(self, samples: list[tuple[Node, Target]]) -> list[str]:
        """A rule also declines a node to leave it to its neighbour. That is no refusal."""
        found = []
        for node, target in samples:
            site = Site(node, target)
            for rule in self.rule_set.for_op(node.op):
                if isinstance(plan := rule.apply(site), Plan):
                    plan.discard()
            found += [str(reason) for _, reason in site.reasons]
        return found


def _floor(domain: str) -> int:
    return 1 if domain else OLDEST_TARGET


def _listing(lead: str, names: Iterable[str]) -> str:
    return textwrap.fill(f"{lead}: {', '.join(names)}.", 120) + "\n"


def _refusal_table(refusals: Mapping[str, list[str]]) -> str:
    """Ops that are refused for the same reasons share a row."""
    rows = defaultdict(list)
    for name, reasons in refusals.items():
        if reasons:
            rows["; ".join(reasons)].append(name)
    lines = (f"| {', '.join(names)} | {reasons} |\n" for reasons, names in rows.items())
    return "".join(["| Op | Refused when |\n|---|---|\n", *lines])


def _all_reasons(rules: list[PatRule]) -> list[str]:
    blocks = (Defined(rule.scope.block, rule.scope.module) for rule in rules)
    return list(dict.fromkeys(reason for block in blocks for reason in _reasons(block)))


def _reasons(defined: Defined) -> Iterator[str]:
    """What a block, its definitions and its helpers say when they decline."""
    block, module = defined
    yield from (require.reason for require in block.requires if require.reason)
    terms = [*(let.value for let in block.lets), *(term for arm in block.arms for term in arm.results)]
    for call in (part for term in terms for part in term.walk() if isinstance(part, Call)):
        entity = module.names.get(call.callee.id)
        if isinstance(entity, Defined):
            yield from _reasons(entity)
        elif callable(entity):
            yield from _RAISED.findall(inspect.getsource(entity))


def _lost_parameters(ops: list[OpDef], rules: list[PatRule]) -> Iterator[str]:
    for older, newer in pairwise(ops):
        if older.deprecated or newer.version <= _floor(newer.domain):
            continue
        if not any(rule.toward is not None and rule.toward < newer.version for rule in rules):
            names = [name for name in newer.attrs if not older.has_param(name)]
            names += [
                param.name for param in (*newer.inputs[len(older.inputs) :], *newer.outputs[len(older.outputs) :])
            ]
            if names:
                yield f"it uses {' or '.join(f'`{name}`' for name in names)} below {newer.version}"


def page() -> str:
    return _Table().page()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""Writes docs/support.md from the dialect files and the rules.

python -m tools.support_table
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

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
_MICROSOFT = "These are decomposed into standard ops, unless a node uses a parameter that its rule does not name."
_INTRODUCTION = """\
# Operator support

`python -m tools.support_table` writes this page from the dialect files and the rules.
[Changing opsets](opsets.md) explains the routes.

| Column | Meaning |
|---|---|
| Versions | The opsets that changed the op. |
| Down to | The lowest opset that the op reaches. Below its first version, its rules' `check` cases tell. |
| Decomposed | Whether rules write it in other ops, so that `--without-ops` can name it. |
| Refused when | What the op's rules decline, and the parameters that no rule takes below a version. |

Besides these, a node is refused where a rule needs a rank, a size or an element type that is not known, or where no
type of the target holds its values.
"""


class _Table:
    def __init__(self) -> None:
        self.registry = Registry()
        rules = (*builtin_rules("legalize/versions"), *builtin_rules("legalize/decompose"))
        self.rules = [rule for rule in rules if rule.kind is Kind.ADAPT]
        self.rule_set = RuleSet([*self.rules, *builtin_rules("legalize/attributes")], self.registry)

    def page(self) -> str:
        parts = [_INTRODUCTION]
        for domain, title in _DOMAINS.items():
            rows = [self._row(domain, name) for name in self.registry.names(domain)]
            head = ["| Op | Versions | Down to | Decomposed | Refused when |", "|---|---|---|---|---|"]
            parts.append("\n".join([f"## {title}", "", *head, *rows, ""]))
        head = ["| Op | Refused when |", "|---|---|"]
        parts.append("\n".join(["## com.microsoft", "", _MICROSOFT, "", *head, *self._microsoft_rows(), ""]))
        return "\n".join(parts)

    def _microsoft_rows(self) -> Iterator[str]:
        for name in self.registry.names("com.microsoft"):
            key = op_key("com.microsoft", name)
            if rules := [rule for rule in self.rules if any(root.key == key for root in rule.roots)]:
                reasons = (text for rule in rules for text in _reasons(Defined(rule.scope.block, rule.scope.module)))
                yield f"| {name} | {'; '.join(dict.fromkeys(reasons))} |"

    def _row(self, domain: str, name: str) -> str:
        ops = [self.registry.version(domain, name, version) for version in self.registry.versions(domain, name)]
        rules = [rule for rule in self.rules if any(root.key == op_key(domain, name) for root in rule.roots)]
        samples = [sample for rule in rules for sample in self._samples(rule)]
        decomposed = any(rule.toward is None for rule in rules)
        handled = self._handled_by_another_rule(samples)
        reasons = [reason for rule in rules for reason in _reasons(Defined(rule.scope.block, rule.scope.module))]
        reasons = [reason for reason in dict.fromkeys(reasons) if not any(reason in text for text in handled)]
        if not decomposed:
            reasons += _lost_parameters(ops, rules)
        cells = [name, ", ".join(str(op.version) for op in ops), self._lowest(ops, rules, samples)]
        return f"| {' | '.join(map(str, [*cells, 'yes' if decomposed else '', '; '.join(reasons)]))} |"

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
        floor, lowest = 1 if domain else OLDEST_TARGET, ops[-1].version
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
        if older.deprecated or newer.version <= (1 if newer.domain else OLDEST_TARGET):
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

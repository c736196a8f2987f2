"""The opsets at which a rule is tested."""

from __future__ import annotations

from onnxc.ir import OpDef
from onnxc.ir.ops import split_key
from onnxc.pat.checks import names_newer_op
from onnxc.pat.rule import PatRule
from onnxc.pat.syntax import Call, Literal
from onnxc.rewrite.rule import Kind, OpRef
from onnxc.schema import Registry, Step
from onnxc.testing.rules.domains import Case

USUAL_OPSET = 21
"""Where bare ops are tested, unless they or what the rule emits came later."""
OLDEST_TARGET = 7


def _source_ops(rule: PatRule) -> list[OpRef]:
    """Those that the opset of the left side must have."""
    block = rule.scope.block
    terms = [statement.pattern for statement in block.matches]
    if rule.kind is not Kind.ADAPT:
        terms += [*(let.value for let in block.lets), *(term for arm in block.arms for term in arm.results)]
    refs = [ref for term in terms for t in term.walk() if isinstance(t, Call) and (ref := rule.scope.op_ref(t))]
    return [*refs, *rule.roots]


def source_opsets(rule: PatRule, case: Case, registry: Registry) -> dict[str, int]:
    opsets = {"": USUAL_OPSET}
    for ref in _source_ops(rule):
        domain, name = split_key(ref.key)
        opsets[domain] = max(opsets.get(domain, 1), registry.bare_versions(domain, name)[-1 if domain else 0])
    for ref in rule.roots:
        domain, name = split_key(ref.key)
        if not ref.version:  # a bare op is never built at a version from before it was extended
            extended = [v for v, step in registry.facts(domain, name).steps.items() if step is Step.EXTENDED]
            opsets[domain] = max(opsets[domain], *(v for v in [0, *extended] if v <= _bare_opset(domain, registry)))
    domain, name = split_key(rule.roots[0].key)
    if version := rule.roots[0].version:
        opsets[domain] = _opset_of(domain, name, version, registry)
    if isinstance(chosen := case.get("opset"), Literal) and isinstance(chosen.value, int):
        opsets[domain if version else ""] = chosen.value
    return opsets


def needs_newer_onnx(rule: PatRule, registry: Registry) -> bool:
    """Whether the rule or its checks name an op, a version or an opset that the installed onnx lacks."""
    block, newest = rule.scope.block, registry.newest_opset("") or 0
    settings = [term for check in block.checks for key, term in check.domains if key.id in ("opset", "target")]
    opsets = [part.value for term in settings for part in term.walk() if isinstance(part, Literal)]
    opsets += [first for ref in _source_ops(rule) for first in registry.versions("", ref.key)[:1]]
    for root in rule.roots:
        steps = registry.facts(*split_key(root.key)).steps
        opsets += [v for v, step in steps.items() if step is Step.EXTENDED and v <= _bare_opset("", registry)]
    is_late = any(isinstance(opset, int) and opset > newest for opset in opsets)
    return is_late or names_newer_op(rule.scope, registry)


def target_opsets(rule: PatRule, case: Case, root: OpDef, source: dict[str, int], registry: Registry) -> dict[str, int]:
    if isinstance(chosen := case.get("target"), Literal) and isinstance(chosen.value, int):
        opset = chosen.value
    else:
        opset = _opset_of(root.domain, root.name, rule.toward, registry) if rule.toward else source[root.domain]
    return source | {root.domain: opset if root.domain or rule.kind is not Kind.ADAPT else max(opset, OLDEST_TARGET)}


def _bare_opset(domain: str, registry: Registry) -> int:
    return registry.dialects[domain].bare_opset or 0


def _opset_of(domain: str, name: str, version: int, registry: Registry) -> int:
    """The lowest opset that selects a version, but one that runtimes load if there is such."""
    last = min((v - 1 for v in registry.versions(domain, name) if v > version), default=OLDEST_TARGET)
    return version if domain else max(version, min(OLDEST_TARGET, last))

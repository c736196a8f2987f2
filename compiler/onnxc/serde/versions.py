"""Decides which version of its op a lifted node was written for."""

from __future__ import annotations

from onnxc.ir import Node, OpDef
from onnxc.schema import Registry, Step
from onnxc.schema.signature import form_misfits, value_misfits


def best_version(node: Node, opset: int | None, registry: Registry) -> OpDef:
    """The imported version if the node fits it, else the nearest version that it fits.

    Where the versions that fit differ in meaning there is no one right reading. The node then stays as
    imported, for the verifier to refuse.
    """
    imported = node.op
    domain, name = imported.domain, imported.name
    if imported.known and (not registry.is_strict(domain) or _fits(node, imported, registry)):
        return imported
    if opset is None and not domain:
        return imported  # with no default import, nothing says which meanings were intended
    versions = sorted(registry.versions(domain, name), key=lambda v: abs(v - (opset or 1)))
    candidates = [registry.version(domain, name, version) for version in versions]
    fitting = [op for op in candidates if _fits(node, op, registry)]
    if not fitting:
        return imported if imported.known or not candidates else candidates[0]
    older = [op for op in fitting if op.version <= (opset or 0)]
    newer = [op for op in fitting if op.version > (opset or 0)]
    if older and newer and Step.MEANING in registry.steps_between(domain, name, older[0].version, newer[0].version):
        return imported
    return (older or newer)[0]


def _fits(node: Node, op: OpDef, registry: Registry) -> bool:
    if _is_withdrawn(op, registry) or any(form_misfits(node, op)):
        return False
    return not node.attrs or not any(value_misfits(node, op, registry.facts_of(op)))


def _is_withdrawn(op: OpDef, registry: Registry) -> bool:
    """A deprecated version that ends an op's life, unlike one that a later version corrects."""
    return op.deprecated and registry.versions(op.domain, op.name)[-1] == op.version

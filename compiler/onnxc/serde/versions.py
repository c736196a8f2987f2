"""Decides which version of its op a lifted node was written for."""

from __future__ import annotations

from onnxc.ir import Arity, Node, OpDef
from onnxc.schema import Registry, Step
from onnxc.schema.signature import fits_form, form_misfits

OLDEST_IN_USE = 7
"""Runtimes load no default-domain opset before this one."""


def best_version(node: Node, opset: int | None, registry: Registry) -> OpDef:
    """The imported version if the node fits it, else the nearest version that it fits.

    Where the versions that fit differ in meaning there is no one right reading. The node then stays as
    imported, for the verifier to refuse.
    """
    imported = node.op
    if imported.known and (not registry.is_strict(imported.domain) or _fits(node, imported, registry)):
        return imported
    if not opset:
        return imported  # nothing says which meanings were intended, until repair finds the import
    if not registry.is_strict(imported.domain):
        return registry.select(imported.domain, imported.name, opset) or imported
    fitting = readings(node, opset, registry)
    # The model says which meaning it wants, if a version with that meaning can hold the node.
    if imported.known and (alike := [op for op in fitting if read_alike(node, imported, op, registry)]):
        return alike[0]
    return fitting[0] if fitting and all(read_alike(node, fitting[0], op, registry) for op in fitting) else imported


def readings(node: Node, opset: int, registry: Registry) -> list[OpDef]:
    """The versions that the node may have been written for, nearest to `opset` first, the older before the newer."""
    domain, name = node.op.domain, node.op.name
    versions = sorted(registry.versions(domain, name), key=lambda version: (version > opset, abs(version - opset)))
    fitting = [op for version in versions if _fits(node, op := registry.version(domain, name, version), registry)]
    first_in_use = None if domain or opset < OLDEST_IN_USE else registry.select(domain, name, OLDEST_IN_USE)
    if first_in_use is None:
        return fitting
    in_use = [op for op in fitting if op.version >= first_in_use.version]
    # The first versions left much optional, so a node that merely lacks a parameter would fit them by accident.
    return in_use if in_use or _only_lacks(node) else fitting


def read_alike(node: Node, one: OpDef, other: OpDef, registry: Registry) -> bool:
    """Whether a node that fits both versions computes the same in both."""
    if "same_form_same_meaning" in one.traits or ("only_options_changed" in one.traits and _is_plain(node, one)):
        return True
    return {Step.MEANING, None}.isdisjoint(registry.steps_between(one.domain, one.name, one.version, other.version))


def _is_plain(node: Node, op: OpDef) -> bool:
    """Whether it uses no optional input or output."""
    sides = ((node.inputs, op.inputs), (node.outputs, op.outputs))
    return not any(value and param.arity is Arity.OPTIONAL for side in sides for value, param in zip(*side))


def _fits(node: Node, op: OpDef, registry: Registry) -> bool:
    return not _is_withdrawn(op, registry) and fits_form(node, op, registry.facts_of(op))


def _only_lacks(node: Node) -> bool:
    return all(misfit.code.startswith("missing-") for misfit in form_misfits(node, node.op))


def _is_withdrawn(op: OpDef, registry: Registry) -> bool:
    """A deprecated version that ends an op's life, unlike one that a later version corrects."""
    return op.deprecated and registry.versions(op.domain, op.name)[-1] == op.version

"""Turns a table of onnxruntime's kernels into the entries of a target's `[ops]`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TypeAlias

from onnxc.diagnostics import UsageError
from onnxc.ir import DType, OpDef
from onnxc.ir.ops import split_key
from onnxc.ir.types import dtype_of_kind
from onnxc.runtime.kernel_tables import Kernel, Table, full_name, kernel_table
from onnxc.schema import Registry
from onnxc.target.description import OpTypes

Entries: TypeAlias = dict[str, OpTypes | None]

_LOWEST_OPSET = 7


def installed_ops(provider: str, registry: Registry) -> Entries:
    """Empty unless the installed onnxruntime has the provider, and can list its kernels here."""
    try:
        table = kernel_table(full_name(provider)) if find_spec("onnxruntime") else {}
    except UsageError:
        return {}
    newest = {domain: registry.newest_opset(domain) or 1 for domain in ("", "ai.onnx.ml", "com.microsoft")}
    return {key: types for entries in op_entries(table, newest, registry).values() for key, types in entries.items()}


def op_entries(
    table: Table, newest: Mapping[str, int], registry: Registry, *, widens_f16: bool = False
) -> dict[str, Entries]:
    """For each op, the entry of its newest version, and of each older one for which that would be wrong.

    `newest` has the last opset of each domain that counts. With `widens_f16`, a float32 kernel serves float16 too.
    """
    found: dict[str, Entries] = {}
    for key in sorted(table, key=split_key):
        domain, name = split_key(key)
        if domain in newest:
            opsets = range(1 if domain else _LOWEST_OPSET, newest[domain] + 1)
            selected = dict.fromkeys(registry.select(domain, name, opset) for opset in opsets)
            types = {op: _types(op, table[key], widens_f16) for op in selected if op and not op.deprecated}
            usual = next((each for each in reversed(types.values()) if each is not None), {})
            found[key] = {key: usual} | {str(op): own for op, own in types.items() if not _agree(op, own, usual)}
    return found


def _types(op: OpDef, kernels: Sequence[Kernel], widens_f16: bool) -> OpTypes | None:
    """Of the parameters for which the kernels take less than the schema allows. None if no kernel serves the op."""
    if not (serving := [kernel.kinds for kernel in kernels if kernel.serves(op)]):
        return None
    found = {}
    for param in {param.type_var: param for param in reversed((*op.inputs, *op.outputs))}.values():
        lists = [kinds.get(param.type_var) or kinds.get(param.name) or param.kinds for kinds in serving]
        dtypes = {dtype for kinds in lists for kind in kinds if (dtype := dtype_of_kind(kind))}
        dtypes |= {DType.f16} if widens_f16 and DType.f32 in dtypes else set()
        if not _allowed(op, param.name) <= dtypes:
            found[param.name] = _allowed(op, param.name) & dtypes
    return dict(sorted(found.items()))


def _allowed(op: OpDef, name: str) -> frozenset[DType]:
    kinds = [kind for param in (*op.inputs, *op.outputs) if param.name == name for kind in param.kinds]
    return frozenset(filter(None, map(dtype_of_kind, kinds)))


def _agree(op: OpDef, own: OpTypes | None, usual: OpTypes) -> bool:
    allowed = {name: _allowed(op, name) for name in (*(own or ()), *usual)}
    return own is not None and all(own.get(n, all_) == usual.get(n, all_) & all_ for n, all_ in allowed.items())

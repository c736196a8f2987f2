"""Ops that no opset has, but whose meaning a built-in dialect declares."""

from __future__ import annotations

from onnxc.ir import Node, OpDef
from onnxc.schema import Registry
from onnxc.schema.signature import form_misfits

PREFIX = "leftover."
ATEN, EXPERIMENTAL, MMLAB = f"{PREFIX}aten", f"{PREFIX}experimental", f"{PREFIX}mmlab"

_DIALECTS = {"": EXPERIMENTAL, "aten": ATEN, "org.pytorch.aten": ATEN, "mmcv": MMLAB, "mmdeploy": MMLAB}


def imported_domains(registry: Registry) -> list[str]:
    """The dialects that a model can name. Those of leftovers are only read into."""
    return [domain for domain in registry.dialects if not domain.startswith(PREFIX)]


def leftover_op(node: Node, registry: Registry) -> OpDef | None:
    """The op that the node names. It may yet be another one of that name, with other parameters."""
    op = node.op
    dialect, name = _DIALECTS.get(op.domain), op.name
    if dialect is None:
        return None
    if name == "ATen":
        dialect, name = ATEN, str(node.attr("operator"))
    elif name.startswith("MMCV"):  # mmcv's first exports gave no domain
        dialect = MMLAB
    meant = registry.select(dialect, name, 1)
    return None if meant is None or (op.known and not any(form_misfits(node, op))) else meant

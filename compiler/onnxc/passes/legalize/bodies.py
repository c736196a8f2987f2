"""Keeps out the valid nodes for which a schema's function body is not, since onnx.checker expands that body."""

from __future__ import annotations

from onnxc.ir import DType, Node
from onnxc.target import Cause, Constraint, Reason, Target

_DEFAULTS_LOST_SINCE = 13
_SOUND_SINCE = 29


class SoundBodies(Constraint):
    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        op = node.op
        if "unsound_body" not in op.traits or op.version >= _SOUND_SINCE or node.depends_on_caller:
            return None
        if any(value.dtype not in (None, DType.f32) for value in node.operands):
            return Reason(Cause.TYPE, f"the body of {op} is only for f32")
        if op.version >= _DEFAULTS_LOST_SINCE and op.attrs.keys() - node.attrs.keys():
            return Reason(Cause.FORM, f"the body of {op} needs every attribute to be given")
        return None

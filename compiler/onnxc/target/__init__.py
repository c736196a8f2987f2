"""Legality: which nodes the model may hold."""

from onnxc.target.op_sets import OpsOfOpsets, WithoutOps
from onnxc.target.target import Cause, Constraint, Reason, Target

__all__ = ["Cause", "Constraint", "OpsOfOpsets", "Reason", "Target", "WithoutOps"]

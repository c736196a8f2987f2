"""Legality: which nodes the model may hold."""

from onnxc.target.op_sets import OpsOfOpsets, StandardOps, WithoutOps
from onnxc.target.target import Cause, Constraint, Reason, Target

__all__ = ["Cause", "Constraint", "OpsOfOpsets", "Reason", "StandardOps", "Target", "WithoutOps"]

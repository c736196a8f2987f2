"""Groups of nodes that a toolchain may get wrong together, although it runs each of them alone."""

from onnxc.testing.probe.groups import attention, integers, neighbours, quantized
from onnxc.testing.probe.groups.catalog import GROUPS, Group

__all__ = ["GROUPS", "Group", "attention", "integers", "neighbours", "quantized"]

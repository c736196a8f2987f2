"""What the steps for tokens ask of dims."""

from __future__ import annotations

from onnxc.extend import Builder, Value, builds, shapes


@builds
def is_as_long(build: Builder, mask: Value, x: Value) -> bool:
    """Whether the two have one length on axis 1, or the model gives their lengths one name."""
    return mask.shape is not None and x.shape is not None and shapes.are_namesakes(mask.shape[1], x.shape[1])

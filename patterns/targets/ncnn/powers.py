"""ncnn raises to a power through a logarithm, which is NaN from 0 down."""

from __future__ import annotations

from onnxc.extend import Builder, Value, builds


@builds
def is_positive(build: Builder, x: Value) -> bool:
    """A NaN does not count against it, since its power is NaN anyway."""
    return build.bounds(x).low > 0

"""What the rules that find and mend faults ask of a node."""

from __future__ import annotations

from onnxc.extend import Builder, Rest, TensorType, Value, builds


@builds
def may_have_rank(build: Builder, y: Value, rank: int) -> bool:
    """False if the model records another rank for the result, which shows that its author meant something else."""
    recorded = y.declared.shape if isinstance(y.declared, TensorType) else None
    return recorded is None or len(recorded) == rank


@builds
def axes_of_size(build: Builder, x: Value, size: int) -> list[int]:
    return [axis for axis, dim in enumerate(x.shape or ()) if dim == size]


@builds
def wide_axes(build: Builder, x: Value, axes: Value | list[int]) -> list[int]:
    """Those of the axes whose size is known not to be 1."""
    listed = build.data(axes).ravel().tolist() if isinstance(axes, Value) else axes
    dims = x.shape or ()
    return [axis for axis in listed if -len(dims) <= axis < len(dims) and _is_never_one(dims[axis])]


@builds
def has_free_plane(build: Builder, x: Value) -> bool:
    """Whether it has at least two axes after the channels, and none of them has a fixed size."""
    plane = (x.shape or ())[2:]
    return len(plane) > 1 and not any(isinstance(dim, int) for dim in plane)


def is_given(rest: Rest, name: str) -> bool:
    """Whether the node spells the parameter out, even if only as its default."""
    return name in rest.given


def _is_never_one(dim: object) -> bool:
    return isinstance(dim, int) and dim != 1

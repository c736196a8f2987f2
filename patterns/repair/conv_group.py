"""What a convolution's channel counts say about its group."""

from __future__ import annotations

from onnxc.extend import Builder, Channels, TensorType, Value, builds


@builds
def channels(build: Builder, x: Value, w: Value, bias: Value | None = None) -> Channels:
    return Channels.of_conv(x, w, bias)


@builds
def offsets(build: Builder, x: Value, w: Value, offset: Value) -> Channels:
    return Channels.of_offsets(x, w, offset)


@builds
def channels_transposed(build: Builder, x: Value, w: Value, bias: Value | None, y: Value | None = None) -> Channels:
    """Given the result `y`, its recorded shape counts as well."""
    recorded = y.declared.shape if y and isinstance(y.declared, TensorType) else None
    return Channels.of_transposed(x, w, bias, recorded[1] if recorded and len(recorded) > 1 else None)


def fits(group: int, counts: Channels) -> bool:
    return counts.fits(group)


def only_group(counts: Channels) -> int | None:
    """None where no group fits, or several do."""
    groups = counts.groups() or []
    return groups[0] if len(groups) == 1 else None


def verdict(group: int, counts: Channels, name: str = "group") -> str:
    return counts.verdict(name, group)

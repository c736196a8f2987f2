"""Gathers that read one tensor."""

from __future__ import annotations

from onnxc.extend import Builder, Value, builds


@builds
def other_lookups(build: Builder, x: Value, y: Value) -> int:
    """How many Gathers of `x` there are beside the one that gives `y`."""
    return sum(slot == 0 and user.op.key == "Gather" and user.result is not y for user, slot in x.uses)


@builds
def copied(build: Builder, x: Value, times: int) -> Value:
    """Copies that are equally far from `x` would be merged again."""
    for _ in range(times):
        x = build.op("Max", x, x)
    return x

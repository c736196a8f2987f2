"""Keeps a pass from breaking a model on the installed onnxruntime, where no target says what to keep to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from onnxc.pat.runtime_faults import runtime_detours
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.blockers import Blocker
from onnxc.rewrite.conditions import Conditions


@contextmanager
def avoiding_new_faults(compilation: Compilation) -> Iterator[None]:
    """Afterwards, rewrites the nodes that the runtime gets wrong in a way in which it got none wrong before."""
    if compilation.toolchain:
        yield
        return
    faults = compilation.runtime_faults
    for root, target in compilation.targets():
        faults = faults.tolerating(root.walk(), target)
    yield
    for blocker in work_around(compilation, faults):
        message = f"the result holds {blocker.node.op}, but {blocker.reason}"
        compilation.warn("runtime-fault", message, blocker.node.path, "give --target=onnxruntime to run it there")


def work_around(compilation: Compilation, faults: Conditions) -> list[Blocker]:
    """Returns the nodes that have no other form."""
    blockers = []
    for root, target in compilation.targets():
        if any(faults.why_illegal(node, target) for node in root.walk()):
            legalizer = compilation.legalizer(target.constrained(faults), first=runtime_detours())
            left = legalizer.run(root, compilation.rewriter)
            blockers += [blocker for blocker in left if faults.why_illegal(blocker.node, target)]
    return blockers

"""Applies the workarounds that a target file lists. That comes last, since any clean-up would undo them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from onnxc.diagnostics import Diagnostic, OnnxcError, did_you_mean
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.ir_version import settle_initializers
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.equivalents import OWN_NAMES, Equivalents
from onnxc.rewrite.inliner import drop_unused_imports
from onnxc.target.workaround import Workaround


@dataclass(frozen=True)
class WorkAround(Pass):
    name = "work-around"

    workarounds: tuple[Workaround, ...] = ()

    def run(self, compilation: Compilation) -> None:
        known = [*OWN_NAMES, *compilation.rule_names()]
        for name in [each.by for each in self.workarounds if each.by not in known]:
            remedy = did_you_mean(name, known) or "give its rule with --patterns, or learn the target again"
            raise OnnxcError(Diagnostic("bad-target", f"a workaround is by '{name}', which is not known", "", remedy))
        apply_workarounds(compilation, self.workarounds)


def equivalents_in(compilation: Compilation) -> Equivalents:
    barriers = compilation.builtin_rules("confirm/barriers.pat")
    return Equivalents(compilation.rewriter, compilation.target(), compilation.legalizer, barriers)


def apply_workarounds(compilation: Compilation, workarounds: Iterable[Workaround]) -> list[int]:
    """Gives the number of nodes that each changed."""
    counts = []
    for workaround in workarounds:
        compilation.refresh()
        counts.append(equivalents_in(compilation).apply(workaround))
    drop_unused_imports(compilation.model, set(compilation.model.opsets))
    settle_initializers(compilation.rewriter)
    return counts

"""fix-conv-group: derive a convolution's group from its shapes."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.verifier.problems import Mend
from onnxc.analysis.verifier.verifier import Verifier
from onnxc.passes.repair.calls import inline_where_calls_differ
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Effect, Pass

RULES = "repair/conv_group.pat"


@dataclass(frozen=True)
class FixConvGroup(Pass):
    name = "fix-conv-group"
    effect = Effect.REPAIRS
    mends = Mend.GROUP

    def run(self, compilation: Compilation) -> None:
        model = compilation.model
        if not any("convolution" in node.op.traits for node in model.walk()):
            return
        if model.functions:
            problems = Verifier(compilation.infer()).problems()
            inline_where_calls_differ(compilation, [problem for problem in problems if problem.code == "conv-group"])
        compilation.apply(compilation.builtin_rules(RULES))

"""decompose: write the named ops in other ones, at the same opset."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.verifier.leftovers import imported_domains
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, OnnxcError
from onnxc.ir.ops import op_key, split_key
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.whole_model import legalize_model
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.new_faults import avoiding_new_faults
from onnxc.pipeline.pass_base import Pass
from onnxc.target import WithoutOps


@dataclass(frozen=True)
class Decompose(Pass):
    name = "decompose"

    without_ops: tuple[str, ...] = ()
    allow_lossy: bool = False

    def goal(self, compilation: Compilation) -> Goal:
        if not self.without_ops:
            remedy = "name them with --without-ops=A,B"
            raise UsageError(Diagnostic("missing-option", "decompose is not told which ops to remove", remedy=remedy))
        _check_spelling(compilation, self.without_ops)
        return Goal(constraints=(self._constraint(compilation),))

    def run(self, compilation: Compilation) -> None:
        model, excludes = compilation.model, self._constraint(compilation).excludes
        if functions := {f for f in model.functions.values() if excludes(op_key(f.domain, f.name))}:
            compilation.inline(functions.__contains__)
        with avoiding_new_faults(compilation):
            if blockers := legalize_model(compilation, model.opsets, allow_lossy=self.allow_lossy):
                remedy = "name fewer ops in --without-ops, or give an adapt rule with --patterns"
                raise OnnxcError(
                    *grouped(blockers, "cannot-decompose", lambda n: f"{n.op} cannot be removed", lambda _: remedy)
                )

    def _constraint(self, compilation: Compilation) -> WithoutOps:
        return WithoutOps({op_key(*split_key(word)) for word in self.without_ops}, compilation.registry)


def _check_spelling(compilation: Compilation, words: tuple[str, ...]) -> None:
    """An op of another domain may be named without it."""
    registry = compilation.registry
    present = dict.fromkeys(node.op.key for node in compilation.model.walk())
    for word in words:
        domain, name = split_key(word)
        is_present = any(op_key(domain, name) in (key, split_key(key)[1]) for key in present)
        if not (
            is_present
            or any(registry.versions(home, name) for home in ([domain] if domain else imported_domains(registry)))
        ):
            remedy = did_you_mean(word, [*registry.names(""), *present]) or "write another domain's op as DOMAIN.NAME"
            raise UsageError(Diagnostic("unknown-op", f"there is no op '{word}'", remedy=remedy))

"""decompose: write the ops named by --without-ops in other ones, at the same opset."""

from __future__ import annotations

from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Node, OnnxcError
from onnxc.ir.ops import op_key, split_key
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.whole_model import legalize_model
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.inliner import inline_functions


def run(compilation: Compilation) -> None:
    model, unwanted = compilation.model, _unwanted(compilation)

    def is_banned(node: Node) -> bool:
        return node.op.key in unwanted

    if functions := {f for f in model.functions.values() if op_key(f.domain, f.name) in unwanted}:
        inline_functions(compilation.rewriter, compilation.target(), functions.__contains__)
        compilation.invalidate()
    if blockers := legalize_model(compilation, model.opsets, is_banned):
        remedy = "name fewer ops in --without-ops, or give an adapt rule with --patterns"
        raise OnnxcError(
            *grouped(blockers, "cannot-decompose", lambda n: f"{n.op} cannot be removed", lambda _: remedy)
        )


def _unwanted(compilation: Compilation) -> set[str]:
    """The keys of the named ops. An op of another domain may be named without it, if no standard op has that name."""
    model, registry = compilation.model, compilation.registry
    if not compilation.options.without_ops:
        remedy = "name them with --without-ops=A,B"
        raise UsageError(Diagnostic("missing-option", "decompose is not told which ops to remove", remedy=remedy))
    present = dict.fromkeys(node.op.key for node in model.walk())
    keys = set()
    for word in compilation.options.without_ops:
        key = op_key(*split_key(word))
        if key in present or registry.versions(*split_key(key)):
            keys.add(key)
        elif namesakes := [other for other in present if split_key(other)[1] == word]:
            keys.update(namesakes)
        else:
            remedy = did_you_mean(word, [*registry.names(""), *present]) or "write another domain's op as DOMAIN.NAME"
            raise UsageError(Diagnostic("unknown-op", f"there is no op '{word}'", remedy=remedy))
    return keys

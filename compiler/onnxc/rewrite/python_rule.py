"""Rules that are Python functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from onnxc.ir import Diagnostic, Model, Node, OnnxcError, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.results import plan_of
from onnxc.rewrite.rule import Declined, Kind, OpRef, Plan, Rule, Site, discard
from onnxc.rewrite.spelling import misspelling
from onnxc.rewrite.symbolic_dims import DimEmitter
from onnxc.schema import Registry

RuleFunction: TypeAlias = Callable[[Node, Builder], Value | Sequence[Value | None] | None]


class PythonRule(Rule):
    def __init__(self, function: RuleFunction, roots: Sequence[OpRef], kind: Kind, toward: int | None = None) -> None:
        self.function = function
        self.name = getattr(function, "__name__", "python_rule")
        self.roots, self.kind, self.toward = roots, kind, toward

    def apply(self, site: Site) -> Plan | None:
        if self.is_disabled(site):
            return None
        builder = Builder(site.target)
        builder.dims = DimEmitter(builder, lambda: _operands_and_inputs(site.node))
        try:
            results: Any = self.function(site.node, builder)
            if results is not None:
                return plan_of(self, site, builder, list(results) if isinstance(results, list | tuple) else [results])
        except Declined as declined:
            site.reasons.append((self, declined))
        except OnnxcError as error:
            located = (replace(d, message=f"{self.name}: {d.message}", path=site.node.path) for d in error.diagnostics)
            raise error if error.diagnostics[0].path else OnnxcError(*located) from None
        except Exception as error:  # the user's function may raise anything
            message = f"{self.name} raised {type(error).__name__}: {error}"
            raise OnnxcError(Diagnostic("rule-failed", message, site.node.path, "correct the rule")) from error
        discard(builder.nodes)
        if builder.denied:
            site.wanted[self] = builder.denied[-1]
        return None

    def review(self, model: Model, registry: Registry) -> list[Diagnostic]:
        """A root may be an op that nothing declares, so one that the model holds is taken as meant."""
        return [
            Diagnostic("pat-unknown-op", f"{self.name} starts at '{root.key}', but there is no such op", remedy=remedy)
            for root in self.roots
            if (remedy := misspelling(root, registry)) and all(node.op.key != root.key for node in model.walk())
        ]


def _operands_and_inputs(node: Node) -> list[Value]:
    return [*node.operands, *(node.graph.root.inputs if node.graph else ())]

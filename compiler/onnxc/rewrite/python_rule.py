"""Rules that are Python functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from onnxc.ir import Diagnostic, Node, OnnxcError, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, Kind, OpRef, Plan, Rule, Site, discard

RuleFunction: TypeAlias = Callable[[Node, Builder], Value | Sequence[Value | None] | None]


class PythonRule(Rule):
    def __init__(self, function: RuleFunction, roots: Sequence[OpRef], kind: Kind, toward: int | None = None) -> None:
        self.function = function
        self.name = getattr(function, "__name__", "python_rule")
        self.roots, self.kind, self.toward = roots, kind, toward

    def apply(self, site: Site) -> Plan | None:
        builder = Builder(site.target)
        try:
            results: Any = self.function(site.node, builder)
            if results is not None:
                return builder.replacement(site, list(results) if isinstance(results, list | tuple) else [results])
        except Declined as declined:
            site.reasons.append((self, declined))
        except OnnxcError:
            raise
        except Exception as error:  # the user's function may raise anything
            message = f"{self.name} raised {type(error).__name__}: {error}"
            raise OnnxcError(Diagnostic("rule-failed", message, site.node.path, "correct the rule")) from error
        discard(builder.nodes)
        return None

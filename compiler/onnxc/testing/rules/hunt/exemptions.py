"""Inputs on which a difference is the left side's fault. patterns/testing and onnxruntime's target say which."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Model, Node, OnnxcError, TensorType, Value
from onnxc.pat.library import builtin_rules
from onnxc.pat.runtime_faults import runtime_faults
from onnxc.rewrite import literals
from onnxc.rewrite.rule import RuleSet, Site
from onnxc.runtime.backends.base import RunError
from onnxc.serde import lift
from onnxc.target import Target
from onnxc.testing.rules.program import Program


class Exemptions:
    def __init__(self, helpers: RuleSet) -> None:
        self.helpers = helpers
        self.undefined = RuleSet(builtin_rules("testing/undefined.pat"), helpers.registry)
        self.inexact = RuleSet(builtin_rules("testing/runtimes.pat"), helpers.registry)
        self.faults = runtime_faults(helpers.registry)

    def reason(self, left: Program, feeds: Mapping[str, Any], *, is_loud: bool) -> str | None:
        """Why the left side is no oracle here. If the right side fails to run (`is_loud`), it must be undefined."""
        undefined = next(self._reasons(left, feeds, self.undefined), None)
        if undefined or is_loud:
            return undefined
        return next(self._reasons(left, feeds, self.inexact), None) or self.runtime_fault(left, feeds)

    def runtime_fault(self, left: Program, feeds: Mapping[str, Any]) -> str | None:
        """A condition of the installed onnxruntime's target that the left side breaks."""
        reason = next(self._reasons(left, feeds, self.faults.rules), None)
        return reason and f"on {self.faults.name}, {reason}"

    def _reasons(self, program: Program, feeds: Mapping[str, Any], rules: RuleSet) -> Iterator[str]:
        model = lift(program.proto, self.helpers.registry)
        suspects = [(node, rule) for node in model.graph for rule in rules.for_op(node.op)]
        if not suspects:
            return
        for value in model.graph.inputs:
            if value.dtype:
                value.type = value.declared = TensorType(value.dtype, feeds[value.name].shape)
        target = Target(Inference(model, self.helpers.registry), model.opsets)
        target.inference.run()
        data = self._data(model, [value for node, _ in suspects for value in node.operands], feeds)
        for node, rule in suspects:
            inputs = [value and (literals.constant(data[value]) if value in data else value) for value in node.inputs]
            known = Node(node.op, inputs, node.attrs, [value and Value() for value in node.outputs])
            target.inference.node(known)
            with suppress(OnnxcError):  # a guard may raise on a malformed node, and then it excuses nothing
                yield from filter(None, [rule.why_illegal(Site(known, target, lambda _: True))])

    def _data(self, model: Model, wanted: list[Value], feeds: Mapping[str, Any]) -> dict[Value, Any]:
        """What the values hold at run time, so that the rules can read them as constants."""
        data = {value: feeds[value.name] for value in model.graph.inputs}
        computed = [value for value in dict.fromkeys(wanted) if value.producer]
        while computed:
            pruned = lift(Program(model, self.helpers).proto, self.helpers.registry)
            by_name = {value.name: value for value in pruned.graph.values()}
            pruned.graph.outputs = [by_name[value.name] for value in computed]
            for node in reversed(list(pruned.graph)):
                if not any(value.is_used for value in node.results):
                    pruned.graph.erase(node)
            (outcome,) = Program(pruned, self.helpers).run([feeds])
            if not isinstance(outcome, RunError):
                data |= zip(computed, outcome)
                break
            computed.pop()  # the last may lie beyond a node that fails
        return {value: array for value, array in data.items() if isinstance(array, np.ndarray)}

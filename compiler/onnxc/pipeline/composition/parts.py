"""Mends the two models, and brings them to the same opsets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.ir import Model
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.manager import run_pipeline
from onnxc.pipeline.options import Options
from onnxc.pipeline.planning import plan_pipeline
from onnxc.pipeline.report import in_model
from onnxc.serde.duplicate import duplicate

_OLDEST_TARGET = 7
_INHERITED = ("allow_lossy", "assume", "tolerance", "verify", "werror")
"""All other settings are for the joined model."""


class Part(NamedTuple):
    """`name` is what messages call the model."""

    name: str
    compilation: Compilation

    @property
    def model(self) -> Model:
        return self.compilation.model


def aligned(first: Part, second: Part) -> tuple[Part, Part]:
    """Copies of both, at the opsets that were asked for, or else the newer, or else the older."""
    refusals = []
    for opsets in _choices(first, second):
        try:
            return _adapted(first, opsets), _adapted(second, opsets)
        except OnnxcError as error:
            refusals.append(error)
    raise refusals[0]


def _choices(first: Part, second: Part) -> Iterator[dict[str, int]]:
    """For the domains whose ops both models use, at different versions."""
    options, domains = first.compilation.options, sorted(used_domains(first.model) & used_domains(second.model))
    pairs = {domain: sorted(part.model.opsets[domain] for part in (first, second)) for domain in domains}
    pairs = {domain: pair for domain, pair in pairs.items() if pair[0] != pair[1]}
    for domain, (older, newer) in pairs.items():
        if domain not in first.compilation.registry.dialects:
            message = f"the models import '{domain}' at {older} and at {newer}, and nothing tells how those differ"
            raise OnnxcError(Diagnostic("cannot-compose", message, remedy="describe its ops with --dialect"))
    asked = {**options.domain_opsets, **({"": options.opset} if options.opset else {})}
    choices = [{domain: asked.get(domain, pair[end]) for domain, pair in pairs.items()} for end in (1, 0)]
    if "" in pairs and not options.opset:  # one model may not go up, and the other not all the way down
        choices += [choices[0] | {"": opset} for opset in range(pairs[""][1] - 1, pairs[""][0] - 1, -1)]
    for index, opsets in enumerate(choices):
        if opsets not in choices[:index]:
            yield opsets | ({"": max(opsets[""], _OLDEST_TARGET)} if "" in opsets else {})


def used_domains(model: Model) -> set[str]:
    """Those of its ops. The version of a function's domain means nothing."""
    return {node.op.domain for node in model.walk() if not model.callee(node)} & model.opsets.keys()


def _adapted(part: Part, opsets: Mapping[str, int]) -> Part:
    own = part.compilation.options
    moved = {domain: opset for domain, opset in opsets.items() if opset != part.model.opsets[domain]}
    options = Options(**{name: getattr(own, name) for name in _INHERITED})
    options = replace(options, opset=moved.pop("", None), domain_opsets=moved, verify=own.verify and bool(opsets))
    fork = part.compilation.fork(duplicate(part.model), options)
    fork.user_rules = [rule for rule in fork.user_rules if rule.kind not in GREEDY_KINDS]
    try:
        run_pipeline(fork, plan_pipeline("repair,adapt-opset", options))
    except OnnxcError as error:
        raise type(error)(*in_model(part.name, error.diagnostics)) from None
    return Part(part.name, fork)

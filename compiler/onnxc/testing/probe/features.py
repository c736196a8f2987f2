"""The facts about a node by which good cases can be told from bad ones.

Each is an expression of the pattern language, and is evaluated as one, so a condition means in a target file exactly
what it meant when it was measured.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onnx import ModelProto

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Arity, AttrKind, OpDef
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.matcher import Matcher
from onnxc.pat.modules import Loader
from onnxc.pat.roots import search
from onnxc.pat.rule import rules_of
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Source
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, Site
from onnxc.schema import Registry
from onnxc.serde import lift
from onnxc.target import Target
from onnxc.testing.probe.case import SUBJECT
from onnxc.testing.probe.cases import Subject

_OF_DATA = ("grows_by_whole_factors", "is_padded", "is_padded_unevenly", "is_past_an_end", "rounds_sizes", "shrinks")
_HELPERS = (*_OF_DATA, "is_output", "is_whole", "omits_a_default", "omits_an_output", "spells_a_default")
_NAME = re.compile(r'"[^"]*"|(?<![\w.])([A-Za-z_]\w*)\b(?!\()')
_WORDS = frozenset({"and", "or", "not", "in", "none", "inf", "y", "ys"})
_READS_DATA = re.compile(rf"\b(array|item|elements|{'|'.join(_OF_DATA)})\(")
_LIKELY, _USUAL, _UNLIKELY = 0.8, 1.0, 1.3


@dataclass(frozen=True)
class Feature:
    text: str
    needs: tuple[str, ...]
    """The optional parameters without which it has no value."""
    cost: float
    """How reluctant the learner is to use it."""

    @cached_property
    def reads_data(self) -> bool:
        return bool(_READS_DATA.search(self.text))


class Absent:
    """The value of a feature whose parameter is not given. None stands for one that is not known."""


def names_in(text: str) -> set[str]:
    return set(filter(None, _NAME.findall(text)))


def heading(op: OpDef, names: set[str], registry: Registry) -> str:
    """The lines of a rule that match any node of the op, and bind these names."""
    parts = []
    if op.inputs and op.inputs[-1].arity is Arity.VARIADIC:
        if op.inputs[-1].name in names:
            parts = [param.name + "?" for param in op.inputs[:-1]] + [f"*{op.inputs[-1].name}"]
        else:
            parts = [param.name + "?" if param.name in names else "_" for param in op.inputs[:-1]] + ["*_"]
    keywords = [name for name in (*(() if parts else op.input_index), *op.attrs) if name in names]
    parts += [f"{name}={name}{'?' * _is_optional(op, name)}" for name in keywords]
    ref = op.name if op.version in registry.bare_versions(op.domain, op.name) else str(op)
    call = f"{ref}({', '.join([*parts, '**rest'])})"
    if "ys" in names:
        return f"  match *ys = {call}\n" + "  let y = ys[0]\n" * ("y" in names)
    return f"  match {'y = ' * ('y' in names)}{call}\n"


class Features:
    def __init__(self, features: list[Feature], matches: str, registry: Registry) -> None:
        """`matches` has the lines of a rule that bind the features' names."""
        self.all, self._matches, self._registry = features, matches, registry

    @classmethod
    def of_op(cls, subject: Subject, op: OpDef, settings: set[str], registry: Registry) -> Features:
        """`settings` names the inputs whose elements say what the op does."""
        names = {*op.input_index, *op.attrs, *_WORDS}
        found = dict([*_general(op, settings, registry), *((text, _USUAL) for text in subject.features)])
        features = [Feature(text, _needs(op, text), found[text]) for text in found if names_in(text) <= names]
        return cls(features, heading(op, names, registry), registry)

    def site(self, proto: ModelProto) -> Site:
        """The node under test, with its types inferred."""
        model = lift(proto, self._registry)
        inference = Inference(model, self._registry)
        inference.run()
        return Site(next(node for node in model.graph if node.name == SUBJECT), Target(inference, model.opsets))

    def values(self, site: Site) -> list[Any]:
        bound = next(iter(search(Matcher(self._scope))(site))).bound
        evaluator = Evaluator(self._scope, bound, site, Builder(site.target))
        values: list[Any] = []
        for feature, arm in zip(self.all, self._scope.block.arms):
            assert arm.guard is not None
            try:
                is_absent = any(bound.get(name) is None for name in feature.needs)
                values.append(Absent if is_absent else evaluator.value(arm.guard))
            except Declined:
                values.append(None)
        return values

    @cached_property
    def _scope(self) -> Scope:
        """That of a rule whose guards are the features."""
        arms = "".join(f'  when {feature.text} => refuse("")\n' for feature in self.all)
        rule = f"illegal features {{\n{self._matches}{arms}}}"
        return next(rules_of(Loader().text(Source("the probe's features", rule)))).scope


def _is_optional(op: OpDef, name: str) -> bool:
    if name in op.attrs:
        return op.attrs[name].default is None and not op.attrs[name].required
    return name in op.input_index and op.inputs[op.input_index[name]].arity is Arity.OPTIONAL


def _needs(op: OpDef, text: str) -> tuple[str, ...]:
    if text.endswith("!= none") or text.startswith(_HELPERS):
        return ()
    return tuple(sorted(name for name in names_in(text) if _is_optional(op, name)))


def _general(op: OpDef, settings: set[str], registry: Registry) -> Iterator[tuple[str, float]]:
    for param in op.inputs:
        if param.arity is Arity.VARIADIC:
            yield f"len({param.name})", _USUAL
            yield from ((f"is_const({param.name}[{end}])", _USUAL) for end in (0, -1))
        yield from _of_tensor(param.name + "[0]" * (param.arity is Arity.VARIADIC), len(param.kinds) > 1)
        if param.arity is Arity.OPTIONAL:
            yield f"{param.name} != none", _LIKELY
        if param.name in settings:
            yield from _of_numbers(param.name)
    for name, spec in op.attrs.items():
        if _is_optional(op, name):
            yield f"{name} != none", _LIKELY
        if spec.kind is AttrKind.INTS:
            yield from _of_numbers(name)
            yield f"min([*{name}, inf]) == max([*{name}, -inf])", _UNLIKELY
        elif spec.kind in (AttrKind.INT, AttrKind.STRING):
            yield name, _LIKELY
        elif spec.kind is AttrKind.FLOAT and spec.default is not None:
            yield f"{name} == {spec.default:.7g}", _LIKELY
    first = op.inputs[0].name + "[0]" * (op.inputs[0].arity is Arity.VARIADIC)
    for name, axis in registry.facts_of(op).axes.items():
        yield from _of_axes(name, f"rank({'y' if axis.of_output else first})")
    yield from [("rank(y)", _LIKELY), ("size(y) == 1", _UNLIKELY), (f"is_static(shape({first}))", _USUAL)]
    yield from [(f"dim({first}, {axis}) == 1", _UNLIKELY) for axis in (0, 1, -1)]
    if any(spec.default is not None for spec in op.attrs.values()):
        yield from [("omits_a_default(y)", _USUAL), ("spells_a_default(y)", _USUAL)]
    if len(op.outputs) > 1:
        yield "len(ys)", _LIKELY


def _of_tensor(name: str, has_types: bool) -> Iterator[tuple[str, float]]:
    yield from [(f"is_const({name})", _LIKELY), (f"rank({name})", _LIKELY), (f"size({name}) == 1", _UNLIKELY)]
    if has_types:
        yield from [(f"dtype({name})", _USUAL), (f"is_float({name})", _USUAL)]


def _of_numbers(name: str) -> Iterator[tuple[str, float]]:
    for text in ("any(array({}) < 0)", "any(array({}))", "0 in elements({})", "any(array({}) > 1)"):
        yield text.format(name), _USUAL
    yield f"is_int({name}) and any(abs(array({name})) > 1e9)", _USUAL
    yield f"size({name})", _UNLIKELY
    yield f"size({name}) == 0", _USUAL


def _of_axes(name: str, rank: str) -> Iterator[tuple[str, float]]:
    for axis in ("0", "1", f"{rank} - 1"):
        yield f"{axis} in elements(array({name}) % {rank})", _USUAL
    yield f"size({name}) == {rank}", _USUAL
    yield f"size({name}) > 1", _USUAL
    yield f"elements({name}) == sorted(elements({name}))", _UNLIKELY

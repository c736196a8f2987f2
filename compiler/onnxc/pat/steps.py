"""Evaluates a definition as a step: on an input or an output of a model, and outside any rule."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from onnxc.ir import Node, Value
from onnxc.pat.checks import check_module
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.library import builtin_modules
from onnxc.pat.modules import Defined, Module
from onnxc.pat.parser import parse
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Block, Name, Source
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, OpRef, Refused, Site


def steps_of(modules: Iterable[Module]) -> dict[str, Defined]:
    """The public definitions that have a parameter for the value."""
    return {
        block.name.id: Defined(block, module)
        for module in modules
        for block in module.blocks
        if block.kind is None and block.arms and block.params and block.name.id not in module.private
    }


@cache
def builtin_steps() -> dict[str, Defined]:
    return steps_of(builtin_modules("steps"))


def argument_value(text: str, build: Builder) -> Any:
    """Of an expression that names nothing. Raises OnnxcError or Declined if the text is not one."""
    block, *others = parse(Source("argument", f"define argument() {{ => {text}\n}}"))
    assert isinstance(block, Block)
    if others or len(block.arms) > 1 or len(block.arms[0].results) > 1:
        raise Declined("it is more than one expression")
    check_module(module := Module("argument", blocks=[block]), build.target.registry)
    site = Site(Node(build.candidates(OpRef("Identity"))[0]), build.target)
    return Evaluator(Scope(block, module, {}), {}, site, build).data(block.arms[0].results[0])


def apply_step(
    step: Defined, given: Value, args: Sequence[Any], named: Mapping[str, Any], build: Builder
) -> dict[str, Value]:
    """Builds the step on `given`, whose type `taken_as` may change. Raises Declined if the step does not apply.

    Each result comes under the name that the step has for it, or else under its number.
    """
    # The step sees a stand-in, so that its dims stay those that are wanted while `given` gets others.
    x, wanted = Value(given.name, given.type), given.type
    tensors = [arg for arg in (*args, *named.values()) if isinstance(arg, Value)]
    node = Node(build.candidates(OpRef("Identity"))[0], [given, *tensors], outputs=[x], name=step.block.name.id)
    bound = {param.id: arg for param, arg in zip(step.block.params, [x, *args])} | dict(named)
    evaluator = Evaluator(Scope(*step, {}), bound, Site(node, build.target), build, [node])
    evaluator.require_all()
    arm = evaluator.choose_arm()
    results = evaluator.results(arm, None)
    if not results or not all(isinstance(result, Value) for result in results):
        raise results[0] if results and isinstance(results[0], Refused) else Declined("it does not give tensors")
    results = [build.op("Identity", each) if each.producer not in build.nodes else each for each in results]
    build.nodes = build.plan(results).nodes
    if given.type != wanted and any(x in (*new.operands, *new.captures()) for new in build.nodes):
        raise Declined("it reads the elements of its first parameter, and not those of what taken_as gives")
    for new in build.nodes:
        new.inputs = [given if value is x else value for value in new.inputs]
    x.replace_uses(given)
    terms = arm.results if len(arm.results) == len(results) else [None] * len(results)
    words = [term.id if isinstance(term, Name) else str(number) for number, term in enumerate(terms, 1)]
    return dict(zip(words, results))

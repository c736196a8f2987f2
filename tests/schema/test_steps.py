"""The built-in dialects class every version step, and the schemas agree with each class."""

from itertools import pairwise

import pytest

import onnxc
from onnxc.ir import Arity
from onnxc.passes.legalize.adapt_opset import OLDEST_TARGET
from onnxc.pat.library import builtin_rules
from onnxc.rewrite.rule import RuleSet
from onnxc.schema import Registry, Step
from onnxc.schema.registry import builtin_dialects, load_dialects
from tests import support

REGISTRY = Registry()
STEPS = [
    (REGISTRY.version(domain, name, old), REGISTRY.version(domain, name, new))
    for domain in ("", "ai.onnx.ml")
    for name in REGISTRY.names(domain)
    for old, new in pairwise(REGISTRY.versions(domain, name))
]
# The first version misspells its default direction, "foward".
MISPRINTS = {("GRU", "direction")}


def class_of(new):
    return REGISTRY.facts_of(new).steps.get(new.version)


def form(op):
    sides = [
        [(p.name, p.arity, p.least if p.arity is Arity.VARIADIC else 1) for p in s] for s in (op.inputs, op.outputs)
    ]
    return sides, op.attrs, op.deprecated


def tables_change_at(op):
    facts = REGISTRY.facts_of(op)
    spans = [span for values in facts.values.values() for span in values.values()]
    return any(op.version == span.start for span in spans) or any(
        axis.negative_since == op.version for axis in facts.axes.values()
    )


def ties(op):
    """Which parameters share a type."""
    variables = [param.type_var for param in (*op.inputs, *op.outputs)]
    return [variables.index(variable) for variable in variables]


def contradictions(old, new, step):
    """What the two schemas show that a step of this class cannot have."""
    if step is Step.MEANING:
        return
    for name in sorted(old.attrs.keys() & new.attrs.keys()):
        before, after = old.attrs[name], new.attrs[name]
        if before.kind is not after.kind:
            yield f"'{name}' changes its type"
        if before.default not in (None, after.default) and (old.name, name) not in MISPRINTS:
            yield f"'{name}' changes its default"
    is_same = form(old) == form(new)
    if step is Step.SIGNATURE:
        yield from ["the signature stays"] * is_same
        return
    if step is Step.TYPES and (not is_same or tables_change_at(new)):
        yield "more than types change"
    if step is Step.GUARDED and is_same and ties(old) == ties(new) and not tables_change_at(new):
        yield "nothing shows what to guard"
    if any(before.name != after.name for before, after in zip(old.inputs, new.inputs)):
        yield "an input changes its place or name"
    if old.attrs.keys() & new.input_index.keys() - old.input_index.keys():
        yield "an attribute becomes an input"
    if old.deprecated != new.deprecated:
        yield "the op is withdrawn or restored"


def test_every_step_is_classed():
    assert len(STEPS) > 400
    assert [f"{old} > {new}" for old, new in STEPS if class_of(new) is None] == []


def test_the_schemas_contradict_no_class():
    found = [f"{old} > {new}: {why}" for old, new in STEPS for why in contradictions(old, new, class_of(new))]
    assert found == []


@pytest.mark.parametrize(
    ("name", "version", "step", "why"),
    [
        ("Softmax", 13, Step.SIGNATURE, "'axis' changes its default"),
        ("Cast", 6, Step.GUARDED, "'to' changes its type"),
        ("Reshape", 14, Step.TYPES, "more than types change"),
        ("Pad", 19, Step.TYPES, "more than types change"),
        ("Concat", 11, Step.TYPES, "more than types change"),
        ("Mod", 28, Step.GUARDED, "nothing shows what to guard"),
        ("Squeeze", 13, Step.EXTENDED, "an attribute becomes an input"),
        ("Resize", 11, Step.GUARDED, "an input changes its place or name"),
        ("Scatter", 11, Step.EXTENDED, "the op is withdrawn or restored"),
        ("Relu", 14, Step.SIGNATURE, "the signature stays"),
    ],
)
def test_a_wrong_class_is_found(name, version, step, why):
    old, new = (REGISTRY.version("", name, opset) for opset in (version - 1, version))
    assert why in contradictions(old, new, step)


def test_each_step_that_needs_a_rule_has_one():
    rules = RuleSet([*builtin_rules("legalize/versions"), *builtin_rules("legalize/decompose")], REGISTRY)

    def has_rule(start, *, upward):
        return any(rule.toward is None or (rule.toward > start.version) == upward for rule in rules.for_op(start))

    missing = []
    for old, new in STEPS:
        step = class_of(new)
        if step.needs_rule(upward=True) and not has_rule(old, upward=True):
            missing.append(f"{old} > {new}")
        is_reachable = not new.deprecated and (new.domain or new.version > OLDEST_TARGET)
        if is_reachable and step.needs_rule(upward=False) and not has_rule(new, upward=False):
            missing.append(f"{new} > {old}")
    assert missing == []


def test_the_tables_name_only_ops_parameters_and_steps_that_exist():
    """Given as a user's, the files are looked up in the schemas."""
    assert load_dialects(builtin_dialects()).keys() == REGISTRY.dialects.keys()


@pytest.mark.parametrize(("dtype", "source", "target"), [("float", 21, 29), ("float", 29, 21), ("int8", 29, 13)])
def test_a_step_from_a_newer_onnx_is_refused(tmp_path, dtype, source, target):
    """Even though nothing in its signature changes."""
    newer = tmp_path / "newer.toml"
    newer.write_text(
        'domain = "ai.onnx"\n[ops.Mul.29]\ninputs = ["A: T", "B: T"]\noutputs = ["C: T"]\n'
        'types = { T = ["f32", "i8", "i32"] }'
    )
    model = support.model(f"g ({dtype}[2] x) => ({dtype}[2] y) {{ y = Mul(x, x) }}", source, ir_version=14)
    with pytest.raises(onnxc.OnnxcError, match=r"no dialect file says what changes between Mul@\d+ and Mul@") as error:
        onnxc.optimize(model, ["adapt-opset"], opset=target, dialects=[newer])
    assert support.codes(error) == ["cannot-adapt"]

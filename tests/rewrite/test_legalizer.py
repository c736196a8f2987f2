"""The routes that need no rule, and the bounds on the search."""

from itertools import pairwise

import numpy as np
import onnx

import onnxc
from onnxc.analysis.shapes.inference import Inference
from onnxc.rewrite.blockers import Obstacle
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, OpRef, Rule, RuleSet
from onnxc.schema import Registry
from onnxc.serde import lift, lower
from onnxc.target import Target, WithoutOps
from tests.support import assert_computes, model, normal, op_types, run


def legalized(proto, opset, rules=(), without=()):
    """With only the given rules. Returns the model and its blockers."""
    registry = Registry()
    ir = lift(proto, registry)
    inference = Inference(ir, registry)
    inference.run()
    legalizer = Legalizer(
        Target(inference, {"": opset}, (WithoutOps(without, registry),)), lambda: RuleSet(rules, registry)
    )
    blockers = legalizer.run(ir.graph, Rewriter(ir))
    ir.opsets[""] = opset
    return lower(ir), blockers


class Emit(Rule):
    kind = Kind.ADAPT

    def __init__(self, root, build):
        self.name, self.roots, self.build, self.calls = root, [OpRef(root)], build, 0

    def apply(self, site):
        self.calls += 1
        builder = Builder(site.target)
        return builder.plan([self.build(builder, *site.node.inputs)])


def test_a_constant_expression_needs_no_op():
    source = model(
        """g (string[1] x) => (string[1] y, string[2] z) <string[2] a = {"a", "b"}, string[1] b = {"c"}> {
          y = Identity(x)
          z = StringConcat(a, b) }""",
        20,
    )
    result, blockers = legalized(source, 13)
    assert not blockers
    assert run(result, {"x": np.array(["x"], object)})[1].tolist() == ["ac", "bc"]


def test_a_packed_weight_of_any_size_is_unpacked():
    rows, block = 8192, np.array([0x00, 0x40, *[0b10101010] * 16], np.uint8)
    source = model(
        f"""g (int64 i) => (float[256] y) {{
          w = DequantizePacked <format = "gguf:q1_0", shape = [{rows}, 256]> (packed)
          y = Gather(w, i) }}""",
        29,
    )
    source.graph.initializer.append(onnx.numpy_helper.from_array(np.tile(block, 2 * rows), "packed"))
    result = onnxc.optimize(source, passes=["adapt-opset"], opset=17)
    assert_computes(result, {"i": np.array(rows - 1)}, [[-2, 2] * 128])


def test_the_schemas_body_is_the_last_resort():
    source = model("g (float[2,3] x) => (float[2,3] y) { y = Swish <alpha = 2.0> (x) }", 24)
    result, blockers = legalized(source, 21)
    x = normal(2, 3)
    assert not blockers
    assert_computes(result, {"x": x}, [x / (1 + np.exp(-2 * x))])


def test_an_unstable_body_is_never_used():
    source = model("g (float[2,3] x, float[3] s) => (float[2,3] y) { y = LayerNormalization(x, s) }", 17)
    _, blockers = legalized(source, 17, without=["LayerNormalization"])
    assert [blocker.node.op.name for blocker in blockers] == ["LayerNormalization"]


def test_constant_parts_of_a_plan_are_folded():
    rule = Emit("Det", lambda b, x: b.op("Mul", b.op("ReduceSum", x, keepdims=0), b.op("Sqrt", np.float32(9))))
    result, _ = legalized(model("g (float[1,1] x) => (float y) { y = Det(x) }", 11), 10, [rule])
    assert op_types(result) == ["ReduceSum", "Mul"]
    assert_computes(result, {"x": np.float32([[2]])}, [6])


def test_a_plan_with_an_illegal_region_is_not_committed():
    def in_a_branch(builder, x):
        branches = [builder.region(name, [], lambda inner: [inner.op("Round", x)]) for name in ("then", "else")]
        return builder.op("If", True, then_branch=branches[0], else_branch=branches[1])

    source = model("g (float[1,1] x) => (float y) { y = Det(x) }", 11)
    result, blockers = legalized(source, 10, [Emit("Det", in_a_branch)])
    assert [blocker.node.op.name for blocker in blockers] == ["Det"]
    assert op_types(result) == ["Det"]


def test_a_hopeless_search_is_cut_short():
    chain = ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Exp", "Log", "Sqrt", "Floor", "Ceil", "Abs"]
    rules = [Emit(op, lambda b, x, to=to: b.op(to, x)) for op, to in pairwise(chain) for _ in range(4)]
    source = model("g (float[2] x) => (float[2] y) { y = Sin(x) }", 13)
    _, (blocker,) = legalized(source, 13, rules, without=chain)
    assert blocker.obstacles[0] == Obstacle("Abs is ruled out, and no rule decomposes it", needs="Cos")
    assert sum(rule.calls for rule in rules) < 1000  # of four million ways

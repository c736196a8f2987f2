"""Trees as lookups, for each way in which their votes are laid out."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnxc.patterns.legalize.workarounds import tree_walk

import onnxc
from tests.support import assert_computes, run

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
FEEDS = {"x": np.random.default_rng(0).choice(np.float32([-1, 0, 0.5, 1, np.nan, np.inf]), (40, 3))}


def forest(trees, targets, votes, modes=MODES[:1], tracks=(0,), **attributes):
    """Of uneven depths. `votes` gives the targets of a leaf, from its tree and a random generator."""
    random, nodes, cast = np.random.default_rng(1), [], []
    for tree in range(trees):
        depths = [0]
        for node, depth in enumerate(depths):
            if depth < 4 and random.random() < 0.8:
                test = random.choice(modes), random.integers(3), random.integers(-1, 2) / 2, random.choice(tracks)
                nodes.append((tree, node, *test, len(depths), len(depths) + 1))
                depths += [depth + 1] * 2
            else:
                nodes.append((tree, node, "LEAF", 0, 0.0, 0, 0, 0))
                cast += [(tree, node, target, random.normal()) for target in votes(tree, random)]
    names = "treeids nodeids modes featureids values missing_value_tracks_true truenodeids falsenodeids"
    attributes |= {f"nodes_{name}": np.array(column).tolist() for name, column in zip(names.split(), zip(*nodes))}
    names = "treeids nodeids ids weights"
    attributes |= {f"target_{name}": np.array(column).tolist() for name, column in zip(names.split(), zip(*cast))}
    node = helper.make_node("TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", n_targets=targets, **attributes)
    x, y = (helper.make_tensor_value_info(*each) for each in (("x", 1, ["n", 3]), ("y", 1, ["n", targets])))
    imports = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=imports, ir_version=8)


def compiled(source):
    result = onnxc.optimize(source, target="openvino")
    assert not any(node.domain for node in result.graph.node)
    assert_computes(result, FEEDS, run(source, FEEDS))
    return result


@pytest.mark.parametrize(
    ("targets", "votes"),
    [
        (1, lambda tree, random: [0]),
        (60, lambda tree, random: [tree % 59]),
        (3, lambda tree, random: range(3)),
        (60, lambda tree, random: random.choice(60, random.integers(3), replace=False)),
    ],
    ids=["one target", "boosted", "every leaf votes for all", "scattered votes"],
)
def test_the_tables_do_not_grow_with_the_number_of_targets(targets, votes):
    source = forest(70, targets, votes)
    weights = compiled(source).graph.initializer
    assert sum(len(weight.raw_data) for weight in weights) < 1.5 * source.ByteSize()


@pytest.mark.parametrize(
    ("modes", "tracks", "comparisons"),
    [(MODES[:1], [0], 1), (MODES[:1], [1], 1), (MODES[1:2], [1], 1), (MODES[:1], [0, 1], 2), (MODES, [0, 1], 2)],
)
def test_like_tests_need_one_comparison(modes, tracks, comparisons):
    result = compiled(forest(9, 1, lambda *_: [0], modes, tracks, aggregate_function="AVERAGE", base_values=[2.0]))
    assert sum(node.op_type.startswith(("Less", "Greater")) for node in result.graph.node) == 4 * comparisons


def test_a_large_forest_is_walked_in_parts(monkeypatch):
    monkeypatch.setattr(tree_walk, "_MOST_ROWS", 100)
    result = compiled(forest(12, 2, lambda tree, _: [tree % 2]))
    tables = [weight for weight in result.graph.initializer if weight.data_type == TensorProto.FLOAT]
    assert max(np.prod(table.dims) for table in tables) <= 100


def test_long_lists_come_back_as_they_were(tmp_path):
    count = 100_000
    lists = {
        "floats": [0.0, -0.0, 1.5, np.inf] * count,
        "near": [-3, 300] * count,
        "far": [-(2**63), 2**63 - 1] * count,
    }
    node = helper.make_node("Opaque", ["x"], ["y"], domain="local", words=[b"a", b"\xff"] * count, **lists)
    node.attribute.append(helper.make_attribute("noted", [1, 2] * count, doc_string="kept"))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    imports = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    onnx.save(helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=imports), tmp_path / "in.onnx")
    onnxc.Context().compile_file(tmp_path / "in.onnx", tmp_path / "out.onnx", ["simplify"])
    assert onnx.load(tmp_path / "out.onnx").graph.node[0].SerializeToString() == node.SerializeToString()

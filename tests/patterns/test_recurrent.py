"""RNN, GRU and LSTM without their own ops, for seeded draws of every option. onnxruntime is the judge."""

import random

import numpy as np
import pytest
from onnx import TensorProto, helper

import onnxc
from tests.support import assert_computes, codes, normal, op_types, run

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}
STEPS, BATCH, WIDTH, HIDDEN = 4, 3, 2, 3


def drawn(op, rng):
    """Attributes and inputs. None stands for an absent input."""
    direction = rng.choice(["forward", "reverse", "bidirectional"])
    count, rows = 1 + (direction == "bidirectional"), GATES[op] * HIDDEN
    attributes = {"hidden_size": HIDDEN, "direction": direction, "clip": rng.choice([None, 0.7])}
    attributes |= {"GRU": {"linear_before_reset": rng.randrange(2)}, "LSTM": {"input_forget": rng.randrange(2)}}.get(
        op, {}
    )
    if rng.randrange(2):
        names = ["HardSigmoid", "ScaledTanh", "Affine"] + ["Elu", "LeakyRelu", "Softsign", "Relu"] * (op != "RNN")
        chosen = attributes["activations"] = rng.choices(names, k=count * ACTIVATIONS[op])
        for key in ("activation_alpha", "activation_beta"):
            attributes[key] = [rng.uniform(0.2, 0.6) for _ in chosen]
    optional = {
        "B": normal(count, 2 * rows),
        "lengths": np.int32([STEPS, 2, rng.randrange(2)]),
        "h": normal(count, BATCH, HIDDEN),
        **({"c": normal(count, BATCH, HIDDEN, seed=1), "P": normal(count, 3 * HIDDEN)} if op == "LSTM" else {}),
    }
    inputs = {"x": normal(STEPS, BATCH, WIDTH), "W": normal(count, rows, WIDTH), "R": normal(count, rows, HIDDEN) / 2}
    return attributes, inputs | {name: rng.choice([None, value]) for name, value in optional.items()}


def recurrent(op, attributes, inputs, *, steps):
    feeds = {name: value for name, value in inputs.items() if value is not None}
    shapes = {name: value.shape for name, value in feeds.items()} | {"x": [steps, "n", WIDTH]}
    outputs = {"y": 4, "last": 3} | ({"cell": 3} if op == "LSTM" else {})
    graph = helper.make_graph(
        [helper.make_node(op, [name * (name in feeds) for name in inputs], list(outputs), **attributes)],
        "g",
        [
            helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), shapes[k])
            for k, v in feeds.items()
        ],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank) for name, rank in outputs.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), feeds


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("op", GATES)
def test_every_option_survives(op, seed):
    is_static = seed % 2 == 0
    source, feeds = recurrent(op, *drawn(op, random.Random(seed)), steps=STEPS if is_static else "t")
    result = onnxc.optimize(source, ["decompose"], without_ops=[op])
    assert op not in op_types(result)
    assert ("Loop" in op_types(result)) != is_static
    assert_computes(result, feeds, run(source, feeds), 1e-4)


def test_an_activation_without_its_parameters_is_refused():
    inputs = {"x": normal(STEPS, BATCH, WIDTH), "W": normal(1, 3, WIDTH), "R": normal(1, 3, 3)}
    source, _ = recurrent("RNN", {"hidden_size": 3, "activations": ["ThresholdedRelu"]}, inputs, steps=STEPS)
    with pytest.raises(onnxc.OnnxcError, match="default parameters") as error:
        onnxc.optimize(source, ["decompose"], without_ops=["RNN"])
    assert codes(error) == ["cannot-decompose"]

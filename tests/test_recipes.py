"""The recipes' commands, on small models that have the interfaces of the real ones.

The vendor's recipe is with the other tests of its package.
"""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.manual import follow
from tests.support import assert_computes, model, normal, run


@pytest.fixture
def follow_recipe(onnxc_command, write):
    return lambda name: follow(f"recipes/{name}.md", onnxc_command, write)


def with_weights(text, **weights):
    proto = model(text, 17)
    proto.graph.initializer.extend(numpy_helper.from_array(data, name) for name, data in weights.items())
    return proto


def save_samples(samples):
    Path("samples").mkdir()
    for number, sample in enumerate(samples):
        np.savez(f"samples/{number}.npz", **sample)


def random_ids(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_embeddings(follow_recipe, write):
    text = """g (int64[n,s] input_ids, int64[n,s] attention_mask) => (float[n,s,128] last_hidden_state) {
        embedded = Gather(table, input_ids)  last_hidden_state = MatMul(embedded, w)
    }"""
    table, w = normal(256, 128), normal(128, 128)
    source = write("minilm/onnx/model.onnx", with_weights(text, table=table, w=w))
    mask = np.int64(np.arange(12) < np.arange(5, 13)[:, None])
    feeds, *samples = ({"input_ids": random_ids(seed, 8, 12), "attention_mask": mask} for seed in range(9))
    save_samples(samples)
    assert follow_recipe("embeddings") == 2

    sums = (table[feeds["input_ids"]] @ w * mask[..., None]).sum(1)
    result = onnx.load("embed.onnx")
    assert [output.name for output in result.graph.output] == ["embedding"]
    assert relative_error(run(result, feeds)[0], sums / np.linalg.norm(sums, axis=1, keepdims=True)) < 0.05
    assert result.ByteSize() < 0.4 * source.stat().st_size


def test_generator(follow_recipe, write):
    text = """g (int64[1,new] ids) => (float[1,new,256] logits) {
        embedded = Gather(table, ids)  mixed = MatMul(embedded, w)  hidden = Tanh(mixed)  logits = MatMul(hidden, tied)
    }"""
    table = normal(256, 128)
    original = with_weights(text, table=table, w=normal(128, 128) / 16, tied=table.T)
    write("gpt.onnx", original)
    feeds, *samples = ({"ids": random_ids(seed, 1, 40)} for seed in range(13))
    save_samples(samples)
    assert follow_recipe("generator") == 2

    last = run(original, feeds)[0][:, -1:]
    lean, small = onnx.load("lean.onnx"), onnx.load("small.onnx")
    assert_computes(lean, feeds, [last], 1e-4)
    assert relative_error(run(small, feeds)[0], last) < 0.2
    assert lean.ByteSize() < 0.65 * original.ByteSize()
    assert small.ByteSize() < 0.4 * lean.ByteSize()


def test_detector(follow_recipe, write):
    text = "g (float[n,3,h,w] x) => (float[n,1,h,w] y) { maps = Conv(x, kernel)  y = Sigmoid(maps) }"
    kernel = normal(1, 3, 1, 1)
    original = with_weights(text, kernel=kernel)
    original.graph.output[0].name = original.graph.node[-1].output[0] = "sigmoid_0.tmp_0"
    write("detector.onnx", original)
    assert follow_recipe("detector") == 3

    colour = np.uint8([255, 40, 100])
    score = 1 / (1 + np.exp(-kernel.ravel() @ (colour / 127.5 - 1)))
    frame = np.tile(colour, (1, 720, 1280, 1))
    assert_computes(onnx.load("camera.onnx"), {"x": frame}, [np.full((1, 1, 480, 640), score, np.float32)])


def test_browser(follow_recipe, write):
    text = """g (float[1,3,8,8] image) => (float[1,10] classes) {
        maps = Conv(image, kernel)  classes = ReduceMean <axes = [2, 3], keepdims = 0> (maps)
    }"""
    kernel = normal(10, 3, 1, 1)
    write("resnet.onnx", with_weights(text, kernel=kernel))
    assert follow_recipe("browser") == 1

    rgba = np.uint8([255, 40, 100, 7])
    odds = np.exp(kernel[..., 0, 0] @ ((rgba[:3] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]))
    best = np.argsort(-odds)[None, :5]
    canvas = np.tile(rgba, (1, 30, 50, 1))
    assert_computes(onnx.load("web.onnx"), {"image": canvas}, [np.float32(odds[best] / odds.sum()), best])

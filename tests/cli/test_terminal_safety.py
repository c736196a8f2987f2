"""No command lets a model's names steer the terminal or forge a line."""

import io

import onnx
import pytest

from onnxc.cli import main
from tests.support import model

NAME = "n\x1b[2J\x9b\u202e\r\nFORGED"


def hostile(op="Relu", inputs=1):
    proto = model("g (float[n] x) => (float[n] y) { t = Identity(x) y = Relu(t) }")
    graph = proto.graph
    graph.name = graph.node[0].name = NAME
    graph.node[1].name = NAME + "2"
    graph.input[0].name = graph.node[0].input[0] = NAME + "x"
    graph.output[0].name = graph.node[1].output[0] = NAME + "y"
    for info in (graph.input[0], graph.output[0]):
        info.type.tensor_type.shape.dim[0].dim_param = NAME + "d"
    graph.node[1].op_type = op
    graph.node[1].input.extend(["t"] * (inputs - 1))
    if op == NAME:
        body = [onnx.helper.make_node("Relu", ["a"], ["b"])]
        proto.functions.append(onnx.helper.make_function("local", NAME, ["a"], ["b"], body, proto.opset_import))
        proto.opset_import.add(domain="local", version=1)
        graph.node[1].domain = "local"
    return proto


@pytest.mark.parametrize(
    "command",
    [
        "print good.onnx",
        "check broken.onnx",
        "opt broken.onnx -o out.onnx",
        "opt good.onnx -o out.onnx --passes=simplify --print-ir-after=all",
        "opt call.onnx -o out.onnx --passes=inline-functions,simplify",
        "opt good.onnx -o out.onnx --passes=set-shapes --pin absent=1",
        "verify good.onnx other.onnx",
        "bench good.onnx --runs=1 --warmup=0",
        "pat explain keep good.onnx --patterns keep.pat",
    ],
)
def test_names_are_escaped(onnxc_command, write, command):
    for name, proto in {
        "good": hostile(),
        "other": hostile("Neg"),
        "broken": hostile(inputs=2),
        "call": hostile(NAME),
    }.items():
        write(f"{name}.onnx", proto)
    write("keep.pat", "rewrite keep {\n  match Relu(x)\n  => Abs(x)\n}\n")
    said = "".join(onnxc_command(*command.split())[1:])
    assert "FORGED" in said or (command.startswith("bench") and "good.onnx" in said)
    assert "\nFORGED" not in said
    assert not set(said) & set("\x1b\x9b\u202e\r")


def test_text_that_the_locale_cannot_encode_is_escaped(write, monkeypatch):
    path = write("camera.toml", 'format = 1\nsummary = "caméra"')
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["target", "show", str(path)]) == 0
    assert rb"camera: cam\xe9ra" in stdout.buffer.getvalue()

"""onnxc opt, as a shell or a build system sees it."""

import html.parser
import json
import os
import subprocess
import sys

import onnx
import pytest

import onnxc
from onnxc.cli.html_report import format_html
from onnxc.pipeline.catalog import PASSES
from tests.support import NEED_SETTINGS, assert_computes, model, normal, op_types

MEAN = model("g (float[2,3] x) => (float[2,1] y) { y = ReduceMean <axes = [1]> (x) }", 17)
MEAN.graph.node[0].name = "mean"
UNKNOWN = model("g (float[2] x) => (float[2] y) { y = Mystery(x) }")
COMMAND = [sys.executable, "-m", "onnxc"]


def test_pipes_and_reproducible_bytes():
    arguments, text = [*COMMAND, "opt", "--opset=18"], onnx.printer.to_text(MEAN).encode()
    first, second = (
        subprocess.run(arguments, input=text, capture_output=True, check=True, env=os.environ | {"PYTHONHASHSEED": s})
        for s in "12"
    )
    assert first.stdout == second.stdout
    assert b"\x1b" not in first.stderr
    x = normal(2, 3)
    assert_computes(onnx.load_from_string(first.stdout), {"x": x}, [x.mean(1, keepdims=True)])


def on_terminal(*arguments, **environment):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    clean = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([*COMMAND, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=clean | environment)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


def test_a_terminal_gets_ir_colour_and_progress(write):
    path = write("m.onnx", UNKNOWN)
    shown = on_terminal("opt", path, "--passes=adapt-opset")
    assert "= Mystery(%x)" in shown
    assert "\x1b[1;33mwarning[unknown-op]" in shown
    assert "\x1b[Kadapt-opset" in shown
    assert "\x1b[1;33m" not in on_terminal("opt", path, NO_COLOR="1")


def test_help_does_not_wait_for_onnx():
    script = "import sys, onnxc.cli\nonnxc.cli.main(['passes'])\nassert not {'onnx', 'lark', 'numpy'} & {*sys.modules}"
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert all(name in listed for name in PASSES)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("otp", "did you mean 'opt'?"),
        ("opt m.onnx --opsett=3", "did you mean '--opset'?"),
        ("opt m.onnx --passes=simplfy", "did you mean 'simplify'?"),
        ("opt m.onnx --opset=new", "expected a whole number"),
        ("opt m.onnx --opset=3", "from 7 to"),
        ("opt m.onnx --opset=13 --passes=infer-shapes", "add adapt-opset"),
        ("opt m.onnx --dim batch", "a name, =, and a number"),
        ("opt m.onnx --external-data --inline-data", "both external and inline"),
        ("opt m.onnx --report r.txt", ".json or .html"),
        ("opt m.onnx -o o.json --report o.json", "named twice"),
        ("opt m.onnx --depfile d", "name the output with -o"),
    ],
)
def test_wrong_usage_exits_2(onnxc_command, write, arguments, advice):
    write("m.onnx", MEAN)
    status, out, err = onnxc_command(*arguments.split())
    assert (status, out) == (2, "")
    assert advice in err


def test_quiet_and_werror(onnxc_command, write, tmp_path):
    write("m.onnx", UNKNOWN)
    assert onnxc_command("opt", "m.onnx", "-o", "a.onnx", "--quiet") == (0, "", "")
    status, _, err = onnxc_command("opt", "m.onnx", "-o", "b.onnx", "--quiet", "--werror")
    assert status == 1
    assert "error[unknown-op]" in err
    assert not (tmp_path / "b.onnx").exists()


@pytest.mark.parametrize("name", [name for name in PASSES if name not in NEED_SETTINGS - {"decompose"}])
def test_ir_and_timing_after_every_pass(onnxc_command, write, name):
    write("m.onnx", MEAN)
    extra = ["--without-ops=Gelu"] * (name == "decompose")
    status, _, err = onnxc_command(
        "opt", "m.onnx", "-o", "o", f"--passes={name}", "--print-ir-after=all", "--timing", *extra
    )
    assert status == 0
    assert f"# after {name}\nmodel " in err
    assert any(line.startswith(name) and len(line.split()) == 3 for line in err.splitlines())


def test_names_cannot_drive_the_terminal(onnxc_command, write):
    proto = model("g (float[2] x) => (float[2] y) { y = Relu(missing) }")
    proto.graph.node[0].name = "\x1b[2J"
    status, _, err = onnxc_command("opt", write("m.onnx", proto), "-o", "o.onnx")
    assert status == 1
    assert "\\x1b[2J" in err


def test_json_report(onnxc_command, write, tmp_path):
    onnxc_command("opt", write("m.onnx", MEAN), "-o", "o.onnx", "--passes=adapt-opset", "--opset=18", "--report=r.json")
    text = (tmp_path / "r.json").read_text()
    report = json.loads(text)
    assert (report["format"], report["opsets_after"], report["ops_after"]) == (1, {"": 18}, {"ReduceMean": 1})
    assert report["size_after"] == (tmp_path / "o.onnx").stat().st_size
    (change,) = report["passes"][0]["changes"]
    assert (change["rule"], change["path"]) == ("reduce_up", "g/mean (ReduceMean@13)")
    assert onnxc.Report.from_json(text).to_json() == text


FORMAT_1 = """{"format": 1, "opsets_before": {"": 17}, "opsets_after": {"": 17}, "ops_before": {"Conv": 1},
"ops_after": {"Conv": 1}, "size_before": 10, "size_after": null, "kept_wide": {"<b>n": "<b>why"},
"ranges": {"<b>v": [0.001, "inf"], "w": [0, 0], "z": [1e-30, 3]},
"diagnostics": [{"code": "c", "message": "<b>m", "path": "<b>", "remedy": "", "severity": "warning", "excerpt": ""}],
"passes": [{"name": "p", "seconds": 0.5,
"changes": [{"rule": "<b>", "kind": "repair", "path": "<b>", "detail": ""}]}]}"""


def test_a_stored_report_opens():
    report = onnxc.Report.from_json(FORMAT_1)
    assert report.ranges["<b>v"] == (0.001, float("inf"))
    assert json.loads(report.to_json()) == json.loads(FORMAT_1) | {"assumptions": {}, "quantization": None}
    with pytest.raises(onnxc.OnnxcError, match="newer"):
        onnxc.Report.from_json('{"format": 2}')


def test_html_report_keeps_names_as_text():
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attrs: tags.append((tag, dict(attrs))), texts.append
    parser.feed(format_html(onnxc.Report.from_json(FORMAT_1), "<b>title"))
    assert not {"b", "script", "link", "img"} & {tag for tag, _ in tags}
    assert {"<b>title", "<b>n", "<b>why", "<b>m", "<b>v: 0.001 to inf"} <= set(texts)
    assert [attrs["class"] for tag, attrs in tags if tag == "rect"] == ["fits", "fits", "over"]


def test_depfile_lists_all_that_was_read(onnxc_command, write, tmp_path):
    proto = model("g (float[1] x) => (float[1] y) { y = Add(x, w) }")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(normal(1), "w"))
    onnx.save(proto, tmp_path / "my model.onnx", save_as_external_data=True, location="w$#.bin", size_threshold=0)
    write("rules/a.pat", 'from helper import f\nfrom "../lib.pat" import F')
    write("rules/helper.py", "f = print")
    write("lib.pat", "family F = Abs")
    write("d.toml", 'domain = "d"')
    flags = ["--patterns=rules", "--dialect=d.toml", "--depfile=o.d"]
    assert onnxc_command("opt", "my model.onnx", "-o", "o.onnx", *flags)[0] == 0
    rule = (tmp_path / "o.d").read_text().replace(" \\\n  ", "|").splitlines()[0]
    assert rule == r"o.onnx:|my\ model.onnx|w$$\#.bin|d.toml|rules|rules/a.pat|rules/helper.py|rules/../lib.pat"


@pytest.mark.parametrize(("file", "table"), [("onnxc.toml", "pipelines"), ("pyproject.toml", "tool.onnxc.pipelines")])
def test_named_pipelines(onnxc_command, write, tmp_path, monkeypatch, file, table):
    write(file, f'[{table}.npu]\npasses = ["apply-patterns", "adapt-opset"]\nopset = 13\npatterns = ["a.pat"]')
    write("a.pat", "rewrite r { match ReduceMean(x, **rest) => Div(ReduceSum(x, **rest), 3) }")
    monkeypatch.chdir(write("deep/m.onnx", MEAN).parent)
    for flags, opset in (([], 13), (["--opset=15"], 15)):
        assert onnxc_command("opt", "m.onnx", "-o", "o.onnx", "--pipeline=npu", *flags)[0] == 0
        result = onnx.load("o.onnx")
        assert (op_types(result), result.opset_import[0].version) == (["ReduceSum", "Div"], opset)
    command = "opt", "m.onnx", "-o", "o.onnx", "--pipeline=npu"
    assert "note[rules-from-parent]: this file in a parent folder brings in ../a.pat" in onnxc_command(*command)[2]
    assert "rules-from-parent" not in onnxc_command(*command, f"--config=../{file}")[2]
    assert "did you mean 'npu'?" in onnxc_command("opt", "m.onnx", "--pipeline=nup")[2]


@pytest.mark.parametrize(
    ("text", "advice"),
    [("opsett = 3", "did you mean 'opset'?"), ("passes = 3", "lists of strings"), ("opset = ?", "line 2")],
)
def test_a_mistake_in_a_pipeline(onnxc_command, write, text, advice):
    write("onnxc.toml", f"[pipelines.p]\n{text}")
    status, _, err = onnxc_command("opt", "m.onnx", "--pipeline=p")
    assert status == 1
    assert "onnxc.toml" in err and advice in err

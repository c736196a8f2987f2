"""The examples in the docs run as shown, and the docs name what the product has."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.pat.functions import FUNCTIONS, SPECIAL
from onnxc.pat.modules import prelude
from onnxc.pat.steps import builtin_steps
from onnxc.pipeline.catalog import PASSES
from onnxc.pipeline.options import SETTINGS
from tests.manual import DOCS, blocks, follow
from tests.support import assert_computes, normal, op_types, run
from tests.text.cases import read_cases
from tests.text.runner import run_case

ROOT = Path(__file__).parent.parent
EXAMPLES = DOCS / "examples"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.mark.parametrize(("page", "count"), [("tutorial.md", 6), ("steps.md", 3)])
def test_the_commands(onnxc_command, write, page, count):
    assert follow(page, onnxc_command, write) == count


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, _, text in blocks("api.md"):
        exec(text, names)
    assert "fit_accelerator" in names


def test_the_builder_examples(onnxc_command, write):
    names = {}
    for name, _, text in blocks("builders.md"):
        if name:
            write(name, text)
        else:
            exec(text, names)
    assert "running_maximum" in names
    assert onnxc_command("pat", "test", "--tries=100", "norms.pat")[0] == 0


def test_the_text_test_example(write, tmp_path_factory):
    (text,) = (text for _, _, text in blocks("testing.md") if text.startswith("# RUN"))
    for case in read_cases(write("example.test", text)):
        run_case(case, tmp_path_factory.mktemp("case"))


def test_the_language_example(onnxc_command, write):
    text = "".join(text for _, _, text in blocks("language.md"))
    assert onnxc_command("pat", "test", "--tries=100", write("example.pat", text))[0] == 0


@pytest.mark.parametrize(
    ("script", "shown"), [("demo.py", "agrees with NumPy"), ("from_onnxscript.py", "opset 13, weights in FLOAT16")]
)
def test_example_script(script, shown, capsys):
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert shown in capsys.readouterr().out


def test_the_fusion_example(onnxc_command, tmp_path):
    source, rules, dialect = (EXAMPLES / "fusion" / name for name in ("model.onnxtxt", "npu.pat", "npu.toml"))
    assert onnxc_command("pat", "test", rules, "--dialect", dialect)[0] == 0
    original = onnx.parser.parse_model(source.read_text())
    with onnxc.Context([dialect], [rules]) as context:
        fused = context.optimize(original, ["apply-patterns", "infer-shapes"])
        unfused = context.optimize(fused, ["decompose"], without_ops=["com.example.BiasSwish"])
    assert op_types(fused) == ["MatMul", "BiasSwish", "Add", "Sigmoid", "Mul"]
    assert [onnx.printer.to_text(fused.graph).count("float[batch,2] hidden")] == [1]
    feeds = {"x": normal(3, 2)}
    assert_computes(unfused, feeds, run(original, feeds))


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_makefile_rebuilds_only_what_changed(tmp_path):
    folder = shutil.copytree(EXAMPLES / "make", tmp_path / "make", ignore=shutil.ignore_patterns("out"))

    def built_after_changing(name):
        for path in folder.rglob("*"):
            os.utime(path, (0, 2000 if path.name == name else 1000))
        command = ["make", f"ONNXC={shlex.quote(sys.executable)} -m onnxc"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""})
        assert done.returncode == 0, done.stderr
        return re.findall(r"-o out/(\w+)", done.stdout)

    assert built_after_changing(None) == ["encoder", "head"]
    assert built_after_changing(None) == []
    assert built_after_changing("head.onnxtxt") == ["head"]
    assert built_after_changing("rules.pat") == ["encoder", "head"]
    x, head = normal(2, 4), onnx.load(folder / "out/head.onnx")
    assert "Pow" not in op_types(head)
    assert_computes(head, {"x": x}, [np.mean(x * x, 1, keepdims=True)])


def test_every_pass_setting_and_function_is_documented():
    passes, language = (DOCS / "passes.md").read_text(), (DOCS / "language.md").read_text()
    flags = [setting.flag for setting in SETTINGS.values()]
    assert [name for name in (*PASSES, *flags) if f"`{name}" not in passes] == []
    assert [name for name in (*FUNCTIONS, *SPECIAL, *prelude()) if not re.search(rf"\b{name}\b", language)] == []


def test_every_step_is_documented():
    assert [name for name in builtin_steps() if f"`{name}" not in (DOCS / "steps.md").read_text()] == []


def test_every_diagnostic_code_is_documented():
    source = "".join(path.read_text() for path in Path(onnxc.__file__).parent.rglob("*.py"))
    makers = r"Diagnostic|Problem|Misfit|_refusal|\.error|\.diagnostic|\.warn|\.note"
    used = set(re.findall(rf'(?:{makers})\(\s*"([a-z0-9]+(?:-[a-z0-9]+)*)",', source))
    documented = set(re.findall(r"`([a-z0-9-]+)`", "".join(page.read_text() for page in PAGES)))
    assert len(used) > 50
    assert sorted(used - documented) == []


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", re.sub(r"`[^`\n]*`", "", prose(page))):
        linked = page.parent / name if name else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)

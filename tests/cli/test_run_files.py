"""No command writes over a file that it reads."""

import json
import os
import py_compile

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.diagnostics import UsageError
from onnxc.target.loader import BUILTIN_FOLDER

MODEL = '<ir_version: 8, opset_import: ["" : 17]> g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }'
SHIFT = "from helper import shift\nrepair shifted { match Add(a, b) => Sub(a, like(a, shift())) }"
FILES = {
    "m.onnxtxt": MODEL,
    "onnxc.toml": '[pipelines.p]\ntarget = "npu.toml"\nfixed_inputs = { k = "k.npy" }\ninputs = ["data"]',
    "npu.toml": 'format = 1\nextends = "base.toml"\nfallback = "host.toml"\ntuning = ["tuning"]',
    "base.toml": 'format = 1\nrules = ["rules.pat"]',
    "host.toml": "format = 1",
    "rules.pat": 'from "shared.pat" import F\nfrom helper import shift',
    "shared.pat": "family F = Relu | Neg",
    "helper.py": "from util import shift",
    "util.py": "def shift(): return 1.0",
    "tuning/fast.pat": "",
    "ops/acme.toml": 'format = 1\ndomain = "com.acme"',
}
ARRAYS = ("k.npy", "data/x.npy")


@pytest.fixture
def project(write, tmp_path):
    for name, text in FILES.items():
        write(name, text)
    for name in ARRAYS:
        np.save(write(name, ""), np.float32([3, 4]))
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("outputs", [("-o",), ("-o", "out.onnx", "--depfile")], ids=["model", "depfile"])
@pytest.mark.parametrize("name", [*list(FILES)[1:], *ARRAYS])
def test_opt_spares_each_file_that_it_reads(project, onnxc_command, name, outputs):
    before = contents(project)
    status, _, said = onnxc_command("opt", "m.onnxtxt", "--pipeline=p", "--dialect=ops", *outputs, name)
    assert (status, contents(project)) == (2, before)
    assert "this run reads the file" in said


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_another_name_for_the_file_is_no_way_round(project, onnxc_command, link):
    link(project / "base.toml", project / "out.onnx")
    assert onnxc_command("opt", "m.onnxtxt", "--target=npu.toml", "-o", "out.onnx")[0] == 2


def test_a_pass_option_counts_as_a_flag_does(project, onnxc_command):
    assert onnxc_command("opt", "m.onnxtxt", "--passes=fit-target{target=npu.toml}", "-o", "base.toml")[0] == 2
    assert (project / "base.toml").read_text() == FILES["base.toml"]


def test_the_report_of_a_failure_spares_them_too(project, write, onnxc_command):
    target = write("npu.json", "format = 1\nopset = 1")
    assert onnxc_command("opt", "m.onnxtxt", "--target=./npu.json", "-o", "out.onnx", "--report=npu.json")[0] == 2
    assert target.read_text().startswith("format")


def test_the_data_file_takes_a_name_that_nothing_reads(project, write, onnxc_command):
    rules = write("out.onnx.data", "family F = Relu | Neg")
    model = onnx.parser.parse_model(MODEL.replace("[2]", "[2048]"))
    del model.graph.input[1]
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(2048, dtype=np.float32), "k"))
    onnxc.compile_file(write("m.onnx", model), project / "out.onnx", patterns=rules, external_data=True)
    assert rules.read_text() == "family F = Relu | Neg"
    assert onnx.numpy_helper.to_array(onnx.load(project / "out.onnx").graph.initializer[0])[-1] == 2047


def test_the_api_is_guarded_too(project):
    with pytest.raises(UsageError, match="reads the file"):
        onnxc.compile_file(project / "m.onnxtxt", project / "util.py", patterns=project / "rules.pat")


def test_a_built_in_file_is_spared(project, onnxc_command):
    (project / "out.onnx").symlink_to(BUILTIN_FOLDER / "tensorrt@10.15.toml")
    status, _, said = onnxc_command("opt", "m.onnxtxt", "-o", "out.onnx")
    assert status == 2 and "a part of onnxc" in said


@pytest.mark.parametrize("name", ["m.onnxtxt", "ops/acme.toml", "util.py"])
def test_reduce_spares_its_model_its_dialects_and_its_script(project, onnxc_command, name):
    before = contents(project)
    status = onnxc_command("reduce", "m.onnxtxt", "--dialect=ops", "-o", name, "--", "false", "util.py")[0]
    assert (status, contents(project)) == (2, before)


@pytest.mark.parametrize(
    ("flags", "code"), [(["-o", "npu.toml"], "would-overwrite"), (["-o", "a.toml", "--journal=a.pat"], "bad-output")]
)
def test_a_probe_spares_a_hand_written_target_and_its_own_journal(project, onnxc_command, flags, code):
    before = contents(project)
    assert code in onnxc_command("target", "probe", "--run", "false {}", *flags)[2]
    assert contents(project) == before


def test_a_journal_holds_for_one_release(write, onnxc_command):
    def probe(release):
        return onnxc_command("target", "probe", "--run", "false {}", "-o", "a.toml", "--release", release)[2]

    write("a.journal", json.dumps({"command": "false {}", "release": "1.0", "tolerance": 2e-3}))
    assert "stale-journal" not in probe("1.0")
    assert "stale-journal" in probe("2.0")


@pytest.mark.parametrize("setting", ['{ k = "k.npy" }', '["k=k.npy"]'])
def test_a_fixed_input_is_found_beside_its_pipeline(project, write, onnxc_command, setting):
    write("build/onnxc.toml", f"[pipelines.p]\nfixed_inputs = {setting}")
    np.save(project / "build/k.npy", np.float32([7, 8]))
    assert onnxc_command("opt", "m.onnxtxt", "--config=build/onnxc.toml", "--pipeline=p", "-o", "out.onnx")[0] == 0
    assert onnx.numpy_helper.to_array(onnx.load(project / "out.onnx").graph.initializer[0]).tolist() == [7, 8]


def test_a_changed_helper_is_not_run_from_its_old_bytecode(project, write):
    rules, helper = write("shift.pat", SHIFT), project / "util.py"
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    times = helper.stat().st_atime_ns, helper.stat().st_mtime_ns
    helper.write_text(FILES["util.py"].replace("1.0", "2.0"))
    os.utime(helper, ns=times)
    result = onnxc.optimize(onnx.parser.parse_model(MODEL), ["apply-patterns"], patterns=rules)
    assert onnx.numpy_helper.to_array(result.graph.initializer[0]) == 2

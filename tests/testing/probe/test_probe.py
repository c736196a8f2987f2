import shlex
import sys

import pytest

import onnxc
from onnxc.cli import main
from onnxc.runtime.backends.command import Command
from onnxc.schema import Registry
from onnxc.target.loader import load_target
from tests import support
from tests.testing.probe import faulty_toolchain

SERVER = shlex.join([sys.executable, faulty_toolchain.__file__])
OPS = "Abs,Add,Div,DynamicQuantizeLinear,LeakyRelu,Neg,Softmax,Softsign,Transpose"


def probe(folder):
    return main(["target", "probe", "--run", SERVER, "--ops", OPS, "--opset=17", "--effort=0.5",
                 "-o", str(folder / "npu.toml"), "--journal", str(folder / "runs")])  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("probe")
    assert probe(made) == 0
    return made


def test_it_finds_the_limits(folder):
    found = load_target(folder / "npu.toml", Registry())
    assert (found.opsets[""], found.ir_version, found.max_rank, found.static_shapes) == (range(17, 18), 8, 5, False)
    assert [found.has_op(key) for key in ("Add", "Softsign", "Tanh")] == [True, False, False]


def test_a_fault_that_depends_on_the_data_rules_out_the_op(folder):
    assert "DynamicQuantizeLinear = false" in (text := (folder / "npu.toml").read_text())
    assert "Softsign" not in text  # which always fails, and so may be tried again in a model


@pytest.mark.parametrize(
    ("node", "ops"),
    [
        ("Softmax<axis=1>(x)", ["Transpose", "Softmax", "Transpose"]),
        ("Softmax<axis=-1>(x)", ["Softmax"]),
        ("LeakyRelu(x)", ["LeakyRelu"]),
        ("Softsign(x)", ["Abs", "Add", "Div"]),
    ],
)
def test_a_model_for_the_probed_target_avoids_its_faults(folder, node, ops):
    model = support.model(f"g (float[2,3,4] x) => (float[2,3,4] y) {{ y = {node} }}", opset=21, ir_version=10)
    result, feeds = onnxc.optimize(model, target=folder / "npu.toml"), {"x": support.normal(2, 3, 4)}
    assert [node.op_type for node in result.graph.node] == ops
    assert faulty_toolchain.run(result, feeds)[0] == pytest.approx(support.run(model, feeds)[0], abs=1e-6)


def test_show_gives_each_condition_with_its_outcome(folder, onnxc_command):
    status, shown, _ = onnxc_command("target", "show", folder / "npu.toml")
    assert status == 0 and "DynamicQuantizeLinear: no" in shown and "Softmax gives wrong results where" in shown
    assert "Neg fails where the rank of" in shown


def test_a_journal_spares_every_run_but_the_first(folder, monkeypatch):
    before, runs, run = (folder / "npu.pat").read_text(), [], Command.run
    monkeypatch.setattr(Command, "run", lambda self, *case: runs.append(case) or run(self, *case))
    with (folder / "runs").open("a") as journal:
        journal.write('["cut sho')
    assert probe(folder) == 0
    assert len(runs) == 1 and (folder / "npu.pat").read_text() == before


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--run", "no-such-program-here"], 1, "cannot run no-such-program-here"),
        (["--run", "'open"], 2, "cannot read the command"),
        (["--run", "sh -c 'echo no licence; exit 4' {}"], 1, "no licence (exit status 4)"),
        (["--run", "true", "--ops", "Sofmax"], 2, "did you mean 'Softmax'?"),
        (["--run", "true", "--effort", "nan"], 2, "positive number"),
        (["--run", "true", "-o", "mine.toml"], 1, "would-overwrite"),
        (["--run", "true", "--journal", "mine.pat"], 1, "stale-journal"),
    ],
)
def test_a_bad_request_is_explained_and_destroys_nothing(onnxc_command, write, tmp_path, arguments, status, said):
    mine = write("mine.pat", "# my rules")
    found, _, errors = onnxc_command("target", "probe", "-o", "npu.toml", *arguments)
    assert found == status and said in errors
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "# my rules"

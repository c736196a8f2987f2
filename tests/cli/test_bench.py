import json
from pathlib import Path
from types import SimpleNamespace

import onnx
import onnxruntime
import pytest

from onnxc.cli import main
from onnxc.runtime.backends import providers
from onnxc.runtime.bench import benchmark
from onnxc.runtime.bench.footprint import Footprint
from tests.support import model

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
SCALE = "g (float[n,4] x) => (float[n,4] y) {{ k = Constant<value_float = {}>() m = Mul(x, k) y = Neg(m) }}"


@pytest.fixture
def bench(tmp_path, capsys):
    def run(*flags, texts=(SCALE.format(2.0), SCALE.format(3.0))):  # noqa: B008
        paths = [str(tmp_path / f"{index}.onnx") for index in range(len(texts))]
        for text, path in zip(texts, paths):
            onnx.save(model(text), path)
        return main(["bench", *paths, "--runs=6", "--warmup=1", "--threads=1", *flags]), *capsys.readouterr()

    return run


@pytest.fixture
def gpu(monkeypatch):
    """Real sessions, bindings and values on CPU, which claim to be on CUDA and log what is asked of them."""
    state = SimpleNamespace(log=[], device_ids=set(), options=[], starts=True, error=None)

    def log(cls, name, device_at=None):
        real = getattr(cls, name)

        def logged(*args):
            state.log.append(name if device_at is None else f"{name}:{args[device_at]}")
            if device_at is None:
                return real(*args)
            if args[device_at] == "cuda":
                state.device_ids.add(args[device_at + 1])
            return real(*args[:device_at], "cpu", 0)

        monkeypatch.setattr(cls, name, logged)

    class Session(onnxruntime.InferenceSession):
        def __init__(self, source, options, wanted, *, enable_fallback):
            ((provider, self.options),) = wanted
            assert not enable_fallback
            self.claims = [CUDA, CPU] if provider == CUDA and state.starts else [CPU]
            if provider == CUDA:
                state.options.append(self.options)
                if state.error:
                    raise RuntimeError(state.error)
            super().__init__(source, options, [CPU])

        def get_providers(self):
            return self.claims

        def get_provider_options(self):
            return {CUDA: {"use_tf32": "1"} | self.options} if CUDA in self.claims else {CPU: {}}

        def end_profiling(self):
            """Neg stays on the CPU, behind a copy."""
            path = Path(super().end_profiling())
            events = json.loads(path.read_text())
            for event in [event for event in events if event["cat"] == "Node" and CUDA in self.claims]:
                if event["args"]["op_name"] == "Neg":
                    events.append(event | {"args": {"op_name": "MemcpyToHost", "provider": CUDA}})
                else:
                    event["args"]["provider"] = CUDA
            path.write_text(json.dumps(events))
            return str(path)

    log(onnxruntime.OrtValue, "ortvalue_from_numpy", 1)
    log(onnxruntime.IOBinding, "bind_output", 2)
    log(onnxruntime.IOBinding, "synchronize_outputs")
    log(onnxruntime.InferenceSession, "run_with_iobinding")
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("noise that must not spoil the JSON"))
    monkeypatch.setattr(benchmark, "footprint", lambda *job: Footprint(0.5, 2_000_000, 7_000_000))
    return state


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])


def test_cpu_figures_as_json(bench, no_gpu):
    status, out, _ = bench("--json", "--dim=n=2000000")
    report = json.loads(out)
    first, second = report["results"]
    assert status == 0 and report["inputs"] == {"x": [2000000, 4]} and report["threads"] == 1
    assert (first["provider"], first["runs"], first["ratio"]) == ("cpu", 6, 1)
    assert second["output_error"] == pytest.approx(0.5)
    assert 0 < second["median_ms"] <= second["p95_ms"] and second["load_seconds"] > 0
    assert second["ratio_interval"][0] <= second["ratio"] <= second["ratio_interval"][1]
    assert 32e6 < second["peak_bytes"] < 300e6  # its output alone takes 32 MB


def test_cuda_binds_on_the_device_that_the_session_uses(bench, gpu):
    assert bench("--providers=cuda", "--provider-option=device_id=2")[0] == 0
    assert gpu.device_ids == {2}


def test_cuda_binds_on_the_device_and_waits_for_it(bench, gpu):
    status, out, err = bench("--providers=cuda", "--json")
    second = json.loads(out)["results"][1]
    assert status == 0 and (second["provider"], second["io_binding"]) == ("cuda", True)
    assert second["ops_on_cpu"] == {"Neg": 1} and "these nodes run on CPU: 1 Neg" in err
    assert gpu.log == ["ortvalue_from_numpy:cuda"] * 2 + 14 * [
        "bind_output:cuda",
        "run_with_iobinding",
        "synchronize_outputs",
    ]


def test_by_default_every_provider_that_is_present_has_its_rows(bench, gpu):
    header, *rows, _ = bench()[1].splitlines()
    assert header.endswith("on CPU") and [row.split()[1] for row in rows] == ["cpu", "cpu", "cuda", "cuda"]
    assert rows[3].split()[-11:] == ["3", "0.50", "s", "2", "MB", "5.0e-01", "7", "MB", "1", "1", "nodes"]


def test_strings_are_not_bound(bench, gpu):
    status, _, err = bench("--providers=cuda", texts=["g (string[2] x) => (string[2] y) { y = Identity(x) }"])
    assert status == 0 and "note[not-bound]" in err and not gpu.log


@pytest.mark.parametrize("error", [None, "CUDA failure 100: no CUDA-capable device", "cuDNN is not available."])
def test_a_provider_that_does_not_start_is_never_reported_as_cuda(bench, gpu, error):
    gpu.starts, gpu.error = False, error
    status, out, err = bench("--providers=cpu,cuda")
    assert (status, out) == (1, "") and "error[provider-failed]" in err
    status, out, err = bench()
    assert status == 0 and " cuda " not in out and "warning[provider-failed]" in err


def test_a_missing_provider_says_what_to_install(bench, no_gpu, monkeypatch):
    status, out, err = bench("--providers=cuda")
    assert (status, out) == (1, "") and "onnxruntime-gpu" in err
    monkeypatch.setattr(providers.metadata, "version", lambda name: "1.0")
    assert "both installed" in bench("--providers=cuda")[2]


def test_wrong_usage(bench):
    status, _, err = bench("--providers=cdua")
    assert status == 2 and "did you mean 'cuda'" in err
    assert bench("--inputs=a.npz", "--inputs=b.npz")[0] == 2


def test_a_model_that_cannot_load_is_named(bench, gpu):
    status, _, err = bench(texts=[SCALE.format(2.0), "g (float[n,4] x) => (float[n,4] y) { y = Unheard(x) }"])
    assert status == 1 and "cannot load" in err and "1.onnx" in err


def test_provider_options_reach_the_session_and_are_stated(bench, gpu):
    assert "TF32: on" in bench("--providers=cuda")[1]
    _, out, _ = bench("--providers=cuda", "--provider-option=use_tf32=0", "--provider-option=prefer_nhwc=1")
    assert gpu.options[-1] == {"use_tf32": "0", "prefer_nhwc": "1"}
    assert "TF32: off, use_tf32=0, prefer_nhwc=1" in out


def test_a_cuda_graph_keeps_its_buffers(bench, gpu):
    assert bench("--providers=cuda", "--cuda-graph", texts=[SCALE.format(2.0)])[0] == 0
    assert gpu.options == [{}, {"enable_cuda_graph": "1"}]
    assert (gpu.log.count("bind_output:cuda"), gpu.log.count("run_with_iobinding")) == (1, 7)


@pytest.mark.parametrize("flag", ["--cuda-graph", "--provider-option=use_tf32=0"])
def test_cuda_flags_need_cuda(bench, no_gpu, flag):
    status, _, err = bench(flag)
    assert status == 2 and "needs the cuda provider" in err


def test_a_bfloat16_interface(bench, gpu):
    text = "g (bfloat16[4] x) => (bfloat16[4] y) {{ w = Cast<to=1>(x) v = {}(w) y = Cast<to=16>(v) }}"
    status, out, _ = bench("--json", texts=[text.format("Abs"), text.format("Neg")])
    errors = [row["output_error"] for row in json.loads(out)["results"]]
    assert status == 0 and errors[0] == errors[2] == 0 and errors[1] == errors[3] > 0.5


@pytest.mark.parametrize(("factor", "status"), [(2.0, 0), (3.0, 1)])
def test_verify_runs_the_second_model_on_cuda(onnxc_command, write, gpu, factor, status):
    paths = write("a.onnx", model(SCALE.format(2.0))), write("b.onnx", model(SCALE.format(factor)))
    ended, out, _ = onnxc_command("verify", *paths, "--provider=cuda")
    assert ended == status and "B on CUDA with TF32 off" in out and "noise that" not in out
    assert gpu.options[0] == {"use_tf32": "0"}

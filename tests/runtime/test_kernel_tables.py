"""A GPU build is imitated here: its libraries are files beside the bindings, and listing all kernels kills it."""

from types import SimpleNamespace

import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as state

import onnxc
from onnxc.runtime.kernel_tables import CPU, kernel_table
from tests.support import model

CUDA = "CUDAExecutionProvider"
RELU = model("g (float[2] x) => (float[2] y) { t = Relu(x) y = Neg(t) }", 14)


@pytest.fixture
def gpu_build(monkeypatch, write):
    monkeypatch.setattr(state, "__file__", str(write("libonnxruntime_providers_cuda.so", "").with_name("bindings.so")))
    monkeypatch.setattr(state, "get_all_opkernel_def", lambda: pytest.fail("this kills a GPU build"))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["TensorrtExecutionProvider", CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    kernel_table.cache_clear()
    yield
    kernel_table.cache_clear()


def test_a_gpu_build_checks_for_the_cpu(gpu_build):
    assert onnxc.check(RELU, provider="cpu") == []


@pytest.mark.parametrize("provider", ["cuda", "tensorrt"])
def test_a_provider_that_does_not_load_is_a_clear_error(gpu_build, provider):
    with pytest.raises(onnxc.OnnxcError, match="unknown-provider"):
        onnxc.check(RELU, provider=provider)


def test_cudas_table_comes_from_its_library(gpu_build, monkeypatch):
    relu = SimpleNamespace(domain="", op_name="Relu", version_range=(14, 14), type_constraints={})
    tables = {CPU: state.get_registered_ep_kernel_defs(CPU)}
    monkeypatch.setattr(state, "get_registered_ep_kernel_defs", tables.__getitem__)
    monkeypatch.setattr(
        onnxruntime, "register_execution_provider_library", lambda name, _: tables.update({name: [relu]})
    )
    (found,) = onnxc.check(RELU, provider="cuda")
    assert (found.severity, found.message) == ("warning", f"{CUDA} has no kernel for Neg@13")


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize(("op", "codes"), [("NhwcConv", ["no-kernel"]), ("FusedConv", [])])
def test_a_contrib_op_needs_a_cpu_kernel_too(op, codes, dtype):
    text = f"g ({dtype}[1,2,2,2] x, {dtype}[2,2,2,2] w) => ({dtype}[1,?,?,?] y) {{ y = com.microsoft.{op}(x, w) }}"
    assert [found.code for found in onnxc.check(model(text, com_microsoft=1), provider="cpu")] == codes

"""Large weights are read only when a rewrite needs them, and what is made from them does not pile up in memory."""

import gc
import tempfile

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.serde.storage import FileRange
from tests.passes.simplify.support import weighted
from tests.support import assert_same, normal, ops

SIDE = 512


@pytest.fixture
def reads(monkeypatch):
    """The length of each range that is read into memory."""
    lengths, read, read_pieces = [], FileRange.read, FileRange.read_pieces

    def pieces(self, starts, size):
        lengths.append(len(starts) * size)
        return read_pieces(self, starts, size)

    monkeypatch.setattr(FileRange, "read_pieces", pieces)
    monkeypatch.setattr(FileRange, "read", lambda self: lengths.append(len(self)) or read(self))
    return lengths


def compiled(proto, folder):
    onnx.save(onnx.ModelProto.FromString(proto.SerializeToString()), folder / "in.onnx", save_as_external_data=True)
    onnxc.compile_file(folder / "in.onnx", folder / "out.onnx", ["simplify"])
    result = onnx.load(folder / "out.onnx")
    assert_same(proto, result, {"x": normal(SIDE, SIDE)}, 1e-3)
    return result


def test_weights_are_only_sampled(tmp_path, reads):
    text = f"""g (float[{SIDE},{SIDE}] x) => (float[{SIDE},{SIDE}] y) {{
        same = Identity(a) p = MatMul(x, same) q = Add(p, b) r = Mul(q, c) y = Sub(r, twin) }}"""
    a, b, c = (normal(SIDE, SIDE, seed=seed) for seed in range(3))
    result = compiled(weighted(text, a=a, b=b, c=c, twin=c), tmp_path)
    assert (ops(result), len(result.graph.initializer)) == ("Gemm Mul Sub", 3)
    assert 0 < max(reads) < 1024


def test_a_folded_weight_passes_through_a_file_that_is_removed(tmp_path, monkeypatch):
    spill, made, mkstemp = tmp_path / "spill", [], tempfile.mkstemp
    spill.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spill))
    monkeypatch.setattr(tempfile, "mkstemp", lambda **given: made.append(given.get("prefix")) or mkstemp(**given))
    text = f"g (float[{SIDE},{SIDE}] x) => (float[{SIDE},{SIDE}] y) {{ t = Transpose(w) y = MatMul(x, t) }}"
    assert ops(compiled(weighted(text, w=normal(SIDE, SIDE)), tmp_path)) == "MatMul"
    gc.collect()
    assert any(str(prefix).startswith("onnxc-") for prefix in made)
    assert not list(spill.iterdir())


def test_without_a_temporary_folder_it_stays_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    text = f"g (float[{SIDE},{SIDE}] x) => (float[{SIDE},{SIDE}] y) {{ t = Neg(w) y = Mul(x, t) }}"
    assert ops(compiled(weighted(text, w=np.float32(normal(SIDE, SIDE))), tmp_path)) == "Mul"

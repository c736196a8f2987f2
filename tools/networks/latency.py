"""Races onnxc's output against the original and against onnxruntime's and onnxscript's optimizers."""

from __future__ import annotations

import importlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

from onnxc.runtime.backends.base import RunError
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.bench.timing import Schedule, interleave
from onnxc.runtime.bench.trace import trace
from tools.networks.network import Network, inlined, relative_error

_FAMILIES = {
    "minilm": ("bert", 12, 384), "distilbert": ("bert", 12, 768), "whisper": ("bart", 6, 384),
    "flan_t5": ("t5", 6, 512), "smollm2": ("gpt2", 9, 576),
}  # fmt: skip
"""What onnxruntime's optimizer must be told: the family, the heads and the width."""
CUDA = {
    "target": "onnxruntime-cuda",
    "assume": "nonempty,finite-scores,binary-masks,unread-masked-rows,nonnegative-ids",
}
"""With what the other optimizers take for granted."""
_OURS = {"cpu": {"target": "onnxruntime"}, "cuda": CUDA | {"precision": "f16"}}
_PEERS = {"cpu": ["transformers", "onnxscript"]}
_PEERS["cuda"] = [*_PEERS["cpu"], "f16", "transformers+f16", "onnxscript+f16"]
_TOLERANCES = {"cpu": 1e-3, "cuda": 0.05}


def medians(network: Network, provider: str) -> dict[str, float]:
    """The seconds of each contender that gives the right results, on one thread and the first set of inputs."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = {name: Path(scratch, f"{name}.onnx") for name in ("onnxc", *_PEERS[provider])}
        onnx.save(network.compiled(None, **_OURS[provider]), paths["onnxc"])
        for peer in _PEERS[provider]:  # in processes of their own, since they crash on some models
            subprocess.run([sys.executable, "-m", __name__, peer, network.path, paths[peer]], capture_output=True)
        subjects = {
            name: _if_right(network, path, provider) for name, path in {"original": network.path, **paths}.items()
        }
        timers = {name: subject for name, subject in subjects.items() if subject}
        return dict(zip(timers, map(statistics.median, interleave(list(timers.values()), Schedule()))))


def _if_right(network: Network, path: Path, provider: str) -> Callable[[], float] | None:
    if not path.exists():
        return None
    inputs = onnx.load(path).graph.input  # onnxruntime's optimizer narrows them
    types = {info.name: onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type) for info in inputs}
    feeds = {name: data.astype(types[name]) for name, data in network.sets[0].items() if name in types}
    backend = OnnxRuntime(provider, optimization="all", threads=1, for_speed=True)
    try:
        error = max(map(relative_error, trace(backend, path, None, feeds).outputs.values(), network.expected[0]))
    except RunError:
        return None
    return backend.load(path).timer(feeds) if error <= _TOLERANCES[provider] else None


def _write_peer(peer: str, source: Path, target: Path) -> None:
    load, model = importlib.import_module, inlined(onnx.load(source))
    if is_transformers := peer.startswith("transformers"):
        family = next(facts for name, facts in _FAMILIES.items() if source.name.startswith(name))
        model = load("onnxruntime.transformers.optimizer").optimize_model(model, *family, opt_level=0).model
    elif peer.startswith("onnxscript"):
        ir = load("onnx_ir")
        model = ir.to_proto(load("onnxscript.rewriter.ort_fusions").optimize_for_ort(ir.from_proto(model))[0])
    wrapped = load("onnxruntime.transformers.onnx_model").OnnxModel(model)
    if peer.endswith("f16"):
        wrapped.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=is_transformers)
    wrapped.topological_sort()
    onnx.save(wrapped.model, target)


if __name__ == "__main__":
    _write_peer(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

"""Runs models on onnxruntime-web's wasm backend, under Node.js. run_onnxruntime_web.js is its other half.

The package is looked for in a node_modules folder beside or above this Python, and then on NODE_PATH.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import serving

_PACKAGE = "onnxruntime-web"
_SCRIPT = Path(__file__).absolute().with_suffix(".js")
_OWN_FILES = (serving.MODEL, "inputs.npz", "outputs.json", "results.npz")


def _package() -> Path:
    folders = [folder / "node_modules" for folder in Path(sys.executable).parents]
    folders += [Path(name) for name in os.environ.get("NODE_PATH", "").split(os.pathsep) if name]
    for folder in folders:
        if (folder / _PACKAGE / "package.json").is_file():
            return (folder / _PACKAGE).absolute()
    raise ImportError(f"no node_modules folder above {sys.executable} or on NODE_PATH has {_PACKAGE}")


@lru_cache
def _node() -> subprocess.Popen[bytes]:
    """Without its optimizing compiler, which spends many seconds on the runtime's wasm."""
    command = ["node", "--liftoff-only", str(_SCRIPT), str(_package())]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=_SCRIPT.parent)


def _ask(**request: Any) -> Any:
    node = _node()
    assert node.stdin and node.stdout
    with suppress(BrokenPipeError):
        node.stdin.write(json.dumps(request).encode() + b"\n")
        node.stdin.flush()
    answer = json.loads(node.stdout.readline() or '{"error": "node ended without an answer", "crashed": true}')
    if "error" not in answer:
        return answer["result"]
    if answer["crashed"]:  # the runtime's memory may be in any state
        _node.cache_clear()
        node.communicate()
    raise OSError(answer["error"])


def release() -> str:
    return f"{_PACKAGE} {_ask(action='release')}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    folder = Path.cwd()
    weights = [path.name for path in folder.iterdir() if path.is_file() and path.name not in _OWN_FILES]
    _ask(action="load", folder=str(folder), model=serving.MODEL, weights=weights)
    (tensors := folder / "tensors").mkdir(exist_ok=True)

    def run(feeds: serving.Feeds) -> Any:
        for index, data in enumerate(feeds.values()):
            data.tofile(tensors / f"in{index}")
        inputs = [{"name": name, "type": data.dtype.name, "dims": data.shape} for name, data in feeds.items()]
        results = _ask(action="run", folder=str(tensors), inputs=inputs, outputs=outputs)
        return [np.fromfile(tensors / f"out{i}", each["type"]).reshape(each["dims"]) for i, each in enumerate(results)]

    return run


if __name__ == "__main__":
    serving.main(release, load)

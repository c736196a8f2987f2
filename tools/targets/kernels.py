"""Writes a target for each release of onnxruntime, from the opsets that it loads and its table of CPU kernels.

    python -m tools.targets.kernels
    python -m tools.targets.kernels cuda    # the CUDA kernels of the installed onnxruntime-gpu

Each file extends that of the next newer release, and lists what differs. The faults that a release was the last to
have are written by hand, in patterns/targets/onnxruntime-RELEASE.pat.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w
from onnx.parser import parse_model

from onnxc.ir import Arity
from onnxc.ir.ops import op_key
from onnxc.pat.formatter import format_text
from onnxc.pat.syntax import Source
from onnxc.runtime.kernel_tables import Kernel, Table
from onnxc.runtime.kernel_types import Entries, installed_ops, op_entries
from onnxc.schema import Registry
from tools.targets.toolchains import CACHE, ROOT, Toolchain

RELEASES = (
    "1.32.0 1.31.1 1.30.0 1.29.0 1.28.0 1.27.0 1.26.0 1.25.1 1.24.4 1.23.2 1.22.1 1.21.1 1.20.1 1.19.2 1.18.1 1.17.3 "
    "1.16.3"
)
"""Older releases do not show their kernels."""
NOTICE = "# Written by `python -m tools.targets.kernels`. Do not edit.\n"
_TUNED = "@1.32"
"""The oldest release on which the tuning was measured."""
_LOWEST_OPSET = 7
_REGISTRY = Registry()


def _dump(release: str) -> Any:
    python, folder = Toolchain("numpy<2", "packaging").install("kernels"), CACHE / f"onnxruntime-{release}"
    if not folder.exists():
        pip = [str(python), "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", f"--target={folder}"]
        subprocess.run([*pip, f"onnxruntime=={release}"], check=True)
    headers = {f"ir {v}": f'ir_version: {v}, opset_import: ["": 13]' for v in range(7, 20)}
    headers |= {f" {v}": f'ir_version: 7, opset_import: ["": {v}]' for v in range(13, 40)}
    headers |= {f"ai.onnx.ml {v}": f'ir_version: 7, opset_import: ["": 13, "ai.onnx.ml": {v}]' for v in range(1, 9)}
    graph = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
    models = {label: parse_model(f"<{header}> {graph}").SerializeToString().hex() for label, header in headers.items()}
    command, environment = (
        [python, Path(__file__).with_name("kernel_dump.py")],
        os.environ | {"PYTHONPATH": str(folder)},
    )
    return json.loads(subprocess.check_output(command, input=json.dumps(models).encode(), env=environment))


def _newest(dump: Any, label: str) -> int:
    return max(int(entry.split(" ")[1]) for entry in dump["loads"] if entry.split(" ")[0] == label)


def _cpu_ops(dump: Any) -> dict[str, Entries]:
    table: Table = {}
    for domain, name, *kernel in dump["kernels"]:
        table.setdefault(op_key(domain, name), []).append(Kernel(*kernel))
    newest = {"": _newest(dump, ""), "ai.onnx.ml": _newest(dump, "ai.onnx.ml"), "com.microsoft": 1}
    return op_entries(table, newest, _REGISTRY, widens_f16=True)  # the session casts around a float32 kernel


def _table(entries: Entries) -> dict[str, object]:
    return {
        key: types is not None and ({name: [t.name for t in sorted(dtypes)] for name, dtypes in types.items()} or True)
        for key, types in entries.items()
    }


def _missing_parameters(dump: Any, newer: Any, release: str) -> Iterator[str]:
    """onnxruntime's own ops gain inputs and attributes without a new version."""
    for name, (count, attributes) in sorted(dump["signatures"].items()):
        op = _REGISTRY.select("com.microsoft", name, 1)
        if op is None or name not in newer["signatures"] or any(p.arity is Arity.VARIADIC for p in op.inputs):
            continue
        newer_count, newer_attributes = newer["signatures"][name]
        inputs = [param.name for param in op.inputs[count:newer_count]]
        added = [each for each in newer_attributes if each not in attributes and each in op.attrs]
        tests = [f"{each} != none" for each in inputs] + [f'states(y, "{each}")' for each in added]
        if tests and any(kernel[:2] == ["com.microsoft", name] for kernel in dump["kernels"]):
            call = ", ".join([*(f"{each}={each}?" for each in inputs), "**rest"])
            reason = f"{name} has no {' or '.join(inputs + added)}"
            yield (
                f"illegal {name}_until_{release.replace('.', '_')} {{\n  match y = {op.key}({call})\n"
                f'  when {" or ".join(tests)}\n    => refuse("{reason}")\n}}\n'
            )


def write_cuda(ops: Entries, release: str) -> None:
    keys = {"format": 1, "other_ops": False, "measured_on": f"the kernel table of onnxruntime-gpu {release}"}
    path = ROOT / "dialects/targets/measured" / f"onnxruntime-cuda@{release.rpartition('.')[0]}.toml"
    path.write_text(NOTICE + tomli_w.dumps(keys | {"ops": _table(ops)}))


def write_cpu() -> None:
    newer, newer_name, base_ops = None, "", dict[str, Entries]()
    for release in RELEASES.split():
        dump, short = _dump(release), release.rpartition(".")[0]
        name, ops = f"onnxruntime@{short}", _cpu_ops(dump)
        keys: dict[str, Any] = {"format": 1, "summary": "onnxruntime on the CPU, by its table of kernels"}
        keys |= {} if newer else {"runner": "runners/run_onnxruntime.py"}
        by_hand = ["tuning/cpu.toml", "quantization/cpu.toml"]
        keys |= {"extends": newer_name} if newer else {"extends": by_hand, "other_ops": False}
        keys |= {"measured_on": f"the kernel table of onnxruntime {release}", "ir_version": _newest(dump, "ir")}
        keys |= {"opset": [_LOWEST_OPSET, _newest(dump, "")]}
        faults = f"targets/onnxruntime-{short}.pat"
        places = [faults] if (ROOT / "patterns" / faults).exists() else []
        if not newer:
            places += ["targets/onnxruntime.pat"]
        elif newer_name.endswith(_TUNED):
            keys |= {"fastest_opsets": [], "tuning": []}
        if newer and (rules := list(_missing_parameters(dump, newer, short))):
            place = f"targets/measured/{name}-signatures.pat"
            places += [place]
            (ROOT / "patterns" / place).write_text(format_text(Source(place, "\n".join([NOTICE, *rules]))))
        keys |= {"rules": [f"onnxc/{place}" for place in places]} if places else {}
        keys |= {"domains": {"ai.onnx.ml": [1, _newest(dump, "ai.onnx.ml")]}, "ops": {}}
        for key in sorted({*ops, *base_ops}):
            if ops.get(key) != base_ops.get(key):
                keys["ops"] |= _table(ops.get(key, {key: None}))
        (ROOT / "dialects" / "targets" / f"{name}.toml").write_text(NOTICE + tomli_w.dumps(keys))
        newer, newer_name, base_ops = dump, name, ops


if __name__ == "__main__":
    if sys.argv[1:] != ["cuda"]:
        write_cpu()
    elif installed := installed_ops("cuda", _REGISTRY):
        write_cuda(installed, version("onnxruntime-gpu"))
    else:
        sys.exit("this needs onnxruntime-gpu, and a machine on which its CUDA provider loads")

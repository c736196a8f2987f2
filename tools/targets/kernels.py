"""Writes a target for each release of onnxruntime, from the opsets that it loads and its table of CPU kernels.

    python -m tools.targets.kernels

Each file extends that of the next newer release, and lists what differs.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx.parser import parse_model

from onnxc.ir import Arity, DType, OpDef
from onnxc.ir.ops import op_key
from onnxc.ir.types import dtype_of_kind
from onnxc.schema import Registry
from tools.targets.toolchains import CACHE, ROOT, Toolchain

RELEASES = (
    "1.32.0 1.31.1 1.30.0 1.29.0 1.28.0 1.27.0 1.26.0 1.25.1 1.24.4 1.23.2 1.22.1 1.21.1 1.20.1 1.19.2 1.18.1 1.17.3 "
    "1.16.3"
)
"""Older releases do not show their kernels."""
NOTICE = "# Written by `python -m tools.targets.kernels`. Do not edit.\n"
_DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
_LOWEST_OPSET = 7
_OPEN_ENDED = 2**31 - 1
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


def _ops(dump: Any) -> dict[str, dict[str, str]]:
    """For each op, the entry of its newest version, and of each older one for which that would be wrong."""
    kernels: dict[tuple[str, str], list[Any]] = {}
    for domain, name, *kernel in dump["kernels"]:
        kernels.setdefault((domain, name), []).append(kernel)
    found = {}
    for (domain, name), own in sorted(kernels.items()):
        key = op_key(domain, name)
        if domain in _DOMAINS:
            newest = 1 if domain == "com.microsoft" else _newest(dump, domain)
            opsets = range(1 if domain else _LOWEST_OPSET, newest + 1)
            selected = dict.fromkeys(_REGISTRY.select(domain, name, opset) for opset in opsets)
            types = {op: _types(op, own) for op in selected if op and not op.deprecated}
            usual = next((each for each in reversed(types.values()) if each is not None), {})
            unusual = {str(op): _entry(each) for op, each in types.items() if not _says_the_same(op, each, usual)}
            found[key] = {key: _entry(usual)} | unusual
    return found


def _types(op: OpDef, kernels: list[Any]) -> dict[str, set[DType]] | None:
    """Of the parameters for which the kernels take less than the schema allows. None if no kernel serves the op."""
    serving = [
        kinds for first, last, kinds in kernels if first == op.version or first < op.version <= last < _OPEN_ENDED
    ]
    if not serving:
        return None
    found = {}
    for param in {param.type_var: param for param in reversed((*op.inputs, *op.outputs))}.values():
        lists = [kinds.get(param.type_var) or kinds.get(param.name) or param.kinds for kinds in serving]
        dtypes = {dtype for kinds in lists for kind in kinds if (dtype := dtype_of_kind(kind))}
        dtypes |= {DType.f16} if DType.f32 in dtypes else set()  # the session casts around a float32 kernel
        if not _allowed(op, param.name) <= dtypes:
            found[param.name] = dtypes & _allowed(op, param.name)
    return dict(sorted(found.items()))


def _allowed(op: OpDef, name: str) -> set[DType]:
    kinds = [kind for param in (*op.inputs, *op.outputs) if param.name == name for kind in param.kinds]
    return set(filter(None, map(dtype_of_kind, kinds)))


def _says_the_same(op: OpDef, own: dict[str, set[DType]] | None, usual: dict[str, set[DType]]) -> bool:
    allowed = {name: _allowed(op, name) for name in (*(own or ()), *usual)}
    return own is not None and all(own.get(n, all_) == usual.get(n, all_) & all_ for n, all_ in allowed.items())


def _entry(types: dict[str, set[DType]] | None) -> str:
    if not types:
        return json.dumps(types is not None)
    lists = (f"{name} = {json.dumps([dtype.name for dtype in sorted(dtypes)])}" for name, dtypes in types.items())
    return f"{{ {', '.join(lists)} }}"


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


def main() -> None:
    newer, newer_name, base_ops = None, "", dict[str, dict[str, str]]()
    for release in RELEASES.split():
        dump, short = _dump(release), release.rpartition(".")[0]
        name, ops = f"onnxruntime@{short}", _ops(dump)
        lines = ["format = 1", 'summary = "onnxruntime on the CPU, by its table of kernels"']
        lines += [f'extends = "{newer_name}"'] if newer else ["other_ops = false"]
        lines += [f'measured_on = "the kernel table of onnxruntime {release}"', f"ir_version = {_newest(dump, 'ir')}"]
        lines += [f"opset = [{_LOWEST_OPSET}, {_newest(dump, '')}]"]
        if not newer:
            lines += ['rules = ["onnxc/targets/onnxruntime.pat"]']
        elif rules := list(_missing_parameters(dump, newer, short)):
            place = f"targets/measured/{name}-signatures.pat"
            lines += [f'rules = ["onnxc/{place}"]']
            heading = NOTICE + "from onnxc.patterns.helpers.forms import states\n"
            (ROOT / "patterns" / place).write_text("\n".join([heading, *rules]))
        lines += ["", "[domains]", f'"ai.onnx.ml" = [1, {_newest(dump, "ai.onnx.ml")}]', "", "[ops]"]
        for key in sorted({*ops, *base_ops}):
            if ops.get(key) != base_ops.get(key):
                entries = ops.get(key, {key: "false"})
                lines += [f"{each if each.isalnum() else json.dumps(each)} = {entries[each]}" for each in entries]
        (ROOT / "dialects" / "targets" / f"{name}.toml").write_text(NOTICE + "\n".join([*lines, ""]))
        newer, newer_name, base_ops = dump, name, ops


if __name__ == "__main__":
    main()

"""Reads the installed onnxruntime's table of kernels, one provider at a time."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean
from onnxc.ir import Node, OpDef
from onnxc.ir.ops import op_key
from onnxc.ir.types import kind_of
from onnxc.schema.packages import require_onnxruntime

CPU = "CPUExecutionProvider"
_OPEN_ENDED = 2**31 - 1
_PURPOSE = "list a provider's kernels"


class Kernel(NamedTuple):
    first: int
    last: int
    kinds: Mapping[str, frozenset[str]]
    """By type variable or by parameter name."""

    def serves(self, op: OpDef) -> bool:
        """A kernel with no last version serves only its first: it was written before the later ones."""
        return self.first == op.version or self.first < op.version <= self.last < _OPEN_ENDED

    def takes(self, node: Node) -> bool:
        for values, param_at in ((node.inputs, node.op.input_param), (node.outputs, node.op.output_param)):
            for index, value in enumerate(values):
                if value and (kind := kind_of(value.type)) and (param := param_at(index)):
                    allowed = self.kinds.get(param.type_var) or self.kinds.get(param.name)
                    if allowed and kind.replace(" ", "") not in allowed:
                        return False
        return True


Table: TypeAlias = dict[str, list[Kernel]]


def full_name(provider: str) -> str:
    onnxruntime = require_onnxruntime(_PURPOSE)
    by_short_name = {_short(name): name for name in sorted(onnxruntime.get_available_providers())}
    if name := by_short_name.get(_short(provider)):
        kernel_table(name)  # so that a provider without one is refused before any work
        return str(name)
    remedy = did_you_mean(provider, by_short_name) or "choose cpu, or install a build that has it"
    raise _no_table(provider, "", remedy)


@cache
def kernel_table(provider: str) -> Table:
    """`get_all_opkernel_def` loads every provider of the build, and kills the process if a library is missing."""
    state = require_onnxruntime(_PURPOSE).capi.onnxruntime_pybind11_state
    cuda = next(Path(state.__file__).parent.glob("*onnxruntime_providers_cuda.*"), None)
    if cuda is None:
        table = _table(entry for entry in state.get_all_opkernel_def() if entry.provider == provider)
    elif not hasattr(state, "get_registered_ep_kernel_defs"):
        raise _no_table(provider, "this GPU build is too old to list one safely", "upgrade onnxruntime-gpu")
    elif provider == CPU:
        table = _table(state.get_registered_ep_kernel_defs(CPU))
    else:  # TensorRT compiles whole graphs, and has no table
        table = _from_library(provider, cuda, state) if _short(provider) == "cuda" else {}
    if not table:
        raise _no_table(provider, "", "choose cpu, or name your toolchain with --target")
    return table


def _from_library(provider: str, library: Path, state: Any) -> Table:
    import onnxruntime

    with contextlib.redirect_stdout(io.StringIO()):  # it prints each library that it does not find
        onnxruntime.preload_dlls()
    try:
        onnxruntime.register_execution_provider_library(provider, str(library))
        return _table(state.get_registered_ep_kernel_defs(provider))
    except Exception as error:  # its errors share no base
        remedy = "run this where there is a GPU, with its driver and the CUDA libraries, or use --target"
        raise _no_table(provider, str(error).rpartition("with error: ")[2].strip(), remedy) from None


def _table(entries: Iterable[Any]) -> Table:
    table: Table = {}
    for entry in entries:
        kinds = {
            name: frozenset(k.replace(" ", "") for k in allowed) for name, allowed in entry.type_constraints.items()
        }
        first, last = entry.version_range
        table.setdefault(op_key(entry.domain, entry.op_name), []).append(Kernel(first, last, kinds))
    return table


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


def _no_table(provider: str, reason: str, remedy: str) -> UsageError:
    message = f"the installed onnxruntime has no kernel table for provider '{provider}'"
    return UsageError(Diagnostic("unknown-provider", message + (f": {reason}" if reason else ""), remedy=remedy))

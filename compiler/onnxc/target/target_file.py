"""Reads one target file, on top of what the files that it extends have said."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from onnxc.assumptions import checked
from onnxc.diagnostics import did_you_mean
from onnxc.ir import Diagnostic, DType, OnnxcError
from onnxc.ir.ops import canonical_domain, op_key, split_key
from onnxc.schema import Registry
from onnxc.schema.entries import EntryError, one_of, strings, typed
from onnxc.schema.text_files import read_text
from onnxc.target.builtin_files import PREFIX, ROOT, builtin_place
from onnxc.target.description import FIRST_INPUT, LOWEST_OPSET, Description, OpTypes
from onnxc.target.quantization import Quantization
from onnxc.target.workaround import Workaround

FORMAT = 1
_LOWEST_IR_VERSION = 3
_OTHER_KEYS = (
    "opset",
    "dialects",
    "rules",
    "faults",
    "tuning",
    "quantization",
    "runner",
    "assume",
    "domains",
    "ops",
    "fallback",
    "disabled_rules",
    "workarounds",
)


@lru_cache(maxsize=64)
def _parsed(text: str) -> dict[str, Any]:
    """Parsing a table of kernels takes longer than compiling a small model. The result is shared, so only read it."""
    return tomllib.loads(text)


class TargetFile:
    """With a registry, the names of ops and parameters are checked. The tests do that for the built-in files."""

    def __init__(self, path: Path, registry: Registry | None) -> None:
        self.path = path
        self._registry = registry
        self._text = read_text(path)
        with self.reported_at():
            self._document = dict(_parsed(self._text))
            if "format" not in self._document:
                raise EntryError("the file does not say which format it is in", f"begin it with: format = {FORMAT}")
        with self.reported_at("format"):
            if _at_least(1, self._document.pop("format")) > FORMAT:
                raise EntryError(f"the file is in a format newer than {FORMAT}", "upgrade onnxc")
        with self.reported_at("extends"):
            bases = self._document.pop("extends", [])
            self.bases = [bases] if isinstance(bases, str) else strings(bases)
        with self.reported_at("fallback"):
            self.fallback: str = typed(self._document.pop("fallback", ""), str)

    def applied_to(self, base: Description) -> Description:
        """Dialects, rules, faults, assumptions, workarounds, domains and ops add to the base's. Other keys replace.

        An entry for an op replaces those for its versions too.
        """
        said: dict[str, Any] = {}
        opsets, ops = dict(base.opsets), dict(base.ops)
        for key, value in self._document.items():
            with self.reported_at(key):
                match one_of(key, [*_SETTINGS, *_OTHER_KEYS], "key"):
                    case "opset":
                        opsets[""] = _versions(value, LOWEST_OPSET)
                        self._check_known("", opsets[""][0])
                    case "fastest_opsets":
                        said[key] = _SETTINGS[key](value)
                        self._check_known("", max(said[key], default=LOWEST_OPSET))
                    case "dialects":
                        said[key] = tuple(dict.fromkeys([*base.dialects, *map(self._own_file, strings(value))]))
                    case "rules" | "faults":
                        said[key] = tuple(dict.fromkeys([*map(self._rule_file, strings(value)), *getattr(base, key)]))
                    case "tuning":
                        said["tuning"] = tuple(map(self._rule_file, strings(value)))
                    case "quantization":
                        said[key] = Quantization.read(value, self._rule_file)
                    case "runner":
                        said["runner"] = self._runner(typed(value, str))
                    case "disabled_rules":
                        said[key] = tuple(dict.fromkeys([*base.disabled_rules, *strings(value)]))
                    case "workarounds":
                        said[key] = (*base.workarounds, *map(Workaround.read, typed(value, list)))
                    case "assume":
                        said["assumptions"] = tuple(dict.fromkeys([*base.assumptions, *map(checked, strings(value))]))
                    case "domains":
                        opsets |= self._domains(typed(value, dict))
                    case "ops":
                        listed = self._ops(typed(value, dict))
                        ops = {key: types for key, types in ops.items() if key.partition("@")[0] not in listed} | listed
                    case _:
                        said[key] = _SETTINGS[key](value)
        if not self.bases and any(ops[key] is not None for key in ops if key not in base.ops):
            said.setdefault("other_ops", False)  # who lists the ops that a toolchain has means that it has no others
        found = replace(base, opsets=opsets, ops=ops, **said)
        for key in ops:
            if "@" in key and ops[key] is not None and not found.has_op(name := key.partition("@")[0]):
                with self.reported_at(key):
                    raise EntryError(f"{key} is allowed, but {name} is not", f"add an entry for {name}")
        return found

    @contextmanager
    def reported_at(self, key: str = "") -> Iterator[None]:
        try:
            yield
        except (tomllib.TOMLDecodeError, EntryError) as error:
            remedy = getattr(error, "remedy", "") or "see docs/targets.md for the format"
            raise OnnxcError(Diagnostic("bad-target", str(error), self._place(key), remedy)) from None

    def _place(self, key: str) -> str:
        found = key and re.search(rf"""^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=\].]""", self._text, re.MULTILINE)
        line = found and self._text.count("\n", 0, found.start()) + 1
        return f"{self.path}:{line}" if line else str(self.path)

    def _rule_file(self, name: str) -> Path | str:
        if not name.startswith(PREFIX):
            return self._own_file(name)
        _existing(ROOT / (place := builtin_place(name)))
        return place

    def _own_file(self, name: str) -> Path:
        return _existing(self.path.parent / name)

    def _runner(self, name: str) -> Path | None:
        if name and not (self.path.parent / name).is_file():
            raise EntryError(f"there is no file {self.path.parent / name}", "paths start at this file's folder")
        return (self.path.parent / name).absolute() if name else None

    def _domains(self, table: dict[str, Any]) -> dict[str, range]:
        opsets = {}
        for domain, value in table.items():
            with self.reported_at(domain):
                if isinstance(value, dict):
                    raise EntryError("a name with a dot needs quotes", 'write it as: "ai.onnx.ml" = 3')
                versions = opsets[canonical_domain(domain)] = _versions(value, 1)
                self._check_known(canonical_domain(domain), versions[0])
        return opsets

    def _check_known(self, domain: str, opset: int) -> None:
        """For an opset that a model would be taken to. The top of a range may lie in the future."""
        if self._registry and (newest := self._registry.newest_opset(domain)) and opset > newest:
            message = f"the installed onnx has no {domain or 'ai.onnx'} opset {opset}; its newest is {newest}"
            raise EntryError(message, "name an older one, or upgrade onnx")

    def _ops(self, table: dict[str, Any]) -> dict[str, OpTypes | None]:
        ops = {}
        for key, value in table.items():
            with self.reported_at(key):
                if isinstance(value, dict) and any(isinstance(entry, dict) for entry in value.values()):
                    raise EntryError("a name with a dot needs quotes", 'write it as: "com.microsoft.Gelu" = true')
                if self._registry is not None:
                    _look_up(key, list(value) if isinstance(value, dict) else [], self._registry)
                ops[op_key(*split_key(key))] = _op_types(value)
        return ops


def _existing(path: Path) -> Path:
    if not path.exists():
        raise EntryError(f"there is no file {path}", "paths start at this file's folder")
    return path


def _look_up(key: str, parameters: list[str], registry: Registry) -> None:
    """Only domains whose ops onnxc knows in full can show that a name is misspelt."""
    key, at, version = key.partition("@")
    domain, name = split_key(key)
    if registry.is_too_new(domain, name, int(version) if version.isdecimal() else None):
        return
    versions = registry.versions(domain, name)
    if not versions and registry.newest_opset(domain) is not None:
        raise EntryError(f"{key} is not a known op", did_you_mean(name, registry.names(domain)))
    if at and version not in map(str, versions):
        raise EntryError(f"{key} has no version '{version}'", f"its versions are {versions}")
    if not versions and parameters:
        raise EntryError(f"the parameters of {key} are not known", "declare it in a dialect file, or give a list")
    if registry.is_strict(domain):
        ops = registry.definitions(domain, name)
        for parameter in parameters:
            one_of(parameter, sorted({p.name for op in ops for p in (*op.inputs, *op.outputs)}), f"{name} parameter")


def _op_types(value: Any) -> OpTypes | None:
    if isinstance(value, bool):
        return {} if value else None
    if isinstance(value, dict):
        return {parameter: _dtypes(names) for parameter, names in value.items()}
    if not isinstance(value, list):
        raise EntryError(f"expected true, false, a list of types or a table of such lists, found {value!r}")
    return {FIRST_INPUT: _dtypes(value)}


def _dtypes(names: Any) -> frozenset[DType]:
    for name in strings(names):
        if name in _OTHER_SPELLINGS:
            raise EntryError(f"unknown element type '{name}'", f"did you mean '{_OTHER_SPELLINGS[name]}'?")
    return frozenset(DType[one_of(name, DType.__members__, "element type")] for name in names)


def _narrower_types(value: Any) -> dict[DType, DType]:
    found = {}
    for names in typed(value, dict).items():
        (dtype,), (narrow,) = (_dtypes([name]) for name in names)
        if not (narrow.is_float and dtype.is_float) and not (dtype.is_int and (narrow.is_int or narrow.is_float)):
            raise EntryError(f"{narrow} cannot stand in for {dtype}")
        found[dtype] = narrow
    return found


def _versions(value: Any, lowest: int) -> range:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2 or _at_least(lowest, ends[0]) > _at_least(lowest, ends[1]):
        raise EntryError(f"expected one version or [lowest, highest], found {value!r}")
    return range(ends[0], ends[1] + 1)


def _at_least(lowest: int, value: Any) -> int:
    if typed(value, int) < lowest:
        raise EntryError(f"expected {lowest} or more, found {value}")
    return int(value)


def _share(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= 1:
        raise EntryError(f"expected a number above 0 and at most 1, found {value!r}")
    return float(value)


_OTHER_SPELLINGS = {
    spelling: dtype.name
    for dtype in DType
    for spelling in (dtype.onnx_name, dtype.numpy.name)
    if spelling != dtype.name
}
_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "summary": lambda value: typed(value, str),
    "measured_on": lambda value: typed(value, str),
    "ir_version": lambda value: _at_least(_LOWEST_IR_VERSION, value),
    "types": _dtypes,
    "id_types": _dtypes,
    "held_as": _narrower_types,
    "computed_as": _narrower_types,
    "casts_whole_inputs": lambda value: typed(value, bool),
    "max_rank": lambda value: _at_least(1, value),
    "static_shapes": lambda value: typed(value, bool),
    "batch_of_one": lambda value: typed(value, bool),
    "scalar_inputs": lambda value: typed(value, bool),
    "unread_inputs": lambda value: typed(value, bool),
    "explicit_broadcasts": lambda value: typed(value, bool),
    "private_constants": lambda value: typed(value, bool),
    "private_outputs": lambda value: typed(value, bool),
    "copied_outputs": lambda value: typed(value, bool),
    "tolerance_share": _share,
    "fallback_cost": lambda value: _at_least(1, value),
    "launch_bound": lambda value: typed(value, bool),
    "other_ops": lambda value: typed(value, bool),
    "fastest_opsets": lambda value: tuple(_at_least(LOWEST_OPSET, opset) for opset in typed(value, list)),
    "provider": lambda value: typed(value, str),
    "computes_in": lambda value: DType[one_of(typed(value, str), ("f32", "f16", "bf16"), "float type")],
}

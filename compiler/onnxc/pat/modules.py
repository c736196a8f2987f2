"""A .pat file with its names resolved: families, patterns, definitions and imports."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

from onnxc.diagnostics import did_you_mean
from onnxc.ir import limits
from onnxc.ir.ops import op_key, split_key
from onnxc.pat.parser import parse
from onnxc.pat.python_imports import LocalModules, files_read
from onnxc.pat.syntax import Block, Family, Import, Member, Name, Private, Source
from onnxc.rewrite.rule import OpRef
from onnxc.schema.text_files import read_text
from onnxc.target.builtin_files import PREFIX, ROOT, builtin_place

_STORED_PROBE_IMPORT = "onnxc.patterns.helpers.forms"  # what the probe of release 0.1.0 wrote; the prelude has it all


class Defined(NamedTuple):
    """A block, and the module in which its names are looked up."""

    block: Block
    module: Module


Entity: TypeAlias = Defined | list[OpRef] | Callable[..., Any]


@dataclass(eq=False)
class Module:
    path: str
    names: dict[str, Entity] = field(default_factory=dict)
    private: set[str] = field(default_factory=set)
    blocks: list[Block] = field(default_factory=list)
    families: list[Family] = field(default_factory=list)
    imported: list[Module] = field(default_factory=list)
    python_files: list[str] = field(default_factory=list)

    def files(self) -> list[str]:
        """All that it was read from."""
        return [self.path, *self.python_files, *(name for module in self.imported for name in module.files())]

    def members(self, members: tuple[Member, ...]) -> Iterator[OpRef]:
        for name, version in members:
            family = self.names.get(name.id)
            yield from family if isinstance(family, list) else [OpRef(op_key(*split_key(name.id)), version)]


class Loader:
    """Reads each file once. With `cached`, its parse tree is kept on disk."""

    def __init__(self, *, cached: bool = False, with_prelude: bool = True) -> None:
        self._cached = cached
        self._local = LocalModules()
        self._with_prelude = with_prelude
        self._modules: dict[str, Module | None] = {}

    def file(self, file: Traversable) -> Module:
        key = os.path.realpath(str(file))
        if isinstance(file, Path) and file.is_file() and file.stat().st_size > limits.PATTERN_FILE_BYTES:
            raise limits.past_limit("the file's size in bytes", limits.PATTERN_FILE_BYTES, str(file), "split it")
        if (module := self._modules.get(key)) is None:
            self._modules[key] = None  # marks it as being read, so that a cycle shows
            try:
                module = self._modules[key] = self.text(Source(str(file), read_text(file)))
            finally:
                if module is None:
                    del self._modules[key]
        return module

    def text(self, source: Source) -> Module:
        module = Module(source.path)
        for item in parse(source, cached=self._cached):
            if isinstance(item, Private):
                item = item.item
                module.private.update(name.id for name in (item.names if isinstance(item, Import) else [item.name]))
            if isinstance(item, Import):
                available = self._import(item, module)
                for name in item.names:
                    if name.id not in available:
                        remedy = did_you_mean(name.id, available)
                        raise name.at.error("pat-import", f"{item.origin} has no '{name.id}'", remedy)
                    _bind(module, name, available[name.id])
            elif isinstance(item, Family):
                module.families.append(item)
                _bind(module, item.name, list(module.members(item.members)))
            else:
                module.blocks.append(item)
                _bind(module, item.name, Defined(item, module))
        if self._with_prelude:
            module.names = prelude() | module.names
        return module

    def _import(self, item: Import, module: Module) -> dict[str, Entity]:
        folder = Path(module.path).parent
        if not item.is_file:
            if item.origin == _STORED_PROBE_IMPORT:
                return prelude()
            python = self._python_module(item, folder, module)
            return {name: value for name, value in vars(python).items() if callable(value)}
        file = ROOT / builtin_place(item.origin) if item.origin.startswith(PREFIX) else folder / item.origin
        if not os.path.isfile(str(file)):  # noqa: PTH113 (Path.is_file raises on some bad names)
            raise item.at.error("pat-import", f"there is no file {file}", "paths start at this file's folder")
        if self._modules.get(os.path.realpath(str(file)), module) is None:
            raise item.at.error("pat-import", "these files import each other", "move what they share to a third")
        module.imported.append(other := self.file(file))
        for name in item.names:
            if name.id in other.private:
                raise name.at.error("pat-import", f"'{name.id}' is private to {item.origin}", "define your own")
        return {name: entity for name, entity in other.names.items() if name not in other.private}

    def _python_module(self, item: Import, folder: Path, module: Module) -> ModuleType:
        """A file beside the .pat file comes before an installed module."""
        try:
            local = self._local.find(folder, item.origin)
            python = local or importlib.import_module(item.origin)
            if file := getattr(python, "__file__", None):
                module.python_files += map(str, files_read(Path(file), folder.absolute())) if local else [file]
        except Exception as error:  # the user's module may raise anything
            remedy = "put it beside the .pat file, or install it"
            raise item.at.error("pat-import", f"cannot import {item.origin}: {error}", remedy) from None
        return python


@cache
def prelude() -> dict[str, Entity]:
    """The names that every file has without importing them."""
    return Loader(cached=True, with_prelude=False).file(ROOT / "prelude.pat").names


def _bind(module: Module, name: Name, entity: Entity) -> None:
    if name.id in module.names:
        raise name.at.error("pat-duplicate", f"'{name.id}' is defined twice", "rename one")
    module.names[name.id] = entity

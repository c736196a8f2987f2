"""Loads the Python helpers beside a .pat file, and the files beside those that they import.

sys.path and sys.modules stay untouched, so that two folders may each have a `util.py`. Instead, each such module
gets an `__import__` that looks in its folder first.
"""

from __future__ import annotations

import ast
import builtins
import importlib.util
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any


class LocalModules:
    """Runs each file once. A module's `stem` is its path without `.py`; a folder's is the folder."""

    def __init__(self) -> None:
        self._modules: dict[Path, ModuleType] = {}

    def find(self, folder: Path, name: str) -> ModuleType | None:
        """The module of that dotted name, if `folder` holds it."""
        stem = folder.absolute().joinpath(*name.split("."))
        return self._load(stem, folder.absolute()) if _file_of(stem) else None

    def _load(self, stem: Path, root: Path) -> ModuleType:
        if stem not in self._modules:
            file = _file_of(stem)
            spec = file and importlib.util.spec_from_file_location(stem.name, file)
            module = self._modules[stem] = importlib.util.module_from_spec(spec) if spec else ModuleType(stem.name)
            if file:
                vars(module)["__builtins__"] = vars(builtins) | {"__import__": partial(self._import, file, root)}
                # Cached bytecode would miss an edit that keeps the file's size and its time in whole seconds.
                exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        return self._modules[stem]

    def _import(
        self,
        importer: Path,
        root: Path,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if not (stems := _local_stems(importer, root, name, fromlist or (), level)):
            if level:
                raise ModuleNotFoundError(f"No module named '{'.' * level}{name}'")
            return builtins.__import__(name, globals, locals, fromlist or ())
        for stem in stems:
            module = self._load(stem, root)
            if (package := self._modules.get(stem.parent)) is not None:
                vars(package).setdefault(stem.name, module)
        return self._modules[stems[name.count(".") if fromlist else 0]]


def files_read(file: Path, root: Path) -> list[Path]:
    """The file and the local ones that it imports, even from within functions."""
    found = [file]
    for importer in found:
        for node in ast.walk(ast.parse(importer.read_bytes())):
            if isinstance(node, ast.Import):
                stems = [stem for alias in node.names for stem in _local_stems(importer, root, alias.name, (), 0)]
            elif isinstance(node, ast.ImportFrom):
                stems = _local_stems(importer, root, node.module or "", [a.name for a in node.names], node.level)
            else:
                continue
            found += [other for other in map(_file_of, stems) if other and other not in found]
    return found


def _local_stems(importer: Path, root: Path, name: str, fromlist: Sequence[str], level: int) -> list[Path]:
    """The packages on the way to a module, the module, and its submodules in `fromlist`. Empty if it is not local."""
    parts = name.split(".") if name else []
    if not level and parts[0] in sys.stdlib_module_names:
        return []
    for folder in [importer.parents[level - 1]] if level else [importer.parent, root]:
        stems = [folder.joinpath(*parts[: count + 1]) for count in range(len(parts))] or [folder]
        stems += [stems[-1] / item for item in fromlist if _file_of(stems[-1] / item)]
        if _file_of(stems[-1]) not in (None, importer) or not parts:
            return stems
    return []


def _file_of(stem: Path) -> Path | None:
    return next((file for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file()), None)

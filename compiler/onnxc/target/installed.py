"""The targets that installed packages add. Finding them imports none of a package's own modules."""

from __future__ import annotations

import glob
from importlib.util import find_spec
from pathlib import Path

from onnxc.schema.entries import EntryError

GROUP = "onnxc.targets"


def installed_toolchains() -> dict[str, list[tuple[str, str]]]:
    """By name in lower case: each entry point that gives it, as its own spelling and its package."""
    from importlib.metadata import entry_points  # it takes time to load, and built-in targets do without it

    found: dict[str, list[tuple[str, str]]] = {}
    for name, package in sorted({(entry.name, entry.value) for entry in entry_points(group=GROUP)}):
        found.setdefault(name.lower(), []).append((name, package))
    return found


def installed_files(toolchain: str) -> list[Path]:
    """NAME.toml and each NAME@RELEASE.toml in the package. Empty if no package gives that name."""
    if not (entries := installed_toolchains().get(toolchain)):
        return []
    (name, package), *others = entries
    if others:
        packages = " and ".join(package for _, package in entries)
        raise EntryError(f"{packages} each add a target '{name}'", "uninstall one, or give the target's file")
    patterns = [f"{glob.escape(name)}{release}.toml" for release in ("", "@*")]
    if not (files := [file for folder in _folders(package) for each in patterns for file in folder.glob(each)]):
        remedy = f"reinstall it; its entry point in {GROUP} must name a package that has this file among its data"
        raise EntryError(f"the target '{name}' is installed, but {package} holds no {name}.toml", remedy)
    return files


def _folders(package: str) -> list[Path]:
    top, *inner = package.split(".")
    spec = find_spec(top) if top.isidentifier() else None
    return [Path(folder, *inner) for folder in (spec and spec.submodule_search_locations) or ()]

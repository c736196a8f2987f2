"""Finds a target by its name or its file, and reads it together with those that it extends."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean
from onnxc.schema import Registry
from onnxc.schema.entries import EntryError
from onnxc.schema.packages import onnxruntime_version
from onnxc.target.builtin_files import PREFIX
from onnxc.target.description import Description
from onnxc.target.installed import installed_files, installed_toolchains
from onnxc.target.target_file import TargetFile

BUILTIN_FOLDER = Path(str(files("onnxc.dialects")), "targets")
_FORMS = f"{PREFIX}quantization/"
STANDARD_FORMS = f"{_FORMS}standard.toml"
_SUFFIX = ".toml"
_ONNXRUNTIME = "onnxruntime"


def load_target(target: str | os.PathLike[str], registry: Registry | None) -> Description:
    """`target` is NAME, NAME@VERSION or a file. A name alone is the newest release, or onnxruntime as installed.

    Without a registry, the names of its ops are not checked.
    """
    try:
        path = _find(target, Path())
    except EntryError as error:
        raise UsageError(Diagnostic("unknown-target", str(error), remedy=error.remedy)) from None
    name = path.stem if path.suffix.lower() == _SUFFIX else path.name
    return _read(target, path, Description(name), registry, ())


def names_a_file(target: str | os.PathLike[str]) -> bool:
    return not isinstance(target, str) or target.lower().endswith(_SUFFIX) or "/" in target


def builtin_names() -> list[str]:
    """In order of name, and then of release."""
    return list(_by_name(BUILTIN_FOLDER.glob(f"*{_SUFFIX}")))


def installed_names(toolchain: str) -> list[str]:
    """The targets that a package adds under that name, in order of release."""
    try:
        if any(name.partition("@")[0] == toolchain for name in builtin_names()):
            raise EntryError(f"a package adds a target '{toolchain}', but that name is built in", "give its file")
        return list(_by_name(installed_files(toolchain)))
    except EntryError as error:
        raise UsageError(Diagnostic("unknown-target", str(error), remedy=error.remedy)) from None


def installed_onnxruntime() -> str:
    """The target for that release. It is the newest if onnxruntime is newer still, or absent."""
    names = [name for name in builtin_names() if name.partition("@")[0] == _ONNXRUNTIME]
    if not (installed := _numbers(onnxruntime_version())[:2]):
        return names[-1]
    return next((name for name in names if _numbers(name.partition("@")[2]) >= installed), names[-1])


def _read(
    target: str | os.PathLike[str], path: Path, base: Description, registry: Registry | None, readers: tuple[Path, ...]
) -> Description:
    is_builtin = path.is_relative_to(BUILTIN_FOLDER)
    file = TargetFile(path, None if is_builtin else registry)
    readers = (*readers, path.resolve())

    def named(key: str, name: str) -> Path:
        with file.reported_at(key):
            if (other := _find(name, path.parent)).resolve() in readers:
                raise EntryError("these files extend each other", "move what they share to a third")
        return other

    for name in file.bases:
        base = _read(name, named("extends", name), base, registry, readers)
    found = file.applied_to(base)
    if file.fallback:
        other = named("fallback", file.fallback)
        fallback = _read(file.fallback, other, Description(other.name.removesuffix(_SUFFIX)), registry, readers)
        dialects = tuple(dict.fromkeys([*fallback.dialects, *found.dialects]))
        found = replace(found, fallback=fallback, dialects=dialects, files=(*found.files, *fallback.files))
    if is_builtin or not names_a_file(target):
        found = replace(found, release=path.stem.partition("@")[2] or found.release)
    return found if is_builtin else replace(found, files=(*found.files, path))


def _find(target: str | os.PathLike[str], folder: Path) -> Path:
    if not names_a_file(target):
        return _named(os.fspath(target))
    if isinstance(target, str) and target.startswith(_FORMS):
        folder, target = BUILTIN_FOLDER, target.removeprefix(PREFIX)
    if not os.path.isfile(path := folder / target):  # noqa: PTH113 (Path.is_file raises on some bad names)
        raise EntryError(
            f"there is no target file {path}", "check the path; `onnxc target list` shows the named targets"
        )
    return path


def _named(target: str) -> Path:
    """Another release has other faults, so none stands in for one that is missing. Patch releases do."""
    toolchain, at, release = target.lower().partition("@")
    if toolchain == _ONNXRUNTIME and not at:
        return BUILTIN_FOLDER / (installed_onnxruntime() + _SUFFIX)
    builtin = [path for path in BUILTIN_FOLDER.glob(f"*{_SUFFIX}") if path.stem.partition("@")[0] == toolchain]
    if not (releases := _by_name(builtin or installed_files(toolchain))):
        toolchains = list(dict.fromkeys(name.partition("@")[0] for name in (*builtin_names(), *installed_toolchains())))
        remedy = f"use one of {', '.join(toolchains)}, or a {_SUFFIX} file"
        if toolchain.partition("-")[0] not in toolchains:  # "onnxruntime-gpu" does not mean "onnxruntime"
            remedy = did_you_mean(toolchain, toolchains) or remedy
        raise EntryError(f"unknown target '{target}'", remedy)
    wanted = _numbers(release) if re.fullmatch(r"\d{1,9}(\.\d{1,9})*", release) else None
    for name, path in reversed(releases.items()):
        own = _numbers(name.partition("@")[2])
        if not at or name.lower() == target.lower() or (wanted and own and wanted[: len(own)] == own[: len(wanted)]):
            return path
    remedy = f"use one of {', '.join(releases)}; or measure yours with `onnxc target probe`"
    raise EntryError(f"there is no target for release '{release}' of {toolchain}", remedy)


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    """In order of release. A name without one comes last, so that it is what the name alone means."""

    def order(path: Path) -> tuple[str, bool, list[int]]:
        toolchain, at, release = path.stem.partition("@")
        return toolchain, not at, _numbers(release)

    return {path.stem: path for path in sorted(sorted(paths), key=order)}


def _numbers(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", release)]

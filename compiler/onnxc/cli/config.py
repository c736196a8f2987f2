"""Named pipelines, from onnxc.toml or from [tool.onnxc] in pyproject.toml."""

from __future__ import annotations

import argparse
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnxc.cli import console
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError, did_you_mean
from onnxc.pipeline.named_files import names_an_array
from onnxc.pipeline.options import SETTINGS, Options
from onnxc.pipeline.readers import several
from onnxc.pipeline.syntax import parse_pipeline
from onnxc.pipeline.workspace import Workspace
from onnxc.schema.text_files import read_text
from onnxc.target.loader import names_a_file

_PATH_KEYS = ("patterns", "dialects", "inputs", "data_dirs")


@dataclass
class Pipeline:
    file: Path | None = None
    passes: str | None = None
    patterns: list[Path] = field(default_factory=list)
    dialects: list[Path] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    def workspace(self) -> Workspace:
        return Workspace(self.dialects, self.patterns, target=Options.of(self.options, names=None).target)

    def note_on_rules(self) -> Diagnostic | None:
        """Rules can run Python, and nobody may have meant to use a file that was found further up."""
        target = self.options.get("target")
        places = [*self.patterns, *([target] if isinstance(target, Path) else [])]
        places += [self.options[key] for key in ("run", "toolchain_python") if key in self.options]
        if not places or self.file is None or self.file.parent == Path():
            return None
        message = f"this file in a parent folder brings in {', '.join(map(str, places))}, which can run code"
        remedy = "if you trust it, name it with --config"
        return Diagnostic("rules-from-parent", message, str(self.file), remedy, Severity.NOTE)


def requested(args: argparse.Namespace) -> Pipeline:
    """What a command is asked for: the named pipeline, if any, with the flags on top."""
    if args.config and not args.pipeline:
        raise UsageError(Diagnostic("unused-option", "--config is given without --pipeline", remedy="name one"))
    named = load_pipeline(args.pipeline, args.config) if args.pipeline else Pipeline()
    if not (args.config or getattr(args, "quiet", False)) and (note := named.note_on_rules()):
        console.show([note])  # before any of them is loaded
    passes = named.passes if getattr(args, "passes", None) is None else args.passes
    flags = {name: getattr(args, name) for name in SETTINGS if name in args}
    patterns, dialects = [*args.patterns, *named.patterns], [*named.dialects, *args.dialect]
    return Pipeline(named.file, passes, patterns, dialects, named.options | flags)


def load_pipeline(name: str, file: Path | None) -> Pipeline:
    """Without `file`, the nearest is taken, from the current folder upward. Paths start at the file's folder."""
    file = file or _nearest()
    pipelines = _pipelines(file) or {}
    if not isinstance(table := pipelines.get(name), dict):
        remedy = did_you_mean(name, pipelines) or f"it defines {', '.join(pipelines) or 'none'}"
        raise UsageError(Diagnostic("unknown-pipeline", f"there is no pipeline '{name}'", str(file), remedy))
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    try:
        settings |= {key: [file.parent / p for p in several(settings[key])] for key in _PATH_KEYS if key in settings}
        if isinstance(target := settings.get("target"), str) and names_a_file(target):
            settings["target"] = file.parent / target
        settings |= {
            key: file.parent / settings[key] for key in ("learn", "toolchain_python") if _is_path(settings, key)
        }
        passes = _migrated(",".join(several(settings.pop("passes")))) if "passes" in settings else None
        pipeline = Pipeline(file, passes, settings.pop("patterns", []), settings.pop("dialects", []), settings)
        parse_pipeline(passes or "")
        if any(map(names_an_array, (fixed := Options.of(settings, names=None).fixed_inputs).values())):
            settings["fixed_inputs"] = {key: file.parent / v if names_an_array(v) else v for key, v in fixed.items()}
    except (TypeError, AttributeError):
        raise _mistake(f"{file}: {name}", "passes and paths must be lists of strings") from None
    except UsageError as error:
        raise _mistake(f"{file}: {name}", error.diagnostics[0].message, error.diagnostics[0].remedy) from None
    return pipeline


def _is_path(settings: dict[str, Any], key: str) -> bool:
    """A bare name of a program is left to the search path."""
    return key in settings and (key == "learn" or len(Path(settings[key]).parts) > 1)


def _migrated(passes: str) -> str:
    """A stored pipeline may pin dims in `infer-shapes`, which is the work of `set-shapes`."""

    def split(found: re.Match[str]) -> str:
        return "set-shapes{" + re.sub(r"(?<![^\s,])dims?=(?=\S+=)", "pin=", found[1]) + "},infer-shapes"

    return re.sub(r"infer-shapes\s*\{\s*([^{}\s][^{}]*)\}", split, passes)


def _nearest() -> Path:
    for level, _ in enumerate((Path.cwd(), *Path.cwd().parents)):
        folder = Path(*[".."] * level)  # relative, so that a depfile holds on other machines
        for file in (folder / "onnxc.toml", folder / "pyproject.toml"):
            if file.is_file() and _pipelines(file) is not None:
                return file
    message = "no onnxc.toml, or pyproject.toml with [tool.onnxc], is in this folder or above"
    raise UsageError(Diagnostic("unknown-pipeline", message, remedy="name the file with --config"))


def _pipelines(file: Path) -> dict[str, Any] | None:
    """None for a pyproject.toml that says nothing of onnxc."""
    try:
        document = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise _mistake(str(file), str(error)) from None
    if file.name == "pyproject.toml" or "tool" in document:
        tools = document.get("tool")
        if not isinstance(tools, dict) or (document := tools.get("onnxc", {})) == {}:
            return None
    if (
        not isinstance(document, dict)
        or set(document) - {"pipelines"}
        or not isinstance(document.get("pipelines", {}), dict)
    ):
        raise _mistake(str(file), "the only setting is a table `pipelines`, with a table for each name")
    return dict(document.get("pipelines", {}))


def _mistake(place: str, message: str, remedy: str = "") -> OnnxcError:
    return OnnxcError(Diagnostic("bad-config", message, place, remedy or "see docs/builds.md"))

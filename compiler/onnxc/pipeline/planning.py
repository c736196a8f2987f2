"""Turns the passes and settings that a user gives into pass objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.pipeline.catalog import DEFAULT_PIPELINE, PASSES, pass_class
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.editor import Editor
from onnxc.pipeline.interface import Pass
from onnxc.pipeline.options import VERIFY_SETTINGS, Options
from onnxc.pipeline.syntax import PassSpec, parse_pipeline

Passes: TypeAlias = Iterable[str | Callable[[Editor], object]] | None
"""Pipelines as text, and users' functions. None is the default pipeline, with the passes that settings ask for."""

_RUNS_USER_RULES = "apply-patterns"


@dataclass(frozen=True)
class _FunctionPass(Pass):
    function: Callable[[Editor], object]

    @property
    def name(self) -> str:  # type: ignore[override]
        return getattr(self.function, "__name__", "custom")

    def run(self, compilation: Compilation) -> None:
        self.function(Editor(compilation))


def plan_pipeline(passes: Passes, options: Options, *, has_user_rules: bool = False) -> list[Pass]:
    """Raises UsageError if a setting asks for a pass that is not there: the model would not be the one asked for."""
    if passes is None:
        names = {*DEFAULT_PIPELINE, *([_RUNS_USER_RULES] if has_user_rules else [])}
        # In reverse, so that a pass which only uses a setting, as convert-fp16 does `dims`, is there to read it.
        for name in reversed(PASSES) if _unread(map(pass_class, names), options) else ():
            if (kind := pass_class(name)).triggered_by(_unread(map(pass_class, names), options)):
                names = names.difference(kind.replaces) | {name, *kind.brings}
        passes = [name for name in PASSES if name in names]
    pipeline = [made for entry in ([passes] if isinstance(passes, str) else passes) for made in _make(entry, options)]
    if unused := list(_unmet_requests(pipeline, options)):
        raise UsageError(*unused)
    return pipeline


def runs_user_rules(pipeline: Iterable[Pass]) -> bool:
    return any(step.name == _RUNS_USER_RULES for step in pipeline)


def _make(entry: str | Callable[[Editor], object], options: Options) -> list[Pass]:
    if callable(entry):
        return [_FunctionPass(entry)]
    return [_instance(spec, options) for spec in parse_pipeline(str(entry))]


def _instance(spec: PassSpec, options: Options) -> Pass:
    kind = pass_class(spec.name)
    defaults = {name: value for name, value in options.given().items() if name in kind.option_names()}
    return kind(**defaults | spec.options(kind.option_names()))


def _unread(kinds: Iterable[type[Pass]], options: Options) -> dict[str, Any]:
    read = {name for kind in kinds for name in kind.option_names()} | set(VERIFY_SETTINGS if options.verify else ())
    return {name: value for name, value in options.given(for_passes=True).items() if name not in read}


def _unmet_requests(pipeline: list[Pass], options: Options) -> Iterator[Diagnostic]:
    for name, value in _unread(map(type, pipeline), options).items():
        for kind in map(pass_class, PASSES):
            if kind.triggered_by({name: value}) and (value is True or value != getattr(kind(), name)):
                remedy = f"add {kind.name} to the passes"
                yield Diagnostic("unused-option", f"{name} is set, but no pass reads it", remedy=remedy)

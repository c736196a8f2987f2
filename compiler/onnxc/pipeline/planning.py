"""Turns the passes and settings that a user gives into pass objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.pipeline.catalog import PASSES, USER_RULES, chosen_passes, pass_class
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.editor import Editor
from onnxc.pipeline.options import Names, Options
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.syntax import parse_pipeline

Passes: TypeAlias = Iterable[str | Callable[[Editor], object]] | None
"""Pipelines as text, and users' functions. None is the default pipeline, with the passes that settings ask for."""


@dataclass(frozen=True)
class _FunctionPass(Pass):
    function: Callable[[Editor], object]

    @property
    def name(self) -> str:  # type: ignore[override]
        return getattr(self.function, "__name__", "custom")

    def run(self, compilation: Compilation) -> None:
        self.function(Editor(compilation))


def plan_pipeline(passes: Passes, options: Options, names: Names = (), *, has_user_rules: bool = False) -> list[Pass]:
    """Raises UsageError if a setting asks for a pass that is not there: the model would not be the one asked for."""
    if passes is None:
        passes = chosen_passes(options.given() | ({USER_RULES: True} if has_user_rules else {}))
    pipeline = [
        made for entry in ([passes] if isinstance(passes, str) else passes) for made in _make(entry, options, names)
    ]
    if unused := list(_unmet_requests(pipeline, options)):
        raise UsageError(*unused)
    return pipeline


def target_of(pipeline: Sequence[Pass]) -> str | None:
    """A pass may name one in its braces, and so the options do not tell."""
    return next(filter(None, (getattr(step, "target", None) for step in pipeline)), None)


def retargeted(pipeline: Sequence[Pass], target: str, options: Options) -> list[Pass]:
    """The passes that would run if `target` were given. `pipeline` lacks the last stage, and so does the result."""
    if any("target" in step.option_names() for step in pipeline):
        change: dict[str, Any] = {"target": target}
        return [replace(step, **change) if "target" in step.option_names() else step for step in pipeline]
    has_user_rules, aimed = any(step.runs_user_rules for step in pipeline), replace(options, target=target)
    usual, wanted = (plan_pipeline(None, each, has_user_rules=has_user_rules)[:-1] for each in (options, aimed))
    return (
        wanted
        if [step.name for step in pipeline] == [step.name for step in usual]
        else [*pipeline, *_make("fit-target", aimed)]
    )


def _make(entry: str | Callable[[Editor], object], options: Options, names: Names = ()) -> Iterator[Pass]:
    if callable(entry):
        yield _FunctionPass(entry)
        return
    for spec in parse_pipeline(str(entry)):
        kind = pass_class(spec.name)
        defaults = {name: value for name, value in options.given().items() if name in kind.option_names()}
        yield kind(**defaults | spec.options(kind.option_names(), names))


def _unmet_requests(pipeline: list[Pass], options: Options) -> Iterator[Diagnostic]:
    read = {name for step in pipeline for name in (*step.option_names(), *step.reads)}
    unread = {name: value for name, value in options.given().items() if name not in read}
    asked = {setting: name for name, entry in reversed(PASSES.items()) for setting in entry.asked_by(unread)}
    for setting, name in asked.items():
        yield Diagnostic("unused-option", f"{setting} is set, but no pass reads it", remedy=f"add {name} to the passes")

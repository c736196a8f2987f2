"""Compiles a model again and again, each time for a target that holds what the runs so far have taught.

That target is the very file that --learn writes, so a later build from it gives the same bytes.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.janitor import scratch_folder
from onnxc.pipeline.catalog import PASSES
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.manager import Observer, run_passes
from onnxc.pipeline.pass_base import EditingPass, Effect, Pass
from onnxc.pipeline.planning import retargeted
from onnxc.pipeline.runners import fits_its_imports
from onnxc.rewrite.rule import Kind
from onnxc.serde.atomic import reporting_failure
from onnxc.serde.duplicate import duplicate
from onnxc.target.description import Description
from onnxc.target.lessons import Lessons
from onnxc.target.loader import STANDARD_FORMS, names_a_file


@dataclass(eq=False)
class Build(Observer):
    """One compilation, and the models on its way that confirming needs."""

    compilation: Compilation
    pipeline: Sequence[Pass]
    observer: Observer
    reference: Model
    """What the result must agree with: the model after the last pass that changed results on purpose."""
    lessons: Lessons = field(default_factory=Lessons)
    origin: str = "the original"
    edits: list[InterfaceEdit] = field(default_factory=list)
    """Those that lead from the original to the reference."""
    unfitted: Model | None = None
    """The model just before it was fitted to its target."""
    refusal: OnnxcError | None = None
    later_edits: list[InterfaceEdit] = field(default_factory=list)
    """Those that follow quantizing."""
    _is_outdated: bool = False

    def run(self) -> Build:
        try:
            run_passes(self.compilation, self.pipeline, self)
        except OnnxcError as error:
            self.refusal = error
        return self

    def progress(self, text: str) -> None:
        self.observer.progress(text)

    def before_passes(self, compilation: Compilation) -> None:
        self.observer.before_passes(compilation)
        self._is_outdated = not fits_its_imports(compilation)

    def after_pass(self, name: str, compilation: Compilation) -> None:
        self.observer.after_pass(name, compilation)
        changes = compilation.report.passes[-1].changes
        step = next((step for step in self.pipeline if step.name == name), None)
        is_users = step is not None and name not in PASSES
        is_meant = is_users or (changes and step and step.effect & ~Effect.REPAIRS)
        if self._is_outdated or is_meant or any(change.kind is Kind.REPAIR for change in changes):
            self.reference, self.origin = duplicate(compilation.model), f"the model after {name}"
            self._is_outdated = not fits_its_imports(compilation)
        if isinstance(step, EditingPass) and changes:
            self.edits.append(compilation.last_edit)
            self.later_edits += [compilation.last_edit] * bool(compilation.quantized_against)
        if (ahead := compilation.ahead) and (toolchain := ahead[0].toolchain) and toolchain.learned_conditions:
            self.unfitted = duplicate(compilation.model)


class Builder:
    """`target` is as the user named it."""

    def __init__(
        self,
        compilation: Compilation,
        pipeline: Sequence[Pass],
        observer: Observer,
        target: tuple[str, Description] | None,
        release: str,
    ) -> None:
        self.compilation, self._pipeline, self.observer = compilation, pipeline, observer
        self._target, self._release = target, release
        self.source = duplicate(compilation.model)

    @property
    def has_target(self) -> bool:
        return self._target is not None

    def first(self) -> Build:
        return Build(self.compilation, self._pipeline, self.observer, self.source).run()

    def again(self, lessons: Lessons) -> Build:
        compilation = self.compilation.fork(duplicate(self.source), self.compilation.options)
        compilation.report.size_before = self.compilation.report.size_before
        with scratch_folder() as folder:
            name = self._target[1].name if self._target else "toolchain"
            with reporting_failure(path := Path(folder, f"{name}.toml")):
                path.write_text(self.text(lessons, path), "utf-8", "replace")
            pipeline = retargeted(self._pipeline, str(path), compilation.options)
            return Build(compilation, pipeline, self.observer, self.source, lessons).run()

    def text(self, lessons: Lessons, path: Path) -> str:
        """Of the target file, if it is to lie at `path`."""
        base = STANDARD_FORMS if any(step.effect & Effect.QUANTIZES for step in self._pipeline) else None
        if self._target:
            given, description = self._target
            base = os.path.relpath(Path(given).resolve(), path.parent.resolve()) if names_a_file(given) else None
            base = f"./{Path(base).as_posix()}" if base else description.name
        return lessons.text(base, self._release)

    def adopt(self, build: Build, more: Sequence[Diagnostic]) -> None:
        """Make this build the result of the compilation that the caller holds."""
        mine, theirs = self.compilation, build.compilation
        if theirs is not mine:
            vars(mine.model).clear()
            vars(mine.model).update(vars(theirs.model))
            vars(mine.report).update(vars(theirs.report))
        mine.report.diagnostics += more

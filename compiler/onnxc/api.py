"""The library interface."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, cast

from onnx import ModelProto

from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.ir.ops import canonical_domain
from onnxc.pipeline.job import Job
from onnxc.pipeline.keywords import Connections, Keywords, StrPath
from onnxc.pipeline.options import Options
from onnxc.pipeline.planning import Passes
from onnxc.pipeline.report import Report
from onnxc.pipeline.target_check import check_for_target
from onnxc.pipeline.workspace import Workspace
from onnxc.rewrite.rule import Rule
from onnxc.serde import lift, lower, read_model
from onnxc.serde.tensor_protos import TensorLifter
from onnxc.target.loader import load_target

if TYPE_CHECKING:
    import onnx_ir

    from onnxc.serde.onnx_ir_models import Bridge

AnyModel = TypeVar("AnyModel", bound="ModelProto | onnx_ir.Model")


class _AllKeywords(Keywords, total=False):
    """With the arguments of Context."""

    dialects: StrPath | Iterable[StrPath]
    patterns: StrPath | Rule | Iterable[StrPath | Rule]
    decompositions: Mapping[str, Any] | None


class Context:
    """Owns the op definitions and rules that compilations use. Contexts do not affect each other.

    A definition is loaded when a model first needs it, and held until it is unloaded or the context closed.
    Give each thread a context of its own.

    dialects        TOML files, or folders of them, that declare custom ops
    patterns        .pat files, folders of them, and rules made with `onnxc.extend.rule`
    decompositions  for the name of a custom op, such as "com.example.Swish", the onnxscript function to replace it
    """

    def __init__(
        self,
        dialects: StrPath | Iterable[StrPath] = (),
        patterns: StrPath | Rule | Iterable[StrPath | Rule] = (),
        decompositions: Mapping[str, Any] | None = None,
    ) -> None:
        self._open: Workspace | None = Workspace(_paths(dialects), _paths(patterns), decompositions)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free all that the context holds. Closing twice is no error."""
        if self._open is not None:
            self._open.registry.unload_all()
        self._open = None

    def load_opset(self, version: int, domain: str = "") -> None:
        """Load all of an opset's definitions ahead of time. Compiling never needs this."""
        self._workspace.registry.load_opset(canonical_domain(domain), version)

    def unload_opset(self, version: int, domain: str = "") -> None:
        """Free an opset's definitions, but for those that another loaded opset shares."""
        self._workspace.registry.unload_opset(canonical_domain(domain), version)

    def unload_all(self) -> None:
        self._workspace.registry.unload_all()

    def loaded_ops(self) -> list[str]:
        """The definitions that are held now, such as "ReduceMean@13"."""
        return [str(op) for op in self._open.registry.loaded()] if self._open else []

    def optimize(self, model: AnyModel, passes: Passes = None, **options: Unpack[Keywords]) -> AnyModel:
        """Compile a ModelProto or an onnx_ir.Model into a new one of the same kind. `model` is not changed."""
        job = Job(self._workspace, passes, options)
        (lifted,), lowered = _lifted(job, model)
        job.compile(lifted)
        return cast(AnyModel, lowered(lifted))

    def compile_file(
        self, source: StrPath | Sequence[StrPath], output: StrPath, passes: Passes = None, **options: Unpack[Keywords]
    ) -> Report:
        """Compile one file into another, or into itself, without holding the weights in memory.

        With `share_weights`, a list of files goes into the folder `output`, where they share one data file.
        """
        job = Job(self._workspace, passes, options)
        if isinstance(source, str | os.PathLike):
            return job.compile_file(Path(source), Path(output))
        return job.compile_folder(_paths(source), Path(output))

    def compose(
        self,
        first: AnyModel,
        second: AnyModel,
        connect: Connections,
        passes: Passes = None,
        **options: Unpack[Keywords],
    ) -> AnyModel:
        """Join two models, and compile the result. `connect` pairs outputs of the first with inputs of the second."""
        job = Job(self._workspace, passes, options)
        (one, other), lowered = _lifted(job, first, second)
        joined, _ = job.compose([("the first model", one), ("the second model", other)], connect)
        return cast(AnyModel, lowered(joined))

    def compose_files(
        self,
        first: StrPath,
        second: StrPath,
        output: StrPath,
        connect: Connections,
        passes: Passes = None,
        **options: Unpack[Keywords],
    ) -> Report:
        """The same from file to file, without holding the weights in memory."""
        return Job(self._workspace, passes, options).compose_files(_paths([first, second]), Path(output), connect)

    def check(self, model: ModelProto | onnx_ir.Model | StrPath, **options: Unpack[Keywords]) -> list[Diagnostic]:
        """Every problem of a model, or of a model's file. A faulty model raises nothing."""
        workspace, settings = self._workspace, Options.of(options)
        try:
            workspace = workspace.aimed_at(settings.target)
            if isinstance(model, ModelProto):
                lifted = lift(model, workspace.registry, TensorLifter(data_dirs=settings.data_dirs))
            elif isinstance(model, str | os.PathLike):
                lifted = read_model(Path(model), workspace.registry, settings.data_dirs)
            else:
                lifted = _bridge_for(model).lift(model, workspace.registry)
            return check_for_target(workspace.compilation(lifted, settings))
        except UsageError:
            raise
        except OnnxcError as error:
            return error.diagnostics

    @property
    def _workspace(self) -> Workspace:
        if self._open is None:
            raise UsageError(Diagnostic("closed-context", "the context is closed", remedy="make a new one"))
        return self._open


def optimize(model: AnyModel, passes: Passes = None, **options: Unpack[_AllKeywords]) -> AnyModel:
    """Context.optimize, in a context of its own. The options may include those of Context."""
    context, settings = _split(options)
    with context:
        return context.optimize(model, passes, **settings)


def compile_file(
    source: StrPath | Sequence[StrPath], output: StrPath, passes: Passes = None, **options: Unpack[_AllKeywords]
) -> Report:
    """Context.compile_file, in a context of its own. The options may include those of Context."""
    context, settings = _split(options)
    with context:
        return context.compile_file(source, output, passes, **settings)


def compose(
    first: AnyModel, second: AnyModel, connect: Connections, passes: Passes = None, **options: Unpack[_AllKeywords]
) -> AnyModel:
    """Context.compose, in a context of its own. The options may include those of Context."""
    context, settings = _split(options)
    with context:
        return context.compose(first, second, connect, passes, **settings)


def compose_files(
    first: StrPath,
    second: StrPath,
    output: StrPath,
    connect: Connections,
    passes: Passes = None,
    **options: Unpack[_AllKeywords],
) -> Report:
    """Context.compose_files, in a context of its own. The options may include those of Context."""
    context, settings = _split(options)
    with context:
        return context.compose_files(first, second, output, connect, passes, **settings)


def check(model: ModelProto | onnx_ir.Model | StrPath, **options: Unpack[_AllKeywords]) -> list[Diagnostic]:
    """Context.check, in a context of its own. The options may include those of Context."""
    context, settings = _split(options)
    with context:
        return context.check(model, **settings)


def _split(options: _AllKeywords) -> tuple[Context, Keywords]:
    dialects, patterns = _paths(options.pop("dialects", ())), _paths(options.pop("patterns", ()))
    if patterns and (target := Options.of({"target": options.get("target")}).target):
        dialects[:0] = load_target(target, None).dialects  # the rules may name its ops
    return Context(dialects, patterns, options.pop("decompositions", None)), options


def _paths(entries: Any) -> list[Any]:
    entries = [entries] if isinstance(entries, str | os.PathLike | Rule) else entries
    return [entry if isinstance(entry, Rule) else Path(entry) for entry in entries]


def _lifted(job: Job, *models: Any) -> tuple[list[Model], Callable[[Model], object]]:
    """Also gives what lowers a model to their kind."""
    registry, folders = job.workspace.registry, job.options.data_dirs
    if all(isinstance(model, ModelProto) for model in models):
        return [lift(model, registry, TensorLifter(data_dirs=folders)) for model in models], lower
    bridge, *_ = map(_bridge_for, models)
    return [bridge.lift(model, registry) for model in models], bridge.lower


def _bridge_for(model: object) -> Bridge:
    onnx_ir = sys.modules.get("onnx_ir")  # whoever has such a model has imported it; others may not have it at all
    if onnx_ir is None or not isinstance(model, onnx_ir.Model):
        message = f"expected an onnx.ModelProto or an onnx_ir.Model, not {type(model).__name__}"
        raise UsageError(Diagnostic("not-a-model", message, remedy="for a path, call compile_file or compose_files"))
    from onnxc.serde.onnx_ir_models import Bridge

    return Bridge()

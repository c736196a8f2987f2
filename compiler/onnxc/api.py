"""The library interface."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar, cast

from onnx import ModelProto

from onnxc.ir import Diagnostic, Model
from onnxc.ir.diagnostics import UsageError
from onnxc.ir.ops import canonical_domain
from onnxc.passes.catalog import DEFAULT_PIPELINE
from onnxc.passes.compilation import Compilation
from onnxc.passes.manager import run_pipeline
from onnxc.passes.options import Options, words
from onnxc.passes.report import Report
from onnxc.rewrite.rule import Rule
from onnxc.schema.registry import Registry, load_dialects
from onnxc.serde import lift, lower, read_model, write_model

StrPath: TypeAlias = str | os.PathLike[str]
AnyModel = TypeVar("AnyModel")


class Context:
    """Owns the op definitions and rules that compilations use. Contexts do not affect each other.

    A definition is loaded when a model first needs it, and held until it is unloaded or the context closed.
    """

    def __init__(self, dialects: Iterable[StrPath] = (), patterns: Iterable[StrPath] = ()) -> None:
        self._open_registry: Registry | None = Registry(load_dialects(_paths(dialects)))
        self._rules: list[Rule] = []
        if places := _paths(patterns):
            from onnxc.pat.library import load_modules
            from onnxc.pat.rule import rules_of

            self._rules = [rule for module in load_modules(places, self._registry) for rule in rules_of(module)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free all that the context holds. Closing twice is no error."""
        if self._open_registry is not None:
            self._open_registry.unload_all()
        self._open_registry, self._rules = None, []

    def load_opset(self, version: int, domain: str = "") -> None:
        """Load all of an opset's definitions ahead of time. Compiling never needs this."""
        self._registry.load_opset(canonical_domain(domain), version)

    def unload_opset(self, version: int, domain: str = "") -> None:
        """Free an opset's definitions, but for those that another loaded opset shares."""
        self._registry.unload_opset(canonical_domain(domain), version)

    def unload_all(self) -> None:
        self._registry.unload_all()

    def loaded_ops(self) -> list[str]:
        """The definitions that are held now, such as "ReduceMean@13"."""
        return [str(op) for op in self._open_registry.loaded()] if self._open_registry else []

    def optimize(self, model: AnyModel, passes: Sequence[str] | None = None, **options: Any) -> AnyModel:
        """Compile a ModelProto or an onnx_ir.Model into a new one of the same kind. `model` is not changed."""
        if isinstance(model, ModelProto):
            lifted = lift(model, self._registry)
            run_pipeline(self._compilation(lifted, options), _pipeline(passes))
            return cast(AnyModel, lower(lifted))
        import onnx_ir

        if not isinstance(model, onnx_ir.Model):
            message = f"expected an onnx.ModelProto or an onnx_ir.Model, not {type(model).__name__}"
            raise UsageError(Diagnostic("not-a-model", message, remedy="for a path, call compile_file"))
        return cast(AnyModel, onnx_ir.from_proto(self.optimize(onnx_ir.to_proto(model), passes, **options)))

    def compile_file(
        self, source: StrPath, target: StrPath, passes: Sequence[str] | None = None, **options: Any
    ) -> Report:
        """Compile one file into another, or into itself, without holding the weights in memory."""
        model = read_model(Path(source), self._registry)
        report = run_pipeline(self._compilation(model, options), _pipeline(passes))
        write_model(model, Path(target))
        return report

    @property
    def _registry(self) -> Registry:
        if self._open_registry is None:
            raise UsageError(Diagnostic("closed-context", "the context is closed", remedy="make a new one"))
        return self._open_registry

    def _compilation(self, model: Model, options: dict[str, Any]) -> Compilation:
        return Compilation(model, self._registry, Options.of(options), self._rules)


def optimize(
    model: AnyModel,
    passes: Sequence[str] | None = None,
    *,
    dialects: Iterable[StrPath] = (),
    patterns: Iterable[StrPath] = (),
    **options: Any,
) -> AnyModel:
    """Context.optimize, in a context of its own."""
    with Context(dialects, patterns) as context:
        return context.optimize(model, passes, **options)


def compile_file(
    source: StrPath,
    target: StrPath,
    passes: Sequence[str] | None = None,
    *,
    dialects: Iterable[StrPath] = (),
    patterns: Iterable[StrPath] = (),
    **options: Any,
) -> Report:
    """Context.compile_file, in a context of its own."""
    with Context(dialects, patterns) as context:
        return context.compile_file(source, target, passes, **options)


def _paths(places: Iterable[StrPath]) -> list[Path]:
    return [Path(places)] if isinstance(places, str | os.PathLike) else [Path(place) for place in places]


def _pipeline(passes: Sequence[str] | None) -> Sequence[str]:
    return DEFAULT_PIPELINE if passes is None else words(passes)

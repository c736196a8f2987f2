"""One request, from the models that it reads to what it writes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeAlias

from onnxc.analysis.shapes.lattice import dims_of
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.ir import Expr, Model, Tensor
from onnxc.pipeline.manager import Observer, run_pipeline
from onnxc.pipeline.named_files import named_files
from onnxc.pipeline.options import Options
from onnxc.pipeline.planning import Passes, target_of
from onnxc.pipeline.readers import name_pairs
from onnxc.pipeline.report import Report, combined, in_model
from onnxc.pipeline.workspace import Workspace
from onnxc.run_files import RunFiles
from onnxc.serde import formats, read_model, write_model

Source: TypeAlias = Path | IO[bytes]
Output: TypeAlias = Path | IO[bytes] | Callable[[Model], None]
"""A function gets the model instead of a file."""


class Job:
    """Checks the request before any model is read. Only a model tells where a name in the settings ends."""

    def __init__(
        self,
        workspace: Workspace,
        passes: Passes,
        keywords: Mapping[str, Any],
        observer: Observer | None = None,
        files: RunFiles | None = None,
    ) -> None:
        self._passes = passes if passes is None or isinstance(passes, str) else list(passes)
        self._keywords = {key: list(given) if hasattr(given, "__next__") else given for key, given in keywords.items()}
        self._observer, self._files = observer, files or RunFiles()
        self.options = Options.of(self._keywords, names=None)
        pipeline = workspace.plan(self._passes, self.options, names=None)
        self.workspace = workspace.aimed_at(target_of(pipeline))
        self._files.reads([*self.workspace.files, *_files_of(self.options, *pipeline)])
        self._sources: list[Path] = []
        """The models' files, and those of their weights."""

    def compile(self, model: Model, earlier_weights: Sequence[Tensor] = (), said: Sequence[Diagnostic] = ()) -> Report:
        names = _names_in(model)
        options = Options.of(self._keywords, names)
        pipeline = self.workspace.plan(self._passes, options, names)
        self._files.reads(_files_of(options, *pipeline))
        compilation = self.workspace.compilation(model, options)
        compilation.files, compilation.earlier_weights = self._files, earlier_weights
        compilation.report.size_before = model.origin.size
        compilation.report.diagnostics += said
        return run_pipeline(compilation, pipeline, self._observer)

    def compose(self, models: Sequence[tuple[str, Model]], connect: Any) -> tuple[Model, Report]:
        """Each of the two models comes with what messages call it."""
        from onnxc.pipeline.composition import Part, join  # few runs need it

        names = {value.name for _, model in models for value in (*model.graph.inputs, *model.graph.outputs)}
        try:
            pairs = name_pairs(connect, names)
        except (ValueError, TypeError) as error:
            raise UsageError(Diagnostic("bad-option", f"connect cannot be {connect!r}: {error}")) from None
        first, second = (Part(name, self.workspace.compilation(model, self.options)) for name, model in models)
        model, said = join(first, second, pairs)
        return model, self.compile(model, said=said)

    def compile_file(self, source: Source, output: Output) -> Report:
        self._files.compiles([source], [output])
        model = self._read(source)
        return self._write(model, output, self.compile(model))

    def compose_files(self, sources: Sequence[Source], output: Output, connect: Any) -> Report:
        self._files.compiles(sources, [output])
        models = [(str(s) if isinstance(s, Path) else "standard input", self._read(s)) for s in sources]
        model, report = self.compose(models, connect)
        return self._write(model, output, report)

    def compile_folder(self, sources: Sequence[Path], folder: Path) -> Report:
        """Nothing is written unless every model compiles."""
        from onnxc.serde.model_set import write_models

        named = _by_file_name(sources, folder, self.options)
        self._files.compiles(sources, [folder / name for name in named])
        models = {name: self._read(source) for name, source in named.items()}
        reports, errors, weights = {}, list[Diagnostic](), list[Tensor]()
        for name, model in models.items():
            try:
                reports[name] = self.compile(model, tuple(weights))
            except UsageError as error:
                raise UsageError(*in_model(name, error.diagnostics)) from None
            except OnnxcError as error:
                errors += in_model(name, error.diagnostics)
            stored = (value.tensor for graph in model.graphs() for value in graph.initializers)
            weights += [tensor for tensor in stored if isinstance(tensor, Tensor)]
        if errors:
            raise OnnxcError(*errors)
        report, written = combined(reports), write_models(models, folder, self._other_files())
        report.read_files = list(dict.fromkeys([*self._sources, *self._files.read]))
        report.size_after = written.size
        report.diagnostics += written.diagnostics
        return report

    def _read(self, source: Source) -> Model:
        model = read_model(source, self.workspace.registry, self.options.data_dirs)
        self._files.reads_weights(model.origin.data_files)
        self._sources += [*filter(None, [model.origin.path]), *model.origin.data_files]
        return model

    def _other_files(self) -> list[Path]:
        return [*(file for file in self._files.read if file not in self._sources), *self._files.written]

    def _write(self, model: Model, output: Output, report: Report) -> Report:
        report.read_files = list(dict.fromkeys([*self._sources, *self._files.read]))
        if callable(output):
            output(model)
        else:
            reserved = [*self._other_files(), *([] if model.origin.path else self._sources)]
            written = write_model(model, output, self.options.external, strict=self.options.werror, reserved=reserved)
            report.size_after = written.size
            report.diagnostics += written.diagnostics
        return report


def _files_of(*settings: object) -> list[Path]:
    return [file for each in settings for file in named_files(each)]


def _names_in(model: Model) -> set[str]:
    """Those of its values, and of its inputs' dims."""
    dims = {str(dim) for value in model.graph.inputs for dim in dims_of(value.declared) if isinstance(dim, Expr)}
    return dims | {value.name for graph in model.graph.graphs() for value in graph.values()}


def _by_file_name(sources: Sequence[Path], folder: Path, options: Options) -> dict[str, Path]:
    """A model in text becomes a binary one, since text names no data file."""
    if not options.share_weights:
        message = "several models are compiled together only to share their weights"
        raise UsageError(Diagnostic("bad-option", message, remedy="add --share-weights, or compile each on its own"))
    if options.inline_data:
        message = "models in a folder share one data file, so their weights cannot be inline"
        raise UsageError(Diagnostic("bad-option", message, remedy="drop --inline-data"))
    if folder.exists() and not folder.is_dir():
        raise UsageError(Diagnostic("bad-output", "several models need a folder, and this is a file", str(folder)))
    named: dict[str, Path] = {}
    for source in sources:
        name = source.name if formats.format_by_name(source) == formats.BINARY else f"{source.stem}.onnx"
        if name in named:
            message = f"{named[name]} and {source} would both be written here"
            raise UsageError(Diagnostic("bad-output", message, str(folder / name), "rename one of them"))
        named[name] = source
    if not named:
        raise UsageError(Diagnostic("no-model", "no model is given", remedy="name at least one file"))
    return named

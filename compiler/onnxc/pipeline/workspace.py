"""All that compilations share: op definitions and the user's rules. `onnxc.Context` is its public face."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeAlias

from onnxc.analysis.shapes.catalog import check_shape_rules
from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.decompositions import as_library
from onnxc.pipeline.manager import Observer, run_pipeline
from onnxc.pipeline.named_files import named_files
from onnxc.pipeline.options import Options
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.planning import Passes, plan_pipeline
from onnxc.pipeline.report import Report
from onnxc.rewrite.rule import Rule
from onnxc.run_files import RunFiles
from onnxc.schema.registry import Registry, load_dialects
from onnxc.schema.text_files import files_under
from onnxc.serde import read_model, write_model

Output: TypeAlias = Path | IO[bytes] | Callable[[Model], None]


class Workspace:
    def __init__(
        self,
        dialects: Sequence[Path] = (),
        patterns: Iterable[Path | Rule] = (),
        decompositions: Mapping[str, Any] | None = None,
    ) -> None:
        self.registry = Registry(load_dialects(dialects))
        if dialects:
            check_shape_rules(Registry(self.registry.dialects))
        self.files = [Path(str(file)) for place in dialects for file in (place, *files_under(place, ".toml"))]
        """The user's files that were read, and the folders that were searched for them."""
        self.rules: list[Rule] = []
        for entry in patterns:
            self.rules += [entry] if isinstance(entry, Rule) else self._read_rules(entry)
        self.libraries = {op: as_library(op, function) for op, function in (decompositions or {}).items()}

    def compilation(self, model: Model, options: Options) -> Compilation:
        return Compilation(model, self.registry, options, self.rules, self.libraries)

    def plan(self, passes: Passes, options: Options) -> list[Pass]:
        return plan_pipeline(passes, options, has_user_rules=any(rule.kind in GREEDY_KINDS for rule in self.rules))

    def compile_file(
        self,
        source: Path | IO[bytes],
        target: Output,
        passes: Passes,
        options: Options,
        observer: Observer | None = None,
        files: RunFiles | None = None,
    ) -> Report:
        """A function as `target` gets the model instead of a file. A caller's `files` know of the two already."""
        if files is None:
            files = RunFiles()
            files.compiles(source, target)
        files.reads([*self.files, *named_files(options)])
        pipeline = self.plan(passes, options)
        files.reads(file for step in pipeline for file in named_files(step))
        model = read_model(source, self.registry, options.data_dirs)
        files.reads_weights(model.origin.data_files)
        compilation = self.compilation(model, options)
        compilation.files = files
        compilation.report.size_before = model.origin.size
        report = run_pipeline(compilation, pipeline, observer)
        own = [*filter(None, [model.origin.path]), *model.origin.data_files]
        others = [file for file in dict.fromkeys(files.read) if file not in own and file != source]
        report.read_files = [*own, *others]
        if callable(target):
            target(model)
        else:
            reserved = [*others, *files.written]
            written = write_model(model, target, options.external, strict=options.werror, reserved=reserved)
            report.size_after = written.size
            report.diagnostics += written.diagnostics
        return report

    def _read_rules(self, place: Path) -> Sequence[Rule]:
        from onnxc.pat.library import load_modules  # lark takes time to load
        from onnxc.pat.rule import rules_of

        if not (modules := load_modules([place], self.registry)):
            raise OnnxcError(Diagnostic("no-rules", "the folder holds no .pat file", str(place), "check the path"))
        self.files += [place, *(Path(name) for module in modules for name in module.files())]
        return [rule for module in modules for rule in rules_of(module)]

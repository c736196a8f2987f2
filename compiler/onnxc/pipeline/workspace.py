"""All that compilations share: op definitions and the user's rules. `onnxc.Context` is its public face."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from onnxc.analysis.shapes.catalog import check_shape_rules
from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.ir.ops import split_key
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.decomposed_shapes import add_shape_rules
from onnxc.pipeline.decompositions import as_library
from onnxc.pipeline.manager import Observer, run_pipeline
from onnxc.pipeline.named_files import named_files
from onnxc.pipeline.options import Options
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.planning import Passes, plan_pipeline, target_of
from onnxc.pipeline.report import Report
from onnxc.pipeline.toolchain import own_rules
from onnxc.rewrite.rule import Kind, Rule
from onnxc.run_files import RunFiles
from onnxc.schema.registry import Registry, load_dialects
from onnxc.schema.text_files import files_under
from onnxc.serde import read_model, write_model
from onnxc.target.loader import load_target

if TYPE_CHECKING:
    from onnxc.pat.modules import Module

Output: TypeAlias = Path | IO[bytes] | Callable[[Model], None]


class Workspace:
    """A `target` adds its own ops, and the rules that say what they mean."""

    def __init__(
        self,
        dialects: Sequence[Path] = (),
        patterns: Iterable[Path | Rule] = (),
        decompositions: Mapping[str, Any] | None = None,
        target: str | None = None,
    ) -> None:
        description = load_target(target, None) if target else None
        self._dialects, self._decompositions, self._target = dialects, decompositions, target
        dialects = list(dict.fromkeys([*(description.dialects if description else ()), *dialects]))
        self.registry = Registry(load_dialects(dialects))
        if dialects:
            check_shape_rules(Registry(self.registry.dialects))
        self.files = [Path(str(file)) for place in dialects for file in (place, *files_under(place, ".toml"))]
        """The user's files that were read, and the folders that were searched for them."""
        self.rules: list[Rule] = []
        self.modules: list[Module] = []
        for entry in patterns:
            self.rules += [entry] if isinstance(entry, Rule) else self._read_rules(entry)
        if description and dialects:
            self.rules += filter(self._defines_a_custom_op, own_rules(description, self.registry))
        add_shape_rules(self.rules, self.registry)
        self.libraries = {op: as_library(op, function) for op, function in (decompositions or {}).items()}

    def aimed_at(self, target: str | None) -> Workspace:
        """This one, or a copy with the target's own ops and rules."""
        if target is None or target == self._target or not (self._dialects or load_target(target, None).dialects):
            return self
        aimed = Workspace(self._dialects, self.rules, self._decompositions, target)
        aimed.files += self.files
        aimed.modules = self.modules
        return aimed

    def compilation(self, model: Model, options: Options) -> Compilation:
        compilation = Compilation(model, self.registry, options, self.rules, self.libraries)
        compilation.user_modules = self.modules
        return compilation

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
        pipeline = self.plan(passes, options)
        aimed = self.aimed_at(target_of(pipeline))
        files.reads([*aimed.files, *named_files(options)])
        files.reads(file for step in pipeline for file in named_files(step))
        model = read_model(source, aimed.registry, options.data_dirs)
        files.reads_weights(model.origin.data_files)
        compilation = aimed.compilation(model, options)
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

    def _defines_a_custom_op(self, rule: Rule) -> bool:
        return rule.kind is Kind.ADAPT and all(self.registry.is_custom(*split_key(root.key)) for root in rule.roots)

    def _read_rules(self, place: Path) -> Sequence[Rule]:
        from onnxc.pat.library import load_modules  # lark takes time to load
        from onnxc.pat.rule import rules_of

        if not (modules := load_modules([place], self.registry)):
            raise OnnxcError(Diagnostic("no-rules", "the folder holds no .pat file", str(place), "check the path"))
        self.modules += modules
        self.files += [place, *(Path(name) for module in modules for name in module.files())]
        return [rule for module in modules for rule in rules_of(module)]

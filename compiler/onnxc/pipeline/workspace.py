"""All that compilations share: op definitions and the user's rules. `onnxc.Context` is its public face."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxc.analysis.shapes.catalog import check_shape_rules
from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.ir.ops import split_key
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.decomposed_shapes import add_shape_rules
from onnxc.pipeline.decompositions import as_library
from onnxc.pipeline.options import Names, Options
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.planning import Passes, plan_pipeline
from onnxc.pipeline.toolchain import own_rules
from onnxc.rewrite.rule import Kind, Rule
from onnxc.schema.registry import Registry, load_dialects
from onnxc.schema.text_files import files_under
from onnxc.target.loader import load_target

if TYPE_CHECKING:
    from onnxc.pat.modules import Module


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

    def plan(self, passes: Passes, options: Options, names: Names = ()) -> list[Pass]:
        has_user_rules = any(rule.kind in GREEDY_KINDS for rule in self.rules)
        return plan_pipeline(passes, options, names, has_user_rules=has_user_rules)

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

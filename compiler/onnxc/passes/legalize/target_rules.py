"""Runs a target's `rewrite` and `repair` rules on each form that the model takes on its way to the target."""

from __future__ import annotations

from onnxc.ir import OpDef
from onnxc.ir.ops import split_key
from onnxc.passes.simplify.simplify import simplify_with
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.marks import apply_marks
from onnxc.pipeline.toolchain import Toolchain
from onnxc.rewrite.greedy import Outcome
from onnxc.rewrite.rule import Inapplicable, Rule

_IDIOMS = ("legalize/whole_graph/masks.pat", "legalize/whole_graph/fake_quantization.pat")
"""Groups of nodes that have a better legal form together than each has alone."""


class TargetRules:
    """The built-in rules prepare the incoming forms for legalizing, so they run once. A vendor's may wait for any."""

    def __init__(self, compilation: Compilation, toolchain: Toolchain) -> None:
        self._compilation = compilation
        self._all = [rule for rule in toolchain.rules if rule.kind in GREEDY_KINDS]
        self._own = [rule for rule in self._all if not rule.builtin]
        self._declined: dict[str, tuple[str, str]] = {}

    def apply_first(self) -> None:
        self._apply([*self._all, *self._compilation.builtin_rules(*_IDIOMS)])

    def apply_again(self) -> None:
        if self._own:
            self._apply(self._own)

    def fuse_matched_ops(self) -> None:
        """Simplify emits no op that the opset or the target lacks, though a rule may be there to take it."""
        if ops := self._lacking_ops():
            simplify_with(self._compilation, ops)
            self._compilation.refresh()
            self.apply_again()

    def note_declined(self) -> None:
        fired = {change.rule for change in self._compilation.rewriter.changes}
        for name, (path, why) in self._declined.items():
            if name not in fired:
                remedy = f"`onnxc pat explain {name} MODEL --target TARGET` shows each node"
                self._compilation.note("never-fired", f"the target's rule {name} never fired: {why}", path, remedy)

    def _apply(self, rules: list[Rule]) -> None:
        outcome = self._compilation.apply(rules, is_legalized_later=True)
        self._keep_reasons(outcome)
        apply_marks(self._compilation, outcome.marks)

    def _keep_reasons(self, outcome: Outcome) -> None:
        for node, declined in outcome.declined.items():
            for rule, why in declined:
                is_meant = isinstance(why, Inapplicable) or rule.name in self._compilation.disabled_rules
                if not (rule.builtin or is_meant):
                    self._declined.setdefault(rule.name, (node.path, str(why)))

    def _lacking_ops(self) -> dict[str, OpDef]:
        """Each in the oldest version that a rule matches."""
        target, found = self._compilation.target(), {}
        rules = (rule for rule in self._own if rule.name not in target.disabled_rules)
        for ref in (ref for rule in rules for ref in rule.matched_ops):
            domain, name = split_key(ref.key)
            if domain or target.has_op(ref.key) or target.registry.is_too_new(domain, name, ref.version):
                continue
            if versions := [ref.version] if ref.version else target.registry.bare_versions(domain, name):
                found[ref.key] = target.select(domain, name) or target.registry.version(domain, name, versions[0])
        return found

"""A target file together with its .pat files: the constraints that it sets, and the rules that it brings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnxc.ir import Diagnostic
from onnxc.pat.runtime_faults import runtime_faults
from onnxc.rewrite.conditions import Conditions
from onnxc.rewrite.rule import Kind, Rule, RuleSet
from onnxc.runtime.kernel_lookup import HasKernel
from onnxc.runtime.kernel_tables import CPU
from onnxc.schema import Registry
from onnxc.target.description import Description
from onnxc.target.fallback import Accelerated, WithFallback
from onnxc.target.limits import Limits
from onnxc.target.loader import STANDARD_FORMS, load_target
from onnxc.target.target import Constraint


@dataclass(frozen=True)
class Toolchain:
    description: Description
    constraints: tuple[Constraint, ...]
    rules: Sequence[Rule]
    """All but the `illegal` ones."""
    conditions: Sequence[Rule]
    files: Sequence[Path]
    """The user's files that were read."""
    tuning: Sequence[Sequence[Rule]] = ()
    """The rules of each tuning file."""
    device: Accelerated | None = None
    """If it has a fallback: what keeps a node off that."""
    before_quantizing: Sequence[Sequence[Rule]] = ()
    after_quantizing: Sequence[Sequence[Rule]] = ()
    """The rules of each file that its `[quantization]` names, under `prepare` and under `rules`."""

    @property
    def learned_conditions(self) -> list[Rule]:
        """Those that a probe wrote."""
        return [rule for rule in self.conditions if rule.name.startswith("measured_")]

    def custom_opsets(self, registry: Registry) -> dict[str, int]:
        """The newest that it takes of each domain that only dialect files declare. Rules emit their ops there."""
        declared = {domain for domain, dialect in registry.dialects.items() if dialect.schemas is None}
        return {domain: allowed[-1] for domain, allowed in self.description.opsets.items() if domain in declared}

    def skipped_versions(self, registry: Registry) -> list[Diagnostic]:
        from onnxc.pat.rule import PatRule  # lark takes time to load
        from onnxc.pat.skipped_versions import skipped_versions

        rules = [rule for rule in (*self.conditions, *self.rules) if isinstance(rule, PatRule)]
        return list(skipped_versions(rules, lambda key: self.description.versions_of(key, registry), registry))

    def advice(self, registry: Registry) -> list[Diagnostic]:
        """On a user's target. The tests check the built-in ones."""
        return self.skipped_versions(registry) if self.files else []


def load_toolchain(target: str | os.PathLike[str], registry: Registry) -> Toolchain:
    """`target` is NAME, NAME@VERSION or a file."""
    return _with_rules(_as_installed(load_target(target, registry), registry), registry)


def standard_quantization(registry: Registry) -> Toolchain:
    """Stands in for a target where a model is quantized without one."""
    return load_toolchain(STANDARD_FORMS, registry)


def installed_toolchain(provider: str | None, registry: Registry) -> Toolchain:
    """The target that one of the installed onnxruntime's providers is. What it cannot run is left to the CPU."""
    from onnxc.pat.library import builtin_rules  # lark takes time to load

    has_kernel, cpu = HasKernel(provider, CPU), Description(CPU)
    if has_kernel.providers == [CPU]:
        return Toolchain(cpu, (has_kernel, runtime_faults(registry)), (), (), ())
    conditions = Conditions("onnxruntime", RuleSet(builtin_rules("targets/onnxruntime.pat"), registry))
    device = Accelerated((HasKernel(provider), conditions))
    return Toolchain(Description(has_kernel.providers[0], fallback=cpu), (has_kernel,), (), (), (), device=device)


def own_rules(description: Description, registry: Registry) -> list[Rule]:
    """All that a target's own .pat files hold, with its fallback's."""
    from onnxc.pat.library import load_modules  # lark takes time to load
    from onnxc.pat.rule import rules_of

    places = [p for p in (*description.rules, *description.faults, *description.tuning) if isinstance(p, Path)]
    rules: list[Rule] = [rule for module in load_modules(places, registry) for rule in rules_of(module)]
    return rules + own_rules(description.fallback, registry) if description.fallback else rules


def _as_installed(description: Description, registry: Registry) -> Description:
    if not description.provider:
        return description
    from onnxc.runtime.kernel_types import installed_ops  # onnxruntime takes time to load

    ops = installed_ops(description.provider, registry)
    return replace(description, ops=ops, measured_on="the installed onnxruntime's kernel table") if ops else description


def _with_rules(description: Description, registry: Registry) -> Toolchain:
    from onnxc.pat.library import builtin_rules, load_modules  # lark takes time to load
    from onnxc.pat.rule import rules_of

    files = list(description.files)

    def read(place: Path | str) -> Sequence[Rule]:
        if isinstance(place, str):
            return builtin_rules(place)
        modules = load_modules([place], registry)
        files.extend(Path(file) for module in modules for file in module.files())
        return [rule for module in modules for rule in rules_of(module)]

    def conditions_of(rules: Sequence[Rule]) -> Conditions:
        return Conditions(description.name, RuleSet((rule for rule in rules if rule.kind is Kind.ILLEGAL), registry))

    rules = [rule for place in description.rules for rule in read(place)]
    faults = [rule for place in description.faults for rule in read(place)]
    conditions = [rule for rule in (*rules, *faults) if rule.kind is Kind.ILLEGAL]
    routes = [rule for rule in (*rules, *faults) if rule.kind is not Kind.ILLEGAL]
    constraints, failing = (Limits(description), conditions_of(rules)), conditions_of(faults)
    quantization = description.quantization
    tuning, before, after = (
        list(map(read, each)) for each in (description.tuning, quantization.prepare, quantization.rules)
    )
    own = Toolchain(description, (*constraints, failing), routes, conditions, files, tuning, None, before, after)
    if description.fallback is None:
        return own
    host, device = _with_rules(description.fallback, registry), Accelerated(constraints)
    either = WithFallback(device, failing, host.constraints)
    return replace(own, constraints=(either,), files=[*files, *host.files], device=device)

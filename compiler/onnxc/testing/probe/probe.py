"""The whole measurement: first the toolchain's traits, then each op, then groups of nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from onnxc.ir import DType
from onnxc.runtime.backends.command import Command
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.schema import Registry
from onnxc.schema.packages import require_onnxruntime
from onnxc.testing.probe.cases import SUBJECTS
from onnxc.testing.probe.draw import Traits
from onnxc.testing.probe.findings import Finding, Limit
from onnxc.testing.probe.groups import GROUPS
from onnxc.testing.probe.groups.survey import GroupFinding, survey_group
from onnxc.testing.probe.judge import Journal, Judge, Verdict
from onnxc.testing.probe.survey import Survey
from onnxc.testing.probe.traits import TraitFinder

_ONLY_FATAL = 4


@dataclass(frozen=True)
class Probe:
    command: str
    journal: Path
    opset: int | None = None
    effort: float = 1
    tolerance: float = tolerances(DType.f32).toolchain
    seconds: float = 60
    ops: Collection[str] | None = None
    """Only these are tried. None stands for all."""
    release: str = ""
    """What is measured. The same command may run another release tomorrow."""
    tries_groups: bool = True


@dataclass(frozen=True)
class Measurement:
    traits: Traits
    ir_version: int
    private_constants: bool
    private_outputs: bool
    findings: list[Finding]
    groups: list[GroupFinding]
    model_count: int


def measure(probe: Probe, registry: Registry, progress: Callable[[str], None] = lambda text: None) -> Measurement:
    require_onnxruntime().set_default_logger_severity(_ONLY_FATAL)  # as the oracle, it gets models that it warns of
    journal = Journal(probe.journal, {"command": probe.command, "release": probe.release, "tolerance": probe.tolerance})
    with closing(Command(probe.command, probe.seconds, probe.release)) as command:
        judge = Judge(command, journal, probe.tolerance)
        progress("finding the opset, types and ranks")
        finder = TraitFinder(judge, registry)
        traits = finder.traits(probe.opset)
        names = sorted(SUBJECTS if probe.ops is None else probe.ops)
        ops = [op for name in names if (op := registry.select("", name, traits.opset)) and not op.deprecated]
        findings = []
        for index, op in enumerate(ops, 1):
            progress(f"op {index} of {len(ops)} at opset {traits.opset}, {judge.count} models so far: {op.name}")
            findings.append(Survey(SUBJECTS[op.name], op, traits, judge, registry).run(probe.effort))
        groups = []
        for index, group in enumerate(GROUPS.values() if probe.tries_groups else (), 1):
            progress(f"group {index} of {len(GROUPS)}, {judge.count} models so far: {group.name}")
            groups.append(survey_group(group, traits, judge, registry))
        if not finder.has_constant_outputs():
            constant = registry.version("", "Constant", traits.opset)
            findings.append(Finding(constant, [Verdict.FAILS], True, limits=[Limit("is_output(y)", Verdict.FAILS)]))
        sharing = finder.needs_private_constants(), finder.needs_private_outputs()
        return Measurement(traits, finder.newest_ir_version(), *sharing, findings, groups, judge.count)

"""Tries every case of one group, and learns the conditions under which the toolchain gets it wrong."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.schema import Registry
from onnxc.testing.probe.case import Sample
from onnxc.testing.probe.draw import Traits
from onnxc.testing.probe.features import Feature, Features
from onnxc.testing.probe.findings import Limit
from onnxc.testing.probe.groups.catalog import Group
from onnxc.testing.probe.groups.sketch import Sketch
from onnxc.testing.probe.judge import Judge, Verdict
from onnxc.testing.probe.learning import Row, holds, learn, written

_FEATURE_COST = 0.1
"""Low, since a group has few cases, and each was chosen to differ in a feature."""


@dataclass(frozen=True)
class GroupFinding:
    group: Group
    limits: list[Limit]
    """An empty condition holds for every match."""


def survey_group(group: Group, traits: Traits, judge: Judge, registry: Registry) -> GroupFinding:
    """A case with a node that is bad alone says nothing of the group. That op's own conditions cover it."""

    def verdict_of(sample: Sample, slack: float = 0) -> Verdict:
        return judge.observe(sample.case, sample.expected, slack).verdict

    features = features_of(group, registry)
    seen: list[tuple[Row, Verdict]] = []
    for case in group.cases:
        sketch = Sketch(traits, registry)
        if (sample := sketch.sample([group.make(sketch, **case)])) is None:
            continue
        verdict = verdict_of(sample, sketch.slack)
        if verdict is Verdict.RIGHT or all(verdict_of(single) is Verdict.RIGHT for single in sketch.single_nodes()):
            seen.append((features.values(features.site(sample.case.model)), verdict))
    limits, is_bad = [], [verdict is not Verdict.RIGHT for _, verdict in seen]
    for condition in [()] if seen and all(is_bad) else learn(features.all, [row for row, _ in seen], is_bad):
        is_wrong = any(verdict is Verdict.WRONG and holds(condition, row) for row, verdict in seen)
        limits.append(Limit(written(condition), Verdict.WRONG if is_wrong else Verdict.FAILS))
    return GroupFinding(group, limits)


def features_of(group: Group, registry: Registry) -> Features:
    features = [Feature(text, (), _FEATURE_COST) for text in group.features]
    return Features(features, f"  match {group.pattern}\n", registry)

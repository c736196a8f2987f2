"""Tries equivalents of the nodes that a toolchain gets wrong, until it gets the whole model right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from onnxc.ir import Node
from onnxc.passes.confirm.examiner import Examiner, OutOfRunsError, Symptom, Trouble
from onnxc.passes.confirm.locating import Fault, Locator
from onnxc.passes.confirm.specimen import Specimen
from onnxc.pipeline.working_around import apply_workarounds, equivalents_in
from onnxc.runtime.judge.expectation import Expectation
from onnxc.search.bisection import bisect
from onnxc.serde.duplicate import duplicate
from onnxc.target.workaround import Workaround

_MOST_EQUIVALENTS = 40
_MOST_FAULTS = 3
"""Of those that are found for one symptom, and cannot be mended."""
_MOST_NESTED = 2
"""How many decompositions are worked on further, if the toolchain gets each wrong as it stands."""


@dataclass
class Mended:
    """The workarounds, each with what it is for. `left` is a fault that none mends, or that no run was left for."""

    workarounds: dict[Workaround, str] = field(default_factory=dict)
    left: Fault | None = None


class Mender:
    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self._earlier: list[Workaround] = []

    def mend(self, whole: Specimen, symptom: Symptom) -> Mended:
        mended = Mended()
        try:
            self._mend_all(whole, whole.expected, symptom, mended, is_nested=False)
            if mended.left is None:
                self._drop_needless(whole, mended)
        except OutOfRunsError:
            pass
        return mended

    def _mend_all(
        self, whole: Specimen, expected: Expectation | None, symptom: Symptom | None, mended: Mended, *, is_nested: bool
    ) -> None:
        current: Specimen | None = whole
        while symptom and current:
            mended.left = Fault(current, [], current, symptom)
            for index, fault in enumerate(islice(Locator(self._examiner, current, symptom).faults(), _MOST_FAULTS)):
                mended.left = fault if index == 0 or fault.symptom.resembles(symptom) else mended.left
                if found := [each for each in self._mend_one(fault, is_nested) if each not in mended.workarounds]:
                    mended.workarounds |= dict.fromkeys(found, str(fault))
                    self._earlier += found
                    break
            else:
                return
            if current := _changed(whole, list(mended.workarounds)):
                symptom = self._examiner.examine(current.model, whole.sets, expected, "with the workarounds so far")
        mended.left = mended.left if symptom else None

    def _mend_one(self, fault: Fault, is_nested: bool) -> list[Workaround]:
        """Equivalents are judged in the prefix, since the small model may lack what they depend on."""
        prefix, failed = fault.prefix, []
        trials = ((each, trial) for each in self._candidates(fault) if (trial := _changed(prefix, each)))
        for workarounds, trial in islice(trials, _MOST_EQUIVALENTS):
            if (symptom := self._examine(trial, prefix, workarounds)) is None:
                return self._fewest(prefix, workarounds)
            failed.append((workarounds, trial, symptom))
        if fault.symptom.trouble is not Trouble.WRONG:  # what is wrong then may be another fault
            for workarounds in (workarounds for workarounds, _, symptom in failed if symptom.trouble is Trouble.WRONG):
                return workarounds
        ops = {node.op.key for node in fault.group}
        decomposed = [each for each in failed if any(_count(each[1], op) < _count(prefix, op) for op in ops)]
        for workarounds, trial, symptom in () if is_nested else decomposed[:_MOST_NESTED]:
            self._mend_all(trial, prefix.expected, symptom, further := Mended(), is_nested=True)
            if further.left is None:
                return [*workarounds, *further.workarounds]
        return []

    def _candidates(self, fault: Fault) -> Iterator[list[Workaround]]:
        """An op that goes wrong again, in another shape, will do so in many. So what mended it is widened first."""
        group = [inner for node in reversed(fault.group) for inner in _with_subgraphs(node)]
        widened = ([each] for each in map(Workaround.widened, self._earlier) if any(map(each.fits, group)))
        seen: set[tuple[Workaround, ...]] = {()}
        for found in chain(widened, equivalents_in(fault.prefix.compilation).of(group)):
            if (workarounds := tuple(dict.fromkeys(found))) not in seen:
                seen.add(workarounds)
                yield list(workarounds)

    def _fewest(self, prefix: Specimen, workarounds: list[Workaround]) -> list[Workaround]:
        def is_right_without(chosen: slice) -> bool:
            others = [*workarounds[: chosen.start], *workarounds[chosen.stop :]]
            trial = _changed(prefix, others)
            if is_right := trial is not None and not self._examine(trial, prefix, others):
                workarounds[:] = others
            return is_right

        bisect(workarounds.__len__, is_right_without)
        return workarounds

    def _examine(self, trial: Specimen, prefix: Specimen, workarounds: Sequence[Workaround]) -> Symptom | None:
        doing = f"{', '.join(dict.fromkeys(each.op for each in workarounds))} by {workarounds[0].by}"
        return self._examiner.examine(trial.model, prefix.sets, prefix.expected, doing)

    def _drop_needless(self, whole: Specimen, mended: Mended) -> None:
        """A workaround may have been for a cut, or be a part of a wider one."""
        for workaround in list(mended.workarounds):
            others = [each for each in mended.workarounds if each != workaround]
            trial = _changed(whole, others) if others else None
            if trial and not self._examiner.examine(
                trial.model, whole.sets, whole.expected, "with one workaround less"
            ):
                del mended.workarounds[workaround]


def _changed(specimen: Specimen, workarounds: Sequence[Workaround]) -> Specimen | None:
    """None if they change nothing, or make a node illegal, as a condition on its neighbours may."""
    fork = specimen.compilation.fork(duplicate(specimen.model))
    if not any(apply_workarounds(fork, workarounds)):
        return None
    fork.refresh()
    if _illegal_nodes(changed := Specimen(fork, specimen.sets, specimen.precision, specimen.is_part)):
        return changed if _illegal_nodes(changed) <= _illegal_nodes(specimen) else None
    return changed


def _illegal_nodes(specimen: Specimen) -> int:
    target = specimen.compilation.target()
    return sum(target.violation(node) is not None for node in specimen.model.walk())


def _count(specimen: Specimen, op: str) -> int:
    return sum(node.op.key == op for node in specimen.model.walk())


def _with_subgraphs(node: Node) -> list[Node]:
    return [node, *(inner for graph in node.subgraphs() for inner in graph.walk())]

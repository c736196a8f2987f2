"""The inputs that models are run on: the user's, or seeded ones."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onnxc.diagnostics import did_you_mean
from onnxc.ir import Array, Diagnostic, DType, OnnxcError, OptionalType, Severity, TensorType
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.backends.base import Feeds, LoadError, RunError, UnsupportedError
from onnxc.runtime.inputs.files import SAVE_THEM, read_sets
from onnxc.runtime.inputs.hard import HardSet, HardSetError, hard_inputs
from onnxc.runtime.inputs.lazy import LazySets
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.seeded import seeded_inputs
from onnxc.runtime.inputs.shelf import shelved
from onnxc.runtime.inputs.spans import redrawn
from onnxc.runtime.runner import Runner


@dataclass
class InputSets:
    given: list[Feeds] = field(default_factory=list)
    seeded: list[Feeds] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)
    hard: list[HardSet] = field(default_factory=list)

    @property
    def all(self) -> list[Feeds]:
        return [*self.given, *self.seeded, *self.hard]

    def __str__(self) -> str:
        counts = [f"{len(sets)} {kind}" for kind, sets in (("given", self.given), ("seeded", self.seeded)) if sets]
        usual = f"{' and '.join(counts)} input set{'s' * (len(self.given) + len(self.seeded) > 1)}"
        kinds = "; ".join(each.kind for each in self.hard)
        return f"{usual} and {len(self.hard)} hard one{'s' * (len(self.hard) > 1)} ({kinds})" if self.hard else usual


def input_sets(runner: Runner, request: InputRequest, count: int = 2) -> InputSets:
    """The given sets or, without any, `count` sets that the model runs on."""
    request.check(runner)
    if not request.given:
        return InputSets([], *seeded_inputs(runner, request, count))
    given, notes = given_sets(runner, request)
    sets = InputSets(shelved(given), notes=notes)
    if request.ranges:
        sets.seeded.append(_across_ranges(sets.given[0], runner, request))
    return sets


def given_sets(runner: Runner, request: InputRequest) -> tuple[LazySets, list[Diagnostic]]:
    """All are checked, but none is kept in memory."""
    readers, problems, notes, unused = [], [], [], list[str]()
    for place, feeds, read in _read(request.given, [name for name in runner.inputs if name not in runner.defaulted]):
        readers.append(read)
        unused += [str(name) for name in feeds if name not in runner.inputs and str(name) not in unused]
        problems += [Diagnostic("bad-inputs", text, place, remedy) for text, remedy in _misfits(feeds, runner)]
    if problems:
        raise OnnxcError(*problems)
    if unused:
        message = f"these arrays are left out, since the model has no such inputs: {', '.join(unused)}"
        hints = (did_you_mean(name, runner.defaulted) for name in unused)
        notes.append(Diagnostic("unused-inputs", message, "", next(filter(None, hints), ""), Severity.NOTE))
    names = set(runner.inputs)
    return LazySets(readers).map(lambda feeds: {name: data for name, data in feeds.items() if name in names}), notes


def judged_sets(runner: Runner, request: InputRequest, count: int = 2) -> InputSets:
    """What two models are compared on: the given sets or, without any, seeded ones and hard ones."""
    sets = input_sets(runner, request, count)
    if not request.given:
        sets.hard = hard_inputs(runner, request, sets.seeded[0])
    return sets


def _across_ranges(feeds: Feeds, runner: Runner, request: InputRequest) -> Feeds:
    """A sample need not reach the ends of an input's range, so a copy of it is made that does."""
    dtypes = {name: type_.dtype for name in feeds if isinstance(type_ := runner.inputs[name], TensorType)}
    spans = {name: (dtype, span) for name, span in request.ranges.items() if (dtype := dtypes.get(name))}
    return {**feeds, **redrawn(feeds, spans)}


def cannot_run(model: str, error: RunError, given: Sequence[Any]) -> Diagnostic:
    if isinstance(error, HardSetError):
        message = f"{model} fails on inputs with {error.feeds.kind}, on which the original runs: {error}"
        return Diagnostic("cannot-run", message, remedy=error.feeds.remedy)
    if isinstance(error, LoadError | UnsupportedError):
        mend = (
            "the model may be valid, but needs what this onnxruntime lacks"
            if isinstance(error, UnsupportedError)
            else "`onnxc check` may say why"
        )
        return Diagnostic("cannot-run", f"onnxruntime cannot load {model}: {error}", remedy=mend)
    remedy = "check that the inputs suit the model" if given else "give real data with --inputs, or sizes with --dim"
    return Diagnostic(
        "cannot-run", f"{model} fails on the {'given' if given else 'seeded'} inputs: {error}", "", remedy
    )


def check_interface(reference: Runner, candidate: Runner, place: str) -> None:
    """The candidate must take the reference's inputs. Those with a default, as weights have, may come and go."""
    problems = [
        Diagnostic("other-inputs", f"only the {which} model has an input '{name}'", place, "give them the same inputs")
        for which, one, other in (("first", reference, candidate), ("second", candidate, reference))
        for name in one.inputs
        if name not in other.inputs and name not in one.defaulted
    ]
    if problems:
        raise OnnxcError(*problems)


def _read(given: Sequence[Any], names: Sequence[str]) -> Iterator[tuple[str, Feeds, Callable[[], Feeds]]]:
    """Each set, with its place and a way to read it again."""
    for index, source in enumerate(given):
        if isinstance(source, Mapping):
            yield f"inputs[{index}]", source, partial(dict, source)
        elif isinstance(source, LazySets):
            yield from ((f"inputs[{number}]", read(), read) for number, read in enumerate(source.readers))
        elif isinstance(source, str | os.PathLike):
            for path, feeds in read_sets(Path(source), names):
                yield str(path), feeds, partial(lambda path: next(read_sets(path, names))[1], path)
        else:
            message = f"expected a path or a mapping of names to arrays, not {type(source).__name__}"
            raise OnnxcError(Diagnostic("bad-inputs", message, f"inputs[{index}]", SAVE_THEM))


def _misfits(feeds: Feeds, runner: Runner) -> Iterator[tuple[str, str]]:
    unknown = [str(name) for name in feeds if name not in runner.inputs]
    for name, type_ in runner.inputs.items():
        if name not in feeds:
            if name not in runner.defaulted and not isinstance(type_, OptionalType):
                others = f", and the model has no input {' or '.join(map(repr, unknown))}" if unknown else ""
                yield f"input '{name}' is not given{others}", f"add an array of type {type_} under that name"
        elif isinstance(type_, TensorType) and (given := _unfitting(feeds[name], type_)):
            yield f"input '{name}' is {given}, but the model takes {type_}", "give an array of that type and shape"


def _unfitting(data: Any, type_: TensorType) -> str | None:
    """What the data is, if it is not of that type."""
    try:
        array = np.asarray(data)
    except (ValueError, TypeError):
        return "not an array"
    return None if _fits(array, type_) else f"{array.dtype}{list(array.shape)}"


def _fits(array: Array, type_: TensorType) -> bool:
    """Floats are rounded to the input's type, and integers converted if none changes."""
    if type_.shape is not None and (
        array.ndim != len(type_.shape) or any(isinstance(d, int) and d != n for d, n in zip(type_.shape, array.shape))
    ):
        return False
    if type_.dtype is None or array.dtype == type_.dtype.numpy:
        return True
    if type_.dtype is DType.string:
        return array.dtype.kind == "U"
    if type_.dtype in FLOATS:
        return array.dtype.kind == "f" or array.dtype == DType.bf16.numpy
    is_whole = array.dtype.kind in "iub" and type_.dtype in {*INTEGERS, DType.bool}
    return is_whole and np.array_equal(array.astype(type_.dtype.numpy), array)

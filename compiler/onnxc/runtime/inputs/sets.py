"""The inputs that models are run on: the user's, or seeded ones."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onnxc.diagnostics import did_you_mean
from onnxc.ir import Array, Diagnostic, DType, OnnxcError, OptionalType, TensorType
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.execute import Feeds, LoadError, RunError, UnsupportedError
from onnxc.runtime.inputs.seeded import check_dims, seeded_inputs
from onnxc.runtime.runner import Runner
from onnxc.schema.text_files import unreadable


def input_sets(runner: Runner, given: Sequence[Any], dims: Mapping[str, int], count: int = 2) -> list[Feeds]:
    """`given` holds .npz paths and mappings of arrays. Without any, `count` sets that the model runs on are made."""
    if not given:
        check_dims(runner, dims)
        return seeded_inputs(runner, dims, count)
    sets, problems = [], []
    for index, source in enumerate(given):
        place = os.fspath(source) if isinstance(source, str | os.PathLike) else f"inputs[{index}]"
        sets.append(feeds := _read(source, place))
        problems += [Diagnostic("bad-inputs", text, place, remedy) for text, remedy in _misfits(feeds, runner)]
    if problems:
        raise OnnxcError(*problems)
    return sets


def describe_inputs(sets: Sequence[Feeds], given: Sequence[Any]) -> str:
    return f"{len(sets)} {'given' if given else 'seeded'} input set{'s' * (len(sets) > 1)}"


def cannot_run(model: str, error: RunError, given: Sequence[Any]) -> Diagnostic:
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


def _read(source: Any, place: str) -> Feeds:
    if isinstance(source, Mapping):
        return dict(source)
    remedy = 'write one array for each input with numpy.savez("data.npz", name=array, ...)'
    if not isinstance(source, str | os.PathLike):
        message = f"expected a path or a mapping of names to arrays, not {type(source).__name__}"
        raise OnnxcError(Diagnostic("bad-inputs", message, place, remedy))
    try:
        with Path(source).open("rb") as stream:
            if not zipfile.is_zipfile(stream):
                raise ValueError("it is not an .npz file")
            stream.seek(0)
            with np.load(stream, allow_pickle=False) as archive:
                return dict(archive)
    except OSError as error:
        raise unreadable(place, error) from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        why = "it holds pickled objects, which are never loaded" if "pickle" in str(error) else error
        raise OnnxcError(Diagnostic("bad-inputs", f"the inputs cannot be read: {why}", place, remedy)) from None


def _misfits(feeds: Feeds, runner: Runner) -> Iterator[tuple[str, str]]:
    for name in feeds:
        if name not in runner.inputs:
            remedy = did_you_mean(str(name), runner.inputs) or f"its inputs are {', '.join(runner.inputs) or 'none'}"
            yield f"the model has no input '{name}'", remedy
    for name, type_ in runner.inputs.items():
        if name not in feeds:
            if name not in runner.defaulted and not isinstance(type_, OptionalType):
                yield f"input '{name}' is not given", f"add an array of type {type_} under that name"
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

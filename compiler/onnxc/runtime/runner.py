"""Runs an IR model on a backend: by default on CPU, with the results that hardware with real float16 would give."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from onnxc.ir import Attribute, DType, Model, TensorType, Type, Value
from onnxc.ir.types import dtype_within
from onnxc.runtime.backends.base import Backend, CrashError, Feeds, HangError, RunError, UnsupportedError, memory_errors
from onnxc.runtime.backends.isolated import Isolated
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.instrumented import Instrumented
from onnxc.runtime.rounding import NARROW, convert, narrow_types, round_results, widen
from onnxc.runtime.snapshot import Snapshot
from onnxc.schema import Registry


class Runner:
    """Runs the model as it was when the runner was made. The model may be edited afterwards.

    No runtime knows a custom op. For a model that has one, `expand` edits a copy so that it has none.
    """

    def __init__(self, model: Model, registry: Registry, expand: Callable[[Model], None] | None = None) -> None:
        self.registry = registry
        self.snapshot = Snapshot(model)
        self.inputs = {value.name: value.declared or value.type for value in model.graph.inputs}
        self.defaulted = {value.name for value in model.graph.inputs if value.tensor is not None}
        self.outputs = [(value.name, value.declared or value.type) for value in model.graph.outputs]
        self.narrow_types = narrow_types(model)
        self.emulates = self.rounds = True
        self.backend: Backend = OnnxRuntime()
        self.is_random = any("random" in node.op.traits for node in model.walk())
        self.has_subgraphs = any(node.subgraphs() for node in model.walk())
        self.read_as: dict[str, DType] = {}
        """Outputs to give in another type than the model does."""
        self._expand = expand
        self._loaded: Loaded | None = None

    def in_float32(self) -> Runner:
        """A runner that rounds nothing but the inputs and outputs: what a float16 model means to compute."""
        return self._with(rounds=False)

    def as_written(self) -> Runner:
        """A runner that leaves the narrow types to onnxruntime, which rounds only some results."""
        return self._with(emulates=False)

    def optimized(self) -> Runner:
        """A runner with onnxruntime's optimizations on, which round in other places."""
        return self._with(backend=self.backend if self.backend.optimizes else OnnxRuntime(optimization="all"))

    def on(self, backend: Backend) -> Runner:
        """A runner that gives the backend the model as it is written."""
        return self._with(emulates=False, backend=backend)

    def open(self) -> Loaded:
        """The session, which is made on first use. A RunError here has nothing to do with any inputs."""
        if self._loaded is None:
            self._loaded = self.load(self._emulation()) if self._is_altered else Loaded(self, self.snapshot)
        return self._loaded

    def close(self) -> None:
        """Free the session. Another run opens a new one."""
        if self._loaded:
            self._loaded.session.close()
        self._loaded = None

    def run(self, feeds: Feeds) -> dict[str, Any]:
        results = self.open().run(feeds)
        if self.is_random:  # a new session starts its generators afresh
            self.close()
        return {
            name: self._output(name, dtype_within(type_), result)
            for (name, type_), result in zip(self.outputs, results)
        }

    def crashing(self, sets: Sequence[Feeds]) -> list[Feeds]:
        """The sets that would kill this process, as an empty tensor does in some kernels. A child tries them."""
        if not sets:
            return []
        loaded, backend = self.open(), Isolated(OnnxRuntime(threads=1), retries=False)
        results = backend.run_each(loaded.snapshot.proto, list(map(loaded.fed, sets)), loaded.snapshot.root)
        return [feeds for feeds, result in zip(sets, results) if isinstance(result, CrashError | HangError)]

    def values(self, feeds: Feeds, names: Sequence[str]) -> dict[str, Any]:
        """Results of the main graph's nodes, by name. Narrow ones come rounded, but as float32."""
        scratch = self._emulation()
        by_name = {value.name: value for value in scratch.model.graph.values()}
        scratch.compute_only([by_name[name] for name in names])
        loaded = self.load(scratch)
        with closing(loaded.session):
            return dict(zip(names, loaded.run(feeds)))

    def check_as_written(self) -> None:
        """Emulation would let a float32 pass among float16 operands, so load the model without it too."""
        if self.narrow_types:
            with suppress(UnsupportedError):  # the CPU provider lacks many narrow kernels
                (Snapshot(self._copy()) if self._expand else self.snapshot).load(OnnxRuntime())

    def load_error(self) -> str:
        """A float16 model with type faults does not load as written, but its emulation still shows what it means."""
        try:
            self.check_as_written()
        except RunError as error:
            return str(error)
        return ""

    def instrument(self, copy: Model | None = None) -> Instrumented:
        """Random ops get one seed, so that two models draw the same numbers."""
        scratch = Instrumented(self._copy(copy), self.registry)
        for node in scratch.model.walk():
            if "random" in node.op.traits and (seed := node.op.attrs.get("seed")):
                node.attrs.setdefault("seed", Attribute(seed.kind, 1))
        return scratch

    def emulate(self, scratch: Instrumented) -> dict[Value, Value]:
        """Put float32 in place of the narrow types. Returns what each rounded value was before its rounding."""
        computed = widen(scratch) if self.emulates else {}
        return round_results(scratch, computed) if self.rounds else {}

    def load(self, scratch: Instrumented) -> Loaded:
        """A session for a copy that has been through `emulate`."""
        return Loaded(self, Snapshot(scratch.finished()))

    def _with(self, **changes: Any) -> Runner:
        other = copy.copy(self)
        vars(other).update(changes, _loaded=None)
        return other

    def _output(self, name: str, dtype: DType | None, result: Any) -> Any:
        if name in self.read_as:
            return result.astype(self.read_as[name].numpy)
        return convert(result, dtype) if dtype in NARROW else result

    @property
    def _is_altered(self) -> bool:
        return bool(self.narrow_types or self.is_random or self._expand)

    def _copy(self, lifted: Model | None = None) -> Model:
        model = lifted or self.snapshot.lift(self.registry)
        if self._expand:
            self._expand(model)
        return model

    def _emulation(self) -> Instrumented:
        scratch = self.instrument()
        self.emulate(scratch)
        return scratch


class Loaded:
    """A session, with the files that it reads."""

    def __init__(self, runner: Runner, snapshot: Snapshot) -> None:
        self._types, self._widens = runner.inputs, runner.emulates
        self.snapshot, self.session = snapshot, snapshot.load(runner.backend)

    def run(self, feeds: Feeds) -> list[Any]:
        with memory_errors():
            return self.session.run(self.fed(feeds))

    def fed(self, feeds: Feeds) -> Feeds:
        return {name: self._fed(name, data) for name, data in feeds.items() if name in self._types}

    def _fed(self, name: str, data: Any) -> Any:
        data, dtype = as_input(data, self._types[name]), dtype_within(self._types[name])
        return convert(data, DType.f32) if self._widens and dtype in NARROW else data


def as_input(data: Any, type_: Type | None) -> Any:
    """A target may have given the input another element type, or an axis if it was a scalar."""
    if (dtype := dtype_within(type_)) is None:
        return data
    data = convert(data, dtype)
    return np.reshape(data, 1) if isinstance(type_, TensorType) and type_.shape == (1,) and not np.ndim(data) else data

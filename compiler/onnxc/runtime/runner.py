"""Runs an IR model on CPU, with the results that hardware with real float16 would give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnxc.ir import Attribute, DType, Model
from onnxc.runtime.execute import Feeds, Session
from onnxc.runtime.rounding import NARROW, convert, element_type, narrow_types, round_truly
from onnxc.runtime.snapshot import Snapshot
from onnxc.runtime.workbench import Workbench
from onnxc.schema import Registry


class Runner:
    """Runs the model as it was when the runner was made. The model may be edited afterwards."""

    def __init__(self, model: Model, registry: Registry) -> None:
        self.registry = registry
        self.snapshot = Snapshot(model)
        self.inputs = {value.name: value.declared or value.type for value in model.graph.inputs}
        self.defaulted = {value.name for value in model.graph.inputs if value.tensor is not None}
        self.outputs = {value.name: value.declared or value.type for value in model.graph.outputs}
        self.narrow_types = narrow_types(model)
        self._output_order = [value.name for value in model.graph.outputs]
        self._is_random = any("random" in node.op.traits for node in model.walk())
        self._loaded: Loaded | None = None

    def open(self) -> Loaded:
        """The session, which is made on first use. A RunError here has nothing to do with any inputs."""
        if self._loaded is None:
            if self.narrow_types or self._is_random:
                bench = self.workbench()
                round_truly(bench)
                self._loaded = self.load(bench)
            else:
                self._loaded = Loaded(self, self.snapshot)
        return self._loaded

    def run(self, feeds: Feeds) -> dict[str, Any]:
        outputs = dict(zip(self._output_order, self.open().run(feeds)))
        if self._is_random:  # a new session starts its generators afresh
            self.close()
        for name, type_ in self.outputs.items():
            if (dtype := element_type(type_)) in NARROW:
                outputs[name] = convert(outputs[name], dtype)
        return outputs

    def values(self, feeds: Feeds, names: Sequence[str]) -> dict[str, Any]:
        """Results of the main graph's nodes, by name. Narrow ones come rounded, but as float32."""
        bench = self.workbench()
        graph, by_name = bench.model.graph, {value.name: value for value in bench.model.graph.values()}
        round_truly(bench)
        graph.outputs = [by_name[name] for name in names]
        return dict(zip(names, self.load(bench).run(feeds)))

    def close(self) -> None:
        """Free the session. Another run opens a new one."""
        self._loaded = None

    def workbench(self, copy: Model | None = None) -> Workbench:
        """Random ops get one seed, so that two models draw the same numbers."""
        bench = Workbench(copy or self.snapshot.lift(self.registry), self.registry)
        for node in bench.model.walk():
            if "random" in node.op.traits and (seed := node.op.attrs.get("seed")):
                node.attrs.setdefault("seed", Attribute(seed.kind, 1))
        return bench

    def load(self, bench: Workbench) -> Loaded:
        """A session for a workbench that has been through `round_truly`."""
        return Loaded(self, Snapshot(bench.finished()))


class Loaded:
    """A session, with the files that it reads."""

    def __init__(self, runner: Runner, snapshot: Snapshot) -> None:
        self._dtypes = {name: element_type(type_) for name, type_ in runner.inputs.items()}
        self._snapshot = snapshot
        self._session: Session = snapshot.session()

    def run(self, feeds: Feeds) -> list[Any]:
        return self._session.run({name: self._fed(name, data) for name, data in feeds.items() if name in self._dtypes})

    def _fed(self, name: str, data: Any) -> Any:
        if (dtype := self._dtypes[name]) is None:
            return data
        data = convert(data, dtype)
        return convert(data, DType.f32) if dtype in NARROW else data

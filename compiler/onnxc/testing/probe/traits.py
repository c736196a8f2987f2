"""Finds what holds for a toolchain whatever the op: its opsets, types, ranks, and whether it takes dynamic shapes."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
from onnx.parser import parse_model

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.ir import Array, DType
from onnxc.runtime.backends.reference import Reference
from onnxc.schema import Registry
from onnxc.testing.probe.case import Case, draw_sample
from onnxc.testing.probe.cases import SUBJECTS
from onnxc.testing.probe.draw import COMMON_TYPES, RARE_TYPES, Draw, Traits
from onnxc.testing.probe.judge import Judge, Observation, Verdict

_FIRST_OPSETS = (13, 11, 9, 7)
_USUAL_OPSETS = (13, 17, 18, 19, 21)
"""The candidates. Later opsets add little but ops that few toolchains have."""
_MOST_RANK = 8
_REGRESSION = 3
"""An op that stops working at an opset outweighs this many that it adds, since those can be decomposed."""
_IMAGE = (1, 3, 4, 5)
_DYNAMIC = """(float[n,3,h,w] x) => (float[n,3,m] y) <int64[1] first = {0}, int64[2] rest = {3, -1}> {
    dims = Shape(x) batch = Gather(dims, first) shape = Concat<axis=0>(batch, rest) r = Relu(x) y = Reshape(r, shape)
}"""


class TraitFinder:
    def __init__(self, judge: Judge, registry: Registry) -> None:
        self._judge = judge
        self._registry = registry
        self._dialect = registry.dialects[""]
        self._base = self._first_that_works()

    def newest_ir_version(self) -> int:
        versions = range(max(self._dialect.ir_versions.values()), self._base.ir_version, -1)
        working = (version for version in versions if self._is_right(*_relu(), replace(self._base, ir_version=version)))
        return next(working, self._base.ir_version)

    def traits(self, opset: int | None) -> Traits:
        """Without an `opset`, it takes the one at which the toolchain does best."""
        ranks = {rank: self._observe(*_relu((1, 2, 3, 2, 2, 2, 2, 2)[:rank])) for rank in range(_MOST_RANK + 1)}
        most = max((rank for rank, seen in ranks.items() if seen.verdict is Verdict.RIGHT), default=len(_IMAGE))
        cast = {dtype for dtype in (COMMON_TYPES + RARE_TYPES)[1:] if self._casts_through(dtype)}
        taken = {dtype for dtype in (COMMON_TYPES + RARE_TYPES)[1:] if dtype not in cast and self._takes(dtype)}
        found = replace(
            self._base,
            types=frozenset({DType.f32, *cast, *taken}),
            fed_as_floats=frozenset(cast),
            max_rank=most if most < _MOST_RANK else None,
            has_batches=self._is_right(*_relu((2, 3, 4, 5))),
            static_shapes=not self._is_right(_DYNAMIC, _numbers(_IMAGE)),
            exact_ranks=frozenset(rank for rank, seen in ranks.items() if not seen.reshaped),
        )
        newest = self.newest_ir_version()
        wanted = [opset] if opset else [v for v in _USUAL_OPSETS if v > found.opset] + [found.opset]
        candidates = [replace(found, opset=v, ir_version=min(self._ir_version(v), newest)) for v in sorted(wanted)]
        if not (loaded := [each for each in candidates if self._is_right(*_relu(), each)]):
            raise UsageError(Diagnostic("bad-opset", f"the toolchain does not load opset {opset}"))
        return self._best(loaded) if len(loaded) > 1 else loaded[0]

    def has_constant_outputs(self) -> bool:
        """Folding leaves such an output where a model gives the shape of its input."""
        return self._is_right(
            "(float[1,8] x) => (int64[2] y) { y = Constant<value=int64[2] {1, 8}>() }", _bits(DType.f32)
        )

    def needs_private_constants(self) -> bool:
        """Whether one constant cannot serve one op as data and another as a setting, although two equal ones can."""
        graph = """(float[3,2] x) => (float[2] y) <int64[1] row = {2}, int64[1] size = {2}> {
            picked = Gather(x, row) y = Reshape(picked, %s) }"""
        return self._is_right(graph % "size", _numbers((3, 2))) and not self._is_right(graph % "row", _numbers((3, 2)))

    def needs_private_outputs(self) -> bool:
        """Whether an output is lost where the node that gives it is fused with a reader, unless a copy parts them."""
        graph = """(float[1,3,2] x) => (float[1,3,2] given, float[1,3,2] y)
            <float[2,2] w = {1, -2, 3, 1}, float[1,2] bias = {1, 2}, int64[3] same = {1, 3, 2}> {
            %s }"""
        x, direct, copied = _numbers((1, 3, 2)), "given = MatMul(x, w) ", "p = MatMul(x, w) given = Reshape(p, same) "
        return any(
            self._is_right(graph % (copied + reader % "p"), x)
            and not self._is_right(graph % (direct + reader % "given"), x)
            for reader in ("y = Relu(%s)", "y = Add(%s, bias)")
        )

    def _first_that_works(self) -> Traits:
        """These runs are not recorded, so that a command that is mended gets a new chance."""
        observations = []
        for opset in _FIRST_OPSETS:
            traits = Traits(opset, self._ir_version(opset))
            observations.append(self._judge.run(*_case(*_relu(), traits)))
            if observations[-1].verdict is Verdict.RIGHT:
                return traits
        message = f"the command does not run even a Relu: {observations[0].said or 'its result is wrong'}"
        raise OnnxcError(Diagnostic("bad-command", message, remedy="see docs/targets.md for what it has to do"))

    def _ir_version(self, opset: int) -> int:
        return max(self._dialect.ir_version_for(opset), 4)  # before 4, each weight is an input too

    def _best(self, candidates: list[Traits]) -> Traits:
        """Tries the plainest case of each op that differs between the opsets."""
        scores = Counter[int]()
        for subject in SUBJECTS.values():
            ops = [self._registry.select("", subject.name, traits.opset) for traits in candidates]
            works: dict[object, bool] = {}
            for op, traits in zip(ops, candidates) if len(set(ops)) > 1 else ():
                if op is not None and op not in works and (sample := draw_sample(subject, Draw(op, traits))):
                    works[op] = self._judge.observe(sample.case, sample.expected).verdict is Verdict.RIGHT
            for index, (op, traits) in enumerate(zip(ops, candidates)):
                worked_before = any(works.get(older) for older in ops[:index])
                scores[traits.opset] += 1 if works.get(op) else -_REGRESSION * worked_before
        return max(candidates, key=lambda traits: scores[traits.opset])

    def _casts_through(self, dtype: DType) -> bool:
        """To the next op, and to an output. Otherwise a fault of Cast would count against every op."""
        graph = f"(float[1,8] x) => (float[1,8] y) {{ t = Cast<to={int(dtype)}>(x) u = Cast<to=1>(t) y = Add(u, x) }}"
        alone = f"(float[1,8] x) => ({dtype.onnx_name}[1,8] y) {{ y = Cast<to={int(dtype)}>(x) }}"
        return all(self._is_right(each, _bits(DType.f32)) for each in (graph, alone))

    def _takes(self, dtype: DType) -> bool:
        """As an input: to be cast, or else to look up a table."""
        x = f"({dtype.onnx_name}[1,8] x)"
        if self._is_right(f"{x} => (float[1,8] y) {{ y = Cast<to=1>(x) }}", _bits(dtype)):
            return True
        lookup = f"{x} => (float[1,8,2] y) <float[2,2] table = {{1, 2, 3, 4}}> {{ y = Gather(table, x) }}"
        return dtype in (DType.i64, DType.i32) and self._is_right(lookup, _bits(dtype))

    def _is_right(self, graph: str, x: Array, traits: Traits | None = None) -> bool:
        return self._observe(graph, x, traits).verdict is Verdict.RIGHT

    def _observe(self, graph: str, x: Array, traits: Traits | None = None) -> Observation:
        return self._judge.observe(*_case(graph, x, traits or self._base))


def _case(graph: str, x: Array, traits: Traits) -> tuple[Case, list[Array]]:
    model = parse_model(f'<ir_version: {traits.ir_version}, opset_import: ["": {traits.opset}]> probe {graph}')
    return Case(model, {"x": x}), [np.asarray(result) for result in Reference().run(model, {"x": x})]


def _relu(shape: tuple[int, ...] = _IMAGE) -> tuple[str, Array]:
    type_ = f"float{list(shape) or ''}"
    return f"({type_} x) => ({type_} y) {{ y = Relu(x) }}", _numbers(shape)


def _numbers(shape: tuple[int, ...]) -> Array:
    return np.resize(np.arange(2, -5, -1, dtype=np.float32), shape)


def _bits(dtype: DType) -> Array:
    return np.array([[0, 1, 1, 0, 1, 0, 0, 1]], dtype.numpy)

"""Makes a model ready to be judged on a toolchain: its inputs, and the outputs that the original gives for them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from onnxc import assumptions
from onnxc.analysis.weights import weight_bytes
from onnxc.ir import DType, Model, OnnxcError, TensorType
from onnxc.ir.types import dtype_within
from onnxc.passes.confirm.examiner import Examiner, Symptom, Trouble
from onnxc.passes.confirm.finding import Installation, NotRunError
from onnxc.passes.confirm.specimen import Specimen, oracle_of
from onnxc.pipeline.compilation import Compilation
from onnxc.runtime.backends.base import OutOfMemoryError, RunError
from onnxc.runtime.backends.command import Command
from onnxc.runtime.inputs.hard import RIGHT_PADDED, hard_inputs
from onnxc.runtime.inputs.numbers import numbers_within
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import InputSets, check_interface, given_sets, input_sets
from onnxc.runtime.judge.expectation import Expectation, Precision
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry

_MOST_GIVEN_SETS = 4
_MOST_BYTES = 1 << 30
"""A model with more weights is run only on a toolchain that the user names."""
_REASON_LENGTH = 160


@dataclass
class Subject:
    """`whole` is judged by its own outputs on onnxruntime, and `expected` are those of `origin`."""

    whole: Specimen
    expected: Expectation
    sets: InputSets
    origin: str

    def own_difference(self, expected: Expectation | None = None) -> str | None:
        """How the model differs from what is expected on onnxruntime too, which is then no fault of the toolchain."""
        for index, outputs in enumerate(self.whole.expected.outputs if self.whole.expected else ()):
            for each in (expected or self.expected).differences(index, outputs):
                if not each.is_allowed:
                    return f"in '{each.output}', {each.error}"
        return None


def input_request(compilation: Compilation) -> InputRequest:
    options = compilation.options
    assumed = assumptions.allowed(options.assume, (name for goal in compilation.reached for name in goal.assumptions))
    return InputRequest(options.inputs, options.dims, options.input_ranges, assumptions=assumed)


def examined(examiner: Examiner, prepared: Callable[[Installation], Subject]) -> tuple[Subject, Symptom | None]:
    """Runs the whole model; and again with more room, if the toolchain turns out to compute in a narrow type."""
    subject = prepared(examiner.toolchain)
    whole = subject.whole
    symptom = examiner.examine(whole.model, whole.sets, subject.expected, "the whole model", is_needed=True)
    if symptom and symptom.trouble is Trouble.WRONG and examiner.finds_narrow_type():
        return examined(examiner, prepared)
    return subject, symptom


def check_fit(model: Model, toolchain: Installation) -> None:
    if not toolchain.is_named:
        if weight_bytes(model) > _MOST_BYTES:
            raise NotRunError("it has over 1 GiB of weights; give --toolchain-python to run it all the same")
        built_in = Registry()
        for op in dict.fromkeys(node.op for node in model.walk() if not model.callee(node)):
            if not built_in.versions(op.domain, op.name):
                raise NotRunError(f"{op.key} needs a plugin; give --run with a command that loads it")
    for value in (*model.graph.inputs, *model.graph.outputs) if isinstance(toolchain.backend, Command) else ():
        type_ = value.type or value.declared
        dtype = type_.dtype if isinstance(type_, TensorType) else DType.string
        if dtype and (dtype.numpy.kind not in "fiub" or dtype.numpy.isbuiltin != 1):
            raise NotRunError(f"'{value.name}' is {type_}, and a runner takes only tensors of NumPy's numbers")


def prepare(
    compilation: Compilation,
    references: Mapping[str, Model],
    request: InputRequest,
    toolchain: Installation,
    *,
    strict: bool = False,
) -> Subject:
    """The first of `references` that onnxruntime runs gives the expected outputs.

    Unless `strict`, --tolerance can only loosen the check, and inputs that do not suit give way to seeded ones.
    """
    check_fit(compilation.model, toolchain)
    precision = Precision.of([compilation.model, *references.values()], toolchain.computes_in)
    if (asked := compilation.options.tolerance or 0) > (0 if strict else precision.tolerance):
        precision = replace(precision, tolerance=asked)
    reasons = []
    for origin, model in references.items():
        with closing(oracle_of(compilation, model)) as runner:
            try:
                if strict:
                    check_interface(runner, own := oracle_of(compilation), "")
                    request = request.suiting(runner, own)
                sets = _input_sets(runner, request if strict else what_suits(runner, request))
                expected = Expectation(runner, sets.all, precision)
            except RunError as error:
                reasons.append(str(error))
            except OutOfMemoryError:
                raise NotRunError("memory ran out on onnxruntime; give smaller --inputs") from None
            else:
                return Subject(Specimen(compilation, sets.all, precision), expected, sets, origin)
    reason = reasons[0][:_REASON_LENGTH]
    raise NotRunError(f"onnxruntime gives no results to compare with ({reason}); --inputs may help")


def what_suits(runner: Runner, request: InputRequest) -> InputRequest:
    """The user's words are for the interface before any edit."""
    suiting = request.within(runner, {})
    ranges = {n: span for n, span in suiting.ranges.items() if numbers_within(dtype_within(runner.inputs[n]), span)}
    with suppress(OnnxcError):
        if request.given:
            given, _ = given_sets(runner, InputRequest(request.given))
            return replace(suiting, given=list(given[:_MOST_GIVEN_SETS]), ranges={})
    return replace(suiting, ranges=ranges)


def _input_sets(runner: Runner, request: InputRequest) -> InputSets:
    """Of the hard sets only padding is tried, as a target speaks for ordinary data."""
    sets = input_sets(runner, request)
    if request.given:
        return InputSets(sets.given[:_MOST_GIVEN_SETS])
    sets.hard = hard_inputs(runner, request, sets.seeded[0], kinds=[RIGHT_PADDED])
    return sets

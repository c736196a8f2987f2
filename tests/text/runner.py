"""Runs one case of a text test."""

import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout

import onnx
import onnx.numpy_helper

from onnxc.cli import main
from onnxc.ir.printer import format_model
from tests.support import assert_same, interface, lifted, model, ops
from tests.text import filecheck, tensors
from tests.text.cases import FormatError


def run_case(case, folder):
    original, expected = _model(case), {word for text in case.every("EXPECT") for word in re.findall(r"[\w-]+", text)}
    status, messages, result = _compile(case, original, folder / "first")
    if code := case.last("REFUSED"):
        assert status != 0 and f"error[{code}]" in messages, f"it was not refused with {code}:\n{messages}"
        assert result is None, "a model was written"
    else:
        assert status == 0, messages
        printed = format_model(lifted(result))
        filecheck.check(case.checks("CHECK"), printed)
        for listed in case.every("CHECK-OPS"):
            assert ops(result) == " ".join(listed.split()), f"the ops differ:\n{printed}"
        _check_expectations(expected, original, result, lambda: _compile(case, result, folder / "second")[2])
        if "unchanged" not in expected:  # so that a model which cannot run can be tested
            _check_values(case, original, result)
    filecheck.check(case.checks("MESSAGE"), messages)


def _model(case):
    opset, *imports = case.last("OPSET", "18").replace(" ", "").split(",")
    domains = dict(entry.split("=") for entry in imports)
    proto = model(case.model, opset, case.last("IR-VERSION", 10), **domains)
    for name, array in tensors.weights(", ".join(filter(None, case.every("WEIGHTS")))).items():
        if re.search(rf"\b{name}\b", case.model):
            proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return proto


def _compile(case, proto, folder):
    """The exit status, all that was printed, and the model if one was written."""
    words = [word.replace("%S", str(case.folder)) for word in shlex.split(case.last("RUN", ""))]
    if words[:2] != ["onnxc", "opt"]:
        raise FormatError(f"case '{case.name}' needs a RUN line that starts with `onnxc opt`")
    folder.mkdir()
    source, target, printed = folder / "in.onnx", folder / "out.onnx", io.StringIO()
    onnx.save(proto, source)
    with redirect_stdout(printed), redirect_stderr(printed):
        status = main(["opt", str(source), "-o", str(target), *words[2:]])
    return status, printed.getvalue(), onnx.load(target) if target.exists() else None


def _check_expectations(names, original, result, compile_again):
    expectations = {
        "same-interface": lambda: interface(result) == interface(original),
        "fixed-point": lambda: compile_again() == result,
        "unchanged": lambda: result == original,
        "smaller": lambda: result.ByteSize() < original.ByteSize(),
        "no-larger": lambda: result.ByteSize() <= original.ByteSize(),
    }
    if unknown := names - expectations.keys():
        raise FormatError(f"cannot EXPECT {', '.join(unknown)}")
    for name in sorted(names):
        assert expectations[name](), f"expected {name}:\n{format_model(lifted(result))}"


def _check_values(case, original, result):
    onnx.checker.check_model(result, full_check=True)
    for text in case.every("INPUTS") or [""]:
        assert_same(original, result, tensors.feed(original, text), float(case.last("TOLERANCE", 1e-5)))

"""Lets the tests run on an older onnx and onnxruntime. With the releases that they are written for, it does nothing.

A test is skipped if it fails where a release says that it lacks something, or if gaps.toml lists it. So is one that
expects a form from which the installed release's target has kept the compiler, but never for a wrong value.
"""

import fnmatch
import re
import tomllib
from functools import cache
from pathlib import Path

import onnx
import onnx.parser
import onnxruntime
import pytest
from google import protobuf

from onnxc.diagnostics import OnnxcError
from onnxc.pat.rule import PatRule
from onnxc.pipeline.toolchain import load_toolchain
from onnxc.schema import Registry
from tests.old_releases.text_syntax import with_newer_syntax

INSTALLED = {"onnx": onnx.__version__, "onnxruntime": onnxruntime.__version__, "protobuf": protobuf.__version__}
WRITTEN_FOR = {"onnx": "1.24", "onnxruntime": "1.32"}
LACKS = re.compile(
    r"opset-too-new|needs a newer onnx|cannot adapt to opset 2\d|ir-version-too-new|there is no IR version 1\d"
    r"|onnx\.parser\.ParseError|Unable to convert type dtype|Unsupported opset-version"
    r"|NOT_IMPLEMENTED|Unsupported model IR version|is under development|is not a registered function/op"
    r"|No module named '(cv2|tract)'|untested-rule.*the left side is no oracle.*"
)
WRONG_VALUE = re.compile(r"Not equal to tolerance|Arrays are not equal|ONNXRuntimeError|wrong-rule|verify-")
GAPS = tomllib.loads(Path(__file__).with_name("gaps.toml").read_text())["gap"]


def _release(text):
    return tuple(map(int, text.split(".")[:2]))


def _is_older(wanted):
    return any(_release(version) < _release(wanted.get(name, "0")) for name, version in INSTALLED.items())


@cache
def _old_faults():
    """The names of the conditions that the installed release has, and the one that the tests are written for lacks."""
    old, new = (load_toolchain(f"onnxruntime{at}", Registry()) for at in ("", f"@{WRITTEN_FOR['onnxruntime']}"))
    return {rule.name for rule in old.conditions} - {rule.name for rule in new.conditions}


def _applies(gap):
    return gap["condition"] in _old_faults() if "condition" in gap else _is_older(gap)


_errors = []
"""The errors of the running test, which may have caught them."""
_avoided = []
"""The old faults that it has met."""


def _noting_old_faults(why_illegal):
    def noting(rule, site):
        if (reason := why_illegal(rule, site)) and rule.name in _old_faults():
            _avoided.append(reason)
        return reason

    return noting


def pytest_configure():
    if _is_older(WRITTEN_FOR):
        onnx.parser.parse_model = with_newer_syntax(onnx.parser.parse_model)
        make = OnnxcError.__init__
        OnnxcError.__init__ = lambda self, *found: _errors.extend(found) or make(self, *found)
        PatRule.why_illegal = _noting_old_faults(PatRule.why_illegal)


def pytest_runtest_setup(item):
    _errors.clear()
    _avoided.clear()
    for gap in GAPS:
        if any(fnmatch.fnmatch(item.nodeid, f"tests/{pattern}*") for pattern in gap["tests"]) and _applies(gap):
            pytest.skip(gap.get("reason") or f"the original breaks {gap['condition']}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and _is_older(WRITTEN_FOR):
        said = f"{call.excinfo.exconly()} {[str(found) for found in _errors]}"
        lack = LACKS.search(said)
        why = f"too new: {lack[0]}" if lack else _avoided and not WRONG_VALUE.search(said) and _avoided[0]
        if why:
            report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], why)
    return report

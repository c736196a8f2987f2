"""Lets the tests run on an older onnx and onnxruntime. With the releases that they are written for, it does nothing.

A test is skipped if it fails where a release says that it lacks something, or if gaps.toml lists it.
"""

import fnmatch
import re
import tomllib
from pathlib import Path

import onnx
import onnx.parser
import onnxruntime
import pytest
from google import protobuf

from onnxc.diagnostics import OnnxcError
from tests.old_releases.text_syntax import with_newer_syntax

INSTALLED = {"onnx": onnx.__version__, "onnxruntime": onnxruntime.__version__, "protobuf": protobuf.__version__}
WRITTEN_FOR = {"onnx": "1.24", "onnxruntime": "1.32"}
LACKS = re.compile(
    r"opset-too-new|needs a newer onnx|cannot adapt to opset 2\d|ir-version-too-new|there is no IR version 1\d"
    r"|onnx\.parser\.ParseError|Unable to convert type dtype|Unsupported opset-version"
    r"|NOT_IMPLEMENTED|Unsupported model IR version|is under development|is not a registered function/op"
    r"|No module named '(cv2|tract)'"
)
GAPS = tomllib.loads(Path(__file__).with_name("gaps.toml").read_text())["gap"]


def _release(text):
    return tuple(map(int, text.split(".")[:2]))


def _is_older(wanted):
    return any(_release(version) < _release(wanted.get(name, "0")) for name, version in INSTALLED.items())


_errors = []
"""The errors of the running test, which may have caught them."""


def pytest_configure():
    if _is_older(WRITTEN_FOR):
        onnx.parser.parse_model = with_newer_syntax(onnx.parser.parse_model)
        make = OnnxcError.__init__
        OnnxcError.__init__ = lambda self, *found: _errors.extend(found) or make(self, *found)


def pytest_runtest_setup(item):
    _errors.clear()
    for gap in GAPS:
        if _is_older(gap) and any(fnmatch.fnmatch(item.nodeid, f"tests/{pattern}*") for pattern in gap["tests"]):
            pytest.skip(gap["reason"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and _is_older(WRITTEN_FOR):
        said = f"{call.excinfo.exconly()} {[str(found) for found in _errors]}"
        if lack := LACKS.search(said):
            report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], f"too new: {lack[0]}")
    return report

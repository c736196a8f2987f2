"""Whenever a write is stopped, the model and its data on disk are the old pair or the new pair."""

import errno
import itertools
import os
import sys

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.schema import Registry
from onnxc.serde import atomic, read_model, write_model
from tests.support import model

REGISTRY = Registry()


def save(path, fill, external):
    """The graph's name and the weight both tell the version, so a mixed pair shows."""
    proto = model(f"version{fill} (float[1] x) => (float[n] y) {{ y = Mul(x, w) }}")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.full(2000 + fill, fill, np.float32), "w"))
    onnx.save(proto, path, save_as_external_data=external, location=f"{path.name}.data")


def version_on_disk(path):
    if not path.exists():
        return None
    proto = onnx.load(path)
    fill = int(proto.graph.name[-1])
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(proto.graph.initializer[0]), np.full(2000 + fill, fill))
    return fill


def write_with_hook(source, target, hook):
    """Calls `hook` before each line of the code that touches the disk."""

    def trace(frame, event, argument):
        if frame.f_code.co_filename != atomic.__file__:
            return None
        if event == "line":
            hook(frame)
        return trace

    lifted, outer = read_model(source, REGISTRY), sys.gettrace()
    sys.settrace(trace)
    try:
        write_model(lifted, target)
    finally:
        sys.settrace(outer)


@pytest.fixture(params=itertools.product([True, False], repeat=2), ids=lambda p: f"external={p[0]}-exists={p[1]}")
def stage(request, tmp_path):
    """Gives a function that lays out a fresh old state, and the version that this state has."""
    external, exists = request.param
    save(tmp_path / "new.onnx", 2, external)
    numbers = itertools.count()

    def lay_out():
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        if exists:
            save(folder / "out.onnx", 1, external)
        return tmp_path / "new.onnx", folder / "out.onnx"

    return lay_out, 1 if exists else None


def test_a_kill_at_any_line(stage):
    """A kill leaves the disk as it is at that moment, so look at it at every moment."""
    lay_out, old = stage
    source, target = lay_out()
    seen = []
    write_with_hook(source, target, lambda frame: seen.append(version_on_disk(target)))
    assert [version for version, _ in itertools.groupby(seen)] == [old, 2]


def test_ctrl_c_before_or_after_any_rename(stage, monkeypatch):
    lay_out, old = stage
    rename = os.replace
    for when in itertools.count():
        source, target = lay_out()
        moments = itertools.count()

        def interrupted(*paths, when=when, moments=moments):
            if next(moments) == when:
                raise KeyboardInterrupt
            rename(*paths)
            if next(moments) == when:
                raise KeyboardInterrupt

        monkeypatch.setattr(os, "replace", interrupted)
        try:
            write_model(read_model(source, REGISTRY), target)
            break
        except KeyboardInterrupt:
            version = version_on_disk(target)
        assert version in (old, 2)
        assert {path.name for path in target.parent.iterdir()} <= ({"out.onnx", "out.onnx.data"} if version else set())
    assert when >= 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
@pytest.mark.parametrize("room", [0, 100, 5000])
def test_a_full_disk(stage, room):
    import resource

    lay_out, _ = stage
    source, target = lay_out()
    before = {path: path.read_bytes() for path in target.parent.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with onnxc.Context() as context:
        context.compile_file(source, source.with_name("warm.onnx"), [])  # so that no .pyc is written below
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(onnxc.OnnxcError, match=os.strerror(errno.EFBIG)):
                context.compile_file(source, target, [])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in target.parent.iterdir()} == before


def test_the_files_permissions_stay(tmp_path):
    save(tmp_path / "model.onnx", 1, False)
    (tmp_path / "model.onnx").chmod(0o640)
    onnxc.compile_file(tmp_path / "model.onnx", tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").stat().st_mode & 0o777 == 0o640

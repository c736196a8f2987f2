"""Several models with one data file. Whenever a write is stopped, the folder holds the old set or the new one."""

import errno
import itertools
import os
import signal
import sys

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.schema import Registry
from onnxc.serde import atomic_set, model_set, read_model
from tests.passes.interface.reshaping import graph
from tests.support import normal, run

NAMES, X = ("a.onnx", "b.onnx", "c.onnx"), normal(1, 64)
REGISTRY = Registry()


def weight(version):
    return normal(64, 64, seed=version)


def sources(folder, version):
    """The graph's bias and the weight both tell the version, so a model with another's data shows."""
    folder.mkdir(exist_ok=True)
    for name, own in zip(NAMES, (weight(version), weight(version), weight(version).T)):
        onnx.save(
            graph("float[1,64] x", "p = MatMul(x, w)  y = Add(p, b)", w=own, b=np.float32(version)), folder / name
        )
    return [folder / name for name in NAMES]


def version_of(path):
    if not path.exists():
        return None
    (y,) = run(path, {"x": X})
    np.testing.assert_allclose(run(onnx.load(path), {"x": X})[0], y, atol=1e-4)
    expected = {v: X @ (weight(v).T if path.name == "c.onnx" else weight(v)) + v for v in (1, 2, 3)}
    (version,) = (v for v in expected if np.allclose(y, expected[v], atol=1e-4))
    return version


def versions(folder):
    return {version_of(folder / name) for name in NAMES}


def others(folder):
    return sorted(path.name for path in folder.iterdir() if path.name not in NAMES or path.is_symlink())


def write_set(paths, folder):
    model_set.write_models({path.name: read_model(path, REGISTRY) for path in paths}, folder)


def test_the_command(onnxc_command, tmp_path):
    paths = sources(tmp_path / "in", 1)
    status, _, err = onnxc_command("opt", *paths, "-o", "out", "--share-weights", "--verify", "--report=report.html")
    assert status == 0, err
    (data,) = others(tmp_path / "out")
    assert (tmp_path / "out" / data).stat().st_size == weight(1).nbytes
    assert versions(tmp_path / "out") == {1}
    for name in NAMES:
        onnx.checker.check_model(tmp_path / "out" / name, full_check=True)


def test_in_place_and_again_leaves_one_data_file_and_all_else(tmp_path):
    paths = sources(tmp_path, 1)
    (tmp_path / "config.json").write_text("{}")
    paths[0].chmod(0o640)
    contents = []
    for given in (paths, paths, sources(tmp_path / "new", 2)):
        onnxc.compile_file(given, tmp_path, share_weights=True)
        contents.append({path.name: path.read_bytes() for path in tmp_path.glob("*.data")})
    assert contents[0] == contents[1] != contents[2]
    assert others(tmp_path) == ["config.json", "new", *contents[2]]
    assert versions(tmp_path) == {2}
    assert paths[0].stat().st_mode & 0o777 == 0o640


def test_a_model_that_is_not_replaced_keeps_its_data(tmp_path):
    write_set(sources(tmp_path / "one", 1), tmp_path / "out")
    write_set(sources(tmp_path / "two", 2)[:2], tmp_path / "out")
    assert [version_of(tmp_path / "out" / name) for name in NAMES] == [2, 2, 1]


def test_nothing_is_written_unless_all_compile(tmp_path):
    paths = sources(tmp_path / "in", 1)
    for path in paths[1:]:
        onnx.save(graph("float[1,64] x", "y = MatMul(x, w)", w=normal(3, 3)), path)
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(paths, tmp_path / "out", share_weights=True)
    assert {found.path.partition(":")[0] for found in error.value.diagnostics} == {"b.onnx", "c.onnx"}
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("in/a.onnx in/b.onnx -o out", "add --share-weights"),
        ("in/a.onnx in/b.onnx --share-weights", "go to a folder"),
        ("in/a.onnx in/b.onnx -o in/c.onnx --share-weights", "this is a file"),
        ("in/a.onnx in/../in/a.onnx -o out --share-weights", "would both be written"),
        ("in/a.onnx in/b.onnx -o out --share-weights --inline-data", "drop --inline-data"),
    ],
)
def test_mistakes(onnxc_command, tmp_path, arguments, said):
    sources(tmp_path / "in", 1)
    status, _, err = onnxc_command("opt", *arguments.split())
    assert (status, said in err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.fixture(params=["no folder", "empty", "plain models", "a set"])
def stage(request, tmp_path):
    """Gives a function that lays out a fresh old state, and the version that this state has."""
    old, numbers = sources(tmp_path / "old", 1), itertools.count()

    def lay_out():
        folder = tmp_path / str(next(numbers)) / "out"
        (folder.parent if request.param == "no folder" else folder).mkdir(parents=True)
        if request.param == "plain models":
            sources(folder, 1)
        elif request.param == "a set":
            write_set(old, folder)
        return folder

    return lay_out, 1 if request.param in ("plain models", "a set") else None


def stopping_at(step, stop, patch):
    """Calls `stop` in place of that call of the system, among those that change the disk."""
    steps = itertools.count()

    def counted(call):
        return lambda *arguments, **keywords: (stop if next(steps) == step else call)(*arguments, **keywords)

    for name in ("mkdir", "rmdir", "fsync", "link", "symlink", "rename", "replace", "unlink"):
        patch.setattr(os, name, counted(getattr(os, name)))


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and symbolic links")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step(stage, tmp_path):
    (lay_out, old), new, later, seen = stage, sources(tmp_path / "new", 2), sources(tmp_path / "later", 3), []
    models = {path.name: read_model(path, REGISTRY) for path in new}
    for step in itertools.count():
        folder = lay_out()
        if not (child := os.fork()):
            try:
                stopping_at(step, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL), pytest.MonkeyPatch())
                model_set.write_models(models, folder)
            finally:
                os._exit(0)
        _, status = os.waitpid(child, 0)
        seen.append(versions(folder))
        write_set(later, folder)
        assert versions(folder) == {3}
        assert not any((folder / name).is_symlink() for name in NAMES)
        if status == 0:
            break
    assert [found for found, _ in itertools.groupby(seen)] == [{old}, {2}]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")], ids=["ctrl-c", "full disk"])
def test_a_failure_at_any_step(stage, tmp_path, error):
    (lay_out, old), new, stops = stage, sources(tmp_path / "new", 2), []

    def stop(*arguments, **keywords):
        stops.append(arguments)
        raise error

    for step in itertools.count():
        folder = lay_out()
        before = sorted(folder.parent.rglob("*"))
        with pytest.MonkeyPatch.context() as patch:
            stopping_at(step, stop, patch)
            try:
                write_set(new, folder)
            except (KeyboardInterrupt, onnxc.OnnxcError):
                patch.undo()
                assert versions(folder) in ({old}, {2})
                assert versions(folder) == {2} or sorted(folder.parent.rglob("*")) == before
            else:
                assert versions(folder) == {2}
        assert not any((folder / name).is_symlink() for name in NAMES)
        if len(stops) <= step:
            break


def test_without_symbolic_links_the_files_are_renamed_in_turn(tmp_path, monkeypatch):
    def refuse(*arguments, **keywords):
        raise OSError(errno.EPERM, "no links here")

    write_set(sources(tmp_path / "old", 1), tmp_path / "out")
    monkeypatch.setattr(atomic_set.os, "symlink", refuse)
    write_set(sources(tmp_path / "new", 2), tmp_path / "out")
    assert (versions(tmp_path / "out"), len(others(tmp_path / "out"))) == ({2}, 1)

import os

import pytest

from onnxc.cli import main

pytest_plugins = ["tests.old_releases"]
pytest.register_assert_rewrite("tests.support", "tests.text.runner")
os.environ["ONNXC_STRICT"] = "1"  # a bug in a shape rule or an evaluator raises, in child processes too


def pytest_collect_file(file_path, parent):
    from tests.text.collect import TextFile  # only now, so that its asserts are rewritten

    return TextFile.from_parent(parent, path=file_path) if file_path.suffix == ".test" else None


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def without_confirmation():
    """Some toolchains are installed here, and only the tests of confirming should pay for running them."""
    from onnxc.passes.confirm.confirm import Confirm
    from onnxc.pipeline.manager import run_passes

    real = Confirm.conduct
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Confirm, "conduct", lambda self, *arguments: run_passes(*arguments))
        yield real


@pytest.fixture
def real_confirmation(without_confirmation, monkeypatch):
    monkeypatch.setattr("onnxc.passes.confirm.confirm.Confirm.conduct", without_confirmation)


@pytest.fixture
def write(tmp_path):
    """Writes a file in the test's folder, and gives its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.SerializeToString() if hasattr(content, "SerializeToString") else content
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write_file


@pytest.fixture
def onnxc_command(capfd, tmp_path, monkeypatch):
    """Runs the command in the test's folder, and gives its exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run_command

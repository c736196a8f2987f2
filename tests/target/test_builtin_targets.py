import pytest

from onnxc.pipeline.toolchain import load_toolchain
from onnxc.schema import Registry
from onnxc.target.description import Description
from onnxc.target.loader import BUILTIN_FOLDER, builtin_names, load_target
from onnxc.target.target_file import TargetFile

REGISTRY = Registry()


# The kernel tables have ops that onnxruntime adds to the default domain.
FILES = [path for path in sorted(BUILTIN_FOLDER.rglob("*.toml")) if "tools.targets.kernels" not in path.read_text()]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_file_names_only_ops_and_parameters_that_exist(path):
    assert TargetFile(path, REGISTRY).applied_to(Description("")).name == ""


@pytest.mark.parametrize("name", builtin_names())
def test_a_target_has_the_basic_ops_and_says_what_it_was_measured_on(name):
    found = load_target(name, REGISTRY)
    assert all(map(found.has_op, ("Add", "Conv", "Relu", "Reshape"))) and not found.has_op("com.example.Own")
    assert found.summary and "" in found.opsets
    assert name.partition("@")[2] in found.measured_on or "never run" in found.summary


@pytest.mark.parametrize("name", builtin_names())
def test_no_rule_skips_a_version_that_the_target_takes(name):
    assert load_toolchain(name, REGISTRY).skipped_versions(REGISTRY) == []

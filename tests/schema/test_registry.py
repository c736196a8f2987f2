"""Which definition an opset selects, and how long a registry holds it."""

import tomllib
from importlib.resources import files

import onnx
import pytest

from onnxc.ir import Arity
from onnxc.schema import Registry, Step
from onnxc.schema.declarations import declared_op


@pytest.fixture
def registry():
    return Registry()


def loaded(registry):
    return [str(op) for op in registry.loaded()]


@pytest.mark.parametrize(("opset", "version"), [(1, 1), (10, 1), (11, 11), (17, 13), (18, 18)])
def test_an_opset_selects_the_last_version_before_it(registry, opset, version):
    assert registry.select("", "ReduceMean", opset).version == version


@pytest.mark.parametrize(("domain", "name"), [("", "Gelu"), ("", "NoSuchOp"), ("", "\udcff"), ("com.example", "Relu")])
def test_what_an_opset_lacks_is_none(registry, domain, name):
    assert registry.select(domain, name, 19) is None


def test_a_definition_follows_the_schema(registry):
    pad = registry.version("", "Pad", 18)
    assert [(p.name, p.arity is Arity.OPTIONAL) for p in pad.inputs][1:3] == [("pads", False), ("constant_value", True)]
    assert pad.attrs["mode"].default == "constant"
    assert registry.version("", "Upsample", 10).deprecated
    assert "commutative" in registry.version("", "Add", 14).traits


def test_onnxruntime_supplies_its_own_domain(registry):
    assert [p.name for p in registry.select("com.microsoft", "BiasGelu", 1).inputs] == ["A", "B"]
    assert not registry.is_strict("com.microsoft")


def test_steps_are_the_same_from_either_end(registry):
    steps = [Step.GUARDED, Step.MEANING]
    assert registry.steps_between("", "Softmax", 1, 13) == registry.steps_between("", "Softmax", 13, 1) == steps


@pytest.mark.parametrize(
    ("name", "versions"), [("Softmax", [13]), ("ReduceSum", [1, 11, 13]), ("HammingWindow", [17]), ("Log1p", [29])]
)
def test_a_bare_op_spans_the_versions_that_mean_the_same(registry, name, versions):
    assert registry.bare_versions("", name) == versions


def test_a_bare_op_does_not_span_an_unclassed_step(registry):
    del registry.facts("", "Relu").steps[13]
    assert registry.bare_versions("", "Relu") == [13, 14]


def test_only_what_is_asked_for_is_loaded(registry):
    registry.versions("", "Conv")
    assert loaded(registry) == []
    assert registry.select("", "Relu", 15) is registry.select("", "Relu", 18)
    assert loaded(registry) == ["Relu@14"]


def test_unloading_an_opset_keeps_what_another_selects(registry):
    registry.load_opset("", 17)
    shared = registry.select("", "Relu", 18)
    assert len(loaded(registry)) > 150
    registry.unload_opset("", 17)
    assert registry.loaded() == [shared]
    registry.unload_all()
    assert loaded(registry) == []


def test_registries_share_no_facts(registry):
    registry.facts("", "Relu").steps.clear()
    assert Registry().facts("", "Relu").steps


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 29, reason="needs the real schemas")
def test_each_stand_in_has_the_signature_of_its_op(registry):
    def signature(op):
        sides = [[(p.name, p.type_var, p.kinds, p.arity) for p in side] for side in (op.inputs, op.outputs)]
        return sides, op.attrs

    listed = tomllib.loads(files("onnxc.dialects").joinpath("onnx/stand_ins.toml").read_text())["stand_ins"]
    for name, versions in listed.items():
        ((version, entry),) = versions.items()
        real = registry.version("", name, int(version))
        assert real.schema is not None
        assert signature(declared_op("", name, int(version), entry)) == signature(real)

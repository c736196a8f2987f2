"""The library, as a build or a server uses it."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx_ir
import pytest
from onnxscript import opset18 as op
from onnxscript import script

import onnxc
from onnxc.extend import DType, rule
from tests.support import assert_computes, codes, model, normal, op_types

X = normal(2, 3)


def mean_at(opset):
    return model("g (float[2,3] x) => (float[1,1] y) { r = Relu(x) y = ReduceMean(r) }", opset)


def test_a_context_holds_only_what_its_models_use():
    with onnxc.Context() as context, onnxc.Context() as other:
        assert context.loaded_ops() == []
        context.optimize(mean_at(17), ["infer-shapes"])
        assert context.loaded_ops() == ["ReduceMean@13", "Relu@14"]
        context.optimize(mean_at(18), ["infer-shapes"])
        assert context.loaded_ops() == ["ReduceMean@13", "ReduceMean@18", "Relu@14"]
        assert other.loaded_ops() == []

        context.unload_opset(17)
        assert context.loaded_ops() == ["ReduceMean@18", "Relu@14"]
        context.unload_all()
        assert context.loaded_ops() == []
        assert context.optimize(mean_at(17), []) == mean_at(17)


def test_loading_is_repeatable_and_leaves_onnxs_registry_alone():
    before = len(onnx.defs.get_all_schemas_with_history())
    with onnxc.Context() as context:
        context.load_opset(13)
        once = context.loaded_ops()
        context.load_opset(13)
        assert context.loaded_ops() == once
        context.load_opset(1, "com.microsoft")
        assert {"Conv@11", "com.microsoft.Gelu@1"} <= set(context.loaded_ops())
        context.unload_opset(13)
        context.unload_opset(13)
        assert all(name.startswith("com.microsoft.") for name in context.loaded_ops())
    assert len(onnx.defs.get_all_schemas_with_history()) == before


@pytest.mark.parametrize("release", [onnxc.Context.close, onnxc.Context.unload_all])
def test_released_definitions_are_really_freed(release):
    held = []
    context = onnxc.Context()
    passes = [
        "repair",
        "simplify",
        "adapt-opset",
        lambda editor: held.extend(weakref.ref(n.op) for n in editor.nodes()),
    ]
    context.optimize(mean_at(17), passes, opset=18)
    assert all(reference() for reference in held)
    release(context)
    gc.collect()
    assert [reference() for reference in held] == [None, None]


def test_a_closed_context_says_so():
    context = onnxc.Context()
    context.close()
    context.close()
    with pytest.raises(onnxc.OnnxcError) as error:
        context.optimize(mean_at(17))
    assert codes(pickled(error)) == ["closed-context"]


def pickled(error):
    """Errors must cross from the worker processes of a build."""
    assert pickle.loads(pickle.dumps(error.value)).diagnostics == error.value.diagnostics
    return error


def test_compiling_over_and_over_keeps_nothing():
    def compile_many(count):
        for number in range(count):
            context.optimize(model(f"g (float[n{number}] x) => (float[1] y) {{ y = ReduceMean(x) }}", 17), opset=18)
        gc.collect()
        return len(gc.get_objects())

    with onnxc.Context() as context:
        warm = compile_many(3)
        assert compile_many(200) - warm < 100


def test_threads_with_a_context_each(capfd):
    source = mean_at(17)

    def compile_to(opset):
        with onnxc.Context() as context:
            return context.optimize(source, opset=opset).SerializeToString()

    opsets = [11, 13, 18, 21] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(compile_to, opsets)) == list(map(compile_to, opsets))
    assert source == mean_at(17)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "options", "advice"),
    [
        (["m.onnx"], {}, "compile_file"),
        ([mean_at(17)], {"opsett": 3}, "'opset'"),
        ([mean_at(17), "simplfy"], {}, "'simplify'"),
    ],
)
def test_wrong_arguments(arguments, options, advice):
    with pytest.raises(onnxc.OnnxcError, match=advice):
        onnxc.optimize(*arguments, **options)


def test_an_onnx_ir_model_shares_its_weights_and_is_not_changed():
    weight = normal(3, 1024)
    source = onnx_ir.from_proto(
        model(
            "g (float[2,3] x) => (float[2,1] y) <float w = {0}> { h = MatMul(x, w) y = ReduceMean <axes = [1]> (h) }",
            17,
        )
    )
    value = source.graph.initializers["w"]
    value.const_value, value.shape = onnx_ir.Tensor(weight, name="w"), onnx_ir.Shape(weight.shape)
    before = onnx_ir.to_proto(source)
    result = onnxc.optimize(source, ["adapt-opset"], opset=18)
    assert result.graph.initializers["w"].const_value.numpy() is weight
    assert_computes(onnx_ir.to_proto(result), {"x": X}, [(X @ weight).mean(1, keepdims=True)])
    assert onnx_ir.to_proto(source) == before


def test_rules_and_passes_in_python():
    @rule("Sum")
    def sum_as_adds(node, build):
        total, *others = node.inputs
        for value in others:
            total = build.op("Add", total, value)
        return total

    @rule("my.Twice")
    def twice(node, build):
        return build.op("Mul", node.inputs[0], 2) if node.inputs[0].dtype is DType.f32 else None

    def lower_sums(editor):
        assert editor.apply(sum_as_adds) == 1

    proto = model("g (float[2,3] x) => (float[2,3] y) { s = Sum(x, x, x) y = my.Twice(s) }", my=1)
    result = onnxc.optimize(proto, [lower_sums, "apply-patterns"], patterns=[twice])
    assert op_types(result) == ["Add", "Add", "Mul"]
    assert_computes(result, {"x": X}, [6 * X])


def test_a_custom_pass_can_refuse():
    def no_relu(editor):
        raise editor.error("no Relu here", editor.nodes()[0])

    with pytest.raises(onnxc.OnnxcError, match=r"no Relu here\n  at g/%r \(Relu@14\)"):
        onnxc.optimize(mean_at(17), [no_relu])


@script()
def centred(x):
    return x - op.ReduceMean(x, [1])


@script()
def scaled_centred(x, factor: float = 2.0):
    return op.Mul(centred(x), factor)


def test_an_onnxscript_function_as_a_decomposition():
    proto = model(
        "g (float[2,3] x) => (float[2,3] y) { a = my.C(x) b = my.C <factor = 3.0> (x) y = Add(a, b) }", 13, my=1
    )
    result = onnxc.optimize(proto, [], decompositions={"my.C": scaled_centred})
    assert [(entry.domain, entry.version) for entry in result.opset_import] == [("", 13)]
    assert_computes(result, {"x": X}, [5 * (X - np.mean(X, 1, keepdims=True))])
    with pytest.raises(onnxc.OnnxcError, match="'factor'"):
        onnxc.optimize(proto, [], decompositions={"my.C": centred})
